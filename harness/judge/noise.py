"""How often to repeat a flaky cell, and where to draw a line through a noisy metric."""

import math
import statistics
from collections.abc import Sequence

FALSE_CLEAN_TARGET = 0.01
MOST_ATTEMPTS = 200


def chance_of_false_clean(shown: int, tried: int, attempts: int) -> float:
    """The chance that a release with a flaky bug hides it in all of `attempts` attempts.

    On another release the bug showed in `shown` of `tried` attempts. That rate is only an estimate,
    so this averages over all the rates that could have given the count (a uniform prior), which is
    more cautious than taking the count at its word.
    """
    return math.prod((tried - shown + 1 + n) / (tried + 2 + n) for n in range(attempts))


def attempts_needed(shown: int, tried: int) -> int:
    """How many clean attempts it takes to trust `clean`, for a bug seen in `shown` of `tried`."""
    enough = (
        attempts
        for attempts in range(1, MOST_ATTEMPTS)
        if chance_of_false_clean(shown, tried, attempts) <= FALSE_CLEAN_TARGET
    )
    return next(enough, MOST_ATTEMPTS)


def threshold(low: Sequence[float], high: Sequence[float], factor: float | None) -> float | None:
    """A value between a metric's low and high samples that the noise of neither crosses.

    It is `factor` times the low median, or else halfway. None if the samples are too close.
    """
    line = statistics.median(low) * factor if factor else (max(low) + min(high)) / 2
    # A few samples understate the noise, so each end must clear the line by its own spread again.
    clear = max(low) + (max(low) - min(low)) < line < min(high) - (max(high) - min(high))
    return line if clear else None
