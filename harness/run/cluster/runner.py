"""The runner for a cluster.

Cells are placed and retried here, not by Dask: it would wait for ever on a cell that no worker
can take, and does not know which worker has which environment.
"""

import sys
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from harness.envs.cache import Cache
from harness.envs.lock import Lock
from harness.envs.platforms import host_platform
from harness.envs.sources.wheelhouse import Wheelhouse
from harness.errors import Unavailable
from harness.run.cluster import worker as remote
from harness.run.cluster.connection import CONNECT_SECONDS, brief_error, connect
from harness.run.cluster.greeting import ask_facts
from harness.run.cluster.placement import (
    Worker,
    choose_worker,
    commonest_platform,
    raise_if_all_paused,
    workers_that_can_run,
)
from harness.run.observation import Observation
from harness.run.request import Request
from harness.run.runner import Gpu
from harness.run.scheduler import OverlapTracker
from harness.spec.environment import Environment

# A cell that outlives this many workers is probably what kills them.
MOST_LOSSES = 3
# Time for a nanny to start a lost worker again, or for a paused one to free some memory.
RESTART_SECONDS = 5
POLL_SECONDS = 0.25


class ClusterRunner:
    """Sends each cell to a Dask worker, which runs it with its own local runner.

    `stop_resolving` ends the programs that this machine runs for the session, such as uv.
    """

    def __init__(
        self, address: str, say: Callable[[str], None], stop_resolving: Callable[[], None]
    ) -> None:
        self._say = say
        self._stop_resolving = stop_resolving
        self._said: set[str] = set()
        self._id = uuid.uuid4().hex
        self._stopping = threading.Event()
        self._guard = threading.Condition()
        self._known_workers: dict[str, Worker] = {}
        self._next_look = self._restarting_until = 0.0
        self._scheduler_lost = ""
        self._identities: dict[str, list[str]] = {}
        self._overlaps: defaultdict[str, OverlapTracker] = defaultdict(OverlapTracker)
        with ExitStack() as cleanup:
            self._client = cleanup.enter_context(connect(address))
            cleanup.callback(self._release_workers)
            self._survey()
            self._cleanup = cleanup.pop_all()

    def _survey(self) -> None:
        """Settle the platform that cells run on, and how many threads the cluster has on it."""
        workers = self._workers()
        self.platform = commonest_platform(workers) or host_platform()
        self.threads = sum(w.threads for w in workers if w.facts.platform == self.platform)
        for worker in workers:
            if worker.facts.platform not in ("", self.platform):
                self._say_once(
                    f"Workers on {worker.facts.platform} are left out: most are on {self.platform}."
                )

    def _say_once(self, words: str) -> None:
        if words not in self._said:
            self._said.add(words)
            self._say(words)

    def _workers(self) -> list[Worker]:
        """The workers that the scheduler has now. Raises Unavailable once it has been lost."""
        with self._guard:
            if not self._scheduler_lost and time.monotonic() >= self._next_look:
                try:
                    self._refresh_workers()
                except Exception as error:
                    self._scheduler_lost = f"the cluster's scheduler was lost: {brief_error(error)}"
                self._next_look = time.monotonic() + POLL_SECONDS
            if self._scheduler_lost:
                raise Unavailable(self._scheduler_lost)
            return list(self._known_workers.values())

    def _refresh_workers(self) -> None:
        # Not `scheduler_info`, which has no time-out, and hides the loss of the scheduler.
        ask = partial(self._client.scheduler.identity, n_workers=-1)
        listed = self._client.sync(ask, callback_timeout=12 * CONNECT_SECONDS)["workers"]
        for address in self._known_workers.keys() - listed.keys():
            del self._known_workers[address]
            self._restarting_until = time.monotonic() + RESTART_SECONDS
        if new := sorted(listed.keys() - self._known_workers.keys()):
            self._add_workers({address: listed[address]["nthreads"] for address in new})
        for address, worker in self._known_workers.items():
            was_paused, worker.paused = worker.paused, listed[address]["status"] == "paused"
            if worker.paused and not was_paused:
                self._restarting_until = time.monotonic() + RESTART_SECONDS

    def _add_workers(self, threads: dict[str, int]) -> None:
        answers = ask_facts(self._client, self._id, list(threads))
        for address, facts in zip(threads, answers, strict=True):
            self._known_workers[address] = Worker(address, threads[address], facts)
            if facts.fault:
                self._say_once(f"A worker is left out: {facts.fault}.")
            elif not facts.sandboxed:
                self._say_once(
                    "A worker runs scripts without a sandbox, with its files and network."
                )

    def inspect(self, environment: Environment) -> Lock:
        raise Unavailable(
            f"an {environment.kind} cannot be sent to a cluster: "
            "drop --cluster, or give --env its `pip freeze`"
        )

    def identity(self, lock: Lock, device: str) -> Sequence[str]:
        """The identities of all workers that could take the cell, joined.

        The first answer is kept, since the keys of results depend on it.
        """
        with self._guard:
            if device not in self._identities:
                workers = workers_that_can_run(self._workers(), self.platform, int(device == "gpu"))
                kinds = sorted(worker.facts.identity(device) for worker in workers)
                self._identities[device] = list(dict.fromkeys(w for kind in kinds for w in kind))
            return self._identities[device]

    def image_id(self, lock: Lock, device: str) -> str:
        return ""

    def gpus(self) -> Sequence[Gpu]:
        workers = workers_that_can_run(self._workers(), self.platform, 1)
        return max((worker.facts.gpus for worker in workers), key=len)

    def download_size(self, builds: Sequence[tuple[Lock, str]]) -> int:
        """Zero, since nothing is downloaded to this machine."""
        return 0

    def prepare(self, lock: Lock, device: str, *, within_cap: bool = False) -> None:
        """Do nothing. A worker builds with its first cell, when it is known to need the lock."""

    def seats(self, lock: Lock) -> int:
        return sys.maxsize

    def run(self, request: Request) -> Observation:
        for _ in range(MOST_LOSSES):
            with (
                self._reserve_worker(request) as worker,
                self._overlaps[worker.host].join() as crowded,
            ):
                if observation := self._run_on(worker, request):
                    return observation.replace(crowded=observation.crowded or crowded.is_set())
            self._say("A worker was lost in the middle of a cell.")
        raise Unavailable(f"{MOST_LOSSES} workers were lost while they ran this cell")

    def _free_worker(self, request: Request, gpus: int) -> Worker | None:
        """A worker for the cell, or None if it must wait for one to be free or to restart."""
        workers = self._workers()
        try:
            workers = workers_that_can_run(workers, request.lock.platform, gpus)
            keyed = set(self.identity(request.lock, request.device))
            workers = [w for w in workers if keyed.issuperset(w.facts.identity(request.device))]
            if not workers:
                raise Unavailable("no worker is left with the sandbox and GPU that the run had")
            raise_if_all_paused(workers)
        except Unavailable:
            if time.monotonic() < self._restarting_until:
                return None
            raise
        return choose_worker(workers, request.lock.digest, gpus)

    @contextmanager
    def _reserve_worker(self, request: Request) -> Iterator[Worker]:
        gpus = max(request.gpus, 1) if request.device == "gpu" else 0
        with self._guard:
            while not self.stopped and not (worker := self._free_worker(request, gpus)):
                self._guard.wait(POLL_SECONDS)
            if self.stopped or not worker:
                raise Unavailable("interrupted")
            worker.busy_threads += 1
            worker.busy_gpus += gpus
            worker.facts.environments.add(request.lock.digest)
        try:
            yield worker
        finally:
            with self._guard:
                worker.busy_threads -= 1
                worker.busy_gpus -= gpus
                self._guard.notify_all()

    def _run_on(self, worker: Worker, request: Request) -> Observation | None:
        """Run a cell on one worker, and return None if that worker is lost.

        The task is tied to the worker, so Dask starts no second copy.
        """
        wheels = Wheelhouse.of(Cache.of_user()).wheels_of(request.lock)
        try:
            future = self._client.submit(
                partial(remote.run, self._id, request, wheels),
                key=f"cell-{uuid.uuid4().hex}",
                pure=False,
                workers=[worker.address],
                allow_other_workers=False,
            )
            try:
                answer = self._await(future, worker)
            finally:
                future.release()
        except Unavailable:
            raise
        except Exception as error:
            # Where workers are told to give up at once, Dask reports the loss before we see it.
            if type(error).__name__ == "KilledWorker":
                return None
            raise Unavailable(f"the cluster failed: {brief_error(error)}") from None
        if isinstance(answer, Unavailable):
            raise answer
        return answer

    def _await(self, future: Any, worker: Worker) -> Observation | Unavailable | None:
        while not self.stopped:
            with suppress(TimeoutError):
                # Two waits, since a large result takes longer to fetch than a poll lasts.
                future.exception(timeout=POLL_SECONDS)
                answer: Observation | Unavailable | None = future.result(
                    timeout=12 * CONNECT_SECONDS
                )
                return answer
            if worker not in self._workers():
                return None
        raise Unavailable("interrupted")

    @property
    def stopped(self) -> bool:
        return self._stopping.is_set()

    def stop(self) -> None:
        self._stopping.set()
        self._stop_resolving()

    def close(self) -> None:
        self.stop()
        self._cleanup.close()

    def _release_workers(self) -> None:
        # If the scheduler is gone, its workers end with it.
        with suppress(Exception):
            if not self._scheduler_lost:
                # All are asked at once, so a silent one keeps the call from no other.
                self._client.run(
                    remote.end, self._id, on_error="ignore", callback_timeout=CONNECT_SECONDS
                )
