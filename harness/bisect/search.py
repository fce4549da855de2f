"""The bisection algorithm: where the outcome changes along a row of points, in few tries.

Points are known here only by their index. An outcome of None means that the point is untestable.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from harness.judge.outcome import Outcome

# The outcome of each point that has been tried, in the order of trying.
Outcomes = Mapping[int, Outcome | None]
# Tries the points with these indexes, and returns their outcomes.
Test = Callable[[Sequence[int]], Sequence[Outcome | None]]

_ANOTHER_FAILURE = Outcome("failed", "in another way")


def bisect(
    count: int,
    test: Test,
    width: int = 1,
    *,
    every: bool = False,
    first: Sequence[int] = (),
    since: int = 0,
) -> Outcomes:
    """Search a row of `count` points, `width` at a time, and return the outcomes of those tried.

    With `every`, all points are tried, and every kind of failure counts as an outcome. The `first`
    points are tried before any other, and none before the point `since` is.
    """
    seen = dict(zip(first, test(first), strict=True)) if first else {}
    left_out: Outcomes = dict.fromkeys(range(since))
    while batch := next_to_try(count, {**left_out, **seen}, width, every=every):
        seen.update(zip(batch, test(batch), strict=True))
    return seen if every else _without_other_failures(seen)


def bisect_from(count: int, test: Test, start: Sequence[int], width: int = 1) -> Outcomes:
    """Search between those of the `start` points that differ, and no further if none do.

    This is for a test, which any failure breaks. So the failures that `bisect` steps over count
    here, all as one outcome.
    """
    seen = dict(zip(start, test(start), strict=True))
    while True:
        sought = _without_other_failures(seen)
        outcomes = {i: one and (sought[i] or _ANOTHER_FAILURE) for i, one in seen.items()}
        batch = _next_among(count, outcomes, width) if boundaries(outcomes) else []
        if not batch:
            return outcomes
        seen.update(zip(batch, test(batch), strict=True))


def boundaries(outcomes: Outcomes) -> list[tuple[int, int]]:
    """The pairs of neighbours among the testable points whose outcomes differ."""
    pairs = pairwise(_testable(outcomes))
    return [(low, high) for low, high in pairs if outcomes[low] != outcomes[high]]


def next_to_try(count: int, seen: Outcomes, width: int = 1, *, every: bool = False) -> list[int]:
    """The indexes to try next, given the outcomes so far. Empty when the search is over."""
    untried = [index for index in range(count) if index not in seen]
    if ends := [index for index in untried if index in (0, count - 1)]:
        return ends
    if every:
        return untried
    return _next_among(count, _without_other_failures(seen), width)


def _next_among(count: int, outcomes: Outcomes, width: int) -> list[int]:
    untried = [index for index in range(count) if index not in outcomes]
    changes = boundaries(outcomes)
    if not changes:
        return _split(untried, width)
    inside = [i for i in untried if any(low < i < high for low, high in changes)]
    # Past an untestable end there may be testable points, and another change among them.
    testable = _testable(outcomes)
    edges = [
        gap for gap in _gaps(untried) if testable[0] == gap[-1] + 1 or testable[-1] == gap[0] - 1
    ]
    return _split(inside or [index for gap in edges for index in gap], width)


def _testable(outcomes: Outcomes) -> list[int]:
    return sorted(index for index, outcome in outcomes.items() if outcome)


def _without_other_failures(seen: Outcomes) -> Outcomes:
    """The outcomes, with every failure but the ones being searched for made untestable.

    A script with no symptom can fail in many ways. The search follows the failures at the two
    ends or, if both ends are clean, the first failure that it met.
    """
    failures = {i: one for i, one in seen.items() if one and one.verdict == "failed"}
    testable = _testable(seen)
    at_ends = [failures[index] for index in testable[:1] + testable[-1:] if index in failures]
    sought = at_ends or list(failures.values())[:1]
    return {i: None if i in failures and one not in sought else one for i, one in seen.items()}


def _gaps(indexes: Sequence[int]) -> list[list[int]]:
    """Ascending indexes, grouped into runs of consecutive ones."""
    gaps: list[list[int]] = []
    for index in indexes:
        if not gaps or gaps[-1][-1] != index - 1:
            gaps.append([])
        gaps[-1].append(index)
    return gaps


def _split(untried: Sequence[int], width: int) -> list[int]:
    """Up to `width` indexes that cut the widest runs of untried points into even parts."""
    gaps = _gaps(untried)
    cuts = [0] * len(gaps)
    for _ in range(min(width, len(untried))):
        widest = max(range(len(gaps)), key=lambda g: (len(gaps[g]) - cuts[g]) / (cuts[g] + 1))
        cuts[widest] += 1
    return sorted(
        {
            gap[(len(gap) + 1) * part // (parts + 1) - 1]
            for gap, parts in zip(gaps, cuts, strict=True)
            for part in range(1, parts + 1)
        }
    )
