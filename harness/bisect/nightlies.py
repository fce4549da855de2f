"""From two neighbouring releases down to two nightlies."""

from dataclasses import replace

from packaging.version import Version

from harness.bisect.boundary import Bisection
from harness.bisect.trials import Trials
from harness.envs.release import IndexDown, Release
from harness.frameworks.packages import NEVER_STEPPED_BACK, nightly_of
from harness.frameworks.trackers import commits_link
from harness.judge.result import Result
from harness.spec.environment import Environment, from_requirements
from harness.spec.requirements import Requirement
from harness.store.answer import Change


def narrow(trials: Trials, change: Change, after: Result) -> tuple[Change | None, list[str]]:
    """The change between two nightlies, if they hold it, and what to tell the user."""
    span = f"{change.before} → {change.after}"
    try:
        nightlies = _around(trials, change)
    except IndexDown as error:
        return None, [f"Nightlies were not run: {error}."]
    if len(nightlies) < 2:
        return None, [f"The index has no nightlies from the time of {span}."]
    environments = [_holding_the_rest(after, change.package, nightly) for nightly in nightlies]
    ends = trials.run([environments[0], environments[-1]])
    outcomes = [trials.outcome(result) or "untestable" for result in ends]
    if outcomes != [change.outcome_before, change.outcome_after]:
        return None, [
            f"The nightlies do not cover {span}: {nightlies[0].version} is {outcomes[0]}, and "
            f"{nightlies[-1].version} is {outcomes[1]}. A patch release may be cut from a branch."
        ]
    bisection = Bisection(trials, nightlies, environments)
    changes = bisection.search()
    if not changes:
        return None, [*bisection.notes, f"On a second run, the nightlies do not show {span}."]
    last = changes[-1]
    link = commits_link(change.package, last.released_before or "", last.released_after or "")
    if len(changes) > 1:
        bisection.notes.append(f"The nightlies change {len(changes)} times; the last is shown.")
    return last.replace(link=link), bisection.notes


def _around(trials: Trials, change: Change) -> list[Release]:
    """From the last nightly before the first release to the first one after the second."""
    if not (change.released_before and change.released_after):
        return []
    start, end = change.released_before, change.released_after
    if start > end:
        # A late patch of an older series. Nightlies follow the main branch, which it left earlier.
        series = Version(change.before).release[:2]
        releases = (r for r in trials.session.releases(change.package) if r.uploaded)
        start = min([end, *(str(r.uploaded) for r in releases if r.version.release[:2] == series)])
    listed = trials.session.releases(nightly_of(change.package))
    usable = [r for r in listed if r.version.is_devrelease and r.uploaded and r.pythons]
    dated = sorted((r for r in usable if not r.yanked), key=lambda r: (r.uploaded, r.version))
    return [
        *[r for r in dated if str(r.uploaded) < start][-1:],
        *[r for r in dated if start <= str(r.uploaded) <= end],
        *[r for r in dated if str(r.uploaded) > end][:1],
    ]


def _holding_the_rest(after: Result, package: str, nightly: Release) -> Environment:
    """The later release's Python, day and backend, so that only the nightly moves."""
    assert after.lock
    versions = after.lock.versions
    held = {
        requirement.family: requirement
        for requirement in after.cell.environment.parsed_requirements
    }
    held |= {
        n: Requirement(n, f"=={versions[n]}")
        for n in NEVER_STEPPED_BACK
        if n in versions and n not in held
    }
    pin = replace(held.pop(package, Requirement(package)), specifier=f"=={nightly.version}")
    return from_requirements([pin, *held.values()]).replace(
        # Two changes can share a nightly, each with its own dependencies.
        name=f"{package}-{nightly.version}+rest-of-{versions.get(package)}",
        as_of=after.lock.as_of,
        python=after.lock.python,
        trial=True,
    )
