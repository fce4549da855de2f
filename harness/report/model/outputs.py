"""Where a script with no symptom prints something else than on the release before."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from harness.frameworks.names import proper_name
from harness.judge.result import Result
from harness.report.model.grid import Grid
from harness.report.model.places import lane_in_a_list, with_writer
from harness.spec.repro import DEFAULT_VARIANT
from harness.store.answer import OutputChange
from harness.store.differences import confirmed_output_change, is_compared


@dataclass(frozen=True)
class ChangedOutput:
    """Two clean cells, neighbours in their row and lane, that print different things."""

    before: Result
    after: Result
    lines: OutputChange
    # What tells the two cells apart, such as `Keras 3.6.0` and `Keras 3.7.0`.
    names: tuple[str, str]

    @property
    def sides(self) -> list[tuple[str, Result, tuple[str, ...]]]:
        """The name, the cell and the differing lines of each side."""
        return [
            (self.names[0], self.before, self.lines.before),
            (self.names[1], self.after, self.lines.after),
        ]

    @property
    def place(self) -> str:
        """In words: `between Keras 3.6.0 and Keras 3.7.0 on jax, with eager`."""
        cell = self.after.cell
        lane = f" on {lane_in_a_list(cell.lane)}" if cell.lane.unusual else ""
        variant = f", with {cell.variant}" if cell.variant != DEFAULT_VARIANT else ""
        place = f"between {self.names[0]} and {self.names[1]}{lane}{variant}"
        return with_writer(place, cell.writer.name if cell.writer else "")


def compared_rows(grid: Grid) -> Iterator[list[Result]]:
    """The groups of cells that differ in their environment alone and have one verdict, in order."""
    for row in grid.rows.values():
        groups: dict[object, list[Result]] = {}
        for result in filter(is_compared, row.values()):
            cell = result.cell
            conditions = cell.lane, cell.writer and cell.writer.name, cell.flags
            groups.setdefault((conditions, result.verdict), []).append(result)
        yield from groups.values()


@lru_cache(maxsize=8)
def changed_outputs(grid: Grid) -> list[ChangedOutput]:
    """Each change of output in a grid that has been told from noise by running again."""
    return [
        ChangedOutput(before, after, lines, _names(grid, before, after))
        for row in compared_rows(grid)
        for before, after in pairwise(row)
        if before.verdict == "clean" and (lines := confirmed_output_change(before, after))
    ]


def _names(grid: Grid, before: Result, after: Result) -> tuple[str, str]:
    is_plain = not (before.cell.environment.variables or after.cell.environment.variables)
    for package in grid.subjects if is_plain else ():
        old, new = before.packages.get(package), after.packages.get(package)
        if old and new and old != new:
            return f"{proper_name(package)} {old}", f"{proper_name(package)} {new}"
    return before.cell.environment.name, after.cell.environment.name
