"""`nightly`: a strict run of what is new, on the GPU if there is one, with changes confirmed."""

from harness.api.operations.recording import read_matrix
from harness.api.operations.run import RunOutcome, RunRequest, list_jobs, run_cells
from harness.engine.job import Job
from harness.engine.progress import Listener
from harness.errors import Unavailable
from harness.history.ledger import read_ledger
from harness.plan.cell import CellId
from harness.report.formats.changes import write_changes
from harness.run.gpu.devices import allotted, local_gpus
from harness.store.store import Store

GPU_PROFILE = "gpu"


def run_night(request: RunRequest, listener: Listener) -> RunOutcome:
    """Run tonight's cells, and write what changed to changes.md."""
    out = request.options.out
    # Last night's changes must not pass for tonight's, should tonight stop short.
    (out / "changes.md").unlink(missing_ok=True)
    outcome = run_cells(_for_tonight(request, listener), listener, confirm=True)
    if outcome.diff:
        write_changes(outcome.diff, out)
    return outcome


def list_tonight(request: RunRequest, listener: Listener) -> list[Job]:
    """The cells that tonight would have."""
    return list_jobs(_for_tonight(request, listener), listener)


def _for_tonight(request: RunRequest, listener: Listener) -> RunRequest:
    """The request as a night runs it: refreshed, strict, and in GPU containers if it can be."""
    plan, options = request.plan, request.options.replace(refresh=True, strict=True)
    if _takes_the_gpu(request, listener):
        if not _asks_for_gpu(request):
            plan = plan.replace(profile=GPU_PROFILE)
        if "runner" not in options.model_fields_set:
            options = options.replace(runner="docker")
    return request.replace(plan=plan, options=options)


def _asks_for_gpu(request: RunRequest) -> bool:
    return request.plan.profile == GPU_PROFILE or "gpu" in request.plan.device


def _takes_the_gpu(request: RunRequest, listener: Listener) -> bool:
    """Whether tonight runs on a GPU of this machine."""
    plan, asked = request.plan, _asks_for_gpu(request)
    user_chose = plan.profile or plan.names_environments or plan.device
    # A cluster's GPUs are its workers'.
    if request.options.cluster or (user_chose and not asked):
        return False
    try:
        allotted(local_gpus())
    except Unavailable as error:
        # If one was asked for, its cells are unavailable, which fails a strict run.
        if not asked:
            _refuse_if_gpu_is_lost(request, error)
            listener.say(f"There is {error}. Tonight runs the default profile, on the CPU.")
        return False
    if asked or GPU_PROFILE in read_matrix(request.options)[0].profiles:
        return True
    listener.say(
        "There is a GPU, but the matrix has no gpu profile. Tonight runs the default profile."
    )
    return False


def _refuse_if_gpu_is_lost(request: RunRequest, error: Unavailable) -> None:
    out = request.options.out
    tracks = read_ledger(Store(out, lambda _: None)).tracks.values()
    if any(CellId.parse(name).device == "gpu" for track in tracks for name in track.known):
        raise Unavailable(
            f"earlier runs in {out} had a GPU, and tonight there is {error}. "
            "To go on without one, pass --profile default"
        )
