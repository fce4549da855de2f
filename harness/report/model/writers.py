"""Cells with a writing step, laid out with a row for each writer and a column for each reader."""

from dataclasses import dataclass

from harness.report.model.grid import Grid, Row, grid_of
from harness.report.model.places import Column
from harness.report.model.versions import name_order


@dataclass(frozen=True)
class WriterGrid:
    """One variant's cells, by the environment that wrote the files and the one that read them."""

    variant: str
    readers: list[Column]
    # By the writer's name.
    rows: dict[str, Row]


def writer_grids_of(grid: Grid) -> list[WriterGrid]:
    """A writer grid for each variant that has steps."""
    grids = []
    for variant, row in grid.rows.items():
        rows: dict[str, Row] = {}
        for column, result in row.items():
            if column.writer:
                rows.setdefault(column.writer, {})[column.reader] = result
        readers = list(dict.fromkeys(column.reader for column in row if column.writer))
        names = [reader.environment for reader in readers]
        order = names.index if set(rows) <= set(names) else name_order
        if rows:
            ordered = {writer: rows[writer] for writer in sorted(rows, key=order)}
            grids.append(WriterGrid(variant, readers, ordered))
    return grids


def without_writers(grid: Grid) -> Grid:
    """The grid of the cells that are in no writer grid."""
    return grid_of(grid.repro, (result for result in grid.results if not result.cell.written_in))
