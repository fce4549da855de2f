"""`diff`: say what the newest complete run changed, and confirm that by a rerun."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.api.operations.checkouts import installed_code
from harness.api.operations.recording import project_builder, read_matrix, report_on
from harness.engine.confirm import confirm_stored, job_as_stored
from harness.engine.open import open_session
from harness.engine.options import DEFAULT_OUT, Options
from harness.engine.progress import Listener
from harness.errors import InputError, Unavailable
from harness.history.compare import Diff, Track
from harness.history.ledger import read_ledger
from harness.plan.scripts import load_scripts
from harness.report.formats.changes import write_changes
from harness.spec.flag_types import UserPath
from harness.spec.inputs import Inputs, Text
from harness.spec.matrix import Matrix
from harness.spec.overrides import Overrides
from harness.spec.project import Builder
from harness.spec.repro import Repro
from harness.spec.validation import Many
from harness.store.manifest import Manifest
from harness.store.store import Store


class DiffRequest(Inputs):
    """The arguments and flags of `diff`."""

    positional = ("scripts",)

    # Only those that are no longer where the run found them.
    scripts: Many[Text] = ()
    project: Text | None = None
    out: UserPath = DEFAULT_OUT


@dataclass(frozen=True)
class DiffOutcome:
    """What the newest complete run changed."""

    diff: Diff
    # Whether a still newer run was left out, because it was interrupted or lacks a shard.
    unfinished: bool


def diff_runs(request: DiffRequest, listener: Listener) -> DiffOutcome:
    """Compare the newest complete run with the earlier ones, and write changes.md."""
    out = request.out
    store = Store(out, listener.say)
    ledger = read_ledger(store)
    if ledger.newest is None:
        raise InputError(
            f"--out {out}: there is no complete run here. `repro-matrix run` makes one"
        )
    diff = ledger.tracks[ledger.newest].diff
    if ledger.unfinished:
        listener.say("The newest run was interrupted or lacks a shard, so is left out.")
    elif diff.unconfirmed:
        _confirm(store, ledger.newest, ledger.tracks[ledger.newest], request, listener)
        diff = read_ledger(store).tracks[ledger.newest].diff
    write_changes(diff, out)
    return DiffOutcome(diff, ledger.unfinished)


class _ScriptsOnDisk:
    """Finds a stored run's scripts again: among those that were named, or where they were."""

    def __init__(self, request: DiffRequest, matrix: Matrix, run: Manifest, build: Builder) -> None:
        """Raises InputError if one that was named does not load."""
        stored = (repro.project.path for repro in run.repros.values() if repro.project)
        self._overrides = Overrides(project=request.project or next(stored, None))
        self._matrix, self._moved_to, self._build = matrix, request.project, build
        self._installed = installed_code(m for one in run.repros.values() for m in one.installed)
        has_suite = any(repro.suite for repro in run.repros.values())
        named = self._load(request.scripts, has_suite) if request.scripts else []
        self._found = {repro.name: repro for repro in named}

    def find(self, stored: Repro) -> Repro:
        """The script as it is now. Raises InputError if it is gone."""
        if stored.name not in self._found:
            path = stored.path
            if self._moved_to and (inside := Path(self._moved_to, stored.filename)).is_file():
                path = "::".join([str(inside), *(stored.suite.only if stored.suite else ())])
            self._found[stored.name] = self._load([path], bool(stored.suite))[0]
        return self._found[stored.name]

    def _load(self, names: Sequence[str], as_tests: bool) -> list[Repro]:
        scripts = load_scripts(
            names,
            self._matrix,
            self._overrides,
            as_scripts=not as_tests,
            build=self._build,
            installed=self._installed,
        )
        return [script.repro for script in scripts]


def _confirm(
    store: Store, selection: str, track: Track, request: DiffRequest, listener: Listener
) -> None:
    """Add a run that repeats the stored one, with more attempts at the cells that changed."""
    diff = track.diff
    whole = store.whole_run(selection, diff.run)
    doubted = {change.id for change in diff.unconfirmed}
    records = [record for record in whole.cells if record.id in doubted] if whole else []
    if not (whole and records):
        return
    try:
        matrix, options = read_matrix(Options.from_words(records[0].flags, out=store.out))
        on_disk = _ScriptsOnDisk(request, matrix, whole, project_builder(options, listener))
    except InputError as error:
        listener.say(f"Nothing can be rerun: {error}")
        return
    with open_session(options, listener, store) as session:
        jobs = []
        for record in records:
            try:
                script = on_disk.find(whole.repros[record.repro])
                cell, lock = whole.cell(record), whole.locks[record.lock or ""]
                jobs.append(job_as_stored(session, cell, lock, record.key, script))
            except (InputError, Unavailable) as error:
                listener.say(f"{record.id} cannot be rerun: {error}")
        if not jobs:
            return
        session.run(jobs)
        repeat = confirm_stored(track, session, jobs, whole)
    store.add_manifest(repeat)
    report_on(store, store.out)
