"""Runs an attempt: the writer and the reference, if its cell has them, and then the cell itself."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from harness.engine.restarts import run_with_restarts
from harness.errors import Unavailable
from harness.judge.arrays import arrays_to_keep, is_weights
from harness.judge.verdict import judge_earlier
from harness.plan.cell import EarlierStep
from harness.run.observation import Attempt, Observation
from harness.run.request import Request

# Past this, a step is run again for each cell, and not held in memory.
MAX_REMEMBERED_BYTES = 500_000_000


@dataclass(frozen=True, eq=False)
class Step:
    """A writer or a reference, ready to be run."""

    earlier: EarlierStep
    request: Request
    # A hash of this step and of those before it.
    key: str


class StepRunner:
    """Runs attempts. Cells with the same writer or reference share one run of it per attempt."""

    def __init__(self, run: Callable[[Request], Observation]) -> None:
        self._run = run
        self._done: dict[tuple[str, int, bool], Observation] = {}
        self._turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._room = MAX_REMEMBERED_BYTES

    def attempt(self, steps: Sequence[Step], request: Request, number: int) -> Attempt:
        """Run the steps and then the request, up to the first step that goes wrong."""
        observations: list[Observation] = []
        handed: dict[str, bytes] = {}
        for step in steps:
            # The steps of a fresh cell are fresh too.
            alike = replace(step, request=step.request.fresh()) if request.is_fresh else step
            observation = self._once(alike, handed, number)
            written = observation.files
            if step.earlier.role == "writer":
                handed = written
                observations.append(observation.replace(files={}, written=tuple(sorted(written))))
            else:
                handed = handed | {name: data for name, data in written.items() if is_weights(name)}
                observations.append(_with_arrays(observation))
            if judge_earlier(step.earlier, observations[-1]):
                return tuple(observations)
        own = run_with_restarts(self._run, _with_files(request, handed))
        return (*observations, _with_arrays(own))

    def _once(self, step: Step, handed: dict[str, bytes], number: int) -> Observation:
        which = step.key, number, step.request.is_fresh
        with self._turns[step.key]:
            if done := self._done.get(which):
                return done
            try:
                observation = self._run(_with_files(step.request, handed))
            except Unavailable as error:
                raise error.within(step.earlier) from None
            size = sum(map(len, observation.files.values()))
            # Room is never given back, so no reference is remembered without its writer.
            self._room -= size
            if self._room >= 0:
                self._done[which] = observation
            return observation


def _with_files(request: Request, handed: dict[str, bytes]) -> Request:
    script = {request.script: request.files[request.script]}
    return replace(request, files=request.files | handed | script)


def _with_arrays(observation: Observation) -> Observation:
    return observation.replace(files=arrays_to_keep(observation.files))
