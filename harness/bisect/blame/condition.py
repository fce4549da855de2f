"""The second condition: what else it takes for a bad release to show its bug."""

from collections.abc import Sequence

from packaging.version import Version

from harness.bisect.blame.pins import PYTHON, Mix
from harness.bisect.blame.swaps import Swaps, mix_of
from harness.bisect.ddmin import Cause
from harness.bisect.trials import Trials
from harness.envs.release import Release
from harness.frameworks.names import proper_name
from harness.frameworks.packages import HEADLINE
from harness.judge.result import Result
from harness.spec.environment import Environment, from_requirements
from harness.spec.requirements import Requirement

# NumPy first: it goes under a newer framework more often than an older framework goes over it.
LIKELY = ("numpy", *HEADLINE, PYTHON)
MOST_SERIES = 3


def second_condition(trials: Trials, bad: Result, blamed: Sequence[str]) -> str:
    """Words to follow the blame, or none if the release was not seen to be clean anywhere."""
    clean = _clean_elsewhere(trials, bad, blamed)
    if clean is None:
        return ""
    swaps = _brought_closer(Swaps(trials, clean, bad), blamed)
    cause = swaps.cause(LIKELY)
    if not cause.blamed or swaps.gave_up:
        return f", but not in {clean.cell.environment.name}"
    conditions = [_condition(swaps, cause, name) for name in cause.blamed]
    if any(swaps.flips(cause.changes - {name}) is None for name in cause.blamed):
        return f", only {' or '.join(conditions)}, which could not be tested apart"
    return f", only {' and '.join(conditions)}"


def _clean_elsewhere(trials: Trials, bad: Result, blamed: Sequence[str]) -> Result | None:
    mix = mix_of(bad)
    if PYTHON in blamed or not all(name in mix.pins for name in blamed):
        return None
    own_day = _as_of_their_day(mix, blamed)
    # On the same Python if it can be, which leaves one difference fewer.
    for environment in (own_day.with_date_and_python(None, mix.python), own_day):
        [result] = trials.run([environment])
        if trials.outcome(result) == "clean":
            [result] = trials.confirm([result])
            return result if trials.outcome(result) == "clean" else None
        if result.lock:
            break
    return None


def _as_of_their_day(mix: Mix, names: Sequence[str]) -> Environment:
    requirements = [Requirement(mix.distribution(name), f"=={mix.version(name)}") for name in names]
    environment = from_requirements(requirements)
    return environment.replace(name=f"own-day-{environment.name}", trial=True)


def _brought_closer(swaps: Swaps, blamed: Sequence[str]) -> Swaps:
    """The two sides may be years apart, so that few swaps import. A resolver finds ones that do."""
    trials, bad = swaps.trials, swaps.after

    def resolved(mix: Mix, name: str) -> Result:
        return trials.run(
            [_as_of_their_day(mix, [*blamed, name]).with_date_and_python(None, bad.python)]
        )[0]

    if "numpy" not in swaps.changes or "numpy" not in bad.pins:
        return swaps
    result = resolved(bad, "numpy")
    if (flipped := swaps.is_flipped(result)) is not None:
        return Swaps(trials, *((swaps.start, result) if flipped else (result, swaps.end)))
    # The framework cannot take the other NumPy, but a release nearer the bad one may take both.
    for name in (name for name in HEADLINE if name in swaps.changes):
        for release in _next_series(swaps, name):
            result = resolved(swaps.at_release(bad, release), name)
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


def _condition(swaps: Swaps, cause: Cause, name: str) -> str:
    clean, bad, title = swaps.before.version(name), swaps.after.version(name), proper_name(name)
    if bad is None:
        return f"without {title}"
    if clean is None:
        return f"with {title} installed"
    if _goes_by_major(swaps, cause, name, Version(clean), Version(bad)):
        return f"with {title} {Version(bad).major}.x (seen with {bad}, clean with {clean})"
    return f"with {title} {bad} (clean with {clean})"


def _goes_by_major(swaps: Swaps, cause: Cause, name: str, clean: Version, bad: Version) -> bool:
    """Unless the nearest release of another major version has the bug as well."""
    if clean.major == bad.major:
        return False
    mix = swaps.with_changes(cause.changes)
    releases = swaps.final_releases(mix.distribution(name))
    if clean > bad:
        nearest = [release for release in releases if release.version.major > bad.major][:1]
    else:
        nearest = [release for release in releases if release.version.major < bad.major][-1:]
    results = (swaps.result(swaps.at_release(mix, release)) for release in nearest)
    return not any(result and swaps.is_flipped(result) for result in results)
