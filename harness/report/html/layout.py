"""A grid as the page draws it: environments across, and a band of rows for each lane.

A lane is a backend and a device. Neighbours in a row then differ in their release alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from harness.frameworks.names import proper_name
from harness.frameworks.packages import NO_BACKEND, with_families
from harness.judge.result import Result
from harness.report.model.grid import Grid
from harness.report.model.marks import EVIDENCE


@dataclass(frozen=True)
class Heading:
    environment: str
    versions: list[str]
    # The day on which the first of those versions came out, where the index says.
    released: str | None


@dataclass(frozen=True)
class Slot:
    result: Result | None
    # The nearest earlier cell with evidence, if its verdict is another.
    changed_since: Result | None = None


@dataclass(frozen=True)
class Outcome:
    verdict: str
    text: str
    # For each lane and set of variants, the runs of neighbouring cells of the first variant.
    places: list[tuple[str, list[str], list[list[Result]]]]


@dataclass(frozen=True)
class Layout:
    headings: list[Heading]
    # By lane, then by variant.
    lanes: dict[str, dict[str, list[Slot]]]


def layout_of(grid: Grid) -> Layout:
    environments: dict[str, list[Result]] = {column.environment: [] for column in grid.columns}
    lanes: dict[tuple[str, str], dict[str, dict[str, Result]]] = {}
    for variant, row in grid.rows.items():
        for column, result in row.items():
            environments[column.environment].append(result)
            lane = lanes.setdefault((column.backend, column.device), {})
            lane.setdefault(variant, {})[column.environment] = result
    return Layout(
        [_heading(name, results, grid.subjects) for name, results in environments.items()],
        {
            _lane_name(*lane): {
                variant: list(_slots([row.get(name) for name in environments]))
                for variant, row in lanes[lane].items()
            }
            for lane in sorted(lanes, key=lambda lane: (lane[0] != "tensorflow", lane))
        },
    )


def outcomes_of(layout: Layout) -> list[Outcome]:
    """Each distinct ending once. A range never spans a cell that differs or was not run."""
    found: dict[tuple[str, str], dict[object, tuple[str, list[str], list[list[Result]]]]] = {}
    for lane, rows in layout.lanes.items():
        for variant, slots in rows.items():
            runs: dict[tuple[str, str], list[list[Result]]] = {}
            for ending, run in groupby((slot.result for slot in slots), _ending):
                if ending:
                    runs.setdefault(ending, []).append([result for result in run if result])
            for ending, own in runs.items():
                where = lane, *(result.cell.environment.name for run in own for result in run)
                found.setdefault(ending, {}).setdefault(where, (lane, [], own))[1].append(variant)
    order = (*EVIDENCE, "failed", "unavailable")
    endings = sorted(found, key=lambda ending: order.index(ending[0]))
    return [Outcome(*ending, list(found[ending].values())) for ending in endings]


def _ending(result: Result | None) -> tuple[str, str] | None:
    if result is None:
        return None
    reason = "" if result.verdict in EVIDENCE else result.judgement.reason
    return result.verdict, result.judgement.signature or reason


def _lane_name(backend: str, device: str) -> str:
    return device.upper() if backend == NO_BACKEND else f"{backend} backend, {device.upper()}"


def _slots(row: Sequence[Result | None]) -> Iterator[Slot]:
    last = None
    for result in row:
        if result and result.verdict in EVIDENCE:
            yield Slot(result, last if last and last.verdict != result.verdict else None)
            last = result
        else:
            yield Slot(result)


def _heading(environment: str, results: Sequence[Result], subjects: Sequence[str]) -> Heading:
    """Only versions on which the whole column agrees."""
    packages = [result.packages for result in results]
    versions = {}
    for name in dict.fromkeys([*subjects[:1], "keras", "tensorflow"]):
        if len(seen := {own[name] for own in packages if name in own}) == 1:
            versions[name] = seen.pop()
    released = None
    lock = next((result.lock for result in results if result.lock), None)
    if lock and versions:
        name, version = next(iter(versions.items()))
        days = with_families({n: package.released or "" for n, package in lock.packages.items()})
        released = days.get(name) if lock.versions.get(name) == version else None
    return Heading(environment, [f"{proper_name(n)} {v}" for n, v in versions.items()], released)
