"""What a repository's history says of its commits."""

import re

from harness.envs.sources.repository import Commit, Repository

_NUMBER = re.compile(r"\(#(\d{1,9})\)")
_MERGED = re.compile(r"Merge pull request #(\d{1,9})\b")
_QUOTED_TITLE = re.compile(r'^(Revert|Reapply) ".*"')


def parents_of_all(repository: Repository, *tips: str) -> dict[str, tuple[str, ...]]:
    """The parents of these commits and of all before them. A commit precedes its parents."""
    lines = repository.git("rev-list", "--parents", "--topo-order", *tips, "--").splitlines()
    return {hash: tuple(parents) for hash, *parents in map(str.split, lines)}


def merge_base(repository: Repository, commit: str, *others: str) -> str | None:
    """The newest commit that is in the history of this one and of any other."""
    return repository.git.or_empty("merge-base", commit, *others) or None


def is_in(repository: Repository, commit: str, *tips: str) -> bool:
    """Whether a commit is one of these, or in the history of any."""
    return bool(tips) and merge_base(repository, commit, *tips) == commit


def newest_of(repository: Repository, commits: list[str]) -> str:
    """One of these commits that is not in the history of another."""
    return repository.git("merge-base", "--independent", *commits).split()[0]


def default_tip(repository: Repository) -> str:
    """The newest commit of the default branch."""
    return newest_of(repository, next(iter(repository.default_branches().values())))


def as_of(repository: Repository, tip: str, day: str) -> str | None:
    """Where a branch stood at the end of a day."""
    before = f"--before={day}T23:59:59Z"
    return repository.git("rev-list", "-1", "--first-parent", before, tip, "--") or None


def merge_that_brought(repository: Repository, commit: str, tip: str) -> Commit | None:
    """The merge by which a commit came onto a branch. None if it was made on the branch itself."""
    span = f"{commit}..{tip}"
    later = set(repository.git("rev-list", "--ancestry-path", span, "--").split())
    line = repository.git("rev-list", "--first-parent", "--reverse", span, "--").split()
    first = next((repository.commit(hash) for hash in line if hash in later), None)
    return first if first and first.parents[0] != commit else None


def pull_request_of(repository: Repository, commit: Commit, tip: str) -> int | None:
    """The number of the pull request that a commit came in, if its title or its merge says."""
    # Earlier numbers in a title may be those of issues.
    own = _QUOTED_TITLE.sub("", commit.title)
    if numbers := _MERGED.findall(own) or _NUMBER.findall(own):
        return int(numbers[-1])
    merge = merge_that_brought(repository, commit.hash, tip)
    return int(match[1]) if merge and (match := _MERGED.match(merge.title)) else None


def reverts_of(repository: Repository, hash: str, tip: str) -> list[str]:
    """The commits up to `tip` whose messages say that they revert this one, oldest first."""
    commit = repository.commit(hash)
    # A squashed revert keeps the title, with or without its number, and loses the hash.
    titles = {commit.title, _NUMBER.sub("", commit.title).strip()}
    words = [f"This reverts commit {hash[:7]}", *(f'Revert "{title}"' for title in titles)]
    options = ("--ancestry-path", "--reverse", "--fixed-strings", *(f"--grep={w}" for w in words))
    return repository.git("rev-list", *options, f"{commit.hash}..{tip}", "--").split()


def files_changed(repository: Repository, commit: Commit) -> tuple[str, ...]:
    """The files that differ from the commit's first parent."""
    sides = (*commit.parents[:1], commit.hash)
    listing = repository.git(
        "diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", *sides
    )
    return tuple(filter(None, listing.split("\0")))
