"""One run: cells go in, and judged results come out and are stored."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from harness.engine.attempts import Need, attempts_at
from harness.engine.durations import expected_seconds
from harness.engine.job import Job, can_reuse, key_of, request_for, steps_for
from harness.engine.options import Options
from harness.engine.progress import Listener
from harness.engine.steps import StepRunner
from harness.envs.lock import Lock
from harness.envs.release import IndexDown
from harness.envs.resolve import Resolver
from harness.errors import Unavailable
from harness.files import human_size
from harness.judge.result import Result
from harness.judge.verdict import unavailable
from harness.plan.cell import Cell
from harness.plan.obstacles import known_obstacle
from harness.plan.shards import shared_run_id, split
from harness.plan.sweep import needs_of
from harness.run.observation import Attempt, Observation
from harness.run.request import Request, Runner
from harness.run.scheduler import Crowd, Task, run_tasks
from harness.store.answer import Answer
from harness.store.manifest import Manifest
from harness.store.results import judge_stored
from harness.store.store import Store, new_run_id, new_series, series_of

BIG_DOWNLOAD_BYTES = 20_000_000
PARALLEL_RESOLVES = 4


class Lab:
    def __init__(
        self, options: Options, resolver: Resolver, runner: Runner, listener: Listener
    ) -> None:
        self.options = options
        self.resolver = resolver
        self.runner = runner
        self.listener = listener
        self.store = Store(options.out, listener.say)
        # Every cell that has been judged so far, by id.
        self.results: dict[str, Result] = {}
        self._manifest = Manifest(
            run=options.run_id or new_run_id(),
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            complete=False,
        )
        self.answers: list[Answer] = []
        self._locks: dict[object, Lock | Unavailable] = {}
        self._keys_run: set[str] = set()
        self._images: dict[str | None, str] = {}
        self._outages: set[str] = set()
        self._crowd = Crowd()
        self._steps = StepRunner(self._observe)

    def own_share(self, cells: Sequence[Cell], selection: str) -> list[Cell]:
        """All of a run's cells, or under --shard those that fall to this machine."""
        if not (self.options.shard and cells):
            return list(cells)
        index, count = self.options.shard
        today = datetime.now(UTC).date()
        run = self.options.run_id or shared_run_id(selection, count, os.environ, today)
        self._manifest = self._manifest.replace(run=run, shard=self.options.shard)
        share = split(cells, count)[index - 1]
        self.listener.say(f"Shard {index} of {count} has {len(share)} of {len(cells)} cells.")
        return share

    def resolve(self, cells: Sequence[Cell]) -> list[Job]:
        """The cells that apply, each with its lock or with the reason that it has none."""
        cells = [replace(cell, flags=self.options.flags) for cell in cells]
        places = [*cells, *(earlier.cell for cell in cells for earlier in cell.earlier)]
        new = {_lock_key(cell): cell for cell in places if _lock_key(cell) not in self._locks}
        with ThreadPoolExecutor(PARALLEL_RESOLVES) as pool:
            try:
                self._locks.update(zip(new, pool.map(self._lock, new.values()), strict=True))
            except BaseException:
                self.runner.stop()
                raise
        jobs = []
        for cell in cells:
            lock = self._locks[_lock_key(cell)]
            if isinstance(lock, Unavailable):
                jobs.append(Job(cell, None, str(lock)))
            elif cell.applies_to(lock.versions):
                jobs.append(self._job(cell, lock))
        return jobs

    def _job(self, cell: Cell, lock: Lock) -> Job:
        locks = []
        for earlier in cell.earlier:
            other = self._locks[_lock_key(earlier.cell)]
            if isinstance(other, Unavailable):
                return Job(cell, lock, f"{earlier}: {other}")
            if obstacle := known_obstacle(earlier.cell, other):
                return Job(cell, lock, f"{earlier}: {obstacle}")
            locks.append(other)
        return Job(cell, lock, known_obstacle(cell, lock), tuple(locks))

    def _lock(self, cell: Cell) -> Lock | Unavailable:
        try:
            with self._activity(f"resolving {cell.environment.name}"):
                if cell.environment.kind in ("interpreter", "image"):
                    return self.runner.inspect(cell.environment)
                return self.resolver.resolve(needs_of(cell, self.runner.platform))
        except Unavailable as error:
            return error

    def run(self, jobs: Sequence[Job], attempts: int = 1, *, fresh: bool = False) -> list[Result]:
        """Bring each cell up to so many attempts, reusing those that still hold.

        Repeats are all fresh, since the forks of one parent are too much alike.
        """
        options = replace(self.options, fresh=self.options.fresh or fresh or attempts > 1)
        # Cells with one key, such as `latest` and the same release by number, run once.
        needs: dict[str, Need] = {}
        for job in jobs:
            try:
                request, key = self._request(job, options)
            except Unavailable as error:
                self.results[job.cell.id] = Result(job.cell, unavailable(str(error)), job.lock)
                continue
            stored = self._stored(job, key)
            reusable = stored if stored and can_reuse(stored, request, options) else None
            if reusable and len(reusable.attempts) >= attempts:
                self.results[job.cell.id] = reusable
                continue
            need = needs.setdefault(key, Need(key, request, reusable.attempts if reusable else ()))
            need.add(job, request, reuses=bool(reusable))
            if stored and stored.forked and (fresh or attempts > 1):
                need.fork_said = need.fork_said or stored.verdict
        seconds = expected_seconds(next(self.store.manifests(), None) if needs else None)
        tasks = [self._task(need, attempts, seconds) for need in needs.values()]
        if tasks:
            self._announce(tasks, sum(len(need.jobs) for need in needs.values()))
            names = {
                n.request.lock.digest: n.jobs[-1].cell.environment.name for n in needs.values()
            }
            alone, build = self.options.alone, partial(self._build, names)
            run_tasks(tasks, self.runner, build, 1 if alone else self.options.jobs, int(not alone))
        return [self.results[job.cell.id] for job in jobs]

    def prefetch(self, cells: Sequence[Cell]) -> None:
        """Build what may be asked for next. A failure will be met again, and told, if it is."""
        for job in self.resolve(cells):
            with suppress(Unavailable):
                request, key = self._request(job, self.options)
                if not self.store.newest_series(key):
                    self._build({request.lock.digest: job.cell.environment.name}, request.lock)

    def lost_to_index(self, result: Result) -> bool:
        """Whether it is unavailable only because the index did not answer."""
        return result.judgement.reason.endswith(tuple(self._outages))

    def _request(self, job: Job, options: Options) -> tuple[Request, str]:
        if job.obstacle or job.lock is None:
            raise Unavailable(job.obstacle)
        request = request_for(job.cell, job.lock, options)
        machine = self.runner.identity(job.lock, job.cell.device)
        steps = steps_for(job, options, self.runner.identity)
        key = key_of(job.cell, request, machine, steps)
        self._images[key] = next((p[7:19] for p in machine if p.startswith("sha256:")), "")
        return request, key

    def _stored(self, job: Job, key: str) -> Result | None:
        if self.options.rerun and key not in self._keys_run:
            return None
        return judge_stored(self.store, job.cell, job.lock, key, self.store.newest_series(key))

    def _announce(self, tasks: Sequence[Task], cells: int) -> None:
        locks = list({task.lock.digest: task.lock for task in tasks}.values())
        if (size := self.runner.download_size(locks)) > BIG_DOWNLOAD_BYTES:
            self.listener.say(f"Downloading up to {human_size(size)} of packages.")
        self.listener.expect(cells)

    def _build(self, names: dict[str, str], lock: Lock) -> None:
        with self._activity(f"building {names[lock.digest]}"), self._crowd.join():
            self.runner.prepare(lock)

    def _task(self, need: Need, attempts: int, seconds: Callable[[Cell], float]) -> Task:
        key, jobs, cell = need.key, need.jobs, need.jobs[0].cell

        def give_up(reason: str) -> None:
            for job in jobs:
                self._record(Result(job.cell, unavailable(reason), job.lock))

        def attempt(number: int, fresh: bool) -> Attempt:
            steps = steps_for(jobs[0], self.options, self.runner.identity)
            return self._steps.attempt(
                steps, need.request.fresh() if fresh else need.request, number
            )

        def run() -> None:
            folders = list(need.stored)
            numbers = range(len(folders), attempts)
            try:
                with self._activity(cell.id):
                    for done in attempts_at(cell, attempt, numbers, need.fork_said):
                        series = series_of(folders[0]) if folders else new_series()
                        self._keys_run.add(key)
                        folders.append(
                            self.store.add_attempt(self._manifest.run, key, series, done)
                        )
            except Unavailable as error:
                give_up(str(error))
                return
            for job in jobs:
                lost = Result(job.cell, unavailable("its result could not be read back"), job.lock)
                self._record(judge_stored(self.store, job.cell, job.lock, key, folders) or lost)

        return Task(need.request.lock, run, give_up, need.request.family, seconds(cell))

    def _observe(self, request: Request) -> Observation:
        # Cells on different machines do not crowd each other, so there the worker tells.
        if self.options.cluster:
            return self.runner.run(request)
        with self._crowd.join() as crowded:
            return self.runner.run(request).replace(crowded=crowded.is_set())

    def _record(self, result: Result) -> None:
        # A cell that Ctrl-C cut short has no result, and must not hide the one before it.
        if not (self.runner.stopped and not result.attempts):
            self.results[result.cell.id] = result
            self.listener.judged(result)

    @contextmanager
    def _activity(self, words: str) -> Iterator[None]:
        """Our own trouble with the disk or the system is never a script's result."""
        self.listener.began(words)
        try:
            yield
        except IndexDown as error:
            self._outages.add(str(error))
            raise
        except OSError as error:
            raise Unavailable(
                f"this machine failed: {error.strerror or type(error).__name__}"
            ) from None
        finally:
            self.listener.ended(words)

    def manifest(self, *, complete: bool, selection: str) -> Manifest:
        results = [replace(r, image=self._images.get(r.key, "")) for r in self.results.values()]
        manifest = self._manifest.replace(
            complete=complete, selection=selection, answers=tuple(self.answers)
        )
        return manifest.with_results(results, self.store.runs)

    def save(self, *, complete: bool, selection: str = "") -> None:
        # An empty shard must still be seen to have finished.
        if self.results or self._manifest.shard:
            self.store.add_manifest(self.manifest(complete=complete, selection=selection))

    def key(self, job: Job) -> str:
        """Raises Unavailable if the job cannot run here."""
        return self._request(job, self.options)[1]


def _lock_key(cell: Cell) -> object:
    # Not by name: a writer may have the name of a swept release, and another Python.
    environment, repro = cell.environment.model_dump_json(), cell.repro
    if cell.environment.kind in ("interpreter", "image"):
        return environment
    return environment, cell.backend, cell.device, repro.dependencies, repro.requires_python
