"""The table of tests by column, with an entry in every place, even where a test did not run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from harness.judge.by_test import holders_of
from harness.judge.result import CaseResult, Result
from harness.judge.suite_verdict import NOT_COLLECTED
from harness.report.model.suites.columns import SuiteColumn
from harness.report.model.suites.states import FAILING, RAN, State, state_of
from harness.spec.repro import DEFAULT_VARIANT
from harness.text import listed


class Entry(NamedTuple):
    """One test in one column."""

    state: State
    # The test's own case, or that of the class or file which kept it from running.
    case: CaseResult
    # None if its file has no cell in the column.
    result: Result | None


class Row(NamedTuple):
    """A test with its entry in each column. A row may also stand for a file outside its tests."""

    id: str
    file: str
    is_test: bool
    entries: tuple[Entry, ...]
    states: frozenset[State]


@dataclass(frozen=True, eq=False)
class File:
    """A file of tests, with its rows and the cell that shows it in each column."""

    name: str
    cells: list[Result | None]
    rows: list[Row]

    @cached_property
    def is_skipped_everywhere(self) -> bool:
        """Whether the suite skipped it wholly wherever it was tried."""
        states = {state for row in self.rows for state in row.states}
        return "skipped" in states and not states & RAN


def files_of(columns: Sequence[SuiteColumn]) -> list[File]:
    """Each file that has a cell in some column, in the order of their names."""
    cells: dict[str, list[list[Result]]] = {}
    for index, column in enumerate(columns):
        for result in column.cells:
            cells.setdefault(_file_name(result), [[] for _ in columns])[index].append(result)
    return [_file(name, cells[name]) for name in sorted(cells)]


def count_of(rows: Iterable[Row]) -> str:
    """How many tests and whole files these rows are: `1,200 tests and 1 file`."""
    kinds = [row.is_test for row in rows]
    counts = {"test": sum(kinds), "file": len(kinds) - sum(kinds)}
    return listed([many(count, noun) for noun, count in counts.items() if count]) or "no tests"


def where_tried(rows: Sequence[Row]) -> str:
    """`everywhere`, or less than that if some of these rows were not run in some column."""
    if not any("not run" in row.states for row in rows):
        return "everywhere"
    return "wherever it ran" if len(rows) == 1 else "wherever they ran"


def many(count: int, noun: str) -> str:
    """A count that may be in the thousands, with its noun: `5,000 tests`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _variant_note(result: Result) -> str:
    return "" if result.cell.variant == DEFAULT_VARIANT else f" ({result.cell.variant})"


def _file_name(result: Result) -> str:
    assert result.cell.repro.suite
    return result.cell.repro.suite.label + _variant_note(result)


def _is_whole(result: Result) -> bool:
    """Whether the cell ran all of its file, and not just the tests that an id picked."""
    return not (result.cell.repro.suite and result.cell.repro.suite.only)


def _file(name: str, cells: list[list[Result]]) -> File:
    cells = [_in_force(own) for own in cells]
    found = [_entries(own) for own in cells]
    repros = {result.cell.repro.name for own in cells for result in own}
    ids = list(dict.fromkeys(test for entries in found for test in entries))
    holders = {holder for test in ids for holder in holders_of(test)}
    tests = [test for test in ids if "::" in test and test not in holders]
    shown = [own[0] if own else None for own in cells]
    absent = [_absent(own, repros) for own in cells]
    # By column, the ids of the classes and files whose case has been shown against a test.
    spent: list[set[str]] = [set() for _ in cells]

    def entry(test: str, index: int) -> Entry:
        for holder in reversed(list(holders_of(test))):
            if inherited := found[index].get(holder):
                spent[index].add(holder)
                return inherited
        return absent[index]

    note = _variant_note(next(filter(None, shown)))
    rows = []
    for test in tests:
        entries = [own.get(test) or entry(test, index) for index, own in enumerate(found)]
        rows.append(_row(test + note, name, True, entries))
    for holder in (one for one in ids if "::" not in one or one in holders):
        if any(
            holder in own and holder not in used for own, used in zip(found, spent, strict=True)
        ):
            entries = [
                own.get(holder) or _nothing_wrong(holder, own.values()) or missing
                for own, missing in zip(found, absent, strict=True)
            ]
            # A file that passed as a script counts as one test.
            is_test = not tests and any(entry.state == "passed" for entry in entries)
            rows.append(_row(holder + note, name, is_test, entries))
    return File(name, shown, rows)


def _row(test: str, file: str, is_test: bool, entries: list[Entry]) -> Row:
    return Row(test, file, is_test, tuple(entries), frozenset([one.state for one in entries]))


def _in_force(cells: list[Result]) -> list[Result]:
    """A file's cells in one column, oldest first, less those that a later whole run replaced."""
    cells = sorted(cells, key=lambda result: [path.parts[-3:] for path in result.attempts[-1:]])
    wholes = [index for index, result in enumerate(cells) if _is_whole(result)]
    return cells[wholes[-1] :] if wholes else cells


def _entries(cells: list[Result]) -> dict[str, Entry]:
    """A file's entries in one column, by id.

    A test that was picked and passed does not undo its failure in a run of the whole file, since
    the edit that mended it may have broken another.
    """
    entries: dict[str, Entry] = {}
    for result in cells:
        own = {case.id: Entry(state_of(case), case, result) for case in _cases(result)}
        if entries and _is_whole(cells[0]):
            own = {test: entry for test, entry in own.items() if entry.state in FAILING}
        entries |= own
    return entries


def _cases(result: Result) -> Sequence[CaseResult]:
    """A cell's cases, and one for the file if they do not account for the cell's verdict."""
    judgement = result.judgement
    cases = judgement.tests
    if judgement.verdict == "clean" and cases:
        return cases
    states = set(map(state_of, cases))
    if judgement.verdict == "unavailable":
        explained = "not run" in states or states == {"skipped"}
    else:
        explained = bool(states & FAILING)
    if explained:
        return cases
    assert result.cell.repro.suite
    # A file that ran as a script, for lack of pytest, may be clean with no cases.
    label = result.cell.repro.suite.label
    return [*cases, CaseResult(label, judgement.verdict, judgement.reason, judgement.signature)]


def _absent(cells: list[Result], repros: set[str]) -> Entry:
    """The entry of a test that a column has no case for. `repros` are all that name its file."""
    if not cells:
        return Entry("not run", CaseResult("", "unavailable", "its file was not run here"), None)
    if _is_whole(cells[0]) or {result.cell.repro.name for result in cells} == repros:
        return Entry("not collected", CaseResult("", "unavailable", NOT_COLLECTED), cells[0])
    return Entry("not run", CaseResult("", "unavailable", "other tests were picked"), cells[0])


def _nothing_wrong(holder: str, entries: Iterable[Entry]) -> Entry | None:
    """The entry of a file or class in a column that has only its tests' entries, if it has any."""
    ran = next((entry for entry in entries if entry.state in RAN), None)
    other = next(iter(entries), None)
    return Entry("passed", CaseResult(holder, "clean"), ran.result) if ran else other
