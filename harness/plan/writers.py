"""Cells that involve a second environment: a writer to read from, or a reference to agree with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from harness.errors import InputError
from harness.plan.cell import Cell
from harness.plan.environments import named_environments
from harness.plan.request import CellRequest
from harness.spec.environment import Environment
from harness.spec.matrix import Matrix


def check_writer(cells: Sequence[Cell], request: CellRequest) -> None:
    """Refuse a --writer that none of these cells could use."""
    if request.writer and cells and not any(cell.settings.steps for cell in cells):
        raise InputError("--writer needs two steps: pass --write and --read, or declare `steps`")


def with_writers_and_references(
    cells: Sequence[Cell], matrix: Matrix, request: CellRequest
) -> Iterator[Cell]:
    """Give each cell its reference, and make a cell for each pair of a writer and a reader.

    The writers are those of --writer, or else the environments that read. A lone cell gets none,
    and so writes in whichever environment a search moves it to.
    """
    named = named_environments(request.writer, matrix, request)
    readers: dict[object, list[Environment]] = {}
    for cell in cells:
        readers.setdefault(_row(cell), []).append(cell.environment)
    find = cache(lambda text: named_environments([text], matrix, request)[0])
    for cell in cells:
        settings = cell.settings
        if settings.symptom and settings.symptom.differs and not settings.reference:
            raise InputError(
                f"{cell.repro.filename}: the symptom `differs` needs a reference: "
                "declare `reference`, or pass --reference"
            )
        if settings.reference and settings.reference.environment:
            cell = replace(cell, reference=find(settings.reference.environment))
        row = readers[_row(cell)]
        writers = named or (row if len(row) > 1 and not settings.reference else [])
        if settings.steps and writers:
            yield from (replace(cell, writer=writer) for writer in writers)
        else:
            yield cell


def _row(cell: Cell) -> object:
    """The same for cells that differ only in their environment."""
    return cell.repro.name, cell.variant, cell.lane
