"""What the page's templates need for a project's tests, beyond the summary itself."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from markupsafe import Markup

from harness.report.model.suites.columns import SuiteColumn
from harness.report.model.suites.details import excerpt, room_for_each
from harness.report.model.suites.groups import problem_of
from harness.report.model.suites.sections import Section, folded_sections, open_sections
from harness.report.model.suites.states import FAILING, STATE_MARKS, State
from harness.report.model.suites.summary import SuiteSummary
from harness.report.model.suites.table import Entry, Row

# The characters that the reports of all failing tests share.
DETAILS_ROOM = 2_000_000


class Failure(NamedTuple):
    """One way in which a test fails."""

    # The first that fails so.
    entry: Entry
    # Its report, scrubbed.
    details: str
    # Each column in which it does, with the id of the file's cell there.
    cells: list[tuple[SuiteColumn, str]]


@dataclass(frozen=True)
class SuiteView:
    """One project's part of the page."""

    summary: SuiteSummary
    open: list[Section]
    folded: list[Section]
    # How many rows each of the filter's buttons leaves.
    filters: dict[State, int]
    # By the id of a failing row.
    failures: dict[str, list[Failure]]


def view_of(summary: SuiteSummary) -> SuiteView:
    """A summary as the page shows it."""
    counts = dict.fromkeys(STATE_MARKS, 0)
    for row in summary.rows:
        for state in _filtered_as(row.states):
            counts[state] += 1
    limit = room_for_each(DETAILS_ROOM, sum(len(group.rows) for group in summary.groups))
    failing = (row for row in summary.rows if row.states & FAILING)
    return SuiteView(
        summary,
        open_sections(summary),
        folded_sections(summary),
        {state: count for state, count in counts.items() if count},
        {row.id: _failures(row, summary.columns, limit) for row in failing},
    )


def state_class(state: State) -> str:
    """A state as a word of CSS and of the address."""
    return state.replace(" ", "-")


def filter_words(row: Row) -> str:
    """The words by which the filter's buttons find a row."""
    return " ".join(map(state_class, _filtered_as(row.states)))


def row_cells(row: Row) -> Markup:
    """A row's `td` elements. They are made here, since a template is slow for 50,000."""
    return _cells(tuple([entry.state for entry in row.entries]))


@cache
def _cells(states: tuple[State, ...]) -> Markup:
    cell = Markup('<td class="{}">{} {}</td>')
    if len(states) > 1 and set(states) == {"passed"}:
        whole = Markup('<td class="passed" colspan="{}">{} passed everywhere</td>')
        return whole.format(len(states), STATE_MARKS["passed"].symbol)
    return Markup().join(cell.format(state_class(s), STATE_MARKS[s].symbol, s) for s in states)


@cache
def _filtered_as(states: frozenset[State]) -> list[State]:
    """Nearly every test passes somewhere, so `passed` finds only those that do nothing else."""
    only_passes = states <= {"passed", "not run"}
    return [s for s in STATE_MARKS if s in states and (s != "passed" or only_passes)]


def _failures(row: Row, columns: list[SuiteColumn], limit: int) -> list[Failure]:
    failures: dict[str, Failure] = {}
    for column, entry in zip(columns, row.entries, strict=True):
        if entry.state in FAILING and entry.result:
            if (problem := problem_of(entry)) not in failures:
                failures[problem] = Failure(entry, excerpt(entry.case.details, limit), [])
            failures[problem].cells.append((column, entry.result.cell.id))
    return list(failures.values())
