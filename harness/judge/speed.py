"""Whether a script is slower than on its reference by more than is allowed, given its timings."""

import math
import statistics
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

from harness.judge.chance import chance_of_so_few
from harness.text import counted, number, percent
from harness.value import Value

# The numbers of runs after which timing may stop. Looking after each would add up the risks.
ROUNDS = (5, 10, 20)
# The chance that the true ratio lies beyond one end of its interval.
RISK = 0.01
# The exact test takes time with the cube of the count, so only so many of the newest runs count.
MOST_RUNS = 100
# What is timed if the script prints no time of its own.
WHOLE_SCRIPT = "whole_script_seconds"

SpeedStatus = Literal["slower", "within", "faster", "cannot tell"]


class Speed(Value):
    """One timing of a cell beside its reference's. Ratios are of time, so above 1 is slower."""

    metric: str
    status: SpeedStatus
    # The share by which it may be slower.
    allowed: float
    # How many runs on each side gave a usable figure.
    runs: int
    # The median of each side, and their ratio. None if there is no usable run.
    value: float | None = None
    reference: float | None = None
    ratio: float | None = None
    # The lowest and highest ratio that the noise allows. None if the runs are too few to say.
    interval: tuple[float, float] | None = None

    @property
    def in_brief(self) -> str:
        """The answer alone: `35% slower, over the 20% allowed`."""
        if self.ratio is None:
            return f"cannot tell the speed, since {self.metric} is not above 0 on both sides"
        if self.status == "cannot tell":
            return f"cannot tell whether it is over {percent(self.allowed)} slower"
        limit = "over" if self.status == "slower" else "within"
        bound = f", {limit} the {percent(self.allowed)} allowed" if self.status != "faster" else ""
        is_noise = self.interval and self.interval[0] <= 1 <= self.interval[1]
        return ("no clear change in speed" if is_noise else _change(self.ratio)) + bound

    @property
    def figures(self) -> str:
        """Both sides' medians, and what the noise leaves open. Empty if there are none."""
        if self.value is None or self.reference is None:
            return ""
        figures = f"{self.metric} {number(self.value, 3)} against {number(self.reference, 3)}"
        runs = f"{counted(self.runs, 'run')} of each"
        if not self.interval:
            return f"{figures} ({runs}, and it takes {ROUNDS[0]})"
        low, high = map(_change, self.interval)
        return f"{figures} ({runs}: from {low} to {high})"

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.in_brief, self.figures]))


def compare_speed(
    metric: str, pairs: Sequence[tuple[float, float]], allowed: float, *, is_rate: bool = False
) -> Speed:
    """The speed from pairs of figures, the cell's and the reference's. A higher rate is faster."""
    usable = [pair for pair in pairs if all(0 < side < math.inf for side in pair)][-MOST_RUNS:]
    if not usable:
        return Speed(metric=metric, status="cannot tell", allowed=allowed, runs=0)
    ours, theirs = zip(*usable, strict=True)
    above, below = (theirs, ours) if is_rate else (ours, theirs)
    interval = _ratio_interval(above, below) if len(usable) >= ROUNDS[0] else None
    return Speed(
        metric=metric,
        status=_status(interval, allowed),
        allowed=allowed,
        runs=len(usable),
        value=statistics.median(ours),
        reference=statistics.median(theirs),
        ratio=statistics.median(above) / statistics.median(below),
        interval=interval,
    )


def _ratio_interval(above: Sequence[float], below: Sequence[float]) -> tuple[float, float]:
    """The ratios that Mann and Whitney's test does not rule out, for noise of any shape."""
    slack = _rounding([*above, *below])
    lows = sorted((one - slack) / (other + slack) for one in above for other in below)
    highs = sorted((one + slack) / (other - slack) for one in above for other in below)
    skipped = 0
    while chance_of_so_few(skipped + 1, len(above), len(below)) <= RISK:
        skipped += 1
    # With few runs, the ratio of the medians may lie just outside. An answer must hold for it too.
    middle = statistics.median(above) / statistics.median(below)
    return min(lows[skipped], middle), max(highs[-1 - skipped], middle)


def _rounding(figures: Sequence[float]) -> float:
    """Half of the last digit that these figures have. A printed 0.02 may stand for 0.015."""
    places = max(-int(Decimal(repr(figure)).normalize().as_tuple().exponent) for figure in figures)
    return 0.5 * 0.1 ** max(places, 0)


def _status(interval: tuple[float, float] | None, allowed: float) -> SpeedStatus:
    if interval is None:
        return "cannot tell"
    low, high = interval
    if low > 1 + allowed:
        return "slower"
    if high > 1 + allowed:
        return "cannot tell"
    return "faster" if high < 1 else "within"


def _change(ratio: float) -> str:
    # A share of the time would make ten times as fast a mere 90%.
    if ratio < 0.5:
        return f"{number(1 / ratio, 2)} times as fast"
    if ratio > 3:
        return f"{number(ratio, 2)} times as slow"
    size = abs(ratio - 1)
    return f"{size:.{0 if size >= 0.095 else 1}%} {'faster' if ratio < 1 else 'slower'}"
