"""Turns cells into jobs, by finding the lock of each environment that they run in."""

from collections.abc import Callable, Sequence
from functools import partial

from harness.engine.job import Job
from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.plan.cell import Cell
from harness.plan.obstacles import known_obstacle

Resolved = Lock | Unavailable


class Locks:
    """The locks that a session has resolved. An environment is tried once, even if it fails."""

    def __init__(
        self,
        resolve: Callable[[Cell], Lock],
        in_parallel: Callable[[Sequence[Callable[[], Resolved]]], list[Resolved]],
    ) -> None:
        self._resolve = resolve
        self._in_parallel = in_parallel
        self._known: dict[object, Resolved] = {}

    def jobs(self, cells: Sequence[Cell]) -> list[Job]:
        """The cells that apply, each with its lock or with the reason that it has none."""
        places = [*cells, *(earlier.cell for cell in cells for earlier in cell.earlier)]
        new = {_key(cell): cell for cell in places if _key(cell) not in self._known}
        found = self._in_parallel([partial(self._try, cell) for cell in new.values()])
        self._known.update(zip(new, found, strict=True))
        jobs = []
        for cell in cells:
            lock = self._known[_key(cell)]
            if isinstance(lock, Unavailable):
                jobs.append(Job(cell, None, lock))
            elif cell.applies_to(lock.versions):
                jobs.append(self._job(cell, lock))
        return jobs

    def _try(self, cell: Cell) -> Resolved:
        try:
            return self._resolve(cell)
        except Unavailable as error:
            return error

    def _job(self, cell: Cell, lock: Lock) -> Job:
        locks = []
        for earlier in cell.earlier:
            other = self._known[_key(earlier.cell)]
            if isinstance(other, Unavailable):
                return Job(cell, lock, other.within(earlier))
            if obstacle := known_obstacle(earlier.cell, other):
                return Job(cell, lock, obstacle.within(earlier))
            locks.append(other)
        return Job(cell, lock, known_obstacle(cell, lock), tuple(locks))


def _key(cell: Cell) -> object:
    # Not by name: a writer may have the name of a swept release, and another Python.
    environment, repro = cell.environment.model_dump_json(), cell.repro
    if cell.environment.taken_as_is:
        return environment
    return environment, cell.lane, repro.dependencies, repro.requires_python, bool(repro.suite)
