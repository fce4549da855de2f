"""Runs tasks in parallel, each once its environment is built, while the next ones build."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.run.request import Runner


@dataclass(frozen=True)
class Task:
    lock: Lock
    run: Callable[[], None]
    # Called in place of `run` if the environment cannot be built.
    give_up: Callable[[str], None]


@dataclass(eq=False)
class _Group:
    """The tasks of one environment."""

    lock: Lock
    waiting: deque[Task] = field(default_factory=deque)
    running: int = 0
    built: bool = False


class Crowd:
    """Tells a piece of work whether any other ran at the same time."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._present: list[threading.Event] = []

    @contextmanager
    def join(self) -> Iterator[threading.Event]:
        crowded = threading.Event()
        with self._guard:
            self._present.append(crowded)
            for event in self._present if len(self._present) > 1 else ():
                event.set()
        try:
            yield crowded
        finally:
            with self._guard:
                self._present.remove(crowded)


def run_tasks(
    tasks: Sequence[Task], runner: Runner, build: Callable[[Lock], None], jobs: int, ahead: int
) -> None:
    """`ahead` is how many environments may be built beyond those that `jobs` cells could use."""
    groups: dict[str, _Group] = {}
    for task in tasks:
        groups.setdefault(task.lock.digest, _Group(task.lock)).waiting.append(task)
    unbuilt = deque(groups.values())
    active: list[_Group] = []
    builds: dict[Future[Any], _Group] = {}
    cells: dict[Future[Any], _Group] = {}

    def start_work(pool: ThreadPoolExecutor) -> None:
        for group in (group for group in active if group.built):
            while group.waiting and len(cells) < jobs and group.running < runner.seats(group.lock):
                group.running += 1
                cells[pool.submit(group.waiting.popleft().run)] = group
        while unbuilt and len(active) < jobs + ahead:
            active.append(group := unbuilt.popleft())
            builds[pool.submit(build, group.lock)] = group

    def finish(future: Future[Any]) -> None:
        if future in cells:
            group = cells.pop(future)
            group.running -= 1
            future.result()
        else:
            group = builds.pop(future)
            try:
                future.result()
                group.built = True
            except Unavailable as error:
                while group.waiting:
                    group.waiting.popleft().give_up(str(error))
        if not (group.waiting or group.running):
            active.remove(group)

    with ThreadPoolExecutor(2 * jobs + ahead) as pool:
        try:
            while unbuilt or active:
                start_work(pool)
                for future in wait([*builds, *cells], return_when=FIRST_COMPLETED).done:
                    finish(future)
        except BaseException:
            runner.stop()
            raise
