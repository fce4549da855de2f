"""Runs jobs for a session: reuses what is stored, schedules the rest, and stores and judges it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness.engine.attempts import PendingCells, attempts_at
from harness.engine.durations import expected_seconds
from harness.engine.job import Job, can_reuse, key_of, request_for, steps_for
from harness.engine.options import Options
from harness.engine.progress import Listener, activity
from harness.engine.steps import StepRunner
from harness.envs.cache import Cache
from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.files import human_size
from harness.judge.result import Result
from harness.judge.timings import is_timed
from harness.judge.verdict import unavailable
from harness.plan.cell import Cell
from harness.run.observation import Attempt, Observation
from harness.run.request import Request
from harness.run.runner import Runner
from harness.run.scheduler import OverlapTracker, Task, run_tasks
from harness.store.results import judge_stored
from harness.store.store import Store, new_series, series_of

BIG_DOWNLOAD_BYTES = 20_000_000


class Executor:
    """The part of a session that turns jobs into results."""

    def __init__(
        self, options: Options, runner: Runner, store: Store, cache: Cache, listener: Listener
    ) -> None:
        # Every cell that has been judged so far, by id.
        self.results: dict[str, Result] = {}
        # Whether the listener is told of each cell as it is judged.
        self.tells_verdicts = True
        self._options = options
        self._runner = runner
        self._store = store
        self._cache = cache
        self._listener = listener
        self._keys_run: set[str] = set()
        # Whether a cell has run into a shortened time-out.
        self._has_hung = False
        # By key, the image that a cell runs in.
        self._images: dict[str, str] = {}
        self._overlaps = OverlapTracker()
        self._steps = StepRunner(self.observe)

    def run(
        self, jobs: Sequence[Job], attempts: int, run_id: str, fresh: bool, patience: float | None
    ) -> list[Result]:
        """The result of each job, with at least so many attempts. New ones go into this run."""
        pending = self._reuse(jobs, attempts, fresh=fresh or attempts > 1)
        if patience:
            pending = [cells for cells in pending if self._hurry(cells, patience, attempts)]
        if pending:
            self._run_pending(pending, attempts, run_id)
        return [self.results[job.cell.id] for job in jobs if job.cell.id in self.results]

    def request_and_key(self, job: Job, options: Options) -> tuple[Request, str]:
        """What to ask the runner, and the hash to store the answer under. Raises Unavailable."""
        if job.obstacle:
            raise job.obstacle
        assert job.lock
        request = request_for(job.cell, job.lock, options)
        machine = self._runner.identity(job.lock, job.cell.device)
        steps = steps_for(job, options, self._runner.identity)
        key = key_of(job.cell, request, machine, steps)
        self._images[key] = self._runner.image_id(job.lock, job.cell.device)
        return request, key

    def is_stored(self, job: Job) -> bool:
        """Whether the job has an attempt that still holds. Raises Unavailable if it cannot run."""
        request, key = self.request_and_key(job, self._options)
        stored = self._stored(job, key)
        return bool(stored and can_reuse(stored, request, self._options))

    def build(self, name: str, lock: Lock, devices: Sequence[str], within_cap: bool) -> None:
        with activity(self._listener, f"building {name}"), self._overlaps.join():
            for device in devices:
                self._runner.prepare(lock, device, within_cap=within_cap)

    def _run_pending(self, pending: Sequence[PendingCells], attempts: int, run_id: str) -> None:
        seconds = expected_seconds(next(self._store.manifests(), None))
        tasks = [self._task(cells, attempts, run_id, seconds) for cells in pending]
        self._announce(pending)
        devices: dict[str, set[str]] = {}
        for cells in pending:
            devices.setdefault(cells.request.lock.digest, set()).add(cells.request.device)
        names = {c.request.lock.digest: c.jobs[-1].cell.environment.name for c in pending}
        for lock in {task.lock.digest: task.lock for task in tasks}.values():
            self._cache.mark_wanted(lock)

        def build(lock: Lock, within_cap: bool) -> None:
            self.build(names[lock.digest], lock, sorted(devices[lock.digest]), within_cap)

        ahead = 0 if self._options.alone else 1
        run_tasks(tasks, self._runner, build, self._options.cells_at_once, ahead, self._cache.hold)

    def _reuse(self, jobs: Sequence[Job], attempts: int, *, fresh: bool) -> list[PendingCells]:
        """Settle the jobs that need not or cannot run, and return the others."""
        options = self._options.replace(fresh=self._options.fresh or fresh)
        # Cells with one key, such as `latest` and the same release by number, run once.
        pending: dict[str, PendingCells] = {}
        for job in jobs:
            try:
                request, key = self.request_and_key(job, options)
            except Unavailable as error:
                self._keep(_unavailable(job, error))
                continue
            stored = self._stored(job, key)
            reusable = stored if stored and can_reuse(stored, request, options) else None
            if reusable and len(reusable.attempts) >= attempts:
                self._keep(reusable)
                continue
            folders = reusable.attempts if reusable else ()
            cells = pending.setdefault(key, PendingCells(key, request, folders))
            cells.add(job, request, reuses=bool(reusable))
            if stored and stored.forked and fresh:
                cells.fork_verdict = cells.fork_verdict or stored.verdict
        return list(pending.values())

    def _stored(self, job: Job, key: str) -> Result | None:
        ignore_stored = self._options.rerun and key not in self._keys_run
        return self._judge(job, key, () if ignore_stored else self._store.newest_series(key))

    def _hurry(self, cells: PendingCells, patience: float, attempts: int) -> bool:
        """Shorten the time-out of cells that never ran. Returns whether they still need to run."""
        if patience >= cells.request.timeout_seconds or cells.stored or cells.fork_verdict:
            return True
        jobs, key = self._with_timeout(cells.jobs, patience)
        stored = self._stored(jobs[0], key)
        is_reusable = stored and can_reuse(stored, cells.request.fresh(), self._options)
        if stored and is_reusable and _timed_out(stored.observation):
            # Another attempt is worth its time only if the script showed its symptom first.
            if stored.verdict == "failed" or len(stored.attempts) >= attempts:
                for job in jobs:
                    self._keep(self._stored(job, key) or stored)
                return False
            cells.jobs, cells.key, cells.stored = jobs, key, stored.attempts
        # A fork that times out is run again fresh, which doubles the cost of a hang.
        request = cells.request.fresh() if self._has_hung else cells.request
        cells.request = replace(request, timeout_seconds=patience)
        return True

    def _with_timeout(self, jobs: Sequence[Job], seconds: float) -> tuple[list[Job], str]:
        """Jobs of one key as they would be under `--timeout`, and the key that they would have."""
        options = self._options.replace(timeout=seconds)
        limited = [replace(j, cell=replace(j.cell, flags=options.stored_flags)) for j in jobs]
        return limited, self.request_and_key(limited[0], options)[1]

    def _announce(self, pending: Sequence[PendingCells]) -> None:
        builds = [(cells.request.lock, cells.request.device) for cells in pending]
        if (size := self._runner.download_size(builds)) > BIG_DOWNLOAD_BYTES:
            self._listener.say(f"Downloading up to {human_size(size)} of packages.")
        if self.tells_verdicts:
            self._listener.expect(sum(len(cells.jobs) for cells in pending))

    def _task(
        self, cells: PendingCells, attempts: int, run_id: str, seconds: Callable[[Cell], float]
    ) -> Task:
        return Task(
            cells.request.lock,
            partial(self._complete, cells, attempts, run_id),
            partial(self._give_up, cells),
            cells.request.fork_group,
            seconds(cells.jobs[0].cell),
        )

    def _complete(self, cells: PendingCells, attempts: int, run_id: str) -> None:
        """Make and store the attempts that the cells lack, and judge each cell."""
        first, folders = cells.jobs[0], list(cells.stored)
        jobs, key = cells.jobs, cells.key
        full_timeout = request_for(first.cell, cells.request.lock, self._options).timeout_seconds

        def attempt(number: int, fresh: bool) -> Attempt:
            steps = steps_for(first, self._options, self._runner.identity)
            request = cells.request.fresh() if fresh else cells.request
            done = self._steps.attempt(steps, request, number)
            return tuple(step.replace(in_turn=is_timed(first.cell)) for step in done)

        numbers = range(len(folders), attempts)
        try:
            with activity(self._listener, first.cell.id):
                for done in attempts_at(first.cell, attempt, numbers, cells.fork_verdict):
                    if _timed_out(done[-1]) and done[-1].timeout_seconds < full_timeout:
                        self._has_hung = True
                        jobs, key = self._with_timeout(jobs, done[-1].timeout_seconds)
                        folders = folders if key == cells.key else []
                    series = series_of(folders[0]) if folders else new_series()
                    self._keys_run.add(key)
                    folders.append(self._store.add_attempt(run_id, key, series, done))
                    if key != cells.key:
                        break
        except Unavailable as error:
            self._give_up(cells, error)
            return
        for job in jobs:
            lost = _unavailable(job, Unavailable("its result could not be read back"))
            self._finish(self._judge(job, key, folders) or lost)

    def _give_up(self, cells: PendingCells, error: Unavailable) -> None:
        for job in cells.jobs:
            self._finish(_unavailable(job, error))

    def observe(self, request: Request) -> Observation:
        """Run one step, and note whether other work ran beside it."""
        # Cells on different machines do not crowd each other, so there the worker reports it.
        if self._options.cluster:
            return self._runner.run(request)
        with self._overlaps.join() as crowded:
            return self._runner.run(request).replace(crowded=crowded.is_set())

    def _judge(self, job: Job, key: str, folders: Sequence[Path]) -> Result | None:
        result = judge_stored(self._store, job.cell, job.lock, key, folders)
        return result and replace(result, image=self._images[key])

    def _finish(self, result: Result) -> None:
        if self._keep(result) and self.tells_verdicts:
            self._listener.judged(result)

    def _keep(self, result: Result) -> bool:
        # A cell that a stop cut short has no result, and must not hide the one before it.
        if self._runner.stopped and not result.attempts:
            return False
        self.results[result.cell.id] = result
        return True


def _timed_out(step: Observation | None) -> bool:
    return step is not None and step.ending.how == "timeout"


def _unavailable(job: Job, error: Unavailable) -> Result:
    return Result(job.cell, unavailable(str(error)), job.lock, cause=error.cause)
