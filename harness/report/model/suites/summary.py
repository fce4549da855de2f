"""The summary of a project's tests, which the terminal, the page and every export render."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby

from harness.judge.result import Result
from harness.report.model.suites.choice import Choice
from harness.report.model.suites.columns import SuiteColumn, columns_of
from harness.report.model.suites.groups import Group, groups_of
from harness.report.model.suites.headline import lane_sentences
from harness.report.model.suites.pins import Pins, pins_of
from harness.report.model.suites.standing import Standing, standing_of
from harness.report.model.suites.states import FAILING, LEFT_OUT, RAN, STATE_MARKS, State
from harness.report.model.suites.table import File, Row, count_of, files_of, many
from harness.text import listed, one_line, some_of


@dataclass(frozen=True, eq=False)
class SuiteSummary:
    """All the tests of one project, by column, with what they show."""

    # The name of the project. Empty for tests that have none.
    project: str
    columns: list[SuiteColumn]
    files: list[File]

    @cached_property
    def rows(self) -> list[Row]:
        return [row for file in self.files for row in file.rows]

    @cached_property
    def standings(self) -> list[Standing]:
        return [standing_of(column, i, self.files) for i, column in enumerate(self.columns)]

    @cached_property
    def choices(self) -> list[Choice]:
        """One for each lane, since releases are compared only within a lane."""
        lanes = groupby(self.standings, lambda standing: standing.column.lane)
        return [Choice(list(standings)) for _, standings in lanes]

    @cached_property
    def states(self) -> list[State]:
        """The states that occur, `passed` first."""
        states = [s for s in STATE_MARKS if any(one.counts[s] for one in self.standings)]
        return sorted(states, key=lambda state: state != "passed")

    @cached_property
    def groups(self) -> list[Group]:
        return groups_of(self.rows, self.columns)

    @cached_property
    def uneven(self) -> list[Row]:
        """The tests that never fail, pass in one column, and are left out in another."""
        return [row for row in self._passing if row.states & LEFT_OUT]

    @cached_property
    def steady(self) -> list[Row]:
        """The tests that pass wherever they could be tried. They are folded away."""
        return [row for row in self._passing if row.is_test and not row.states & LEFT_OUT]

    @cached_property
    def never_ran(self) -> list[Row]:
        """The tests and files that are skipped, or not reached, in every column."""
        return [row for row in self.rows if not row.states & RAN]

    @cached_property
    def _passing(self) -> list[Row]:
        return [row for row in self.rows if "passed" in row.states and not row.states & FAILING]

    @property
    def size(self) -> str:
        """`6 tests in 1 file`."""
        tests = count_of(row for row in self.rows if row.is_test)
        return f"{tests} in {many(len(self.files), 'file')}"

    @property
    def title(self) -> str:
        """`churn: 6 tests in 1 file`."""
        return f"{self.project}: {self.size}" if self.project else self.size.capitalize()

    @cached_property
    def headline(self) -> list[str]:
        """The answer in sentences, the most important first."""
        lanes: dict[tuple[str, ...], list[str]] = {}
        for choice in self.choices:
            names = lanes.setdefault(tuple(lane_sentences(choice, self.groups)), [])
            names += filter(None, [choice.standings[0].column.lane_name])
        sentences: list[str] = []
        for own, names in lanes.items():
            sentences += [f"With {listed(names)}: {' '.join(own)}"] if names else own
        if skipped := [file.name for file in self.files if file.is_skipped_everywhere]:
            verb = "are" if skipped[1:] else "is"
            sentences.append(one_line(f"{some_of(skipped)} {verb} wholly skipped everywhere."))
        return sentences

    @cached_property
    def pins(self) -> list[Pins]:
        """For each lane, the pins of each column that is worth keeping."""
        return [
            pins
            for choice in self.choices
            for standing in choice.to_pin
            if (pins := _pins(standing, choice.standings)).requirements
        ]


def summaries_of(results: Iterable[Result]) -> list[SuiteSummary]:
    """A summary for each project that has files of tests among the results."""
    suites = (result for result in results if result.cell.repro.suite)
    return _summaries(tuple(sorted(suites, key=lambda result: result.cell.id)))


# Every format asks for the same summary, which takes a while for thousands of tests.
@lru_cache(maxsize=1)
def _summaries(results: tuple[Result, ...]) -> list[SuiteSummary]:
    by_project: dict[str, list[Result]] = {}
    for result in results:
        project = result.cell.repro.project
        by_project.setdefault(project.name if project else "", []).append(result)
    columns = {project: columns_of(own) for project, own in sorted(by_project.items())}
    return [SuiteSummary(project, own, files_of(own)) for project, own in columns.items()]


def _pins(standing: Standing, lane: Sequence[Standing]) -> Pins:
    return pins_of(standing.column, [one.column for one in lane if one.own_failures])
