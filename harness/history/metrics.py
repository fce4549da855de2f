"""Whether a cell's metrics have left their own history.

A metric that is near its usual value is settled at once. Any other gets more attempts, until it is
back near that value or a rank test rules out chance. docs/history.md has the measured error rates.
"""

import math
import statistics
from dataclasses import dataclass, field
from typing import Literal

from harness.history.baseline import KEPT, LONG_HISTORY, ROUNDING, Baseline, median, ranked, varies
from harness.history.runs import ROUNDS, Evidence, State
from harness.judge.chance import chance_of_so_few, pairs_out_of_order
from harness.judge.costs import metric_kind

# The most that a run may risk a false alarm. Its metrics, both directions and the rounds share it.
FALSE_ALARM_CHANCE = 0.002
# Near its usual value means within this many standard deviations, less if few values give those.
NEAR = 2.3
# If this share of all pairs of an old and a new value is out of order, there is no clear shift.
OVERLAP = 0.3
# A shift that the control shows too is put down to the machine, until it has lasted so many runs.
LASTING = 7
# The smallest change worth reporting in a metric that has no noise, as a share of its value.
LEAST_FOR_A_VALUE = 0.01
# The same for time and memory, and for those when they were measured beside other work or rarely.
LEAST_FOR_A_COST, LEAST_FOR_A_ROUGH_COST = 0.25, 1.0
# Where ranks cannot decide, the gap between old and new values must be this many times their range.
SPREADS = 3

# What became of a metric, or what it needs more of. It has `strayed` if its control moved with it.
_Answer = Literal["same", "moved", "strayed", "attempts", "control"]


@dataclass(frozen=True)
class Shift:
    """A change in one metric, as its medians before and after."""

    name: str
    before: float
    after: float

    def __str__(self) -> str:
        # A metric with little noise may move only in a late digit.
        digits = next((n for n in (4, 6) if f"{self.before:.{n}g}" != f"{self.after:.{n}g}"), 8)
        return f"{self.name} {self.before:.{digits}g} → {self.after:.{digits}g}"


@dataclass(frozen=True)
class Shifts:
    """The metrics of a cell that have moved, or that may have."""

    found: tuple[Shift, ...] = ()
    # If any is still in doubt: how many attempts the cell or its control should have next.
    needs: int = 0
    control_needs: int = 0
    # The next `Baseline.strays`.
    strays: dict[str, int] = field(default_factory=dict)


def shifts_from(earlier: Baseline, then: State, now: State, evidence: Evidence) -> Shifts:
    """How the metrics of `now` differ from those of `then` and from the values before that."""
    baseline = earlier.including(then)
    answers = (values for name, values in now.samples.items() if not metric_kind(name, now.units))
    is_steady = not any(map(varies, answers))
    found, wants, strays = [], set(), {}
    for name in now.samples:
        metric = _Metric(name, baseline, then, now, evidence)
        answer = metric.decide(is_steady)
        if answer == "strayed":
            strays[name] = metric.strays
        elif answer != "same":
            found.append(metric.shift)
            wants.add(answer)
    if "control" in wants:
        return Shifts(tuple(found), now.attempts, min(now.attempts, now.most_attempts))
    return Shifts(tuple(found), now.next_round if "attempts" in wants else 0, 0, strays)


class _Metric:
    """One metric of one cell: tonight's values, and those that they are judged by."""

    def __init__(
        self, name: str, baseline: Baseline, then: State, now: State, evidence: Evidence
    ) -> None:
        self._name, self._baseline, self._evidence = name, baseline, evidence
        self._then, self._now = then, now
        self._is_cost = bool(metric_kind(name, now.units))
        self._last = then.samples.get(name, [])
        self._history = baseline.values.get(name, []) + (self._last if self._is_cost else [])
        self._control = evidence.control.samples.get(name, []) if evidence.control else []
        # Only a control was timed on tonight's machine.
        alone = self._is_cost and self._control
        adds = self._control if alone or len(self._history) < LONG_HISTORY else []
        self._before = ([] if alone else self._history) + adds[-KEPT:]
        self._old, self._new = ranked(self._before), ranked(now.samples[name][-KEPT:])

    @property
    def shift(self) -> Shift:
        return Shift(self._name, median(self._before), median(self._now.samples[self._name]))

    @property
    def strays(self) -> int:
        """For how many runs it has been off in this direction, with this one."""
        earlier = self._baseline.strays.get(self._name, 0)
        return max(earlier, 0) + 1 if self._rose() else min(earlier, 0) - 1

    def decide(self, is_steady: bool) -> _Answer:
        """Whether it has moved, or else what is needed to tell.

        `is_steady` is whether each of the script's answers was equal in all of tonight's attempts.
        """
        evidence = self._evidence
        if (
            not self._old
            or self._is_near()
            or (evidence.is_old_run and not self._is_apart(self._old))
        ):
            return "same"
        if self._now.attempts < ROUNDS[0]:
            return "attempts"
        if evidence.is_old_run:
            return "moved"
        wanted = min(self._now.attempts, self._now.most_attempts)
        is_short = len(self._history) < LONG_HISTORY
        if is_steady and not self._is_cost and self._is_apart(self._old):
            # With little history, a metric that has few values may look steady by chance.
            is_unsure = is_short and evidence.is_confirmed
            return "control" if is_unsure and evidence.lacks_control(wanted) else "moved"
        if (is_short or self._is_cost) and evidence.lacks_control(wanted):
            return "control"
        if self._is_cost and not self._control:
            return "moved" if evidence.has_moved and self._is_apart(self._old) else "same"
        answer = self._by_ranks(self._old)
        if answer != "moved" or self._is_cost or not self._is_noisy():
            return answer
        # It may be a timing by another name, so it must differ from its control as well.
        if abs(self.strays) >= LASTING:
            return "moved"
        if evidence.lacks_control(wanted):
            return "control"
        answer = self._by_ranks(ranked(self._control[-KEPT:])) if self._control else "moved"
        return "strayed" if answer == "same" else answer

    def _by_ranks(self, old: list[float]) -> _Answer:
        new, now = self._new, self._now
        pairs = pairs_out_of_order(old, new) if self._rose() else pairs_out_of_order(new, old)
        allowed = FALSE_ALARM_CHANCE / (2 * len(ROUNDS) * self._evidence.metric_count)
        if chance_of_so_few(pairs, len(old), len(new)) <= allowed:
            return "moved"
        if now.attempts >= ROUNDS[1]:
            if pairs > OVERLAP * len(old) * len(new):
                return "same"
            if self._is_cost and self._is_apart(old):
                return "moved"
        if now.next_round:
            return "attempts"
        return "moved" if self._is_apart(old) else "same"

    def _rose(self) -> bool:
        return statistics.median(self._new) > statistics.median(self._old)

    def _is_near(self) -> bool:
        before, after = statistics.median(self._old), statistics.median(self._new)
        gap = 0 if before == after else abs(after - before)
        # A faster machine may hide part of a slowdown, until a control has run on it.
        may_be_hidden = self._is_cost and self._evidence.lacks_control(1)
        return gap <= self._least() / (2 if may_be_hidden else 1) or gap <= self._noise()

    def _is_noisy(self) -> bool:
        if self._name in self._baseline.noisy or (self._control and varies(self._control)):
            return True
        # A single value may be noise if it is not the last run's.
        return varies(self._new if self._new[1:] else self._new + self._last)

    def _noise(self) -> float:
        """How far the median may be from the usual value without raising a doubt."""
        sides = [list(filter(math.isfinite, side)) for side in (self._old, self._new)]
        middles = [(side, statistics.median(side)) for side in sides if len(side) > 1]
        deviations = sorted([abs(value - middle) for side, middle in middles for value in side])
        # One wild value must not hide every later shift.
        del deviations[len(deviations) - len(deviations) // 20 :]
        if not (free := len(deviations) - len(middles)):
            return 0
        standard_deviation = math.sqrt(math.pi / 2) * sum(deviations) / free
        return NEAR * (1 - 1 / math.sqrt(free)) * standard_deviation

    def _least(self) -> float:
        """The smallest change that is worth reporting."""
        size = min(abs(statistics.median(side)) for side in (self._old, self._new))
        if self._is_cost:
            by_history = not (self._control or self._evidence.lacks_control(1))
            is_thin = self._then.crowded or len(self._history) <= ROUNDS[0]
            is_rough = self._now.crowded or (by_history and is_thin)
            share = LEAST_FOR_A_ROUGH_COST if is_rough else LEAST_FOR_A_COST
        else:
            is_noisy = self._is_noisy() and not self._evidence.is_old_run
            share = ROUNDING if is_noisy else LEAST_FOR_A_VALUE
        return max(share * size, ROUNDING)

    def _is_apart(self, old: list[float]) -> bool:
        """Whether the old and new values lie in two ranges, with a wide gap between them."""
        new = self._new
        finite_before, finite_after = (set(map(math.isfinite, side)) for side in (old, new))
        if finite_before | finite_after != {True}:
            return finite_before.isdisjoint(finite_after)
        gap = max(new[0] - old[-1], old[0] - new[-1])
        spread = max(old[-1] - old[0], new[-1] - new[0])
        return gap > max(SPREADS * spread, self._least())
