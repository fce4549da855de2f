"""Comparing one run with what was last known of each of its cells. Pure.

The fields of these classes are stored in `OUT/history/`, so their names must not change.
"""

from dataclasses import dataclass, field, replace
from typing import Literal

from harness.history.metrics import ENOUGH_SAMPLES, Shift, shifts_between
from harness.history.runs import Run, State, VersionChange, version_changes
from harness.judge.noise import attempts_needed

Kind = Literal["fixed", "reproduced", "failing", "recovered", "metric", "edited", "no evidence"]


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
    # How many attempts it takes to confirm the change.
    needs: int = 0


@dataclass
class Diff:
    """What one run changed, sorted by how far each change can be trusted."""

    run: str = ""
    started: str = ""
    # When the run before it started. None if there was none.
    since: str | None = None
    # Confirmed by enough attempts.
    changes: list[CellChange] = field(default_factory=list)
    # Seen in too few attempts, so worth a rerun.
    unconfirmed: list[CellChange] = field(default_factory=list)
    # Cells whose attempts disagree, with each other or with an identical earlier run.
    flaky: list[CellChange] = field(default_factory=list)
    # Cells that were unavailable.
    missing: list[CellChange] = field(default_factory=list)
    # Cells that ended another way after their script or its settings were edited.
    edited: list[CellChange] = field(default_factory=list)


@dataclass(frozen=True)
class Known:
    """What is known of a cell: its last state that was not in doubt."""

    state: State
    # Its last verdict that was `reproduced` or `clean`. A crash since then must not hide a fix.
    decided: str | None = None
    # How many clean attempts it takes to call it clean. More, once it has been flaky.
    attempts_for_clean: int = 2


@dataclass(frozen=True)
class Moment:
    """A confirmed change or an edit, with the run that showed it."""

    run: str
    started: str
    change: CellChange


@dataclass(frozen=True)
class Track:
    """The history of one selection: all that its complete runs add up to."""

    # By cell id.
    known: dict[str, Known] = field(default_factory=dict)
    moments: tuple[Moment, ...] = ()
    # What the newest run changed.
    diff: Diff = field(default_factory=Diff)

    def after(self, run: Run) -> "Track":
        """This history with one more run. Its `diff` is what that run changed."""
        diff, known = Diff(run.id, run.started, self.diff.started or None), dict(self.known)
        for name, state in run.cells.items():
            if now := _compare(name, known.get(name), state, diff):
                known[name] = now
        new = [Moment(run.id, run.started, change) for change in diff.changes + diff.edited]
        # A rerun stands in for the run that it confirms, so it reports that run's changes too.
        if run.confirms == self.diff.run:
            diff.since = self.diff.since
            diff.changes[:0], diff.edited[:0] = self.diff.changes, self.diff.edited
        return Track(known, (*self.moments, *new), diff)


def _compare(name: str, known: Known | None, now: State, diff: Diff) -> Known | None:
    """Add the cell to the list of `diff` that it belongs in, and return what is now known of it."""

    def change(kind: Kind, reason: str = now.reason) -> CellChange:
        before = known.state.verdict if known else None
        moved = version_changes(known.state, now) if known and now.key else ()
        return CellChange(name, kind, before, now.verdict, reason, moved)

    if now.verdict == "unavailable":
        diff.missing.append(change("no evidence"))
        return known
    if _is_flaky(now):
        diff.flaky.append(change("no evidence"))
        needed = attempts_needed(now.attempts - now.clean, now.attempts)
        if known and known.state.experiment == now.experiment:
            return replace(known, attempts_for_clean=needed)
        return Known(now, None, needed)
    if known is None:
        return _known_after(None, now)
    then = known.state
    # `run_of` gives the same object again for a record that has not changed.
    if then is now:
        return known
    differs = then.outcome != now.outcome
    if then.experiment != now.experiment:
        if differs:
            diff.edited.append(change("edited"))
        return _known_after(None, now)
    if then.key == now.key:
        if not differs:
            return _known_after(known, now)
        diff.flaky.append(change("no evidence", "it ended another way, though nothing moved"))
        return replace(known, attempts_for_clean=attempts_needed(1, 2))
    if differs:
        needs = max(2, known.attempts_for_clean) if now.verdict == "clean" else 2
        found = replace(change(_kind(known, now)), needs=needs)
    elif shifts := tuple(shifts_between(then, now)):
        found = replace(change("metric", ""), metrics=shifts, needs=ENOUGH_SAMPLES)
    else:
        return _known_after(known, now)
    if now.attempts < found.needs:
        diff.unconfirmed.append(found)
        return known
    if now.verdict == "reproduced" and now.reproduced < now.attempts:
        diff.flaky.append(change("no evidence", "some attempts failed in another way"))
        return known
    (diff.flaky if _is_flaky(then) else diff.changes).append(found)
    return _known_after(known, now)


def _known_after(known: Known | None, now: State) -> Known:
    """What is known of a cell once its new state is accepted."""
    decided = (known.decided if known else None) if now.verdict == "failed" else now.verdict
    return Known(now, decided, known.attempts_for_clean if known else 2)


def _is_flaky(state: State) -> bool:
    return state.verdict == "flaky" or 0 < state.clean < state.attempts


def _kind(known: Known, now: State) -> Kind:
    if now.verdict == "clean":
        return "fixed" if known.decided == "reproduced" or not now.has_symptom else "recovered"
    return "reproduced" if now.verdict == "reproduced" else "failing"
