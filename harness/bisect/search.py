"""Finding where the outcome changes along a row of releases, in few tries."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from harness.store.answer import Outcome

Known = Mapping[int, Outcome]
Test = Callable[[Sequence[int]], Sequence[Outcome]]


def bisect(count: int, test: Test, width: int = 1, *, every: bool = False) -> dict[int, Outcome]:
    """The outcome of each release that was tried, `width` at a time."""
    seen: dict[int, Outcome] = {}
    while batch := next_to_try(count, seen, width, every=every):
        seen.update(zip(batch, test(batch), strict=True))
    return seen if every else one_failure_at_a_time(seen)


def one_failure_at_a_time(seen: Known) -> dict[int, Outcome]:
    """With no symptom, the outermost failures are searched for, and others stepped around."""
    failures = [o for _, o in sorted(seen.items()) if o and o.startswith("failed")]
    testable = [outcome for _, outcome in sorted(seen.items()) if outcome]
    ends: set[Outcome] = {
        outcome for outcome in testable[:1] + testable[-1:] if outcome in failures
    }
    # `seen` is in the order of trying, so with clean ends this is the first failure met.
    sought = ends or {next((outcome for outcome in seen.values() if outcome in failures), None)}
    return {i: o if o in sought or o not in failures else None for i, o in seen.items()}


def boundaries(known: Known) -> list[tuple[int, int]]:
    """Neighbours among the testable releases whose outcomes differ."""
    testable = sorted(index for index, outcome in known.items() if outcome)
    return [(low, high) for low, high in pairwise(testable) if known[low] != known[high]]


def next_to_try(count: int, seen: Known, width: int = 1, *, every: bool = False) -> list[int]:
    untried = [index for index in range(count) if index not in seen]
    if every:
        return untried
    if ends := [index for index in untried if index in (0, count - 1)]:
        return ends
    known = one_failure_at_a_time(seen)
    changes = boundaries(known)
    if not changes:
        return _split(untried, width)
    inside = [i for i in untried if any(low < i < high for low, high in changes)]
    # Past an untestable end there may be testable releases, and another change among them.
    testable = sorted(index for index, outcome in known.items() if outcome)
    edges = [
        gap for gap in _gaps(untried) if testable[0] == gap[-1] + 1 or testable[-1] == gap[0] - 1
    ]
    return _split(inside or [index for gap in edges for index in gap], width)


def _gaps(indexes: Sequence[int]) -> list[list[int]]:
    gaps: list[list[int]] = []
    for index in indexes:
        if not gaps or gaps[-1][-1] != index - 1:
            gaps.append([])
        gaps[-1].append(index)
    return gaps


def _split(untried: Sequence[int], width: int) -> list[int]:
    """Points that cut the widest gaps into even parts."""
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
