"""Cells that say nothing about the bug, grouped by what went wrong."""

from collections.abc import Iterable

from harness.judge.outcome import Outcome
from harness.judge.result import Result
from harness.report.model.marks import EVIDENCE


def problems_of(results: Iterable[Result]) -> dict[Outcome, list[Result]]:
    """The failed and unavailable cells by outcome, in the order in which each first occurs."""
    groups: dict[Outcome, list[Result]] = {}
    for result in results:
        if result.verdict not in EVIDENCE:
            groups.setdefault(result.outcome, []).append(result)
    return groups
