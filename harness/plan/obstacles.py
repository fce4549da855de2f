"""Reasons, known from the lock alone, that a cell cannot be tried as asked."""

from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.frameworks.packages import FIRST_MULTI_BACKEND_KERAS, NO_BACKEND
from harness.plan.cell import Cell
from harness.spec.requirements import Requirement


def known_obstacle(cell: Cell, lock: Lock) -> Unavailable | None:
    gpus = cell.settings.gpus
    if gpus and cell.device != "gpu":
        return Unavailable(f"needs {'a GPU' if gpus == 1 else f'{gpus} GPUs'}: pass --device gpu")
    keras = lock.versions.get("keras")
    multi_backend = not keras or Requirement("keras", f">={FIRST_MULTI_BACKEND_KERAS}").allows(
        keras
    )
    if cell.backend not in ("tensorflow", NO_BACKEND, *cell.repro.backends) and not multi_backend:
        return Unavailable(f"Keras {keras} has no {cell.backend} backend")
    return None
