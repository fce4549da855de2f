"""`repro-matrix nightly`."""

from functools import partial
from typing import Any

import click

from harness.cli import flags
from harness.cli.verbs.run import run, run_and_report
from harness.errors import Unavailable

GPU_PROFILE = "gpu"


@click.command(params=list(run.params))
@flags.check
def nightly(scripts: tuple[str, ...], **given: Any) -> int:
    """Run what is new, and say what has changed since the last run.

    It is `run --refresh --strict`, with each change confirmed by a rerun. With no profile,
    environment or device named, it takes the gpu profile, in containers, if there is a GPU.
    """
    given |= {"refresh": True, "strict": True}
    if not given["only_list"]:
        # Last night's must not pass for tonight's, should tonight stop short.
        (given["out"] / "changes.md").unlink(missing_ok=True)
    return run_and_report(scripts, given | _for_this_machine(given), night=True)


def _for_this_machine(given: dict[str, Any]) -> dict[str, Any]:
    from harness.run.gpu.devices import allotted, local_gpus
    from harness.spec.matrix import find_matrix, load_matrix

    wants_gpu = given["profile"] == GPU_PROFILE or "gpu" in given["device"]
    steered = any(given[name] for name in ("profile", "env", "sweep", "device"))
    # A cluster's GPUs are its workers'.
    if given.get("cluster") or (steered and not wants_gpu):
        return {}
    say = partial(click.echo, err=True)
    try:
        allotted(local_gpus())
    except Unavailable as error:
        # If one was asked for, its cells are unavailable, which fails a strict run.
        if not wants_gpu:
            _refuse_if_lost(given, error)
            say(f"There is {error}. Tonight runs the default profile, on the CPU.")
        return {}
    if not wants_gpu and GPU_PROFILE not in load_matrix(find_matrix(given["matrix"])).profiles:
        say("There is a GPU, but the matrix has no gpu profile. Tonight runs the default profile.")
        return {}
    source = click.get_current_context().get_parameter_source("runner")
    runner = given["runner"] if source is click.core.ParameterSource.COMMANDLINE else "docker"
    return {"profile": given["profile"] if wants_gpu else GPU_PROFILE, "runner": runner}


def _refuse_if_lost(given: dict[str, Any], error: Unavailable) -> None:
    from harness.history.ledger import read_ledger
    from harness.store.store import Store

    tracks = read_ledger(Store(given["out"], lambda _: None)).tracks.values()
    if any(name.split("/")[4] == "gpu" for track in tracks for name in track.known):
        raise Unavailable(
            f"earlier runs in {given['out']} had a GPU, and tonight there is {error}. "
            "To go on without one, pass --profile default"
        )
