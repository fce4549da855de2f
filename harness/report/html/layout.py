"""A grid as the page draws it: environments across, and a band of rows for each lane.

A lane is a backend and a device. Neighbours in a row then differ in their release alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

from harness.frameworks.legacy import keras_in_use, unused_packages
from harness.frameworks.names import proper_name
from harness.frameworks.packages import ALWAYS_REPORTED, with_families
from harness.judge.outcome import SHOWS_SYMPTOM, Outcome
from harness.judge.result import Result
from harness.plan.cell import Lane
from harness.report.model.grid import Grid
from harness.report.model.marks import EVIDENCE, VERDICT_ORDER
from harness.report.model.places import lane_order
from harness.report.model.problems import general_outcomes
from harness.spec.verdicts import Verdict


@dataclass(frozen=True)
class Heading:
    """What stands above one environment's column."""

    environment: str
    versions: list[str]
    # The day on which the first of those versions came out, where the index says.
    released: str | None


@dataclass(frozen=True)
class Slot:
    """One position in a row. It has no result if that cell was not run."""

    result: Result | None
    # The nearest earlier cell with evidence, if that has another verdict.
    changed_since: Result | None = None


@dataclass(frozen=True)
class Layout:
    """The column headings and the rows of one repro's grid."""

    headings: list[Heading]
    # By lane, then by variant.
    lanes: dict[Lane, dict[str, list[Slot]]]


class Extent(NamedTuple):
    """The releases on which some variants, in one lane, ended in the same way."""

    lane: Lane
    variants: list[str]
    # Each holds neighbouring cells of the first of those variants.
    streaks: list[list[Result]]


@dataclass(frozen=True)
class OutcomeGroup:
    """One way in which cells ended, and everywhere that they did."""

    verdict: Verdict
    # What went wrong, or the signature with which a cell showed the symptom. It may be empty.
    text: str
    extents: list[Extent]


def layout_of(grid: Grid) -> Layout:
    """How a repro's grid is arranged on the page."""
    environments: dict[str, list[Result]] = {column.environment: [] for column in grid.columns}
    lanes: dict[Lane, dict[str, dict[str, Result]]] = {}
    for variant, row in grid.rows.items():
        for column, result in row.items():
            environments[column.environment].append(result)
            lanes.setdefault(column.lane, {}).setdefault(variant, {})[column.environment] = result
    return Layout(
        [_heading(name, results, grid.subjects) for name, results in environments.items()],
        {
            lane: {
                variant: list(_slots([row.get(name) for name in environments]))
                for variant, row in lanes[lane].items()
            }
            for lane in sorted(lanes, key=lane_order)
        },
    )


def outcome_groups_of(layout: Layout) -> list[OutcomeGroup]:
    """Each distinct outcome once. A range never spans a cell that differs or was not run."""
    found: dict[tuple[Verdict, str], dict[object, Extent]] = {}
    every_row = (slots for rows in layout.lanes.values() for slots in rows.values())
    general = general_outcomes(slot.result for slots in every_row for slot in slots if slot.result)
    group_key = partial(_group_key, general)
    for lane, rows in layout.lanes.items():
        for variant, slots in rows.items():
            streaks: dict[tuple[Verdict, str], list[list[Result]]] = {}
            results = (slot.result for slot in slots)
            for (key, _), streak in groupby(results, lambda r: (group_key(r), r and _variables(r))):
                if key:
                    streaks.setdefault(key, []).append([result for result in streak if result])
            for key, own in streaks.items():
                where = lane, *(result.cell.environment.name for one in own for result in one)
                extent = found.setdefault(key, {}).setdefault(where, Extent(lane, [], own))
                extent.variants.append(variant)
    keys = sorted(found, key=lambda key: VERDICT_ORDER.index(key[0]))
    return [OutcomeGroup(*key, list(found[key].values())) for key in keys]


def _group_key(
    general: dict[Outcome, Outcome], result: Result | None
) -> tuple[Verdict, str] | None:
    """A cell's outcome, except that sightings of the symptom are also split by signature."""
    if result and result.verdict in SHOWS_SYMPTOM:
        return result.verdict, result.judgement.signature
    return general[result.outcome] if result else None


def _variables(result: Result) -> str:
    return result.cell.environment.variables_in_words


def _slots(row: Sequence[Result | None]) -> Iterator[Slot]:
    # By variables, since only cells with the same ones differ in their release alone.
    latest: dict[str, Result] = {}
    for result in row:
        if result and result.verdict in EVIDENCE:
            last = latest.get(_variables(result))
            yield Slot(result, last if last and last.verdict != result.verdict else None)
            latest[_variables(result)] = result
        else:
            yield Slot(result)


def _heading(environment: str, results: Sequence[Result], subjects: Sequence[str]) -> Heading:
    """A column's heading, which gives only the versions on which all its cells agree."""
    packages = [result.packages for result in results]
    versions = {}
    unused = {name for result in results for name in unused_packages(result.loaded)}
    used = [name for result in results for name in keras_in_use(result.loaded, result.packages)]
    for name in (
        n for n in dict.fromkeys([*subjects[:1], *ALWAYS_REPORTED, *used]) if n not in unused
    ):
        if len(seen := {own[name] for own in packages if name in own}) == 1:
            versions[name] = seen.pop()
    released = None
    lock = next((result.lock for result in results if result.lock), None)
    if lock and versions:
        name, version = next(iter(versions.items()))
        days = with_families({n: package.released or "" for n, package in lock.packages.items()})
        released = days.get(name) if lock.versions.get(name) == version else None
    return Heading(environment, [f"{proper_name(n)} {v}" for n, v in versions.items()], released)
