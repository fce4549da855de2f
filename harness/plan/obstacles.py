"""Reasons that a cell cannot be tried as asked, which are known before anything is built."""

from collections.abc import Mapping, Sequence

from harness.envs.lock import Lock
from harness.errors import InputError, Unavailable
from harness.frameworks.defaults import may_ignore_backend, why_no_backend
from harness.frameworks.packages import NO_BACKEND
from harness.frameworks.variables import BACKEND_VARIABLE
from harness.plan.cell import Cell
from harness.spec.repro import Repro


def known_obstacle(cell: Cell, lock: Lock) -> Unavailable | None:
    """Why the cell is not worth building and running, if that is known."""
    gpus = cell.settings.gpus
    if gpus and cell.device != "gpu":
        return Unavailable(f"needs {'a GPU' if gpus == 1 else f'{gpus} GPUs'}: pass --device gpu")
    if conflict := _backend_conflict(cell, lock.versions):
        return Unavailable(conflict)
    # A script that imports the backend itself may not need Keras to run on it.
    if cell.backend in cell.repro.backends:
        return None
    reason = why_no_backend(cell.backend, lock.versions)
    return Unavailable(reason) if reason else None


def check_backends(cells: Sequence[Cell]) -> None:
    """Refuse a plan in which each cell's script would take another backend than the cell's."""
    conflicts = (_backend_conflict(cell, cell.environment.pins) for cell in cells)
    # A variable of --set is not known yet, and wins over the header's.
    if cells and all(cell.repro.insists_on_backend for cell in cells) and all(conflicts):
        cell = cells[0]
        raise InputError(f"{cell.repro.filename}: {_backend_conflict(cell, cell.environment.pins)}")


def where_it_applies(repro: Repro) -> str:
    """The releases, backends and devices that a repro is bound to. Empty if it has no bounds."""
    applies = next(iter(repro.variants.values())).applies
    return ", ".join((*applies.releases, *(applies.backends or repro.backends), *applies.devices))


def _backend_conflict(cell: Cell, versions: Mapping[str, str]) -> str:
    """Why the script is sure to run on another backend than the cell's. Empty if it is not."""
    if cell.backend == NO_BACKEND or may_ignore_backend(cell.backend, versions):
        return ""
    repro, prefix = cell.repro, f"{BACKEND_VARIABLE}="
    flagged = [word.removeprefix(prefix) for word in cell.flags if word.startswith(prefix)]
    given = next(iter(flagged), cell.settings.env.get(BACKEND_VARIABLE))
    if repro.insists_on_backend:
        chosen, how, remedy = repro.own_backend, "the script", "take that line out"
    # A script that imports a backend itself may not use Keras, and one that sets it may not always.
    elif given and not (repro.backends or repro.own_backend):
        chosen, how, remedy = given, BACKEND_VARIABLE, "drop the variable"
    else:
        return ""
    if chosen == cell.backend:
        return ""
    return (
        f"{how} sets the {chosen} backend, so it cannot run on {cell.backend}: "
        f"pass --backend {chosen}, or {remedy}"
    )
