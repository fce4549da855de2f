"""Runs a cell with a layer over its environment, for a search that wants only a hint."""

from dataclasses import replace

from harness.engine.execution import Executor
from harness.engine.fork_rules import imports_under_a_layer
from harness.engine.job import Job, Overlay, can_reuse
from harness.engine.options import Options
from harness.errors import Unavailable
from harness.files import digest
from harness.judge.result import Result
from harness.run.request import Request
from harness.store.results import judge_stored
from harness.store.store import Store, new_series


class Guesses:
    """The part of a session that makes guesses.

    Their attempts are stored under keys that no cell has, and no manifest lists them. So the same
    search reuses them, and nothing can take one for evidence.
    """

    def __init__(self, options: Options, executor: Executor, store: Store, run_id: str) -> None:
        self._options, self._executor, self._store, self._run_id = options, executor, store, run_id

    def make(self, base: Job, overlay: Overlay, patience: float | None, number: int) -> Result:
        """What the job's script does with the overlay. Raises Unavailable."""
        options = self._options
        request, base_key = self._executor.request_and_key(base, options)
        limit = min(patience or request.timeout_seconds, request.timeout_seconds)
        key = digest(["guess", base_key, overlay.name, number])
        if stored := self._stored(base, key, replace(request, timeout_seconds=limit)):
            return stored
        request = replace(request.fresh(), layer=overlay.layer(request.lock), timeout_seconds=limit)
        if not (options.fresh or options.alone):
            imports = imports_under_a_layer(base.cell, request)
            request = replace(request, imports=imports, skip_teardown=True)
        attempt = (self._executor.observe(request),)
        folder = self._store.add_attempt(self._run_id, key, new_series(), attempt)
        if not (result := judge_stored(self._store, base.cell, None, key, [folder])):
            raise Unavailable("its result could not be read back")
        return result

    def _stored(self, base: Job, key: str, request: Request) -> Result | None:
        """An earlier guess that still holds, forked or not. --rerun allows only this run's."""
        folders = self._store.newest_series(key)
        if self._options.rerun:
            folders = [f for f in folders if f.is_relative_to(self._store.runs / self._run_id)]
        stored = judge_stored(self._store, base.cell, None, key, folders)
        if not (stored and (ran := stored.observation)):
            return None
        was_hurried = stored.timed_out and ran.timeout_seconds < request.timeout_seconds
        holds = can_reuse(replace(stored, forked=False), request, self._options)
        return stored if holds and not was_hurried else None
