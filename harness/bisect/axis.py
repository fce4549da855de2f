"""What a bisect searches along: an ordered row of points, such as releases or nightly builds.

The search knows only points. To bisect something else, add a function here that makes an axis.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Generic, TypeVar

from harness.envs.release import Release
from harness.frameworks.packages import family
from harness.frameworks.trackers import commits_link, compare_link
from harness.spec.environment import Environment

# What the script runs in at a point: an Environment, or for a narrowing a PinSet.
E = TypeVar("E")


@dataclass(frozen=True)
class Point(Generic[E]):
    """One state of a package that the script can be tried on."""

    # Its name in the answer, such as a version number.
    label: str
    # When it was published, if that is known.
    day: date | None
    environment: E
    yanked: bool = False


@dataclass(frozen=True)
class Axis(Generic[E]):
    """The points of one package, in the order in which they are searched."""

    # The package's everyday name: `keras` for `keras-nightly` too.
    package: str
    points: Sequence[Point[E]]
    # The address of a page that lists the changes between two points, or "" if there is none.
    link: Callable[[Point[E], Point[E]], str]


def release_axis(
    releases: Sequence[Release], environments: Sequence[Environment]
) -> Axis[Environment]:
    """An axis of releases, each with its environment. Two releases are linked by their tags."""
    package = family(releases[0].name)
    return Axis(
        package,
        _points(releases, environments),
        lambda before, after: compare_link(package, before.label, after.label),
    )


def nightly_axis(
    nightlies: Sequence[Release], environments: Sequence[Environment]
) -> Axis[Environment]:
    """An axis of dated nightly builds. They name no commit, so two are linked by their days."""
    package = family(nightlies[0].name)
    return Axis(
        package,
        _points(nightlies, environments),
        lambda before, after: commits_link(package, str(before.day), str(after.day)),
    )


def _points(
    releases: Sequence[Release], environments: Sequence[Environment]
) -> list[Point[Environment]]:
    return [
        Point(str(release.version), release.uploaded, environment, release.yanked)
        for release, environment in zip(releases, environments, strict=True)
    ]
