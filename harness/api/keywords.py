"""The keywords of the public functions, for editors and type checkers.

Each is the flag of that name (docs/reference.md). The operations' requests check the values.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Literal, Required, TypedDict

StrPath = str | PathLike[str]
# A flag that may be repeated takes one value or several.
Names = str | Sequence[str]
Environments = StrPath | Sequence[StrPath]


class CellKeywords(TypedDict, total=False):
    """The keywords that every function which runs cells takes."""

    env: Environments
    backend: Names
    variant: Names
    as_of: str | date
    python: str
    device: Names
    writer: Environments

    symptom: str
    nan_loss: bool
    # One text that is split as a shell would, or the words.
    write: Names
    read: Names
    reference: Environments
    tolerance: str | float | tuple[float, float]
    compare: Names
    project: StrPath

    matrix: StrPath
    timeout: float
    image: str
    platform: str
    # Such as "4GB", or a number of bytes.
    memory: str | int
    runner: Literal["local", "docker"]
    network: bool
    set: Mapping[str, StrPath | float] | Names
    cluster: str
    jobs: int
    fresh: bool
    alone: bool
    rerun: bool
    refresh: bool
    out: StrPath


class RunKeywords(CellKeywords, total=False):
    """The keywords of `api.run`."""

    profile: str
    sweep: str
    cell: Names
    repeat: int
    # Such as "20%".
    slower: str
    strict: bool
    shard: str | tuple[int, int]
    run_id: str


class BisectKeywords(CellKeywords, total=False):
    """The keywords of `api.bisect`."""

    all: bool
    repo: StrPath
    good: StrPath
    bad: StrPath
    blame: bool
    guess: bool
    nightlies: bool
    metric: str
    factor: float
    repeat: int


class VerifyKeywords(CellKeywords, total=False):
    """The keywords of `api.verify`."""

    repo: Required[StrPath]
    ref: str
    pr: int
    base: str
    sandbox: bool
    repeat: int


class ShrinkKeywords(CellKeywords, total=False):
    """The keywords of `api.shrink`."""

    good: StrPath
    budget: float


class TriageKeywords(TypedDict, total=False):
    """The keywords of `api.triage`."""

    tracker: str
    label: Names
    state: Literal["open", "closed", "all"]
    limit: int

    budget: float
    timeout: float
    backend: Names
    device: str
    bisect: bool
    guess: bool
    runner: Literal["local", "docker"]
    sandbox: bool
    memory: str | int
    network: bool
    jobs: int
    rerun: bool
    out: StrPath


class DraftKeywords(TypedDict, total=False):
    """The keywords of `api.draft`."""

    to: str
    format: Literal["issue", "comment", "notebook", "script"]
    variant: str
    matrix: StrPath
    out: StrPath
