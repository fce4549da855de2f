"""Releases picked one by one, so that a single Python can install them all."""

from dataclasses import dataclass, field, replace
from datetime import date

from packaging.version import Version

from harness.envs.candidates import candidates, cpu_build
from harness.envs.release import Release, Releases
from harness.errors import Unavailable
from harness.spec.requirements import Want


@dataclass
class Choice:
    releases: Releases
    platform: str
    cpu_only: bool
    # Those that can install all that is chosen so far.
    pythons: set[str]
    # By family.
    chosen: dict[str, Release] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def pick(self, want: Want, day: date | None) -> None:
        """The newest release that fits, as the build that suits the device."""
        fitting = candidates(want, self.releases, day)
        newest = self._build_of(fitting[-1], want)
        builds = (self._build_of(release, want) for release in reversed(fitting))
        release = next((build for build in builds if build.pythons & self.pythons), None)
        if release is None:
            raise Unavailable(self._misfit(newest))
        if release.version != newest.version and not release.version.is_devrelease:
            self.notes.append(f"{release} is taken: {self._misfit(newest)}")
        self.chosen[want.family] = release
        self.pythons &= release.pythons

    def pick_in_step(self, want: Want, leader: Release, day: date | None) -> None:
        """A release of the leader's series, even if the first of them came after the day."""
        if leader.version.is_devrelease:
            self.pick(replace(want, channel="nightly"), day)
            return
        specifier = ",".join(filter(None, [want.specifier, series_of(leader)]))
        want = replace(want, specifier=specifier)
        first = candidates(want, self.releases)[0].uploaded
        self.pick(want, max(day, first) if day and first else day)

    def requirement(self, want: Want) -> str:
        release = self.chosen.get(want.family)
        if release is None or want.marker:
            return str(want)
        version = want.exact if "+" in (want.exact or "") else release.version
        return str(Want(release.name, f"=={version}", want.extras))

    def _build_of(self, release: Release, want: Want) -> Release:
        return cpu_build(release, self.releases) if self.cpu_only and not want.extras else release

    def _misfit(self, release: Release) -> str:
        if not release.pythons:
            return f"{release} has no wheel for {self.platform}"
        has, needs = (", ".join(sorted(s, key=Version)) for s in (release.pythons, self.pythons))
        return f"{release} is for Python {has}, and this environment needs {needs}"


def series_of(release: Release) -> str:
    return f"=={release.version.major}.{release.version.minor}.*"
