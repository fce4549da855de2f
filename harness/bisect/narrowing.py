"""Narrows two versions of a blamed package to two neighbouring releases, with all else fixed."""

from collections.abc import Sequence

from packaging.version import Version

from harness.bisect.axis import Axis, Point
from harness.bisect.blame.pins import PYTHON, PinSet, with_followers
from harness.bisect.blame.swaps import Swaps
from harness.bisect.boundary import AxisSearch, Boundary
from harness.frameworks.trackers import compare_link
from harness.judge.outcome import Outcome
from harness.judge.result import Result
from harness.store.answer import ABSENT


class Narrowing(AxisSearch[PinSet]):
    """Bisects one package's releases, from its version on the good side to the one in `bad`.

    `bad` has the bad outcome, and every point has its other packages.
    """

    def __init__(self, swaps: Swaps, bad: PinSet, package: str) -> None:
        super().__init__(swaps.trials, _version_axis(swaps, bad, package))
        self._swaps = swaps
        # The indexes of the boundary's two sides. They stay at the ends if an end is untestable.
        self._low, self._high = 0, len(self._axis.points) - 1

    def search(self) -> tuple[PinSet, PinSet]:
        """The last good and the first bad pins. They are not confirmed yet."""
        if pairs := self._bisect():
            self._low, self._high = pairs[0]
        points = self._axis.points
        return points[self._low].environment, points[self._high].environment

    def confirm(self) -> Boundary | None:
        """The boundary that `search` found, or None if a second run does not bear it out."""
        swaps = self._swaps
        good = self._results[self._low] if self._outcomes[self._low] else swaps.start
        sides = swaps.trials.confirm([good, self._results[self._high]])
        sides = swaps.trials.tell_from_noise(*sides)
        if [swaps.is_flipped(side) for side in sides] != [False, True]:
            return None
        return self._boundary(self._low, self._high, sides)

    def _run(self, indexes: Sequence[int]) -> list[Result]:
        return [self._swaps.run(self._axis.points[index].environment) for index in indexes]

    def _outcome(self, result: Result) -> Outcome | None:
        """Which side a result is like, with the bad one as `reproduced`. No other counts."""
        flipped = self._swaps.is_flipped(result)
        return None if flipped is None else Outcome("reproduced" if flipped else "clean")


def _version_axis(swaps: Swaps, bad: PinSet, package: str) -> Axis[PinSet]:
    """An axis from the good version of a package to the bad one, which may be the older."""
    good = bad.with_versions_of(swaps.before, with_followers([package]))
    old, new = good.version(package), bad.version(package)
    row = [good, bad]
    if old and new and package != PYTHON:
        low, high = sorted([Version(old), Version(new)])
        releases = swaps.final_releases(bad.distribution(package), yanked=True)
        between = [swaps.at_release(bad, r) for r in releases if low < r.version < high]
        row[1:1] = between if low == Version(old) else between[::-1]

    def link(before: Point[PinSet], after: Point[PinSet]) -> str:
        return compare_link(package, before.label, after.label) if old and new else ""

    return Axis(package, [_point(swaps, pins, package) for pins in row], link)


def _point(swaps: Swaps, pins: PinSet, package: str) -> Point[PinSet]:
    releases = [] if package == PYTHON else swaps.releases(pins.distribution(package))
    version = pins.version(package) or ABSENT
    release = next((one for one in releases if str(one.version) == version), None)
    if release is None:
        return Point(version, None, pins)
    return Point(version, release.uploaded, pins, release.yanked)
