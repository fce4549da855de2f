"""The releases that could meet one requirement, or the reason that there are none."""

from collections.abc import Sequence
from datetime import date

from packaging.version import InvalidVersion, Version

from harness.envs.release import Release, ReleaseLookup
from harness.errors import Unavailable, nearest
from harness.frameworks import packages as known
from harness.spec.requirements import Requirement


def listed_releases(name: str, releases: ReleaseLookup) -> Sequence[Release]:
    """All of a package's releases. Raises Unavailable, with the nearest name, if there is none."""
    found = releases(name) or releases(known.CPU_BUILDS.get(name, name))
    if not found:
        hint = nearest(name, known.KNOWN_PACKAGES - {name})
        raise Unavailable(f"the index has no package named {name!r}.{hint}")
    return found


def candidates(
    requirement: Requirement, releases: ReleaseLookup, day: date | None = None
) -> list[Release]:
    """The releases that fit a requirement as of `day`, in version order. There is at least one.

    An exact pin is taken whatever its date, and even if it was yanked.
    """
    nightly = requirement.channel == "nightly" or ".dev" in (requirement.exact or "")
    name = known.nightly_of(requirement.name) if nightly else requirement.name
    every = listed_releases(name, releases)
    # A local build, such as 2.13.0+cpu, is listed under its public version.
    public = requirement.public
    fitting = [release for release in every if public.allows(release.version)]
    if requirement.exact:
        if not fitting:
            raise Unavailable(
                f"{name} has no release {requirement.exact}.{_around(requirement.exact, every)}"
            )
        return fitting
    fitting = [
        release
        for release in fitting
        if not release.yanked
        and (nightly or "nightly" in name or not release.version.is_prerelease)
        and not (day and release.uploaded and release.uploaded > day)
    ]
    if not fitting:
        raise Unavailable(f"no final release fits {requirement}" + (f" as of {day}" if day else ""))
    return fitting


def with_yanked(
    fitting: Sequence[Release], requirement: Requirement, releases: ReleaseLookup
) -> list[Release]:
    """A requirement's candidates, and the final releases that would be but for being yanked."""
    yanked = [
        release
        for release in releases(fitting[0].name)
        if release.yanked
        and not release.version.is_prerelease
        and requirement.allows(release.version)
        and release not in fitting
    ]
    return sorted([*fitting, *yanked], key=lambda release: release.version)


def cpu_build(release: Release, releases: ReleaseLookup) -> Release:
    """The smaller CPU-only build of the same version if it has a wheel, or else the release."""
    twins = releases(known.CPU_BUILDS[release.name]) if release.name in known.CPU_BUILDS else ()
    return next((t for t in twins if t.version == release.version and t.pythons), release)


def _around(text: str, releases: Sequence[Release]) -> str:
    """A sentence that names the releases on either side of a version that does not exist."""
    try:
        asked = Version(text)
    except InvalidVersion:
        return ""
    versions = [release.version for release in releases]
    versions = [version for version in versions if not version.is_prerelease] or versions
    around = [v for v in versions if v < asked][-1:] + [v for v in versions if v > asked][:1]
    return f" Nearest: {', '.join(map(str, around))}."
