"""From two versions of a blamed package to two neighbouring releases, all else held still."""

from collections.abc import Sequence

from packaging.version import Version

from harness.bisect.blame.pins import PYTHON, Mix
from harness.bisect.blame.swaps import Swaps, with_followers
from harness.bisect.search import bisect, boundaries
from harness.frameworks.trackers import compare_link
from harness.judge.result import Result
from harness.store.answer import Change, Outcome


class Narrowing:
    """`flipped` has the bad outcome, and is the environment in which one package is varied."""

    def __init__(self, swaps: Swaps, flipped: Mix, name: str) -> None:
        self._swaps = swaps
        self._name = name
        self._row = [flipped.taking(with_followers([name]), swaps.before), flipped]
        self._row[1:1] = self._between(flipped)
        self._results: dict[int, Result | None] = {}
        self._known = bisect(len(self._row), self._test)
        # With an untestable end there is no boundary, and the two sides' versions stand.
        self._low, self._high = next(iter(boundaries(self._known)), (0, len(self._row) - 1))
        self.last_good, self.first_bad = self._row[self._low], self._row[self._high]

    def _between(self, flipped: Mix) -> list[Mix]:
        old, new = self._swaps.before.version(self._name), flipped.version(self._name)
        if self._name == PYTHON or old is None or new is None:
            return []
        low, high = sorted([Version(old), Version(new)])
        releases = self._swaps.final_releases(flipped.distribution(self._name))
        row = [self._swaps.at_release(flipped, r) for r in releases if low < r.version < high]
        return row if low == Version(old) else row[::-1]

    def _test(self, indexes: Sequence[int]) -> list[Outcome]:
        self._results |= {index: self._swaps.result(self._row[index]) for index in indexes}
        return [self._outcome(self._results[index]) for index in indexes]

    def _outcome(self, result: Result | None) -> Outcome:
        testable = result and self._swaps.is_flipped(result) is not None
        return self._swaps.trials.outcome(result) if result and testable else None

    def _version(self, index: int) -> str:
        return self._row[index].version(self._name) or "absent"

    def _released(self, mix: Mix) -> str | None:
        listed = [] if self._name == PYTHON else self._swaps.releases(mix.distribution(self._name))
        days = (r.uploaded for r in listed if str(r.version) == mix.version(self._name))
        return next((str(day) for day in days if day), None)

    def confirmed(self) -> Change | None:
        """None if a second run of the two sides does not bear out the first."""
        swaps = self._swaps
        good = self._results[self._low] if self._known[self._low] else None
        sides = swaps.trials.confirm([good or swaps.start, self._results[self._high] or swaps.end])
        if [swaps.is_flipped(side) for side in sides] != [False, True]:
            return None
        before, after = self._version(self._low), self._version(self._high)
        return Change(
            package=self._name,
            before=before,
            after=after,
            outcome_before=self._outcome(sides[0]) or "",
            outcome_after=self._outcome(sides[1]) or "",
            untestable=tuple(map(self._version, range(self._low + 1, self._high))),
            released_before=self._released(self.last_good),
            released_after=self._released(self.first_bad),
            link="" if "absent" in (before, after) else compare_link(self._name, before, after),
            cells=tuple(side.cell.id for side in sides),
            attempts=tuple(side.judgement.attempts for side in sides),
        )

    @property
    def not_run(self) -> tuple[str, ...]:
        return tuple(self._version(i) for i in range(len(self._row)) if i not in self._known)

    @property
    def untestable(self) -> dict[str, str]:
        return {
            self._version(index): (result.judgement.reason or result.verdict)
            if result
            else f"it cannot be tried on Python {self._row[index].python}"
            for index, result in sorted(self._results.items())
            if self._known[index] is None
        }
