"""Cells that involve a second environment: a writer to read from, or a reference to agree with."""

from collections.abc import Sequence
from dataclasses import replace

from harness.cli.choosing import Flags, choose_environment, held
from harness.errors import InputError
from harness.plan.cell import WRITER_MARK, Cell
from harness.plan.expand import MAX_CELLS
from harness.spec.environment import Environment
from harness.spec.matrix import Matrix, matching


def cross(cells: Sequence[Cell], matrix: Matrix, flags: Flags) -> list[Cell]:
    """Give each cell its reference, and set every writer against every reader.

    A cell that is alone, with no --writer, writes in whichever environment it is moved to.
    """

    def chosen(texts: Sequence[str]) -> list[Environment]:
        return held([choose_environment(text, matrix) for text in texts], flags)

    named = chosen(flags["writer"])
    if named and cells and not any(cell.settings.steps for cell in cells):
        raise InputError("--writer needs two steps: pass --write and --read, or declare `steps`")
    readers: dict[object, dict[str, Environment]] = {}
    for cell in cells:
        readers.setdefault(_lane(cell), {})[cell.environment.name] = cell.environment
    patterns = flags.get("cell", ())
    # --cell has already dropped the readers that it does not name, but they may still write.
    dropped = chosen(flags["env"]) if any(WRITER_MARK in text for text in patterns) else []
    crossed: list[Cell] = []
    for cell in cells:
        settings = cell.settings
        if settings.symptom and settings.symptom.differs and not settings.reference:
            raise InputError(
                f"{cell.repro.filename}: the symptom `differs` needs a reference: "
                "declare `reference`, or pass --reference"
            )
        if settings.reference and settings.reference.environment:
            cell = replace(cell, reference=chosen([settings.reference.environment])[0])
        others = readers[_lane(cell)] | {environment.name: environment for environment in dropped}
        writers = named or (
            [*others.values()] if len(others) > 1 and not settings.reference else []
        )
        if settings.steps and writers:
            crossed += (replace(cell, writer=writer) for writer in writers)
        else:
            crossed.append(cell)
        if len(crossed) > MAX_CELLS:
            raise InputError(f"these writers and readers pass the limit of {MAX_CELLS:,} cells")
    picked = [text if WRITER_MARK in text else f"{text}*" for text in patterns]
    return list({cell.id: cell for cell in crossed if matching(tuple(picked), cell.id)}.values())


def _lane(cell: Cell) -> object:
    return cell.repro.name, cell.variant, cell.backend, cell.device
