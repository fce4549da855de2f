"""A suite's summary as an item of `suites` in `--json`. Each cell has its own tests' verdicts."""

from typing import Any

from harness.report.model.suites.choice import Choice
from harness.report.model.suites.groups import Group
from harness.report.model.suites.pins import Pins
from harness.report.model.suites.standing import Standing
from harness.report.model.suites.states import STATE_MARKS
from harness.report.model.suites.summary import SuiteSummary


def suite_json(summary: SuiteSummary) -> dict[str, Any]:
    """The summary's object. Other keys refer to a column by its `label`."""
    return {
        "project": summary.project or None,
        "headline": summary.headline,
        "not_covered": summary.left_out,
        "tests": sum(row.is_test for row in summary.rows),
        "files": [file.name for file in summary.files],
        "columns": list(map(_column, summary.standings)),
        "lanes": list(map(_lane, summary.choices)),
        "pins": list(map(_pins, summary.pins)),
        "groups": [_group(group, summary) for group in summary.groups],
    }


def _column(standing: Standing) -> dict[str, Any]:
    column = standing.column
    return {
        "label": column.label,
        "environment": column.environment.name,
        **column.lane._asdict(),
        "package": column.package,
        "version": column.version,
        "extras": list(column.extras),
        "alternative": column.is_alternative,
        "passes": standing.passes,
        "counts": {state: standing.counts[state] for state in STATE_MARKS},
        "left_out": [row.id for row in standing.left_out],
        "cells": [result.cell.id for result in column.cells],
    }


def _lane(choice: Choice) -> dict[str, Any]:
    best = choice.best
    is_newest = best and best.passes and (choice.is_ordered or len(choice.plain) == 1)
    return {
        **choice.standings[0].column.lane._asdict(),
        "newest_passing": best.column.label if best and is_newest else None,
        "ways_out": [standing.column.label for standing in choice.ways_out],
    }


def _pins(pins: Pins) -> dict[str, Any]:
    return {
        "column": pins.column.label,
        "requirements": pins.requirements,
        "python": pins.python or None,
        "variables": pins.variables,
        "overrides": pins.overrides,
        "conflicts": pins.conflicts,
    }


def _group(group: Group, summary: SuiteSummary) -> dict[str, Any]:
    return {
        "kind": group.kind,
        "signature": group.signature,
        "reason": group.reason,
        "places": group.places,
        "tests": [row.id for row in group.rows],
        "columns": [summary.columns[index].label for index in sorted(group.columns)],
    }
