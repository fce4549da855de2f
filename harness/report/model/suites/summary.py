"""The summary of a project's tests, which the terminal, the page and every export render."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby

from harness.judge.result import Result
from harness.report.model.suites.choice import Choice
from harness.report.model.suites.columns import SuiteColumn, columns_of, variables_set
from harness.report.model.suites.groups import Group, groups_of
from harness.report.model.suites.headline import lane_sentences
from harness.report.model.suites.pins import Pins, pins_of
from harness.report.model.suites.standing import Standing, standing_of
from harness.report.model.suites.states import FAILING, LEFT_OUT, RAN, STATE_MARKS, State
from harness.report.model.suites.table import File, Row, count_of, files_of, many
from harness.spec.repro import Repro
from harness.text import listed, one_line, some_of

_PYTEST_FLAGS = "PYTEST_ADDOPTS"


@dataclass(frozen=True, eq=False)
class SuiteSummary:
    """All the tests of one project, by column, with what they show."""

    # The name of the project. With no `--project` it is empty, or its folder if there are several.
    project: str
    columns: list[SuiteColumn]
    files: list[File]

    @cached_property
    def rows(self) -> list[Row]:
        return [row for file in self.files for row in file.rows]

    @cached_property
    def standings(self) -> list[Standing]:
        return [standing_of(self.columns, i, self.files) for i in range(len(self.columns))]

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
        return sentences + self.left_out

    @cached_property
    def left_out(self) -> list[str]:
        """Sentences on the tests that no column ran, and on which the answer says nothing."""
        return list(map(one_line, self._what_is_left_out()))

    def _what_is_left_out(self) -> Iterator[str]:
        if skipped := [file.name for file in self.files if file.is_skipped_everywhere]:
            yield f"{some_of(skipped)} {'are' if skipped[1:] else 'is'} wholly skipped everywhere."
        cells = [result.cell for column in self.columns for result in column.cells]
        if any(_PYTEST_FLAGS in variables_set(cell) for cell in cells):
            yield f"{_PYTEST_FLAGS} was set, and any tests that it deselects are not counted."
        suites = [cell.repro.suite for cell in cells if cell.repro.suite]
        labels = {suite.label for suite in suites}
        if in_part := sorted(labels - {suite.label for suite in suites if not suite.only}):
            yield f"Of {some_of(in_part)}, this covers only the tests that were picked."
        if len(labels) < (total := max(suite.files_in_tree for suite in suites)):
            yield f"This covers only {len(labels):,} of the project's {total:,} files of tests."

    @cached_property
    def pins(self) -> list[Pins]:
        """For each lane, the pins of each column that is worth keeping."""
        return [
            pins
            for choice in self.choices
            for standing in choice.to_pin
            if (pins := pins_of(standing)).requirements
        ]


def summaries_of(results: Iterable[Result]) -> list[SuiteSummary]:
    """A summary for each project that has files of tests among the results."""
    suites = (result for result in results if result.cell.repro.suite)
    return _summaries(tuple(sorted(suites, key=lambda result: result.cell.id)))


# Every format asks for the same summary, which takes a while for thousands of tests.
@lru_cache(maxsize=1)
def _summaries(results: tuple[Result, ...]) -> list[SuiteSummary]:
    # By contents and not by place, since the shards of one run may have had it in other folders.
    by_tree: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        project, suite = result.cell.repro.project, result.cell.repro.suite
        assert suite
        by_tree.setdefault((project.name if project else "", suite.contents), []).append(result)
    summaries = []
    for (name, _), own in by_tree.items():
        columns = columns_of(own)
        name = name or (_root_folder(own[0].cell.repro) if len(by_tree) > 1 else "")
        summaries.append(SuiteSummary(name, columns, files_of(columns)))
    return sorted(summaries, key=lambda summary: summary.project)


def _root_folder(repro: Repro) -> str:
    """The folder of a file's tree, as the command named it. Empty if it did not."""
    path = repro.path.partition("::")[0]
    return path.removesuffix(f"/{repro.filename}") if path.endswith(f"/{repro.filename}") else ""
