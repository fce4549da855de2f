"""Makes the attempts at one cell. Where a fork and a fresh process disagree, the fresh one wins."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.engine.fork_rules import in_doubt
from harness.engine.job import Job
from harness.judge.verdict import judge_attempt
from harness.plan.cell import Cell
from harness.run.observation import Attempt
from harness.run.request import Request
from harness.spec.verdicts import Verdict

# What a fork saw may be a flaky bug. Fresh processes get so many attempts to see it too.
DISPUTE_ATTEMPTS = 10


@dataclass
class PendingCells:
    """The cells of one key that lack attempts, and a request that suits them all."""

    key: str
    request: Request
    # The folders of the attempts that still count.
    stored: tuple[Path, ...]
    jobs: list[Job] = field(default_factory=list)
    # The verdict of a stored fork that these attempts are to confirm.
    fork_verdict: Verdict | None = None

    def add(self, job: Job, request: Request, *, reuses: bool) -> None:
        """Take in a job with this key. `reuses` is whether the stored attempts count for it."""
        watch = tuple(dict.fromkeys(self.request.watch + request.watch))
        self.request = replace(
            self.request, watch=watch, imports=self.request.imports and request.imports
        )
        self.stored = self.stored if reuses else ()
        self.jobs.append(job)


def attempts_at(
    cell: Cell,
    attempt: Callable[[int, bool], Attempt],
    numbers: range,
    fork_verdict: Verdict | None = None,
) -> Iterator[Attempt]:
    """Make the attempts with these numbers, and more while a fork's verdict is in dispute.

    `attempt` takes a number, and whether the process must be fresh. A fork whose result is in doubt
    is not yielded: fresh attempts take its place.
    """
    number, fresh = numbers.start, False
    while number < numbers.stop or (fork_verdict and number < DISPUTE_ATTEMPTS):
        steps = attempt(number, fresh)
        if any(in_doubt(cell, step) for step in steps):
            fork_verdict, fresh = judge_attempt(cell, steps).verdict, True
            continue
        if fork_verdict and judge_attempt(cell, steps).verdict in (fork_verdict, "unavailable"):
            fork_verdict = None
        yield steps
        number += 1
