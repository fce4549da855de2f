"""A cell together with what was concluded about it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, SkipValidation

from harness.envs.lock import Lock
from harness.errors import Cause
from harness.frameworks.packages import with_families
from harness.judge.outcome import Outcome
from harness.judge.speed import Speed
from harness.plan.cell import Cell
from harness.run.observation import Observation
from harness.spec.verdicts import Verdict
from harness.value import Value


class CaseResult(NamedTuple):
    """The verdict on one test case of a suite. It is a tuple, since a run may have 50,000."""

    # Such as `test_model.py::test_build[cpu]`. The file's label alone stands for what went wrong
    # outside any test: a failure to collect, or a crash at exit.
    id: str
    verdict: Verdict
    # Why it is not clean, in one line.
    reason: str = ""
    # For a failure: equal for two tests that failed for one reason.
    signature: str = ""
    seconds: float = 0
    # For a failure: the last line of the user's own code that it came through, as `FILE:LINE`.
    place: str = ""
    # For a failure: pytest's report, with the test's own output.
    details: str = ""
    # Whether it is `unavailable` by the suite's own choice: skipped, or expected to fail.
    skipped: bool = False
    # Each attempt's own result, if they differ in verdict or signature. Otherwise empty.
    attempts: tuple["CaseResult", ...] = ()

    @property
    def outcome(self) -> Outcome:
        return Outcome.of(self.verdict, self.signature, self.reason)

    @property
    def is_whole_file(self) -> bool:
        return "::" not in self.id


class Judgement(Value):
    """The verdict on one attempt or on all of a cell's attempts, with the evidence for it."""

    verdict: Verdict
    # Why it failed, was unavailable or was flaky, in words for people.
    reason: str = ""
    # The failure without paths, addresses, times and ids, so that two runs can be compared.
    signature: str = ""
    # The signatures of attempts that failed with an error unrelated to that one.
    other_errors: tuple[str, ...] = ()
    # The median over attempts, and each attempt's own value.
    metrics: dict[str, float] = {}
    samples: dict[str, tuple[float, ...]] = {}
    # The lines and comparisons that made the symptom hold.
    matched: tuple[str, ...] = ()
    # How many attempts there were, and how many of them had each of these two verdicts.
    attempts: int = 0
    reproduced: int = 0
    clean: int = 0
    # The index of the attempt that best shows the verdict. The store fixes this field's name.
    telling: int = 0
    # If it has a reference: what was compared, what is outside the tolerance, and its speed.
    compared: tuple[str, ...] = Field(default=(), exclude=True)
    differences: tuple[str, ...] = Field(default=(), exclude=True)
    speeds: tuple[Speed, ...] = Field(default=(), exclude=True)
    # For a suite, in the order of collection. A manifest leaves them out: the attempts hold them.
    tests: SkipValidation[tuple[CaseResult, ...]] = Field(default=(), exclude=True, repr=False)

    @property
    def all_skipped(self) -> bool:
        """Whether it is of a file that has no test to run, by the suite's own choice."""
        return bool(self.tests) and all(test.skipped for test in self.tests)


@dataclass(frozen=True, eq=False)
class Result:
    """A cell, its judgement, and the lock and stored attempts that the judgement rests on."""

    cell: Cell
    judgement: Judgement
    # None if the environment could not be resolved.
    lock: Lock | None = None
    # The hash under which its attempts are stored and reused.
    key: str | None = None
    # The folder of each attempt in the store.
    attempts: tuple[Path, ...] = ()
    # The attempt that best shows the verdict, without its logs, and the files that hold those
    # logs. None if nothing ran.
    observation: Observation | None = None
    stdout: Path | None = None
    stderr: Path | None = None
    # The short id of the image that it ran in, if any.
    image: str = ""
    # Whether any of its steps was forked. Such a result has one attempt.
    forked: bool = False
    # Why it is unavailable, if it could not be run in this session. Only `no-wheel` is stored.
    cause: Cause | None = None
    # Set in a search of a suite: the id of the one test that the judgement is of.
    test: str = ""

    @property
    def verdict(self) -> Verdict:
        return self.judgement.verdict

    @property
    def outcome(self) -> Outcome:
        return Outcome.of(self.verdict, self.judgement.signature, self.judgement.reason)

    @property
    def timed_out(self) -> bool:
        return bool(self.observation and self.observation.ending.how == "timeout")

    @property
    def lost_to_index(self) -> bool:
        """Whether it is unavailable only because the package index did not answer."""
        return self.cause == "index-down"

    @cached_property
    def packages(self) -> dict[str, str]:
        """`versions` as a report gives them: a build from source goes by its commit."""
        return self.versions | (self.lock.source_labels if self.lock else {})

    @cached_property
    def versions(self) -> dict[str, str]:
        """Versions by package: as read back from the process, else as locked, else as pinned."""
        if self.observation and self.observation.seen.packages:
            return with_families(self.observation.seen.packages)
        if self.lock:
            return self.lock.versions
        return self.cell.environment.pins

    @property
    def loaded(self) -> dict[str, str]:
        """The frameworks' modules that the script imported, with their versions."""
        return self.observation.seen.loaded if self.observation else {}

    @property
    def python(self) -> str | None:
        """Python's version: as read back from the process, else as locked, else as asked for."""
        if self.observation and self.observation.seen.python:
            return self.observation.seen.python
        return self.lock.python if self.lock else self.cell.environment.python
