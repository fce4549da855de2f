"""Narrows a change between two neighbouring releases to two nightly builds."""

from dataclasses import replace

from packaging.version import Version

from harness.bisect.axis import nightly_axis
from harness.bisect.bisection import Bisection
from harness.bisect.boundary import Boundary
from harness.bisect.commits.nightlies import commits_of_nightlies
from harness.bisect.trials import CLEAN, Trials
from harness.envs.release import IndexDown, Release, ReleaseLookup
from harness.frameworks.packages import NEVER_STEPPED_BACK, nightly_of
from harness.judge.result import Result
from harness.spec.environment import Environment, from_requirements
from harness.spec.requirements import Requirement
from harness.store.answer import Change


def narrow_to_nightlies(trials: Trials, boundary: Boundary) -> tuple[Change | None, list[str]]:
    """The same change between two nightlies, if they show it, and notes for the answer."""
    change = boundary.change
    span = f"{change.before} → {change.after}"
    try:
        nightlies = nightlies_around(change, trials.session.releases)
    except IndexDown as error:
        return None, [f"Nightlies were not run: {error}."]
    if len(nightlies) < 2:
        return None, [f"The index has no nightlies from the time of {span}."]
    environments = [_environment(nightly, change.package, boundary.after) for nightly in nightlies]
    ends = trials.run([environments[0], environments[-1]])
    first, last = map(trials.outcome, ends)
    if change.output and first == last == CLEAN and trials.alike(ends[0], ends[1]):
        return None, [f"The nightlies do not cover {span}: the first and the last print the same."]
    if not all(map(trials.ends_alike, ends, (boundary.before, boundary.after))):
        return None, [
            f"The nightlies do not cover {span}: {nightlies[0].version} is "
            f"{first or 'untestable'}, and {nightlies[-1].version} is {last or 'untestable'}. "
            "A patch release may be cut from a branch."
        ]
    bisection = Bisection(trials, nightly_axis(nightlies, environments))
    # A change of output among the nightlies is beside the point of any other change.
    found = [one for one in bisection.search() if change.output or not one.change.output]
    notes = list(bisection.notes)
    if not found:
        return None, [*notes, f"On a second run, the nightlies do not show {span}."]
    if len(found) > 1:
        notes.append(f"The nightlies change {len(found)} times; the last is shown.")
    commit = commits_of_nightlies(trials.session, found[-1])
    return found[-1].change.replace(commit=commit), notes


def nightlies_around(change: Change, releases: ReleaseLookup) -> list[Release]:
    """The nightlies from the last one before a change's two releases to the first one after."""
    if not (change.released_before and change.released_after):
        return []
    start, end = change.released_before, change.released_after
    if start > end:
        # The earlier version is a late patch of an older series. Nightlies follow the main branch,
        # which that series left when it began.
        series = Version(change.before).release[:2]
        dated = (r for r in releases(change.package) if r.uploaded)
        start = min([end, *(str(r.uploaded) for r in dated if r.version.release[:2] == series)])
    listed = releases(nightly_of(change.package))
    usable = [r for r in listed if r.version.is_devrelease and r.uploaded and r.pythons]
    by_day = sorted((r for r in usable if not r.yanked), key=lambda r: (r.uploaded, r.version))
    return [
        *[r for r in by_day if str(r.uploaded) < start][-1:],
        *[r for r in by_day if start <= str(r.uploaded) <= end],
        *[r for r in by_day if str(r.uploaded) > end][:1],
    ]


def _environment(nightly: Release, package: str, after: Result) -> Environment:
    """A nightly with the later release's Python, day and backend, so that nothing else moves."""
    assert after.lock
    versions = after.lock.versions
    requirements = {one.family: one for one in after.cell.environment.parsed_requirements}
    requirements |= {
        name: Requirement(name, f"=={versions[name]}")
        for name in NEVER_STEPPED_BACK
        if name in versions and name not in requirements
    }
    pin = replace(requirements.pop(package, Requirement(package)), specifier=f"=={nightly.version}")
    return from_requirements([pin, *requirements.values()]).replace(
        # Two changes can share a nightly, each with its own dependencies.
        name=f"{package}-{nightly.version}+rest-of-{versions.get(package)}",
        as_of=after.lock.as_of,
        python=after.lock.python,
        trial=True,
    )
