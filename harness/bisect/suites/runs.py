"""The runs of a suite's files that all the searches of one bisect share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from harness.engine.session import Session
from harness.judge.by_test import Cases, are_evidence, as_judgement
from harness.judge.result import CaseResult, Result
from harness.judge.verdict import unavailable
from harness.plan.cell import Cell
from harness.spec.environment import Environment


class Member(NamedTuple):
    """A test of the suite: the name of its file's repro, and its id."""

    file: str
    id: str


@dataclass(eq=False)
class FileRun:
    """The result of one file in one environment."""

    result: Result

    @cached_property
    def cases(self) -> Cases:
        return Cases(self.result.judgement.tests)

    @cached_property
    def is_testable(self) -> bool:
        """Whether pytest had its say. If not, the environment is at fault, and no test."""
        return are_evidence(self.result.judgement.tests)

    def case(self, test: str) -> CaseResult:
        if self.is_testable:
            return self.cases.of(test)
        return CaseResult(test, "unavailable", self.result.judgement.reason)

    def seen_through(self, test: str) -> Result:
        """The result that the cell would have if this test were all of it."""
        judgement = as_judgement(self.case(test), self.result.judgement.attempts)
        return replace(self.result, judgement=judgement, test=test)


class SuiteRuns:
    """Runs each file once in each environment, however many tests ask for it."""

    def __init__(self, session: Session, cells: Sequence[Cell], repeat: int) -> None:
        self.session = session
        # By the name of the file's repro. A search moves them from one environment to another.
        self.cells = {cell.repro.name: cell for cell in cells}
        self.repeat = repeat
        # Judging a big file's stored attempts again for each search would take longer than it ran.
        self._runs: dict[tuple[str, str], FileRun] = {}

    @property
    def follows_flaky_tests(self) -> bool:
        """Whether tests were named by id, or repeats asked for. A flaky one may take hundreds."""
        suites = (cell.repro.suite for cell in self.cells.values())
        return self.repeat > 1 or any(suite and suite.only for suite in suites)

    def run(
        self, files: Iterable[str], environments: Sequence[Environment], attempts: int = 1
    ) -> None:
        """Bring each of these files up to so many attempts in each environment."""
        attempts = max(attempts, self.repeat)
        cells = [
            replace(self.cells[file], environment=environment)
            for file in files
            for environment in environments
            if self._lacks(self.get(file, environment), attempts)
        ]
        results = self.session.run(self.session.resolve(cells), attempts) if cells else []
        ran = {result.cell.id: result for result in results}
        for cell in cells:
            result = ran.get(cell.id) or Result(cell, unavailable("the file does not apply to it"))
            self._runs[_key(cell.repro.name, cell.environment)] = FileRun(result)

    def get(self, file: str, environment: Environment) -> FileRun | None:
        """The file's run in this environment, if it has had one."""
        return self._runs.get(_key(file, environment))

    def along(self, file: str, environments: Sequence[Environment]) -> dict[int, FileRun]:
        """The runs that a file has had in these environments, by index."""
        runs = ((index, self.get(file, one)) for index, one in enumerate(environments))
        return {index: run for index, run in runs if run}

    @staticmethod
    def _lacks(run: FileRun | None, attempts: int) -> bool:
        return run is None or (run.is_testable and len(run.result.attempts) < attempts)


def members_of(file: str, runs: Iterable[FileRun]) -> Iterator[Member]:
    """The tests that any of these runs of a file has, in the order of collection.

    A file or class that fails to collect is left out if its tests are known, since they stand
    for it.
    """
    runs = [run for run in runs if run.is_testable]
    for test in dict.fromkeys(test for run in runs for test in run.cases.by_id):
        holding = [run for run in runs if run.cases.is_holder(test)]
        if not holding or any(test in run.cases.by_id for run in holding):
            yield Member(file, test)


def _key(file: str, environment: Environment) -> tuple[str, str]:
    return file, environment.model_dump_json()
