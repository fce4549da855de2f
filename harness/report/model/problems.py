"""Cells that say nothing about the bug, grouped by what went wrong."""

from collections.abc import Iterable

from harness.judge.outcome import Outcome
from harness.judge.result import Result
from harness.judge.variation import ANY_NUMBER, ANY_TEXT
from harness.report.model.marks import EVIDENCE


def problems_of(results: Iterable[Result]) -> dict[Outcome, list[Result]]:
    """The failed and unavailable cells by outcome, in the order in which each first occurs."""
    groups: dict[Outcome, list[Result]] = {}
    problems = [result for result in results if result.verdict not in EVIDENCE]
    general = general_outcomes(problems)
    for result in problems:
        groups.setdefault(general[result.outcome], []).append(result)
    return groups


def general_outcomes(results: Iterable[Result]) -> dict[Outcome, Outcome]:
    """For each of the results' outcomes, the one that stands for it and all that are like it.

    Only a cell that ran several times has its noise masked, and it speaks for those that ran once.
    """
    outcomes = list(dict.fromkeys(result.outcome for result in results))

    def wildcards(outcome: Outcome) -> tuple[int, int]:
        return outcome.problem.count(ANY_TEXT), outcome.problem.count(ANY_NUMBER)

    masked = sorted((one for one in outcomes if any(wildcards(one))), key=wildcards, reverse=True)
    return {one: next(filter(one.is_like, masked), one) for one in outcomes}
