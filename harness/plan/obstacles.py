"""Reasons, known from the lock alone, that a cell cannot be tried as asked."""

from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.frameworks.defaults import why_no_backend
from harness.plan.cell import Cell


def known_obstacle(cell: Cell, lock: Lock) -> Unavailable | None:
    """Why the cell is not worth building and running, if that is known."""
    gpus = cell.settings.gpus
    if gpus and cell.device != "gpu":
        return Unavailable(f"needs {'a GPU' if gpus == 1 else f'{gpus} GPUs'}: pass --device gpu")
    # A script that imports the backend itself may not need Keras to run on it.
    if cell.backend in cell.repro.backends:
        return None
    reason = why_no_backend(cell.backend, lock.versions)
    return Unavailable(reason) if reason else None
