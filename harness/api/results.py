"""The values that the public functions return. Each field is the key of that name in `--json`.

They are made from that JSON, so the two cannot drift apart, and show nothing that it does not.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Json = Mapping[str, Any]
T = TypeVar("T", bound="DataclassInstance")


@dataclass(frozen=True, kw_only=True)
class CellResult:
    """One cell and its verdict."""

    id: str
    repro: str
    variant: str
    environment: str
    backend: str
    device: str
    # `reproduced`, `flaky`, `clean`, `failed` or `unavailable`.
    verdict: str
    reason: str
    # How it failed, without the details that differ from one run to the next.
    signature: str
    # The lines and comparisons that made the symptom hold.
    matched: tuple[str, ...]
    attempts: int
    # In how many of the attempts the symptom showed.
    reproduced: int
    python: str | None
    packages: dict[str, str] = field(repr=False)
    # A value that is not finite is None.
    metrics: dict[str, float | None]
    # The files that hold its output. None if nothing ran.
    stdout: Path | None = field(repr=False)
    stderr: Path | None = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class ReleaseChange:
    """Two neighbouring releases of a package on which a script ends differently."""

    package: str
    before: str
    after: str
    # The verdicts on the two releases, and the signatures of those that are `failed`.
    from_: str
    to: str
    signatures: tuple[str, ...]
    # Releases between the two that could not be tested, so the change may lie in one of them.
    untestable: tuple[str, ...]
    # YYYY-MM-DD, where the index says.
    released_before: str | None
    released_after: str | None
    link: str
    # The ids of the two cells, and how many attempts each had.
    cells: tuple[str, ...]
    attempts: tuple[int, ...]
    # The packages that were seen to cause it, and the same in a sentence.
    blame: tuple[str, ...]
    explanation: str
    # The smallest change of pins that was seen to mend the bad environment.
    repair: tuple[str, ...]
    nightlies: "ReleaseChange | None"
    # The change in one line, as the command prints it.
    headline: str = ""
    # Those of these releases that were yanked from the index.
    yanked: tuple[str, ...] = ()
    # If both sides are clean: the lines that differ, as `before` and `after`.
    output: dict[str, list[str]] | None = None
    # If the search followed a metric: its `name`, and its median `before` and `after`.
    metric: dict[str, Any] | None = None
    # For a suite: the ids of the tests that change so, and how they fail.
    tests: tuple[str, ...] = ()
    reason: str = ""
    # With `repo`: the commit's `hash`, `title`, `pull_request`, `link`, `candidates` and more.
    commit: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class BisectResult:
    """What a bisect found. With no changes, `notes` says what was seen instead."""

    changes: tuple[ReleaseChange, ...]
    notes: tuple[str, ...]
    not_run: tuple[str, ...]
    # By release, with the reason.
    untestable: dict[str, str]
    # The command that repeats the search.
    command: str
    cells: tuple[CellResult, ...] = field(repr=False)
    # Cells in environments that the search made up, to swap packages.
    trials: tuple[CellResult, ...] = field(repr=False)
    # Where the script fails in a way that the search did not follow.
    other_failures: tuple[dict[str, Any], ...] = ()


@dataclass(frozen=True, kw_only=True)
class VerifyResult:
    """Whether a change fixes a bug."""

    # `fixes`, `does-not-fix`, `breaks` or `no-evidence`.
    status: str
    reason: str
    # Each commit's `hash` and `title`.
    base: dict[str, str]
    change: dict[str, str]
    # For each test: its `id`, its own `status`, and its verdicts on the `base` and the `change`.
    tests: tuple[dict[str, str], ...]
    notes: tuple[str, ...]
    command: str
    # The base's come first.
    cells: tuple[CellResult, ...] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class ShrinkResult:
    """A smaller script, which has shown the bug again in a fresh run."""

    output: Path
    lines_before: int
    lines_after: int
    # How many scripts were tried, and in how long.
    candidates: int
    seconds: float
    # Whether the budget ended it, so that it could go on.
    out_of_time: bool
    confirmed: bool
    cells: tuple[CellResult, ...] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class CellChange:
    """How one cell differs from its earlier runs."""

    id: str
    kind: str
    # Verdicts. There is none before a cell's first evidence.
    from_: str | None
    to: str
    reason: str
    # By name, each with `from` and `to`: the packages and facts of the machine that moved, and the
    # metrics that changed.
    moved: dict[str, dict[str, str | None]]
    metrics: dict[str, dict[str, float | None]]
    # For a suite: the ids of the tests that changed so. The verdicts and the reason are theirs.
    tests: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class DiffResult:
    """What the newest complete run changed. Only `changes` have been confirmed by a rerun."""

    run: str
    # When the run before it started. None if there was none.
    since: str | None
    changes: tuple[CellChange, ...]
    unconfirmed: tuple[CellChange, ...]
    flaky: tuple[CellChange, ...]
    missing: tuple[CellChange, ...]
    edited: tuple[CellChange, ...]
    # Whether a still newer run was left out, because it was interrupted or lacks a shard.
    unfinished: bool


@dataclass(frozen=True, kw_only=True)
class NewResult:
    """A repro that was written from somebody's report. It has not been run."""

    output: Path
    text: str = field(repr=False)
    # How it was made, and what may keep it from running.
    notes: tuple[str, ...]
    obstacles: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class DraftResult:
    """A report for the maintainers, and notes for whoever sends it. It has not been posted."""

    text: str
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class IssueResult:
    """One bug report's status, and the evidence for it. Its reply has not been posted."""

    # The path or URL as given.
    source: str
    title: str
    url: str
    # `open`, `fixed`, `changed`, `not-reproduced`, `needs-gpu`, `needs-info` or `untested`.
    status: str
    reason: str
    # Whose releases the next six fields name.
    package: str | None
    reported: str | None
    first_bad: str | None
    last_bad: str | None
    fixed_in: str | None
    last_good: str | None
    newest: str | None
    backend: str | None
    # How the bug shows, what should be printed, and what the newest release does if `changed`.
    symptom: str | None
    expected: str | None
    instead: str | None
    # Equal for reports that seem to share a cause. Empty if that cannot be told.
    cause: str
    edits: tuple[str, ...]
    stand_ins: tuple[str, ...]
    caveats: tuple[str, ...]
    # What to ask the reporter for, each with its `kind` and `what`.
    asks: tuple[dict[str, str], ...]
    script: Path | None
    reply: Path | None
    evidence: Path | None
    # The ids of its cells, and what each showed.
    cells: tuple[str, ...] = field(repr=False)
    trials: tuple[dict[str, Any], ...] = field(repr=False)
    # The newest release of each package that it rests on.
    as_of: dict[str, str]
    # False if the budget or an outage cut it short. A later call takes it up again.
    complete: bool


@dataclass(frozen=True, kw_only=True)
class TriageResult:
    """The reports of one triage, in the order in which they were given."""

    issues: tuple[IssueResult, ...]


def cell_result(data: Json) -> CellResult:
    """The public value for one cell's JSON."""
    logs = {name: data[name] and Path(data[name]) for name in ("stdout", "stderr")}
    return _mirror(CellResult, {**data, **logs})


def bisect_result(data: Json) -> BisectResult:
    """The public value for a bisect's JSON."""
    cells = {name: list(map(cell_result, data[name])) for name in ("cells", "trials")}
    changes = list(map(_release_change, data["changes"]))
    return _mirror(BisectResult, {**data, **cells, "changes": changes})


def verify_result(data: Json) -> VerifyResult:
    """The public value for a verification's JSON."""
    return _mirror(VerifyResult, {**data, "cells": list(map(cell_result, data["cells"]))})


def shrink_result(data: Json) -> ShrinkResult:
    """The public value for a shrink's JSON."""
    cells = list(map(cell_result, data["cells"]))
    return _mirror(ShrinkResult, {**data, "output": Path(data["output"]), "cells": cells})


def issue_result(data: Json) -> IssueResult:
    """The public value for the JSON of one triaged report."""
    paths = {name: data[name] and Path(data[name]) for name in ("script", "reply", "evidence")}
    return _mirror(IssueResult, {**data, **paths})


def diff_result(data: Json) -> DiffResult:
    """The public value for a diff's JSON."""
    lists = {
        name: [_mirror(CellChange, change) for change in changes]
        for name, changes in data.items()
        if isinstance(changes, list)
    }
    return _mirror(DiffResult, {**data, **lists})


def _release_change(data: Json) -> ReleaseChange:
    nightlies = data["nightlies"] and _release_change(data["nightlies"])
    return _mirror(ReleaseChange, {**data, "nightlies": nightlies})


def _mirror(kind: type[T], data: Json) -> T:
    """An instance with the value of each field's key. Lists become tuples."""
    values = {one.name: data[one.name.removesuffix("_")] for one in fields(kind)}
    return kind(**{n: tuple(v) if isinstance(v, list) else v for n, v in values.items()})
