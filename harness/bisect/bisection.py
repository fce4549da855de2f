"""Bisects an axis whose points each have an environment of their own, and confirms each change."""

from collections.abc import Callable, Sequence
from functools import partial

from harness.bisect.axis import Axis
from harness.bisect.boundary import AxisSearch, Boundary
from harness.bisect.search import next_to_try
from harness.bisect.trials import CLEAN, Trials
from harness.judge.outcome import Outcome
from harness.judge.result import Result
from harness.spec.environment import Environment

# More points at a time would build more environments than the time saved is worth.
MOST_AT_ONCE = 3


class Bisection(AxisSearch[Environment]):
    """Finds where the script's outcome changes along an axis. With `every`, it runs all points."""

    def __init__(self, trials: Trials, axis: Axis[Environment], *, every: bool = False) -> None:
        super().__init__(axis)
        self._trials = trials
        self._every = every
        self._width = min(trials.session.cells_at_once, MOST_AT_ONCE)
        # Points that an earlier round could not run. They are not asked for again: one that has a
        # stored first attempt and cannot make a second would keep the rounds going for ever.
        self._unavailable: dict[int, Result] = {}
        # Sentences for the answer, about flakiness.
        self.notes: list[str] = []

    def search(self) -> list[Boundary]:
        """The boundaries along the axis, each of which has stood up to a second run.

        If a second run changes an outcome, or shows the bug to be flaky, the search starts again.
        Each round reuses the stored results of the one before.
        """
        rate_is_known = False
        while True:
            self._unavailable = {
                i: result for i, result in self._results.items() if result.verdict == "unavailable"
            }
            pairs = self._bisect(self._width, every=self._every)
            confirmed = self._confirm(sorted({index for pair in pairs for index in pair}))
            flaky = next(filter(self._trials.is_flaky, self._results.values()), None)
            if flaky and not rate_is_known:
                self.notes.append(self._trials.adapt_to_flakiness(flaky))
                rate_is_known = True
            elif confirmed:
                return [
                    self._boundary(low, high, [self._results[low], self._results[high]])
                    for low, high in pairs
                ]

    def no_change_note(self) -> str:
        """A sentence on what a search that found no boundary did see, which claims no more."""
        outcomes = [outcome for outcome in self._outcomes.values() if outcome]
        if not outcomes:
            return "No release in the range could be tested."
        if self.not_run:
            return f"No answer: the releases that could be tested are {outcomes[0]}."
        releases = (
            "the one testable release"
            if len(outcomes) == 1
            else f"all {len(outcomes)} testable releases"
        )
        hint = " If the bug is rare, try --repeat." if outcomes[0] == CLEAN else ""
        return f"No change: {outcomes[0]} on {releases}.{hint}"

    def _confirm(self, indexes: Sequence[int]) -> bool:
        """Run these points again, and return whether each kept its outcome."""
        if not indexes:
            return True
        first = [self._results[index] for index in indexes]
        again = self._trials.confirm(first)
        self._results.update(zip(indexes, again, strict=True))
        return list(map(self._outcome, first)) == list(map(self._outcome, again))

    def _outcome(self, result: Result) -> Outcome | None:
        return self._trials.outcome(result)

    def _run(self, indexes: Sequence[int]) -> list[Result]:
        """Run these points, and meanwhile build the environments that may be needed next."""
        trials, points = self._trials, self._axis.points
        asked = [index for index in indexes if index not in self._unavailable]
        upcoming = [trials.cell_in(points[i].environment) for i in self._likely_next(indexes)]
        calls: list[Callable[[], list[Result] | None]] = [
            partial(trials.run, [points[index].environment for index in asked]),
            partial(trials.session.prefetch, upcoming),
        ]
        results = trials.session.in_parallel(calls, 2)[0] or []
        by_index = self._unavailable | dict(zip(asked, results, strict=True))
        return [by_index[index] for index in indexes]

    def _likely_next(self, indexes: Sequence[int]) -> list[int]:
        """The points that would be tried after these, for each outcome that these may have.

        Only a search that runs one cell at a time looks ahead, and never one that times its cells.
        """
        if self._width > 1 or self._trials.session.options.alone or self._every:
            return []
        seen = {index: self._outcome(result) for index, result in self._results.items()}
        guesses = set(filter(None, seen.values())) or {CLEAN}
        futures = (seen | dict.fromkeys(indexes, guess) for guess in sorted(guesses))
        return [index for one in futures for index in next_to_try(len(self._axis.points), one)]
