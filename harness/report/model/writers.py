"""Cells with a writing step, laid out as writers by readers."""

from dataclasses import dataclass

from harness.judge.result import Result
from harness.report.model.grid import Column, Grid, grid_of, name_order


@dataclass(frozen=True)
class Crossing:
    variant: str
    readers: list[Column]
    # By the writer's name.
    rows: dict[str, dict[Column, Result]]


def crossings_of(grid: Grid) -> list[Crossing]:
    crossings = []
    for variant, row in grid.rows.items():
        rows: dict[str, dict[Column, Result]] = {}
        for column, result in row.items():
            if column.writer:
                rows.setdefault(column.writer, {})[column._replace(writer="")] = result
        readers = list(dict.fromkeys(c._replace(writer="") for c in row if c.writer))
        names = [reader.environment for reader in readers]
        order = names.index if set(rows) <= set(names) else name_order
        if rows:
            crossings.append(
                Crossing(variant, readers, {w: rows[w] for w in sorted(rows, key=order)})
            )
    return crossings


def without_crossings(grid: Grid) -> Grid:
    return grid_of(grid.repro, (result for result in grid.results if not result.cell.written_in))
