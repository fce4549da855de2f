"""What history keeps of a cell: what is known of it, and how it changed.

The fields of these classes are stored in `OUT/history/`, so their names must not change.
"""

from dataclasses import dataclass, field
from typing import Literal

from harness.history.baseline import Baseline
from harness.history.metrics import Shift
from harness.history.runs import State, VersionChange
from harness.judge.noise import attempts_needed

Kind = Literal["fixed", "reproduced", "failing", "recovered", "metric", "edited", "no evidence"]

# A cell with no wheel for its platform. `lost` is news: it ran before, and no nightly has reported
# that. `lacking` is not: it never ran, or its loss has been reported.
Lack = Literal["lost", "lacking"]

# How many attempts must agree on a new verdict.
AGREEING = 2


@dataclass(frozen=True)
class CellChange:
    """How one cell differs from what was last known of it."""

    id: str
    kind: Kind
    # The two verdicts. `before` is None if the cell had given no evidence yet.
    before: str | None
    after: str
    reason: str = ""
    # The packages and parts of the machine that differ between the two.
    moved: tuple[VersionChange, ...] = ()
    metrics: tuple[Shift, ...] = ()
    # How many attempts the cell and its control should have, to confirm the change or dismiss it.
    needs: int = 0
    control_needs: int = 0
    # The key of the result that it is compared with, whose lock a control takes.
    earlier_key: str = ""
    # None unless it is unavailable for want of a wheel.
    no_wheel: Lack | None = None
    # For a suite: the ids of the tests that changed so. The verdicts and the reason are theirs.
    tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class Known:
    """What is known of a cell: its last state that was not in doubt, and what came before."""

    state: State
    # Its last verdict that was `reproduced` or `clean`. A crash since then must not hide a fix.
    decided: str | None = None
    # How many clean attempts it takes to call it clean. More, once it has been flaky.
    attempts_for_clean: int = AGREEING
    # How many attempts in a row, before those of `state`, ended as they did.
    streak: int = 0
    # The values of each metric before those of `state`, since the cell last changed.
    earlier: Baseline = field(default_factory=Baseline)
    # The version of the rules under which the attempts of `state` were made.
    judge: int = 0
    # For a suite, by id: the tests of which more is known than `state` says.
    tests: dict[str, "Known"] = field(default_factory=dict)

    @classmethod
    def first(cls, state: State, judge: int) -> "Known":
        """What one state says, with no history behind it."""
        if state.is_flaky:
            return cls(state, None, clean_attempts_needed(state), judge=judge)
        return cls(state, None if state.verdict == "failed" else state.verdict, judge=judge)

    @property
    def has_been_flaky(self) -> bool:
        return self.attempts_for_clean > AGREEING


def clean_attempts_needed(flaky: State) -> int:
    """How many clean attempts it takes to trust `clean` after this flaky state."""
    return max(attempts_needed(flaky.attempts - flaky.clean, flaky.attempts), AGREEING + 1)
