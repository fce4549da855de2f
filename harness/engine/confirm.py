"""Reruns that tell a change from a stroke of luck."""

from collections.abc import Sequence

from harness.engine.job import Job
from harness.engine.session import Session
from harness.history.compare import CellChange, Diff, Track
from harness.history.ledger import read_ledger
from harness.history.runs import run_of_manifest
from harness.store.store import Store

# A cheap cell is tried more often, which finds a flaky one without being told of it.
CHEAP_ATTEMPTS = 6
CONFIRMING_SECONDS = 4


def confirm_run(session: Session, jobs: Sequence[Job], store: Store, selection: str) -> Diff:
    """Reruns the lab's cells that differ from the selection's earlier runs."""
    track = read_ledger(store).tracks.get(selection, Track())

    def compare() -> Diff:
        return track.after(run_of_manifest(session.manifest(complete=True))).diff

    rerun(session, jobs, compare().unconfirmed)
    return compare()


def rerun(session: Session, jobs: Sequence[Job], changes: Sequence[CellChange]) -> None:
    """The jobs must have results in the lab."""
    needs = {change.id: change.needs for change in changes}
    batches: dict[int, list[Job]] = {}
    for job in jobs:
        if job.cell.id in needs:
            observation = session.results[job.cell.id].observation
            seconds = max(observation.seconds_with_imports if observation else 0, 0.01)
            cheap = min(CHEAP_ATTEMPTS, int(CONFIRMING_SECONDS / seconds))
            batches.setdefault(max(needs[job.cell.id], cheap), []).append(job)
    for attempts, batch in batches.items():
        session.run(batch, attempts)
