"""Takes a change between two releases down to its commit."""

import re
from collections.abc import Iterable
from contextlib import suppress

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from harness.bisect.boundary import Boundary
from harness.bisect.commits.finder import CommitFinder, End, NoCommit
from harness.bisect.commits.runs import CommitRuns, Hold
from harness.bisect.trials import Trials
from harness.envs.sources import history
from harness.envs.sources.repository import Repository
from harness.judge.result import Result
from harness.store.answer import FoundCommit

_TAG = re.compile(r"(?:(.*?)[-_/@=]+)??v?(\d+(?:\.\d+)+\S*)", re.IGNORECASE)
_USUAL_PREFIXES = ("", "release", "releases", "rel", "version")


def tag_of(package: str, version: str, tags: Iterable[str]) -> str | None:
    """A release's tag, such as `v1.2.0`, `1.2` or `name-1.2.0`. A post-release may have none."""
    found: dict[Version, str] = {}
    for match in filter(None, map(_TAG.fullmatch, tags)):
        with suppress(InvalidVersion):
            is_ours = canonicalize_name(match[1] or "") == package
            if is_ours or canonicalize_name(match[1] or "") in _USUAL_PREFIXES:
                number = Version(match[2])
                # In a repository of several packages, a bare number may be another's.
                found[number] = match[0] if is_ours else found.get(number, match[0])
    return found.get(Version(version)) or found.get(Version(version.partition(".post")[0]))


def narrow_to_commit(
    trials: Trials, boundary: Boundary, repository: Repository
) -> tuple[FoundCommit | None, list[str]]:
    """The commit that made a change, if it can be told, and notes for the answer."""
    change, releases = boundary.change, (boundary.before, boundary.after)
    runs = CommitRuns(trials, repository, change.package, boundary.after.cell.environment)
    holds = [Hold.of(side.lock) for side in reversed(releases) if side.lock]
    notes: list[str] = []

    def shows_change(*ends: Result) -> bool:
        # If the releases differ only in what they print, the ends must print the same two things.
        is_like = trials.alike if change.output else trials.ends_alike
        return all(map(is_like, ends, releases)) and not trials.alike(ends[0], ends[1])

    def search(old: End, new: End) -> FoundCommit:
        finder = CommitFinder(runs, old, new)
        try:
            return finder.find(shows_change, holds).commit
        finally:
            notes.extend(finder.notes)

    try:
        old = _end(repository, change.package, change.before, change.released_before, notes)
        new = _end(repository, change.package, change.after, change.released_after, notes)
        commit = search(old, new)
    except NoCommit as reason:
        return None, [*notes, f"No commit for {change.before} → {change.after}: {reason}."]
    for fork, tip in _spans_on_default_branch(repository, commit.candidates[0]):
        with suppress(NoCommit):
            return commit.replace(on_default_branch=search(fork, tip)), notes
    return commit, notes


def _end(
    repository: Repository, package: str, version: str, day: str | None, notes: list[str]
) -> End:
    """A release's tag or, since either is run before it is trusted, the commit of its day."""
    if tag := tag_of(package, version, repository.tags()):
        return End(repository.resolve(f"refs/tags/{tag}"), tag)
    tip = history.default_tip(repository)
    if not (commit := day and history.as_of(repository, tip, day)):
        raise NoCommit(f"{repository} has no tag for {version}. `git fetch --tags` may bring it")
    notes.append(
        f"There is no tag for {version}, so the default branch as of {day} stood in for it: "
        f"{commit[:10]}."
    )
    return End(commit, commit[:10])


def _spans_on_default_branch(repository: Repository, commit: str) -> list[tuple[End, End]]:
    """Where to look for the original of a commit that is only on a release's branch.

    A patch release is often one commit of several picked fixes, which are older than itself.
    """
    tip = history.default_tip(repository)
    fork = history.merge_base(repository, commit, tip)
    if fork in (None, commit):
        return []
    then = history.as_of(repository, tip, str(repository.commit(commit).day))
    later = (one for one in (then, tip) if one and not history.is_in(repository, one, commit))
    return [(End(fork, fork[:10]), End(one, one[:10])) for one in dict.fromkeys(later) if fork]
