"""The answer of a bisect, as it is stored in the run's manifest for reports and drafts."""

import re
import shlex
from typing import Literal

from harness.value import Value

# Stored in place of a version, for the side of a change on which the package is not installed.
ABSENT = "absent"
# Flags that change how a search is carried out, and not what it asks.
_NO_BEARING = re.compile(r"-j|--(jobs|out|json|rerun|refresh|cluster)\b")


class Swap(Value):
    """One package's version on each side of a change, or None where it is not installed.

    Python itself counts as a package, named `python`.
    """

    package: str
    before: str | None
    after: str | None


class Blame(Value):
    """Which packages cause a change, as found by swapping them between its two sides."""

    # The smallest set of swaps that was seen to flip the outcome. Empty if none was found.
    swaps: tuple[Swap, ...] = ()
    # In a sentence: "TensorFlow 2.16.2 → 2.17.0; Keras makes no difference".
    summary: str = ""
    # The smallest change of pins that was seen to mend the user's own environment: requirements,
    # or "(uninstall x)".
    repair: tuple[str, ...] = ()


class OutputChange(Value):
    """The lines that differ between two outputs, as each side printed them."""

    before: tuple[str, ...]
    after: tuple[str, ...]


class MetricChange(Value):
    """A metric's median on each side of a change."""

    name: str
    before: float
    after: float


class OtherFailure(Value):
    """A stretch of releases on which the script fails in a way that the search did not follow."""

    # Those that were seen to fail, and how the first one did.
    releases: tuple[str, ...]
    reason: str
    # The nearest testable release on each side, if there is one.
    before: str | None = None
    after: str | None = None
    # The time-out, if the search chose it and they ran into it. They may be merely slow.
    stopped_after_seconds: float | None = None
    # Those of the releases that were yanked from the index.
    yanked: tuple[str, ...] = ()
    # For a suite: the ids of the tests that fail so.
    tests: tuple[str, ...] = ()


class Candidate(Value):
    """A commit that may have made a change."""

    hash: str
    title: str


class FoundCommit(Value):
    """The commit that made a change, or else how far a search for it got."""

    # Whole. None if untestable commits leave several candidates, or if nightlies were searched.
    hash: str | None = None
    title: str = ""
    pull_request: int | None = None
    # To the commit or, if there is no one commit, to a list of them. Empty if no page is known.
    link: str = ""
    # Every commit that may be the one, newest first. If there are several, some of their titles.
    candidates: tuple[str, ...] = ()
    titles: tuple[Candidate, ...] = ()
    # Those that differ from its first parent.
    files: tuple[str, ...] = ()
    day: str | None = None
    is_merge: bool = False
    # The cells that confirmed it, before and after, and the dependencies that both had.
    cells: tuple[str, ...] = ()
    attempts: tuple[int, ...] = ()
    as_of: str | None = None
    python: str | None = None
    # The commits that the search tried and could not use, abbreviated, each with the reason.
    untestable: dict[str, str] = {}
    # If it is only on a release's branch: the commit that made the same change on the default one.
    on_default_branch: "FoundCommit | None" = None
    # For a package that is not built from source: the commits that two nightlies name.
    between: tuple[str, ...] = ()


class Change(Value):
    """Two neighbouring releases, or commits, that behave differently."""

    package: str
    before: str
    after: str
    # Each is `str` of an Outcome, which `Outcome.parse` reads.
    outcome_before: str
    outcome_after: str
    # Releases between the two that could not be tested, so the change may lie in one of them.
    untestable: tuple[str, ...] = ()
    # YYYY-MM-DD, where the index says.
    released_before: str | None = None
    released_after: str | None = None
    # A page that lists what changed between the two, if the package's repository is known.
    link: str = ""
    # The ids of the two cells, and how many attempts each side had.
    cells: tuple[str, ...] = ()
    attempts: tuple[int, ...] = ()
    blame: Blame | None = None
    # The same change, narrowed to two nightly builds.
    nightlies: "Change | None" = None
    # Those of the two releases, and of the ones between, that were yanked from the index.
    yanked: tuple[str, ...] = ()
    # What differs, if both sides are clean, or if the search followed a metric.
    output: OutputChange | None = None
    metric: MetricChange | None = None
    # For a suite: the ids of the tests that change so, and how the first of them fails after the
    # change, or else before it.
    tests: tuple[str, ...] = ()
    reason: str = ""
    commit: FoundCommit | None = None
    # Whether `before` and `after` name commits, and no releases.
    of_commits: bool = False

    @property
    def blamed(self) -> tuple[str, ...]:
        """The packages that were seen to cause the change. Empty if none was sought or found."""
        return tuple(swap.package for swap in self.blame.swaps) if self.blame else ()


class VerifiedSide(Value):
    """The base or the change of a verification."""

    commit: str
    title: str
    # What it did about the bug, and in words, such as `clean (5 runs)`.
    showing: Literal["bug", "right", "other", "untested"]
    result: str
    cells: tuple[str, ...]


class Verified(Value):
    """What `verify` found."""

    status: str
    reason: str
    # Such as `Keras pull request 23328`.
    subject: str
    base: VerifiedSide
    change: VerifiedSide
    # The first of the tests that go wrong on a side: an id, and the two verdicts.
    tests: tuple[tuple[str, str, str], ...] = ()
    notes: tuple[str, ...] = ()


class Answer(Value):
    """All that one bisect or verification found, and what it could not cover."""

    repro: str
    # What was searched, in words: "keras>=3.4 on jax".
    question: str
    # The command that repeats it.
    command: str
    changes: tuple[Change, ...] = ()
    # The releases that the search skipped, or that the package index did not deliver.
    not_run: tuple[str, ...] = ()
    # The releases that were tried and gave no usable outcome, each with the reason.
    untestable: dict[str, str] = {}
    # Sentences on what the answer does not cover, and on noise.
    notes: tuple[str, ...] = ()
    other_failures: tuple[OtherFailure, ...] = ()
    # For a suite: how the command named it, and the repros of all its files. `repro` is the one
    # under which a report shows the answer.
    suite: str = ""
    files: tuple[str, ...] = ()
    verified: Verified | None = None

    @property
    def search(self) -> frozenset[str]:
        """A key that is equal for two commands which ask the same, however each was spelled."""
        arguments, *flags = re.split(r" (?=--\w|-j)", " ".join(shlex.split(self.command)))
        pairs = (re.sub(r"^(\S+?)=", r"\1 ", flag) for flag in flags)
        bearing = (flag for flag in pairs if not _NO_BEARING.match(flag))
        return frozenset([arguments, *(re.sub(r"(?<= )(\d+)(\.0|s)$", r"\1", f) for f in bearing)])
