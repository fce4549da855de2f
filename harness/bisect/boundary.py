"""The search along an axis that `Bisection` and `Narrowing` share, and the boundaries it finds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

from harness.bisect.axis import Axis, E
from harness.bisect.search import Outcomes, bisect, bisect_from, boundaries
from harness.bisect.trials import Trials
from harness.judge.outcome import Outcome
from harness.judge.result import Result
from harness.store.answer import Change
from harness.store.differences import is_compared
from harness.store.outputs import output_change


@dataclass(frozen=True)
class Boundary:
    """A confirmed change, with the results on its two sides."""

    change: Change
    before: Result
    after: Result


class AxisSearch(ABC, Generic[E]):
    """Bisects an axis, and keeps the result of each point that it tried.

    A subclass says how a point is run, which results count, and how a boundary is confirmed.
    """

    def __init__(self, trials: Trials, axis: Axis[E]) -> None:
        self._trials = trials
        self._axis = axis
        # Both are by the index of the point.
        self._results: dict[int, Result] = {}
        self._outcomes: Outcomes = {}

    @property
    def not_run(self) -> tuple[str, ...]:
        """The labels of the points that were skipped, or that the package index did not deliver."""
        points = enumerate(self._axis.points)
        return tuple(point.label for index, point in points if not self._was_tried(index))

    @property
    def untestable(self) -> dict[str, str]:
        """By label, why each point that was tried and gave no usable outcome did not."""
        return {
            self._axis.points[index].label: result.judgement.reason or result.verdict
            for index, result in sorted(self._results.items())
            if self._outcomes[index] is None and self._was_tried(index)
        }

    @abstractmethod
    def _run(self, indexes: Sequence[int]) -> Sequence[Result]:
        """The result of each of these points."""

    @abstractmethod
    def _outcome(self, result: Result) -> Outcome | None:
        """What a result counts as in this search. None makes its point untestable."""

    def _bisect(
        self,
        width: int = 1,
        *,
        every: bool = False,
        start: Sequence[int] = (),
        first: Sequence[int] = (),
        since: int = 0,
    ) -> list[tuple[int, int]]:
        """Search afresh, and return the indexes on the two sides of each boundary."""
        self._results, count = {}, len(self._axis.points)
        if start and not every:
            self._outcomes = bisect_from(count, self._test, start, width)
        else:
            self._outcomes = bisect(count, self._test, width, every=every, first=first, since=since)
        return boundaries(self._outcomes)

    def _boundary(self, low: int, high: int, sides: Sequence[Result]) -> Boundary:
        """The boundary between two points, given the results that confirmed its two sides."""
        before, *between, after = self._axis.points[low : high + 1]
        both_print = all(is_compared(side) and side.verdict == "clean" for side in sides)
        change = Change(
            package=self._axis.package,
            before=before.label,
            after=after.label,
            outcome_before=str(self._trials.outcome(sides[0])),
            outcome_after=str(self._trials.outcome(sides[1])),
            untestable=tuple(point.label for point in between),
            released_before=before.day and str(before.day),
            released_after=after.day and str(after.day),
            link=self._axis.link(before, after),
            cells=tuple(side.cell.id for side in sides),
            attempts=tuple(side.judgement.attempts for side in sides),
            yanked=tuple(point.label for point in (before, *between, after) if point.yanked),
            output=output_change(sides[0], sides[1]) if both_print else None,
            metric=self._trials.metric_change(sides[0], sides[1]),
            reason=sides[1].judgement.reason or sides[0].judgement.reason if sides[0].test else "",
        )
        return Boundary(change, *sides)

    def _test(self, indexes: Sequence[int]) -> list[Outcome | None]:
        results = self._run(indexes)
        self._results.update(zip(indexes, results, strict=True))
        return [self._outcome(result) for result in results]

    def _was_tried(self, index: int) -> bool:
        return index in self._results and not self._results[index].lost_to_index
