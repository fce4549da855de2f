"""Follows a group of tests through a search, and splits off each that goes another way."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from harness.bisect.suites.runs import FileRun, Member, SuiteRuns
from harness.bisect.trials import Trials
from harness.judge.result import Result
from harness.spec.environment import Environment
from harness.store.differences import FEWEST_ATTEMPTS

T = TypeVar("T")


class TooFlaky(Exception):
    """The search met a flaky test, and was not asked to spend the runs that one takes."""


class GroupTrials(Trials):
    """Trials whose results are those of a group's first test.

    A test stays in the group only while it ends as the first does, wherever that is tried. So the
    search's answer holds for all that are left when it ends.
    """

    def __init__(self, runs: SuiteRuns, members: Sequence[Member]) -> None:
        super().__init__(runs.session, runs.cells[members[0].file], runs.repeat)
        self.members = list(members)
        # Those that went another way, and need a search of their own.
        self.split_off: list[Member] = []
        self._runs = runs

    def run(
        self, environments: Sequence[Environment], attempts: int = 1, *, fresh: bool = True
    ) -> list[Result]:
        """The first member's result in each environment. A file of tests always runs fresh."""
        environments = [self.cell_in(environment).environment for environment in environments]
        files = dict.fromkeys(member.file for member in self.members)
        self._runs.run(files, environments, max(attempts, self.attempts))
        results = []
        for environment in environments:
            runs = {file: run for file in files if (run := self._runs.get(file, environment))}
            first, *rest = self.members
            # In place, since a copy of these trials shares the group.
            del self.members[1:]
            ending = ending_of(runs[first.file], first.id)
            for member in rest:
                stays = ending and ending_of(runs[member.file], member.id) == ending
                (self.members if stays else self.split_off).append(member)
            results.append(runs[first.file].seen_through(first.id))
        return results

    def confirm(self, results: Sequence[Result]) -> list[Result]:
        """As for a script, with more attempts: among many tests, one is likely to be flaky."""
        confirmed = super().confirm(results)
        if any(map(self.is_flaky, confirmed)):
            return confirmed
        # A time-out is too costly to sit through again.
        quick = (r for r in confirmed if r.observation and r.observation.ending.how != "timeout")
        self.run([result.cell.environment for result in quick], FEWEST_ATTEMPTS)
        return self.run([result.cell.environment for result in results])

    def scale_timeout(self, ends: Sequence[Result]) -> None:
        """A suite keeps its time-out. Tests that fail early at the ends may be slow to pass."""

    def adapt_to_flakiness(self, flaky: Result) -> str:
        """As for a script. Raises TooFlaky if such tests are not to be followed."""
        if not self._runs.follows_flaky_tests:
            raise TooFlaky
        return super().adapt_to_flakiness(flaky)


def ending_of(run: FileRun, test: str) -> tuple[str, str] | None:
    """How a test ended in every attempt, or None if the attempts differ."""
    case = run.case(test)
    return None if case.attempts else case.outcome


def search_each(
    runs: SuiteRuns, groups: Iterable[Sequence[Member]], search: Callable[[GroupTrials], T]
) -> Iterator[tuple[list[Member], T]]:
    """Search each group, and each that splits off. Yields the tests that each answer holds for.

    A flaky test that was given up on has no answer.
    """
    waiting = deque(groups)
    while waiting:
        trials = GroupTrials(runs, waiting.popleft())
        try:
            found = search(trials)
            yield trials.members, found
        except TooFlaky:
            pass
        if trials.split_off:
            waiting.append(trials.split_off)
