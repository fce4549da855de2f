"""What a cell's metrics have been since it last changed.

The fields of `Baseline` are stored in `OUT/history/`, so their names must not change.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from harness.history.runs import State
from harness.judge.costs import metric_kind

# How many values of a metric are kept. With fewer than LONG_HISTORY, a control adds to them.
KEPT, LONG_HISTORY = 60, 24
# Once its history is long, a run adds only so many values, so that they come from many nights.
PER_RUN = 3
# A smaller gap than this, or than this share of a large value, is put down to floating-point error.
ROUNDING = 1e-5


@dataclass(frozen=True)
class Baseline:
    """The history of a cell's metrics, by name."""

    # An answer keeps its first values, so that a slow drift adds up. A cost follows the machine, so
    # it keeps the median of each of the last runs.
    values: dict[str, list[float]] = field(default_factory=dict)
    # Those that have differed between two attempts in the same packages.
    noisy: tuple[str, ...] = ()
    # For how many runs in a row it was off in its control too. Negative if it was too low.
    strays: dict[str, int] = field(default_factory=dict)

    def including(self, state: State) -> "Baseline":
        """This history with the values of one more run, or of a control."""
        if not state.samples:
            return self
        values, noisy = dict(self.values), set(self.noisy)
        for name, new in state.samples.items():
            old = values.get(name, [])
            if metric_kind(name, state.units):
                values[name] = [*old, median(new)][-KEPT:]
            elif len(old) < KEPT:
                values[name] = (old + new[: max(PER_RUN, LONG_HISTORY - len(old))])[:KEPT]
            if name not in noisy and varies(new):
                noisy.add(name)
        return replace(self, values=values, noisy=tuple(sorted(noisy)))


def ranked(values: Sequence[float]) -> list[float]:
    """The values in order, with infinity for NaN, which has no place in one."""
    return sorted(math.inf if math.isnan(value) else value for value in values)


def median(values: Sequence[float]) -> float:
    """The median, or NaN if half of the values or more are."""
    numbers = [value for value in values if not math.isnan(value)]
    return statistics.median(numbers) if 2 * len(numbers) > len(values) else math.nan


def varies(values: Sequence[float]) -> bool:
    """Whether the values differ by more than floating-point error."""
    ordered = ranked(values)
    return not math.isclose(ordered[0], ordered[-1], rel_tol=ROUNDING)
