"""Runs cells again to tell a real change from a stroke of luck."""

from collections.abc import Sequence
from dataclasses import replace

from harness.engine.job import Job
from harness.engine.session import Session
from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.history.compare import CellChange, Diff, Track
from harness.history.runs import run_of_manifest
from harness.plan.cell import Cell
from harness.spec.repro import Repro

# A cheap cell is tried more often, which finds a flaky one without being told of it.
CHEAP_ATTEMPTS = 6
CONFIRMING_SECONDS = 4


def confirm_against(track: Track, session: Session, jobs: Sequence[Job]) -> Diff:
    """How the session's results differ from earlier runs, after a rerun of each that differs."""

    def compare() -> Diff:
        return track.after(run_of_manifest(session.manifest(complete=True))).diff

    confirm_changes(session, jobs, compare().unconfirmed)
    return compare()


def confirm_changes(session: Session, jobs: Sequence[Job], changes: Sequence[CellChange]) -> None:
    """Give each changed cell the attempts that it takes to confirm it. The jobs must have run."""
    needed = {change.id: change.needs for change in changes}
    batches: dict[int, list[Job]] = {}
    for job in jobs:
        if job.cell.id in needed:
            observation = session.results[job.cell.id].observation
            seconds = max(observation.seconds_with_imports if observation else 0, 0.01)
            cheap = min(CHEAP_ATTEMPTS, int(CONFIRMING_SECONDS / seconds))
            batches.setdefault(max(needed[job.cell.id], cheap), []).append(job)
    for attempts, batch in batches.items():
        session.run(batch, attempts)


def job_as_stored(session: Session, cell: Cell, lock: Lock, key: str | None, script: Repro) -> Job:
    """The job that repeats a stored cell exactly. Raises Unavailable if nothing here can.

    `script` is the cell's script as it is on disk now, since a store does not keep its files.
    """
    if script.digest != cell.repro.digest:
        raise Unavailable("its script has been edited since")
    cell = replace(cell, repro=cell.repro.replace(files=script.files))
    # A manifest keeps no lock for a writer or a reference, and an image must be looked at again.
    resolved = session.resolve([cell]) if cell.earlier or lock.taken_as_is else []
    job = replace(resolved[0], lock=lock) if resolved else Job(cell, lock)
    if session.key(job) != key:
        raise Unavailable("its variables or this machine differ from those of the run")
    return job
