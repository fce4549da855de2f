"""Comparing one run with what was last known of each of its cells. Pure.

The fields of these classes are stored in `OUT/history/`, so their names must not change.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from harness.history.cases import compare_suite
from harness.history.cells import Finding, compare_cell
from harness.history.known import CellChange, Known
from harness.history.lacks import lack_of, lacks_after
from harness.history.runs import Run
from harness.history.sweeps import newest_release, on_earlier_releases


@dataclass
class Diff:
    """What one run changed, sorted by how far each change can be trusted."""

    run: str = ""
    started: str = ""
    # When the run that it is compared with started. None if there was none.
    since: str | None = None
    # Confirmed by enough attempts.
    changes: list[CellChange] = field(default_factory=list)
    # Seen in too few attempts, so worth a rerun.
    unconfirmed: list[CellChange] = field(default_factory=list)
    # Cells whose attempts disagree, with each other or with an identical earlier run.
    flaky: list[CellChange] = field(default_factory=list)
    # Cells that were unavailable, or have lost a metric.
    missing: list[CellChange] = field(default_factory=list)
    # Cells that ended another way because their script, its settings or the judge changed.
    edited: list[CellChange] = field(default_factory=list)

    @property
    def lacking(self) -> set[str]:
        """The ids of the missing cells that have no wheel for their platform, as was expected."""
        return {change.id for change in self.missing if change.no_wheel == "lacking"}


@dataclass(frozen=True)
class Moment:
    """A confirmed change or an edit, with the run that showed it."""

    run: str
    started: str
    change: CellChange


@dataclass(frozen=True)
class Night:
    """What was known after a nightly. It is kept while other runs follow, until the next one."""

    run: str
    started: str
    known: dict[str, Known]
    # How many moments the track had then.
    moments: int


@dataclass(frozen=True)
class Track:
    """The history of one selection: all that its complete runs add up to."""

    # By cell id.
    known: dict[str, Known] = field(default_factory=dict)
    moments: tuple[Moment, ...] = ()
    # What the newest run changed.
    diff: Diff = field(default_factory=Diff)
    # None if the newest run was a nightly, or may have been one: earlier releases did not say.
    last_night: Night | None = None
    # The ids of the cells that a nightly has found no wheel for, and that none has run since.
    lacks: tuple[str, ...] = ()

    def as_of_last_night(self) -> "Track":
        """What a nightly is compared with. Runs by hand must neither hide a change nor make one."""
        night = self.last_night
        if not (night and night.known):
            return self
        return replace(self, known=night.known, diff=Diff(night.run, night.started))

    def after(self, run: Run) -> "Track":
        """This history with one more run. Its `diff` is what that run changed."""
        is_nightly = bool(run.confirmation and run.confirmation.nightly)
        base = self.as_of_last_night() if is_nightly else self
        diff, known = Diff(run.id, run.started, base.diff.started or None), dict(base.known)
        for name, found in _findings(run, known):
            if found.known:
                known[name] = found.known
            if found.listing:
                getattr(diff, found.listing).append(found.change)
        diff.missing = [
            replace(change, no_wheel=lack_of(change.id, run, base.known, self.lacks))
            for change in diff.missing
        ]
        night = self.last_night or Night(
            self.diff.run, self.diff.started, self.known, len(self.moments)
        )
        # A run by hand may have put one of a nightly's changes in the history already.
        noted = {_gist(m.change) for m in self.moments[night.moments :]} if is_nightly else ()
        changes = [change for change in diff.changes + diff.edited if _gist(change) not in noted]
        moments = (*self.moments, *(Moment(run.id, run.started, change) for change in changes))
        # A rerun stands in for the run that it confirms, so it reports that run's changes too.
        if run.confirms == self.diff.run:
            diff.since = self.diff.since
            diff.changes[:0], diff.edited[:0] = self.diff.changes, self.diff.edited
        lacks = lacks_after(run, self.lacks) if is_nightly else self.lacks
        return Track(known, moments, diff, None if is_nightly or not run.judge else night, lacks)


def _findings(run: Run, known: Mapping[str, Known]) -> Iterator[tuple[str, Finding]]:
    """The findings of each cell. The caller brings `known` up to date with each, for the next.

    A sweep's new release is compared with the release before it, which may be new as well.
    """
    # A shard sees only its own cells, and must allow for the metrics of the others.
    states = {name: one.state for name, one in known.items()} | run.cells
    metric_count = max(sum(len(state.samples) for state in states.values()), 1)
    new = [name for name in run.cells if name not in known]
    new.sort(key=lambda name: newest_release(name, run.releases))
    # Cells whose history goes back before this run.
    rooted = set(known)
    for name in [*(name for name in run.cells if name in known), *new]:
        before = known.get(name)
        if before is None and run.judge:
            earlier = (
                other for other in on_earlier_releases(name, run.releases) if other in rooted
            )
            before = known.get(next(earlier, ""))
        if run.cells[name].tests:
            findings = compare_suite(name, before, run, metric_count)
        else:
            findings = [compare_cell(name, before, run, metric_count)]
        for found in findings:
            if found.known and before:
                rooted.add(name)
            yield name, found


def _gist(change: CellChange) -> object:
    return change.id, change.kind, change.after, change.moved, change.tests
