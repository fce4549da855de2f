"""Which workarounds hold, as a list and as a sentence of the finding."""

from collections import Counter
from enum import Enum
from typing import NamedTuple

from harness.judge.outcome import SHOWS_SYMPTOM
from harness.judge.result import Result
from harness.report.model.grid import Grid, Row
from harness.spec.repro import DEFAULT_VARIANT

MAX_NAMED = 4

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


class _Status(Enum):
    """How a workaround did, with the words for one workaround and for several."""

    HOLDS = ("holds", "hold")
    HOLDS_IN_PART = ("holds only in part", "hold only in part")
    FAILS = ("fails", "fail")
    BREAKS = ("ends in another failure", "end in another failure")
    UNTESTED = ("is untested", "are untested")


class Workaround(NamedTuple):
    """One workaround, named by what it does."""

    variant: str
    does: str
    # Such as `holds only in part`, and whether it holds wherever it was tried.
    outcome: str
    holds: bool


def workarounds_of(grid: Grid) -> list[Workaround]:
    """Every workaround that has a cell, those that hold first."""
    default = grid.rows.get(DEFAULT_VARIANT, {})
    rows = grid.rows_with_role("workaround")
    statuses = {name: _status(row, default) for name, row in rows.items()}
    workarounds = []
    for name in sorted(rows, key=lambda name: list(_Status).index(statuses[name])):
        holds = statuses[name] is _Status.HOLDS
        limit = " where tried" * (holds and not _covers(rows[name], default))
        does = grid.repro.variants[name].about or name
        workarounds.append(Workaround(name, does, statuses[name].value[0] + limit, holds))
    return workarounds


def workaround_sentences(grid: Grid, default: Row) -> list[str]:
    """One sentence, such as `two workarounds hold (ops, eager), one fails`, or none if none ran."""
    rows = grid.rows_with_role("workaround")
    statuses = {name: _status(row, default) for name, row in rows.items()}
    counts = Counter(statuses.values())
    holding = [name for name, status in statuses.items() if status is _Status.HOLDS]
    everywhere = all(_covers(rows[name], default) for name in holding)
    detail = " where tried" * (not everywhere)
    detail += f" ({', '.join(holding)})" * (len(holding) <= MAX_NAMED)
    clauses: list[str] = []
    for status in _Status:
        if count := counts[status]:
            number = _NUMBERS[count] if count < len(_NUMBERS) else str(count)
            noun = "" if clauses else " workarounds" if count > 1 else " workaround"
            verb = status.value[count > 1]
            clauses.append(f"{number}{noun} {verb}{detail * (status is _Status.HOLDS)}")
    return [", ".join(clauses)] if clauses else []


def _covers(row: Row, default: Row) -> bool:
    """Whether a workaround is clean in every column in which the default shows the bug."""
    affected = (column for column, result in default.items() if _shows_bug(result))
    return all(column in row and row[column].verdict == "clean" for column in affected)


def _shows_bug(usual: Result) -> bool:
    """Whether the default showed the bug in every attempt. With no symptom, that is a failure."""
    if usual.cell.settings.symptom:
        return usual.verdict == "reproduced"
    return usual.verdict == "failed" and not usual.judgement.clean


def _status(row: Row, default: Row) -> _Status:
    """How one workaround did. It can hold only where the default showed the bug every time."""
    verdicts = set()
    for column, result in row.items():
        usual = default.get(column)
        if result.verdict in SHOWS_SYMPTOM:
            verdicts.add(result.verdict)
        elif usual and _shows_bug(usual) and result.verdict != "unavailable":
            verdicts.add("reproduced" if result.outcome.is_like(usual.outcome) else result.verdict)
    if "clean" in verdicts:
        return _Status.HOLDS if len(verdicts) == 1 else _Status.HOLDS_IN_PART
    if verdicts.intersection(SHOWS_SYMPTOM):
        return _Status.FAILS
    return _Status.BREAKS if verdicts else _Status.UNTESTED
