"""`diff`: say what the newest complete run changed, and confirm that by a rerun."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.api.operations.recording import read_matrix, report_on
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
from harness.spec.validation import Many
from harness.store.store import Store


class DiffRequest(Inputs):
    """The arguments and flags of `diff`."""

    positional = ("scripts",)

    # Only those that are no longer where the run found them.
    scripts: Many[Text] = ()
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
        _confirm(store, ledger.newest, ledger.tracks[ledger.newest], request.scripts, listener)
        diff = read_ledger(store).tracks[ledger.newest].diff
    write_changes(diff, out)
    return DiffOutcome(diff, ledger.unfinished)


def _confirm(
    store: Store, selection: str, track: Track, names: Sequence[str], listener: Listener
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
        named = load_scripts(names, matrix, None) if names else []
    except InputError as error:
        listener.say(f"Nothing can be rerun: {error}")
        return
    with open_session(options, listener, store) as session:
        jobs = []
        for record in records:
            try:
                found = [script for script in named if script.repro.name == record.repro]
                path = whole.repros[record.repro].path
                script = (found or load_scripts([path], matrix, None))[0]
                cell, lock = whole.cell(record), whole.locks[record.lock or ""]
                jobs.append(job_as_stored(session, cell, lock, record.key, script.repro))
            except (InputError, Unavailable) as error:
                listener.say(f"{record.id} cannot be rerun: {error}")
        if not jobs:
            return
        session.run(jobs)
        repeat = confirm_stored(track, session, jobs, whole)
    store.add_manifest(repeat)
    report_on(store, store.out)
