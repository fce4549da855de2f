"""The two commits that are compared: the change, and the base that it was made on."""

from dataclasses import dataclass

from harness.envs.sources import history
from harness.envs.sources.repository import Commit, Repository
from harness.errors import InputError
from harness.spec.source_packages import pull_request_in

_LONG_LIVED = ("main", "master", "develop", "dev", "trunk")


@dataclass(frozen=True)
class Sides:
    """A change and its base."""

    base: Commit
    change: Commit
    # How the base was chosen, in a few words.
    why_this_base: str
    # If the base has commits that the change lacks: the newest that the two have in common.
    fork: Commit | None = None


def find_sides(repository: Repository, ref: str, base: str | None) -> Sides:
    """The commits that --ref and --base come to. Raises InputError."""
    change = repository.commit(repository.resolve(ref))
    if base is None:
        repository.check_history("finding a change's base")
        return _with_own_base(repository, ref, change)
    named = repository.commit(repository.resolve(base))
    if named == change:
        raise InputError(f"--base {base} is the change itself, {change.hash[:10]}")
    fork = history.merge_base(repository, named.hash, change.hash)
    if fork is None:
        repository.check_history("comparing two branches")
        raise InputError(f"--base {base} and {ref} have no history in common")
    if fork == change.hash:
        raise InputError(
            f"--base {base} already has {ref} in its history, so whatever differs is not that "
            "change's doing. Leave --base out, or name an earlier commit"
        )
    return Sides(named, change, "as named", None if fork == named.hash else repository.commit(fork))


def _with_own_base(repository: Repository, ref: str, change: Commit) -> Sides:
    """A commit is compared with its parent, and a branch with the commit that it started from."""
    if repository.is_branch(ref) and (start := _start_of_branch(repository, ref, change.hash)):
        return Sides(repository.commit(start), change, "where the change left the default branch")
    if pull_request_in(ref):
        raise InputError(
            "nothing tells where this pull request started, since its commits are on the default "
            "branch as they are, or share no history with it: pass --base"
        )
    if not change.parents:
        raise InputError(f"{ref} is the first commit, so has no base: pass --base")
    return Sides(repository.commit(change.parents[0]), change, "its parent")


def _start_of_branch(repository: Repository, ref: str, head: str) -> str | None:
    """Where a branch left the default one. None if it lies on that one's own line."""
    # A clone's copy may be stale, which would credit a pull request with others' commits.
    fresh = repository.tip_of_remote() if pull_request_in(ref) else None
    tips = [fresh] if fresh else _other_lines(repository, ref, head)
    starts = []
    for tip in tips:
        merge = history.merge_that_brought(repository, head, tip)
        if history.is_in(repository, head, tip) and not merge:
            return None
        starts.append(history.merge_base(repository, head, merge.parents[0] if merge else tip))
    found = [start for start in starts if start]
    return history.newest_of(repository, found) if found else None


def _other_lines(repository: Repository, ref: str, head: str) -> list[str]:
    """The tips of the branches that one may have started from. There are none for such a branch."""
    lines = repository.default_branches()
    name = ref.removeprefix("origin/").removeprefix("upstream/")
    # A remote's HEAD may be just the branch that somebody had checked out.
    own = [one for one, tips in lines.items() if one == name or head in tips]
    if any(one in _LONG_LIVED for one in own):
        return []
    return [tip for one, tips in lines.items() if one not in own for tip in tips]
