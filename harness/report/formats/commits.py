"""The commit that a bisect found, in words."""

from collections.abc import Iterator

from harness.store.answer import FoundCommit
from harness.text import counted, shortened, some_of

MOST_CANDIDATES, MOST_FILES, MOST_REASONS = 10, 5, 3


def commit_in_words(commit: FoundCommit, package: str = "") -> str:
    """Where a change was made, to follow a verb: `in Keras commit a9fc80d0df`."""
    of = f"{package} " if package else ""
    if commit.hash:
        return f"in {of}commit {commit.hash[:10]}"
    if commit.between:
        return f"between {of}commits {commit.between[0]} and {commit.between[1]}"
    return f"in one of {len(commit.candidates)} {of}commits"


def commit_headline(commit: FoundCommit, lead: str) -> str:
    """Such as `Commit: a9fc80d0df Fix the metrics (#22308)`."""
    if commit.hash:
        return f"{lead}: {commit.hash[:10]} {commit.title}"
    if commit.between:
        return f"{lead}: after {commit.between[0]}, by {commit.between[1]}, as the nightlies say"
    return f"{lead}: one of {len(commit.candidates)}, which untestable commits leave open"


def commit_details(commit: FoundCommit) -> Iterator[str]:
    """What stands under that headline, but for the link."""
    yield from (f"{one.hash[:10]} {one.title}" for one in commit.titles[:MOST_CANDIDATES])
    if rest := commit.candidates[MOST_CANDIDATES:]:
        yield f"and {len(rest)} more, which --json lists"
    if commit.hash:
        number = f", pull request {commit.pull_request}" if commit.pull_request else ""
        files = some_of(commit.files, MOST_FILES)
        yield f"{commit.day}{number}, {counted(len(commit.files), 'file')}" + f": {files}" * bool(
            files
        )
    if commit.is_merge:
        yield "It is a merge, so the cause may be how two lines of work fit together."
    if commit.attempts:
        runs = f"{commit.attempts[0]} fresh runs before it and {commit.attempts[1]} with it"
        held = f"Python {commit.python} and the dependencies of {commit.as_of}"
        yield f"Confirmed by {runs}, on {held}"
    by_reason: dict[str, list[str]] = {}
    for hash, reason in commit.untestable.items() if len(commit.candidates) > 1 else ():
        by_reason.setdefault(reason, []).append(hash)
    for reason, hashes in list(by_reason.items())[:MOST_REASONS]:
        yield f"Untestable: {some_of(hashes)}: {shortened(reason, 200)}"


def commit_lines(commit: FoundCommit, lead: str = "Commit") -> Iterator[str]:
    """All of it, for the terminal."""
    yield commit_headline(commit, lead)
    yield from (f"  {line}" for line in (*commit_details(commit), commit.link) if line)
    if commit.on_default_branch:
        yield from commit_lines(commit.on_default_branch, "On the default branch")
