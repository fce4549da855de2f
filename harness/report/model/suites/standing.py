"""How the suite stands in one column: what passed, what failed, and what is not known."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.report.model.suites.columns import SuiteColumn
from harness.report.model.suites.groups import fails_everywhere
from harness.report.model.suites.states import FAILING, LEFT_OUT, RAN, State
from harness.report.model.suites.table import File, Row


@dataclass(frozen=True, eq=False)
class Standing:
    """One column's share of the table."""

    column: SuiteColumn
    # The column's place in each row's entries.
    index: int
    # Of the tests, and of the files that went wrong outside a test.
    counts: Counter[State]
    failing: list[Row]
    not_run: list[Row]
    # Tests that run in another column, and that the suite skips or does not collect here.
    left_out: list[Row]
    # Files that run in another column of its lane, and are wholly skipped here.
    skipped_files: list[File]

    @property
    def was_tried(self) -> bool:
        """Whether any test was seen to pass or fail here."""
        return bool(self.counts["passed"] or self.failing)

    @property
    def is_complete(self) -> bool:
        """Whether every file ran here, to its end."""
        return self.was_tried and not self.not_run and not self.skipped_files

    @property
    def passes(self) -> bool:
        """Whether everything passes here. Tests that are `left_out` qualify that."""
        return self.is_complete and not self.failing

    @cached_property
    def own_failures(self) -> list[Row]:
        """The failing tests, less those that fail everywhere."""
        return [row for row in self.failing if not fails_everywhere(row)]

    @property
    def is_as_good_as_any(self) -> bool:
        """Whether everything passes here that passes anywhere."""
        return self.is_complete and bool(self.counts["passed"]) and not self.own_failures


def standing_of(columns: Sequence[SuiteColumn], index: int, files: Sequence[File]) -> Standing:
    """The standing of the column at `index`."""
    column = columns[index]
    lane = [i for i, other in enumerate(columns) if other.lane == column.lane]
    counts: Counter[State] = Counter()
    failing, not_run, left_out, skipped_files = [], [], [], []
    for file in files:
        states = [row.entries[index].state for row in file.rows]
        # A file that is only for another backend says nothing against this one's releases.
        if LEFT_OUT.issuperset(states) and any(
            row.entries[i].state in RAN for row in file.rows for i in lane
        ):
            skipped_files.append(file)
        for row, state in zip(file.rows, states, strict=True):
            counts[state] += row.is_test or state != "passed"
            if state in FAILING:
                failing.append(row)
            elif state == "not run":
                not_run.append(row)
            elif state != "passed" and row.is_test and row.states & RAN:
                left_out.append(row)
    return Standing(column, index, counts, failing, not_run, left_out, skipped_files)
