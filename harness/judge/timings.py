"""The timings in a cell's attempts, and what `--slower` makes of its verdict."""

from collections.abc import Sequence

from harness.judge.costs import is_rate, metric_kind
from harness.judge.metrics import numbers_among
from harness.judge.result import Judgement
from harness.judge.signature import failure
from harness.judge.speed import WHOLE_SCRIPT, compare_speed
from harness.judge.verdict import last_values_of
from harness.plan.cell import Cell
from harness.run.observation import Attempt

# By metric: the cell's figure, and its reference's.
Timings = dict[str, tuple[float, float]]


def is_timed(cell: Cell) -> bool:
    """Whether the cell's speed is to be compared with its reference's."""
    return cell.repro.slower is not None and cell.settings.reference is not None


def timings_of(cell: Cell, attempt: Attempt) -> Timings:
    """An attempt's timings. It has none unless both sides ran to their end, in turn and alone."""
    if not is_timed(cell) or len(attempt) <= len(cell.earlier):
        return {}
    reference, own = attempt[-2:]
    if any(not step.in_turn or step.crowded or failure(step) for step in (reference, own)):
        return {}
    ours, theirs = (numbers_among(last_values_of(cell, step)) for step in (own, reference))
    names = [name for name in ours | theirs if metric_kind(name, cell.repro.units) == "time"]
    if not names:
        return {WHOLE_SCRIPT: (own.wall_seconds, reference.wall_seconds)}
    return {name: (ours.get(name, 0), theirs.get(name, 0)) for name in names}


def with_speed(cell: Cell, judgement: Judgement, attempts: Sequence[Timings]) -> Judgement:
    """A cell's judgement with its speeds. It stays clean only if each is known to be allowed."""
    allowed, units = cell.repro.slower, cell.repro.units
    if allowed is None or not is_timed(cell) or judgement.verdict == "unavailable":
        return judgement
    speeds = tuple(
        compare_speed(
            name, [a[name] for a in attempts if name in a], allowed, is_rate=is_rate(name, units)
        )
        for name in dict.fromkeys(name for attempt in attempts for name in attempt)
    )
    judgement = judgement.replace(speeds=speeds)
    slower = tuple(str(speed) for speed in speeds if speed.status == "slower")
    # Slowness is shown even if the predictions could not be compared.
    if slower and judgement.verdict in ("clean", "failed"):
        shown = judgement.attempts
        return judgement.replace(
            verdict="reproduced", matched=slower, signature="", reproduced=shown, clean=0
        )
    if judgement.verdict != "clean":
        return judgement
    doubts = [speed.in_brief for speed in speeds if speed.status == "cannot tell"]
    if speeds and not doubts:
        return judgement
    reason = doubts[0] if doubts else "it was not timed: run it with --slower"
    return judgement.replace(verdict="failed", reason=reason, signature="unknown speed", clean=0)
