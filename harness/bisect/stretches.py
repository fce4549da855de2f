"""The stretches of an axis on which the script fails in a way that the search stepped over."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from harness.bisect.search import Outcomes
from harness.judge.result import Result


class Stretch(NamedTuple):
    """Points that failed with no testable one between them, by index."""

    points: list[int]
    # The nearest testable point on each side, if there is one.
    before: int | None
    after: int | None


def stretches_to_tell(
    results: Mapping[int, Result],
    outcomes: Outcomes,
    boundaries: Sequence[tuple[int, int]],
    hung: Callable[[Result], bool],
) -> Iterator[Stretch]:
    """The stretches that an answer would be misleading without.

    A bug that gives way to another failure has not been fixed, and has not stayed either. With
    no boundary, any stretch is all the news that there is.
    """
    testable = sorted(index for index, outcome in outcomes.items() if outcome)
    failed = sorted(i for i in outcomes if i not in testable and _has_failed(results[i]))

    def place(index: int) -> tuple[int | None, int | None, bool]:
        before = max((other for other in testable if other < index), default=None)
        after = min((other for other in testable if other > index), default=None)
        return before, after, hung(results[index])

    for (before, after, is_hung), points in groupby(failed if testable else [], place):
        follows_bug = before is not None and results[before].verdict != "clean"
        hides_change = (before, after) in boundaries and (follows_bug or is_hung)
        if not boundaries or after is None or hides_change:
            yield Stretch(list(points), before, after)


def _has_failed(result: Result) -> bool:
    """Whether a script failed, and did not merely leave out the metric that a search follows."""
    symptom, ran = result.cell.settings.symptom, result.observation
    lacks_metric = symptom and symptom.metric and ran and ran.ending.status == 0
    return result.verdict == "failed" and not lacks_metric
