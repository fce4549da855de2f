"""The second condition: what else it takes for a bad release to show its bug."""

from collections.abc import Sequence

from packaging.version import Version

from harness.frameworks.names import proper_name
from harness.frameworks.packages import HEADLINE
from harness.judge.result import Result
from harness.pipeline.mix import PYTHON
from harness.pipeline.swaps import Swaps, mix_of
from harness.pipeline.trials import Trials
from harness.search.blame import Cause, find_cause
from harness.spec.environment import from_wants
from harness.spec.requirements import Want

# NumPy first: it goes under a newer framework more often than an older framework goes over it.
LIKELY = ("numpy", *HEADLINE, PYTHON)


def second_condition(trials: Trials, bad: Result, blamed: Sequence[str]) -> str:
    """Words to follow the blame, or none if the release was not seen to be clean anywhere."""
    clean = _clean_elsewhere(trials, bad, blamed)
    if clean is None:
        return ""
    swaps = Swaps(trials, clean, bad)
    cause = find_cause(swaps.changes, swaps.flips, LIKELY)
    if not cause.blamed or swaps.gave_up:
        return f", but not in {clean.cell.environment.name}"
    return ", only " + " and ".join(_condition(swaps, cause, name) for name in cause.blamed)


def _clean_elsewhere(trials: Trials, bad: Result, blamed: Sequence[str]) -> Result | None:
    mix = mix_of(bad)
    if PYTHON in blamed or not all(name in mix.pins for name in blamed):
        return None
    wants = [Want(name, f"=={mix.version(name)}") for name in map(mix.distribution, blamed)]
    own_day = from_wants(wants)
    own_day = own_day.replace(name=f"own-day-{own_day.name}", trial=True)
    # On the same Python if it can be, which leaves one difference fewer.
    for environment in (own_day.held_at(None, mix.python), own_day):
        [result] = trials.run([environment])
        if trials.outcome(result) == "clean":
            [result] = trials.confirm([result])
            return result if trials.outcome(result) == "clean" else None
        if result.lock:
            break
    return None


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
