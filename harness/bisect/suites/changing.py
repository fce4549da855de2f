"""Finds which of a suite's tests change, from as few runs as it can, and words the rest."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from harness.bisect.search import next_to_try
from harness.bisect.suites.groups import ending_of
from harness.bisect.suites.runs import FileRun, Member, SuiteRuns, members_of
from harness.judge.by_test import is_flaky
from harness.judge.outcome import Outcome
from harness.spec.environment import Environment
from harness.text import counted, listed, some_of

# The runs of one file, by the index of their environment.
Row = Mapping[int, FileRun]


class Overview:
    """What the runs so far show of each test, along a row of environments."""

    def __init__(self, runs: SuiteRuns, environments: Sequence[Environment]) -> None:
        self._runs = runs
        self._environments = environments

    def run_ends(self) -> None:
        """Run every file at both ends, or as near to each as it can be tested."""
        self._runs.run(self._runs.cells, [self._environments[0], self._environments[-1]])
        for order in (self._environments, self._environments[::-1]):
            files = self._worth_running()
            for environment in order:
                self._runs.run(files, [environment])
                runs = map(partial(self._runs.get, environment=environment), files)
                files = [f for f, run in zip(files, runs, strict=True) if not _is_testable(run)]
        for file in self._runs.cells:
            while (index := self._next_for_a_lone_failure(file)) is not None:
                self._runs.run([file], [self._environments[index]])

    def run_another(self) -> bool:
        """Run every file on one more release, in the widest gap. False if none is left."""
        if not (files := self._worth_running()):
            return False
        everywhere = set.intersection(*(set(self.row(file)) for file in files))
        indexes = next_to_try(len(self._environments), dict.fromkeys(everywhere))
        self._runs.run(files, [self._environments[index] for index in indexes])
        return bool(indexes)

    def row(self, file: str) -> Row:
        return self._runs.along(file, self._environments)

    def changing(self, searched: Collection[Member] = ()) -> list[list[Member]]:
        """The tests that were seen to end in two ways, in groups that have ended alike so far."""
        groups: dict[object, list[Member]] = {}
        for member, row in self._members(searched):
            if len(set(_outcomes(row, member.id).values())) > 1:
                endings = tuple((i, ending_of(run, member.id)) for i, run in row.items())
                groups.setdefault(endings, []).append(member)
        return list(groups.values())

    def is_flaky(self, member: Member) -> bool:
        """Whether, in some environment, the test passed in some attempts and not in others."""
        cases = (run.case(member.id) for run in self.row(member.file).values())
        return any(map(is_flaky, cases))

    def notes(self, changed: Collection[Member], labels: Sequence[str]) -> Iterator[str]:
        """A sentence on each kind of test that has no change in the answer."""
        passing: list[str] = []
        failing: list[str] = []
        flaky: list[str] = []
        untried: dict[str, list[str]] = {}
        # One file may be untestable where the others are not, say if only it imports a framework.
        testable = {file: _testable(self.row(file)) for file in self._runs.cells}
        anywhere = sorted(set().union(*testable.values()))
        ends = anywhere[:1] + anywhere[-1:]
        for member, row in self._members(changed):
            if len(testable[member.file]) < 2:
                # `notes_on_files` speaks for it.
                continue
            outcomes = _outcomes(row, member.id)
            lacking = [index for index in ends if index not in outcomes]
            if self.is_flaky(member):
                flaky.append(member.id)
            elif lacking:
                where = " or ".join(labels[index] for index in lacking)
                reason = row[lacking[0]].case(member.id).reason
                untried.setdefault(f"{where} ({reason})", []).append(member.id)
            elif len(outcomes) > 1:
                verdicts = {outcome.verdict for outcome in outcomes.values()}
                unlike = flaky if "clean" in verdicts else failing
                (passing if verdicts == {"clean"} else unlike).append(member.id)
        if passing or failing:
            is_whole_row = ends == [0, len(labels) - 1]
            where = "at both ends" if is_whole_row else f"on {listed([labels[i] for i in ends])}"
            yield _no_change(passing, failing, where)
        if flaky:
            advice = "" if self._runs.follows_flaky_tests else " Name one by its id to search it."
            yield f"Flaky, with no boundary found: {some_of(flaky)}.{advice}"
        yield from _untried(untried)

    def notes_on_files(self, labels: Sequence[str]) -> Iterator[str]:
        """A sentence for the files that could be tested in fewer than two environments."""
        by_reason: dict[str, list[str]] = {}
        for file, cell in self._runs.cells.items():
            row = self.row(file)
            lost = [index for index, run in row.items() if not run.is_testable]
            if len(row) - len(lost) < 2 and cell.repro.suite:
                place = f"{labels[lost[0]]} ({row[lost[0]].result.judgement.reason})"
                by_reason.setdefault(place, []).append(cell.repro.suite.label)
        return _untried(by_reason)

    def _worth_running(self) -> list[str]:
        """The files, less those in which pytest ran nothing at both ends, for one reason."""
        files = []
        for file in self._runs.cells:
            row = self.row(file)
            first, last = row[0].result, row[len(self._environments) - 1].result
            verdicts = {case.verdict for case in (*first.judgement.tests, *last.judgement.tests)}
            if verdicts != {"unavailable"} or first.outcome != last.outcome:
                files.append(file)
        return files

    def _members(self, but: Collection[Member]) -> Iterator[tuple[Member, Row]]:
        for file in self._runs.cells:
            row = self.row(file)
            members = members_of(file, row.values())
            yield from ((member, row) for member in members if member not in but)

    def _next_for_a_lone_failure(self, file: str) -> int | None:
        """A release to try for a test that fails at one end and cannot be tried at the other.

        It may pass on the first release that can try it, which is found by halving.
        """
        row = self.row(file)
        for member in members_of(file, row.values()):
            outcomes = _outcomes(row, member.id)
            if len(set(outcomes.values())) == 1 and Outcome("clean") not in outcomes.values():
                tried: dict[int, Outcome | None] = dict.fromkeys(row)
                for index in _testable(row):
                    tried[index] = Outcome("clean" if index in outcomes else "unavailable")
                is_lone = Outcome("unavailable") in tried.values()
                if is_lone and (indexes := next_to_try(len(self._environments), tried)):
                    return indexes[0]
        return None


def _is_testable(run: FileRun | None) -> bool:
    return run is not None and run.is_testable


def _testable(row: Row) -> list[int]:
    return [index for index, run in row.items() if run.is_testable]


def _outcomes(row: Row, test: str) -> dict[int, Outcome]:
    """The test's outcome in each run that says something of it."""
    outcomes = {}
    for index, run in row.items():
        case = run.case(test)
        is_beside_the_point = case.verdict == "failed" and run.result.cell.settings.symptom
        if case.verdict != "unavailable" and not is_beside_the_point:
            outcomes[index] = case.outcome.without_flakiness
    return outcomes


def _no_change(passing: Sequence[str], failing: Sequence[str], where: str) -> str:
    parts = []
    if passing:
        parts.append(f"{counted(len(passing), 'test')} passed")
    if failing:
        parts.append(f"{counted(len(failing), 'test')} failed ({some_of(failing)})")
    return f"No change: {' and '.join(parts)} {where}."


def _untried(by_place: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """Sentences on the tests that an end could not try. Many reasons are said as one."""
    if len(by_place) > 3:
        tests = [test for tests in by_place.values() for test in tests]
        yield f"No answer for {some_of(tests)}, which could not be tried at both ends."
        return
    for place, ids in by_place.items():
        yield f"No answer for {some_of(list(ids))}, which could not be tried on {place}."
