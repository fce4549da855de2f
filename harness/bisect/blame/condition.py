"""Finds the second condition: what else it takes for a bad release to show its bug.

A release may be clean with the packages of its own day, and break only beside others. The search
is a second blame, between that clean environment and the bad one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from harness.bisect.blame.pins import PYTHON, PinSet
from harness.bisect.blame.swaps import Swaps
from harness.bisect.ddmin import Culprits
from harness.bisect.trials import CLEAN, Trials
from harness.envs.release import Release
from harness.frameworks.packages import HEADLINE
from harness.frameworks.suspects import ARRAY_LIBRARY, LIKELY_CONDITIONS
from harness.judge.result import Result
from harness.spec.environment import Environment, from_requirements
from harness.spec.requirements import Requirement

# How many minor series of a framework are tried, to find one that takes the bad side's NumPy.
MOST_SERIES = 3


@dataclass(frozen=True)
class Factor:
    """A package whose version decides whether the bad release shows its bug."""

    package: str
    # Its version where the bug shows, and where it does not. None if it is not installed there.
    bad: str | None
    clean: str | None
    # Whether the bug seems to go with the major version of `bad`, and not just with that release.
    whole_major: bool = False


@dataclass(frozen=True)
class SecondCondition:
    """The finding that the blamed releases are clean in another environment, and why."""

    # The name of that environment.
    clean_in: str
    # Empty if the search could not say what makes the difference.
    factors: tuple[Factor, ...] = ()
    # True if each factor was seen to be needed, and False if they could not be tested apart.
    all_needed: bool = True


def find_second_condition(
    trials: Trials, bad: Result, blamed: Sequence[str]
) -> SecondCondition | None:
    """What else the blamed releases need to show the bug. None if they were never seen clean."""
    clean = _clean_on_their_own_day(trials, bad, blamed)
    if clean is None:
        return None
    swaps = _with_closer_sides(Swaps(trials, clean, bad), blamed)
    culprits = swaps.culprits((*LIKELY_CONDITIONS, PYTHON))
    if not culprits.blamed or swaps.gave_up:
        return SecondCondition(clean.cell.environment.name)
    return SecondCondition(
        clean.cell.environment.name,
        tuple(_factor(swaps, culprits, name) for name in culprits.blamed),
        all(swaps.flips(culprits.changes - {name}) is not None for name in culprits.blamed),
    )


def _clean_on_their_own_day(trials: Trials, bad: Result, blamed: Sequence[str]) -> Result | None:
    """A confirmed clean result of the blamed releases with the packages of their day, if any."""
    pins = PinSet.of(bad)
    if PYTHON in blamed or not all(name in pins for name in blamed):
        return None
    own_day = _as_of_their_day(pins, blamed)
    # The bad side's Python is tried first, since it leaves one difference fewer.
    for environment in (own_day.with_date_and_python(None, pins.python), own_day):
        result = trials.run_one(environment)
        if trials.outcome(result) == CLEAN:
            [result] = trials.confirm([result])
            return result if trials.outcome(result) == CLEAN else None
        if result.lock:
            break
    return None


def _as_of_their_day(pins: PinSet, names: Sequence[str]) -> Environment:
    """An environment that pins only these packages. The rest is resolved as of their day."""
    requirements = [Requirement(pins.distribution(n), f"=={pins.version(n)}") for n in names]
    environment = from_requirements(requirements)
    return environment.replace(name=f"own-day-{environment.name}", trial=True)


def _with_closer_sides(swaps: Swaps, blamed: Sequence[str]) -> Swaps:
    """The swaps, with one side replaced by an environment nearer the other, if one is found.

    The two sides may be years apart, so that few mixtures of them import. The resolver can find an
    environment that has the bad side's NumPy and still imports.
    """
    trials, bad = swaps.trials, swaps.after

    def run_resolved(pins: PinSet, name: str) -> Result:
        environment = _as_of_their_day(pins, [*blamed, name])
        return trials.run_one(environment.with_date_and_python(None, bad.python))

    if ARRAY_LIBRARY not in swaps.changes or ARRAY_LIBRARY not in bad:
        return swaps
    result = run_resolved(bad, ARRAY_LIBRARY)
    if (flipped := swaps.is_flipped(result)) is not None:
        return Swaps(trials, *((swaps.start, result) if flipped else (result, swaps.end)))
    # The framework cannot take the other NumPy, but a release nearer the bad one may take both.
    for name in (name for name in HEADLINE if name in swaps.changes):
        for release in _next_series(swaps, name):
            result = run_resolved(swaps.at_release(bad, release), name)
            if swaps.is_flipped(result) is False:
                return Swaps(trials, result, swaps.end)
    return swaps


def _next_series(swaps: Swaps, name: str) -> list[Release]:
    """The first release of each minor series on the way from the bad side to the clean one."""
    clean, bad = swaps.before.version(name), swaps.after.version(name)
    if clean is None or bad is None:
        return []
    low, high = sorted(Version(version).release[:2] for version in (clean, bad))
    releases = swaps.final_releases(swaps.after.distribution(name))
    firsts = {release.version.release[:2]: release for release in reversed(releases)}
    ordered = sorted(firsts, reverse=Version(clean) < Version(bad))
    return [firsts[series] for series in ordered if low < series < high][:MOST_SERIES]


def _factor(swaps: Swaps, culprits: Culprits, name: str) -> Factor:
    clean, bad = swaps.before.version(name), swaps.after.version(name)
    if clean is None or bad is None:
        return Factor(name, bad, clean)
    whole_major = _goes_by_major(swaps, culprits, name, Version(clean), Version(bad))
    return Factor(name, bad, clean, whole_major)


def _goes_by_major(
    swaps: Swaps, culprits: Culprits, name: str, clean: Version, bad: Version
) -> bool:
    """Whether the two differ in major version, and the bug is not seen just past that line."""
    if clean.major == bad.major:
        return False
    pins = swaps.with_changes(culprits.changes)
    releases = swaps.final_releases(pins.distribution(name))
    if clean > bad:
        nearest = [release for release in releases if release.version.major > bad.major][:1]
    else:
        nearest = [release for release in releases if release.version.major < bad.major][-1:]
    return not any(swaps.is_flipped(swaps.run(swaps.at_release(pins, r))) for r in nearest)
