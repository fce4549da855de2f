"""The places in which to look for a report's bug: releases, a backend and a device."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal

from packaging.version import Version

from harness.envs.release import Release, ReleaseLookup
from harness.frameworks.packages import FIRST_MULTI_BACKEND_KERAS, FOLLOWERS
from harness.frameworks.usage import (
    FIRST_TENSORFLOW_WITH_KERAS_3,
    KERAS,
    SERIES_TO_LOOK_THROUGH,
    TENSORFLOW,
    Usage,
    package_to_follow,
)
from harness.intake.setup import Mention, Setup
from harness.spec.environment import Environment, from_requirements
from harness.spec.requirements import Requirement

# How many of the releases that a report names are tried.
MOST_REPORTED = 3

# Why a place is tried: the report names it, it is of the report's day, it is the newest, or it is
# one of a few releases spread over the years.
Ground = Literal["reported", "dated", "newest", "guess"]


@dataclass(frozen=True)
class Place:
    """Where a script runs. Whatever is not pinned is as of the day of the newest pin."""

    # Packages and their versions, the one whose releases are followed first.
    pins: tuple[tuple[str, str], ...]
    backend: str
    device: str = "cpu"
    ground: Ground = field(default="guess", compare=False)

    @property
    def package(self) -> str:
        return self.pins[0][0]

    @property
    def release(self) -> str:
        return self.pins[0][1]

    @property
    def environment(self) -> Environment:
        return from_requirements([Requirement(n, f"=={v}") for n, v in sorted(self.pins)])

    def with_pins(self, *pins: tuple[str, str], ground: Ground = "guess") -> "Place":
        """The same backend and device, with only these releases."""
        return replace(self, pins=pins, ground=ground)


class Releases:
    """The releases that can be run, and the ones that a report's versions mean."""

    def __init__(self, lookup: ReleaseLookup) -> None:
        self._lookup = lookup

    def of(self, package: str) -> list[Release]:
        """A package's final releases that have a wheel, in version order."""
        return [
            release
            for release in self._lookup(package)
            if release.pythons and not (release.yanked or release.version.is_prerelease)
        ]

    def newest(self, package: str) -> str | None:
        return next((str(release.version) for release in self.of(package)[-1:]), None)

    def on(self, day: date, package: str) -> list[Release]:
        """The release that an install got on that day, if there was one."""
        return [r for r in self.of(package) if r.uploaded and r.uploaded <= day][-1:]

    def meant_by(self, mention: Mention) -> list[Release]:
        """The releases that a reported version may mean, likeliest first."""
        every, version = self.of(mention.package), mention.version
        if len(version.release) < 2:
            return []
        series = [r for r in every if r.version.release[:2] == version.release[:2]]
        if version.is_prerelease:
            # A nightly or a candidate lies between two releases, and may share a bug with either.
            built = _day_of_nightly(version)
            before = self.on(built, mention.package) if built else []
            before = before or [r for r in every if r.version < version][-1:]
            after = [r for r in every if r.version > max([version, *(b.version for b in before)])]
            return after[:1] + before
        if len(version.release) == 2:
            return list(dict.fromkeys(series[:1] + series[-1:]))
        exact = [release for release in series if release.version == Version(version.public)]
        return exact or [r for r in series if r.version > version][:1] or series[-1:]


def _day_of_nightly(version: Version) -> date | None:
    try:
        return datetime.strptime(str(version.dev)[:8], "%Y%m%d").date()
    except ValueError:
        return None


class Places:
    """The places that one report points to."""

    def __init__(self, setup: Setup, usage: Usage, opened: date | None, releases: Releases) -> None:
        self.releases = releases
        self._setup = setup
        self._usage = usage
        self._opened = opened

    def package(self, backend: str) -> str:
        """The package whose releases are followed on this backend."""
        reported = {one.package: one.version for one in reversed(self._setup.failing)}
        return package_to_follow(self._usage, backend, reported, self._setup.subject)

    def to_look_in(self, backends: Sequence[str], device: str) -> list[Place]:
        """Where the bug may show, likeliest first."""
        places: list[Place] = []
        for backend in backends:
            places += self._of_the_report(backend, device)
            places += filter(None, [self.newest(backend, device)])
        if not any(place.ground == "reported" for place in places):
            # Each backend gets a recent release before any gets an old one.
            rows = [list(self._guesses(backend, device)) for backend in backends]
            depth = max(map(len, rows), default=0)
            guesses = [row[n] for n in range(depth) for row in rows if n < len(row)]
            # An error on a release that is said to work is some other trouble.
            places += [place for place in guesses if place not in self.said_to_work(place)]
        else:
            places += self._before_a_nightly(places[0])
        return list(dict.fromkeys(places))

    def _before_a_nightly(self, place: Place) -> list[Place]:
        """The series before a reported one. A nightly bears the number of a release yet to come."""
        if place.package not in self._setup.at_newest or place.ground != "reported":
            return []
        series = Version(place.release).release[:2]
        earlier = [r for r in self.releases.of(place.package) if r.version.release[:2] < series]
        places = [place.with_pins((place.package, str(r.version))) for r in earlier[-1:]]
        return [other for other in places if other not in self.said_to_work(place)]

    def to_sweep(self, backend: str) -> list[Place]:
        """The first release of every series of Keras 3, newest first, if the script uses it."""
        releases = reversed(self.releases.of(KERAS) if self._usage.uses_keras else [])
        firsts = {
            r.version.release[:2]: r for r in releases if r.version >= FIRST_MULTI_BACKEND_KERAS
        }
        places = filter(None, (self._with_keras(release, backend) for release in firsts.values()))
        return [place for place in places if place not in self.said_to_work(place)]

    def _with_keras(self, keras: Release, backend: str) -> Place | None:
        """A release of Keras. If TensorFlow is followed, that of its day leads, if it takes it."""
        pin = KERAS, str(keras.version)
        if self.package(backend) == KERAS:
            return Place((pin,), backend)
        of_the_day = self.releases.on(keras.uploaded, TENSORFLOW) if keras.uploaded else []
        taking = (r for r in of_the_day if r.version >= FIRST_TENSORFLOW_WITH_KERAS_3)
        return next((Place(((TENSORFLOW, str(r.version)), pin), backend) for r in taking), None)

    def newest(self, backend: str, device: str) -> Place | None:
        """The newest releases. No pin of the reporter's comes along."""
        names = [self.package(backend)]
        if backend == TENSORFLOW and self._usage.uses_keras:
            names += [KERAS, TENSORFLOW]
        versions = {name: self.releases.newest(name) for name in names}
        pins = tuple((name, version) for name, version in versions.items() if version)
        return Place(pins, backend, device, "newest") if versions[names[0]] else None

    def said_to_work(self, place: Place) -> list[Place]:
        """The releases that the report says are right, on this place's backend."""
        found = [r for one in self._setup.working for r in self._meant(one, place.package)[-1:]]
        return [place.with_pins((place.package, str(r.version))) for r in dict.fromkeys(found)]

    def said_to_fail(self, package: str) -> list[str]:
        """The releases that the report says have the bug, where it can mean no other."""
        finals = (one for one in self._setup.failing if not one.version.is_prerelease)
        found = [meant[0] for one in finals if len(meant := self._meant(one, package)) == 1]
        if self._opened and package in self._setup.at_newest:
            found += self.releases.on(self._opened, package)
        return [str(release.version) for release in dict.fromkeys(found)]

    def _meant(self, mention: Mention, package: str) -> list[Release]:
        return self.releases.meant_by(mention) if mention.package == package else []

    def _of_the_report(self, backend: str, device: str) -> Iterator[Place]:
        package = self.package(backend)
        named = [r for mention in self._setup.failing for r in self._meant(mention, package)]
        ground: Ground = "reported" if named else "dated"
        if not named and self._opened:
            named = self.releases.on(self._opened, package)
        # One pin alone comes first, since that environment is shared with other reports.
        places = [
            Place(((package, str(release.version)),), backend, device, ground)
            for release in list(dict.fromkeys(named))[:MOST_REPORTED]
        ]
        newest = self.newest(backend, device)
        for place in places:
            is_newest = newest and place.release == newest.release
            yield replace(newest, ground=ground) if newest and is_newest else place
        if places and (others := self._other_pins(places[0], named[0])):
            yield replace(places[0], pins=(*places[0].pins, *others))

    def _other_pins(self, place: Place, release: Release) -> list[tuple[str, str]]:
        """The reporter's versions of the other packages that the script runs on."""
        # TensorFlow and its libraries load Keras, whether or not the script names it.
        is_named = any(mention.package == KERAS for mention in self._setup.failing)
        has_keras = self._usage.uses_keras or (is_named and place.backend == TENSORFLOW)
        used = {*self._usage.dependencies(place.backend), *[KERAS] * has_keras}
        used -= {place.package, *FOLLOWERS.values()}
        pins: dict[str, str] = {}
        for mention in self._setup.failing:
            if mention.package in used and (meant := self._meant_beside(mention)):
                pins.setdefault(mention.package, str(meant[0].version))
        takes_any_keras = place.package == TENSORFLOW and (
            release.version >= FIRST_TENSORFLOW_WITH_KERAS_3
        )
        if takes_any_keras and KERAS in used and KERAS not in pins:
            day = self._opened or self._last_day_of(release)
            pins.update((KERAS, str(r.version)) for r in self.releases.on(day, KERAS))
        return list(pins.items())

    def _meant_beside(self, mention: Mention) -> list[Release]:
        """Like `meant_by`, but `Keras 3` is enough: the first of them."""
        major = (r for r in self.releases.of(mention.package) if r.version >= mention.version)
        is_major = len(mention.version.release) == 1
        return list(major)[:1] if is_major else self.releases.meant_by(mention)

    def _last_day_of(self, release: Release) -> date:
        """The day on which the next series took this release's place."""
        later = (
            other.uploaded
            for other in self.releases.of(TENSORFLOW)
            if other.version.release[:2] > release.version.release[:2] and other.uploaded
        )
        return next(later, date.today())

    def _guesses(self, backend: str, device: str) -> Iterator[Place]:
        """The last patch of the series before the newest, and of a few earlier ones."""
        package = self.package(backend)
        patches = {r.version.release[:2]: r.version for r in self.releases.of(package)}
        wanted = [*list(patches)[-2:-1], *SERIES_TO_LOOK_THROUGH.get(package, ())]
        for series in sorted(set(wanted) & set(list(patches)[:-1]), reverse=True):
            yield Place(((package, str(patches[series])),), backend, device)
