"""Whether a metric has changed by more than its noise."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from harness.history.runs import State
from harness.judge.costs import metric_kind

# Fewer samples than this say nothing about noise.
ENOUGH_SAMPLES = 3
# The smallest change worth reporting, as a share of the smaller value.
LEAST_FOR_A_VALUE = 0.01
# The same for time and memory, and for those when they were measured beside other work or rarely.
LEAST_FOR_A_COST, LEAST_FOR_A_ROUGH_COST = 0.25, 1.0
# A few samples understate the noise, so the gap must be this many times their spread.
SPREADS = 3
# A smaller gap than this is put down to floating-point error.
ROUNDING = 1e-5


@dataclass(frozen=True)
class Shift:
    """A change in one metric, as its medians before and after."""

    name: str
    before: float
    after: float

    def __str__(self) -> str:
        return f"{self.name} {self.before:.4g} → {self.after:.4g}"


def shifts_between(before: State, after: State) -> Iterator[Shift]:
    """The metrics that moved by more than their noise.

    With too few samples in `after`, a shift is only a reason for a rerun.
    """
    for name, new in after.samples.items():
        if not (old := before.samples.get(name)):
            continue
        least = LEAST_FOR_A_VALUE
        if metric_kind(name, after.units):
            rough = before.crowded or after.crowded or len(old) < ENOUGH_SAMPLES
            least = LEAST_FOR_A_ROUGH_COST if rough else LEAST_FOR_A_COST
        if _clearly_differ(old, new, least):
            yield Shift(name, statistics.median(old), statistics.median(new))


def _clearly_differ(old: list[float], new: list[float], least: float) -> bool:
    """Whether the gap between two sets of samples passes their noise, and the share `least`."""
    finite_before, finite_after = ({math.isfinite(v) for v in side} for side in (old, new))
    if finite_before | finite_after != {True}:
        return finite_before.isdisjoint(finite_after)
    gap = max(min(new) - max(old), min(old) - max(new))
    spread = max(max(old) - min(old), max(new) - min(new))
    size = min(abs(statistics.median(old)), abs(statistics.median(new)))
    return gap > max(SPREADS * spread, least * size, ROUNDING)
