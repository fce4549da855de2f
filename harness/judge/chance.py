"""How likely a difference between two sets of attempts is, if nothing has changed.

Both tests are exact, and assume only that the attempts are independent. So they hold for noise of
any shape.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate


def chance_of_a_cluster(bad: int, attempts: int, clean_before: int) -> float:
    """The chance that all bad attempts fall among the newest `attempts` (Fisher's exact test)."""
    return math.comb(attempts, bad) / math.comb(attempts + clean_before, bad)


def pairs_out_of_order(low: Sequence[float], high: Sequence[float]) -> int:
    """How many pairs have their value from `low` at or above the one from `high`.

    This is Mann and Whitney's U. Counting a tie as out of order errs towards no change.
    """
    ordered = sorted(low)
    return sum(len(ordered) - bisect_left(ordered, value) for value in high)


def chance_of_so_few(pairs: int, one: int, other: int) -> float:
    """The chance that samples of these two sizes have at most so many pairs out of order."""
    return _orderings(*sorted((one, other)))[pairs] / math.comb(one + other, one)


@lru_cache(maxsize=256)
def _orderings(fewer: int, more: int) -> list[int]:
    """For each count of pairs out of order, how many orderings have at most that many."""
    # The exact counts are the coefficients of a Gaussian binomial, built up factor by factor.
    counts = [1] + [0] * (fewer * more)
    for step in range(1, fewer + 1):
        for pairs in range(len(counts) - 1, more + step - 1, -1):
            counts[pairs] -= counts[pairs - more - step]
        for pairs in range(step, len(counts)):
            counts[pairs] += counts[pairs - step]
    return list(accumulate(counts))
