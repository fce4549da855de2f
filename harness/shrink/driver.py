"""One shrink from start to end: its builds, its budget, its output file and its confirmation."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness.engine.job import Job
from harness.engine.session import Session
from harness.errors import InputError, Unavailable
from harness.files import write_atomically
from harness.judge.result import Result
from harness.plan.cell import Cell
from harness.shrink.candidates import CandidateRunner, verdict_with_reason
from harness.shrink.checks import Checks
from harness.shrink.formatting import format_script, header_of
from harness.shrink.reducer import Reducer, Reproducer
from harness.spec.repro import Repro
from harness.spec.source import parse

# If the smallest script fails its confirmation, so many earlier ones are tried in its place.
FALLBACKS = 2

_OWN_CHECK = (
    "The bug shows in one of the script's own statements, so all that this statement depends on "
    "is kept. Pass --good to shrink that too."
)
_NO_CONTROL = "With no --good, a cut may turn the bug into a mistake that has the same message."


class _OutOfTime(Exception):
    """Ends the reducer's search, because the budget has no room for more candidates."""


class ShrinkRun:
    """Shrinks one script into the file `output`, within `budget` seconds.

    `cells` are the bad one and, if there is one, the good one. Call `shrink`, and then `confirm`.
    If either is interrupted or cancelled, the output holds the smallest script so far.
    """

    # Set by `shrink`, once the original has run.
    _runner: CandidateRunner

    def __init__(
        self, session: Session, cells: Sequence[Cell], output: Path, budget: float
    ) -> None:
        self._session, self._cells, self._output, self._budget = session, cells, output, budget
        self._started = time.monotonic()
        # The original's source, and then each smaller one. The output holds the last.
        self.history: list[str] = []
        # How many candidates have been run.
        self.candidates = 0
        # Whether the budget ended the search.
        self.out_of_time = False

    @property
    def seconds(self) -> float:
        """How much of the budget is spent. It starts once the environments are built."""
        return time.monotonic() - self._started

    def shrink(self) -> None:
        """Search for smaller scripts, and write each to the output, until none is found in time.

        Raises InputError if the original lacks the bug, and Unavailable if it cannot be run.
        """
        repro = self._cells[0].repro
        try:
            tree = parse(repro.source)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise InputError(f"{repro.filename} cannot be parsed: {error}") from None
        jobs = [self._build(cell) for cell in self._cells]
        self._started = time.monotonic()
        self._runner = CandidateRunner(self._session, jobs)
        original, clues = self._runner.original, self._runner.clues
        if not clues.has_control:
            own_checks = Checks(tree, original.traceback_lines, clues).own
            self._session.say(_OWN_CHECK if own_checks else _NO_CONTROL)
        self._write(original)
        render = partial(format_script, header_of(repro))
        width = self._session.cells_at_once
        try:
            Reducer(original, clues, render, self._test, self._write, width).run()
        except _OutOfTime:
            self.out_of_time = True

    def confirm(self, load: Callable[[], Repro]) -> list[Result]:
        """Run the output, which `load` reads from disk, in fresh processes, and store the results.

        If it has lost the bug, the scripts before it in the history are tried. If those fail too,
        the output gets the original back, and Unavailable is raised.
        """
        for _ in range(FALLBACKS + 1):
            repro = load()
            jobs = [self._resolve(replace(cell, repro=repro)) for cell in self._cells]
            results = self._session.run(jobs, fresh=True)
            if self._runner.holds([result.judgement for result in results]):
                return results
            seen = "; ".join(
                f"{r.cell.environment.name} is {verdict_with_reason(r.judgement)}" for r in results
            )
            self._session.say(f"The result did not hold in a fresh run: {seen}.")
            if len(self.history) <= 2:
                break
            self.history.pop()
            write_atomically(self._output, self.history[-1])
        write_atomically(self._output, self.history[0])
        raise Unavailable(
            f"no smaller script was confirmed, so {self._output} holds the original. "
            "The bug may be flaky: check with `run --repeat 10`"
        )

    def _resolve(self, cell: Cell) -> Job:
        jobs = self._session.resolve([cell])
        if not jobs:
            raise InputError(f"the header's `applies` rules out {cell.environment.name}")
        return jobs[0]

    def _build(self, cell: Cell) -> Job:
        job = self._resolve(cell)
        if job.obstacle or job.lock is None:
            raise Unavailable(f"{cell.environment.name}: {job.obstacle}")
        self._session.say(f"Preparing {cell.environment.name}.")
        self._session.prepare(job)
        return job

    def _write(self, script: Reproducer) -> None:
        write_atomically(self._output, script.source)
        self.history.append(script.source)
        self._session.say(
            f"[{self.seconds:3.0f} s] {count_lines(script.source)} lines, "
            f"{len(script.source)} characters, after {self.candidates} candidates"
        )

    def _test(self, sources: Sequence[str]) -> list[Reproducer | None]:
        """Run candidates, if the budget has room for them and then for the confirmation."""
        needed = self._runner.candidate_seconds + self._runner.original_seconds
        if self.seconds + needed > self._budget:
            raise _OutOfTime
        self.candidates += len(sources)
        with self._session.activity(f"trying candidate {self.candidates}"):
            return self._runner.test(sources)


def count_lines(source: str) -> int:
    """The size of a script, as a shrink reports it."""
    return len(source.splitlines())
