"""The rows of the `tests` frame: one for each test and column."""

from collections.abc import Iterator, Sequence

from harness.report.model.suites.summary import SuiteSummary

TEST_COLUMNS = [
    *("test", "file", "project", "environment", "backend", "device", "column", "version"),
    *("state", "verdict", "reason", "signature", "place", "seconds", "details", "id"),
]


def rows_of_tests(summaries: Sequence[SuiteSummary]) -> Iterator[tuple[object, ...]]:
    """The values of `TEST_COLUMNS`, by test and then with the oldest release first."""
    for summary in summaries:
        places = [
            (summary.project, column.environment.name, *column.lane, column.label, column.version)
            for column in summary.columns
        ]
        for row in summary.rows:
            for place, (state, case, result) in zip(places, row.entries, strict=True):
                outcome = state, case.verdict, case.reason, case.signature, case.place
                cell = result.cell.id if result else None
                yield row.id, row.file, *place, *outcome, case.seconds, case.details, cell
