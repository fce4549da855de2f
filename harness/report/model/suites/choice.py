"""The choice among the columns of one lane: the release to keep, and the ways out of it."""

from dataclasses import dataclass
from functools import cached_property

from harness.report.model.suites.standing import Standing


@dataclass(frozen=True, eq=False)
class Choice:
    """One lane's columns, oldest release first, and what follows from comparing them."""

    standings: list[Standing]

    @cached_property
    def plain(self) -> list[Standing]:
        """The columns that are a release and no more."""
        return [one for one in self.standings if not one.column.is_alternative]

    @cached_property
    def alternatives(self) -> list[Standing]:
        """The columns with other packages or variables beside a release."""
        return [one for one in self.standings if one.column.is_alternative]

    @cached_property
    def tried(self) -> list[Standing]:
        """The plain columns in which some test ran."""
        return [one for one in self.plain if one.was_tried]

    @cached_property
    def is_ordered(self) -> bool:
        """Whether the plain columns are several releases of one package, so that one is newest."""
        releases = {one.column.release for one in self.plain}
        known = all(one.column.release for one in self.tried)
        return known and len(releases) > 1 and len({one.column.series for one in self.plain}) == 1

    @cached_property
    def best(self) -> Standing | None:
        """The newest plain column that is as good as any. If unordered, one that skips least."""
        good = [one for one in self.plain if one.is_as_good_as_any]
        if not self.is_ordered:
            good.sort(key=lambda one: -len(one.left_out))
        return good[-1] if good else None

    @cached_property
    def best_with_none_left_out(self) -> Standing | None:
        """Like `best`, but it also runs every test that runs anywhere."""
        good = [one for one in self.plain if one.is_as_good_as_any and not one.left_out]
        return good[-1] if good else None

    @cached_property
    def ways_out(self) -> list[Standing]:
        """The alternatives that pass where their release alone fails, and skip nothing to do so."""
        return [
            one
            for one in self.alternatives
            if one.is_as_good_as_any
            and (plain := self.plain_release_of(one))
            and plain.own_failures
            and all(row.entries[one.index].state == "passed" for row in plain.own_failures)
        ]

    @property
    def to_pin(self) -> list[Standing]:
        """The columns worth keeping: the best release, and the newest alternative that beats it."""
        best = self.best
        better = [
            one
            for one in self.alternatives
            if one in self.ways_out
            or (one.is_as_good_as_any and (not best or self.is_newer(one, best)))
        ]
        return list(dict.fromkeys(filter(None, [best, self.best_with_none_left_out, *better[-1:]])))

    def plain_release_of(self, alternative: Standing) -> Standing | None:
        """The tried column with the same release and nothing beside it, at best on its Python."""
        release, python = alternative.column.release, alternative.column.python
        same = [one for one in self.tried if release and one.column.release == release]
        return min(same, key=lambda one: one.column.python != python, default=None)

    @staticmethod
    def is_newer(one: Standing, other: Standing) -> bool:
        """Whether `one` is, or may be, the later release. A `latest` that is unresolved may be."""
        ours, theirs = one.column.release, other.column.release
        return theirs is not None and (ours is None or ours > theirs)
