"""Runs cells again to tell a real change from a stroke of luck."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from harness.engine.controls import Controls
from harness.engine.job import Job
from harness.engine.session import Session
from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.history import confirming
from harness.history.compare import Diff, Track
from harness.history.runs import Run, run_of_manifest
from harness.plan.cell import Cell
from harness.spec.repro import Repro
from harness.store.confirmation import Confirmation, add_confirmation
from harness.store.manifest import Manifest
from harness.store.store import Store

# How long a cheap cell may be tried for, beyond the attempts that it must have.
CONFIRMING_SECONDS = confirming.CONFIRMING_SECONDS


def confirm_against(track: Track, session: Session, jobs: Sequence[Job]) -> Diff:
    """How a nightly's results differ from the last one's, after a rerun of each that differs."""
    rerunner = _Rerunner(session, jobs, lambda: session.manifest(complete=True), nightly=True)
    diff = confirming.confirm_night(track, rerunner)
    rerunner.save(diff.run)
    return diff


def confirm_stored(track: Track, session: Session, jobs: Sequence[Job], run: Manifest) -> Manifest:
    """A run that repeats a stored one, with the doubts about these cells settled.

    The jobs must have run in this session.
    """

    def repeated() -> Manifest:
        again = session.manifest(complete=True)
        newer = {record.id: record for record in again.cells}
        cells = tuple(newer.get(record.id, record) for record in run.cells)
        facts = {"run": again.run, "started": again.started, "judge": again.judge}
        return run.replace(**facts, shard=None, cells=cells, confirms=run.run)

    rerunner = _Rerunner(session, jobs, repeated, nightly=False)
    rerunner.save(confirming.confirm(track, rerunner).run)
    return repeated()


class _Rerunner:
    """Adds attempts and controls to a session's cells."""

    def __init__(
        self,
        session: Session,
        jobs: Sequence[Job],
        manifest: Callable[[], Manifest],
        *,
        nightly: bool,
    ) -> None:
        self._manifest = manifest
        self._session = session
        self._jobs = {job.cell.id: job for job in jobs}
        self._nightly = nightly
        self._store = Store(session.options.out, session.say)
        self._controls = Controls(session, self._store, manifest)
        # It is slow to make, and most nights ask for it twice with nothing run in between.
        self._run: Run | None = None

    def run(self) -> Run:
        self._run = self._run or run_of_manifest(self._manifest())
        return replace(self._run, confirmation=self._confirmation())

    def can_repeat(self, cell_id: str) -> bool:
        return cell_id in self._jobs

    def seconds(self, cell_id: str) -> float:
        observation = self._session.results[cell_id].observation
        steps = 1 + len(self._jobs[cell_id].cell.earlier)
        return observation.seconds_with_imports * steps if observation else 0

    def repeat(self, attempts: Mapping[str, int]) -> None:
        for count in sorted(set(attempts.values())):
            self._session.run([self._jobs[n] for n in attempts if attempts[n] == count], count)
            self._run = None

    def control(self, attempts: Mapping[str, tuple[str, int]]) -> None:
        self._controls.run([(self._jobs[name], *wanted) for name, wanted in attempts.items()])

    def save(self, run: str) -> None:
        add_confirmation(self._store, run, self._confirmation())

    def _confirmation(self) -> Confirmation:
        return Confirmation(nightly=self._nightly, controls=self._controls.results)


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
