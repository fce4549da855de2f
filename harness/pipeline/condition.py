"""The second condition: what else it takes for a bad release to show its bug."""

from collections.abc import Sequence

from packaging.version import Version

from harness.frameworks.names import proper_name
from harness.frameworks.packages import HEADLINE
from harness.judge.result import Result
from harness.pipeline.mix import PYTHON, Mix
from harness.pipeline.swaps import Swaps, mix_of
from harness.pipeline.trials import Trials
from harness.search.blame import Cause
from harness.spec.environment import Environment, from_wants
from harness.spec.requirements import Want

# NumPy first: it goes under a newer framework more often than an older framework goes over it.
LIKELY = ("numpy", *HEADLINE, PYTHON)


def second_condition(trials: Trials, bad: Result, blamed: Sequence[str]) -> str:
    """Words to follow the blame, or none if the release was not seen to be clean anywhere."""
    clean = _clean_elsewhere(trials, bad, blamed)
    if clean is None:
        return ""
    swaps = _brought_closer(Swaps(trials, clean, bad), blamed)
    cause = swaps.cause(LIKELY)
    if not cause.blamed or swaps.gave_up:
        return f", but not in {clean.cell.environment.name}"
    return ", only " + " and ".join(_condition(swaps, cause, name) for name in cause.blamed)


def _clean_elsewhere(trials: Trials, bad: Result, blamed: Sequence[str]) -> Result | None:
    mix = mix_of(bad)
    if PYTHON in blamed or not all(name in mix.pins for name in blamed):
        return None
    own_day = _as_of_their_day(mix, blamed)
    # On the same Python if it can be, which leaves one difference fewer.
    for environment in (own_day.held_at(None, mix.python), own_day):
        [result] = trials.run([environment])
        if trials.outcome(result) == "clean":
            [result] = trials.confirm([result])
            return result if trials.outcome(result) == "clean" else None
        if result.lock:
            break
    return None


def _as_of_their_day(mix: Mix, names: Sequence[str]) -> Environment:
    wants = [Want(mix.distribution(name), f"=={mix.version(name)}") for name in names]
    environment = from_wants(wants)
    return environment.replace(name=f"own-day-{environment.name}", trial=True)


def _brought_closer(swaps: Swaps, blamed: Sequence[str]) -> Swaps:
    """The two sides may be years apart, so that few swaps import. A resolver finds ones that do."""
    for name in LIKELY:
        if name != PYTHON and name in swaps.changes and name in swaps.after.pins:
            pinned = _as_of_their_day(swaps.after, [*blamed, name])
            [result] = swaps.trials.run([pinned.held_at(None, swaps.before.python)])
            if swaps.is_flipped(result):
                return Swaps(swaps.trials, swaps.start, result)
    return swaps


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
