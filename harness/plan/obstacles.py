"""Reasons that a cell cannot be tried as asked, which are known before anything is built."""

import posixpath
from collections.abc import Mapping, Sequence

from harness.envs.lock import Lock
from harness.errors import InputError, NoWheel, Unavailable
from harness.frameworks.cuda_checks import why_no_cuda, why_no_cuda_build
from harness.frameworks.defaults import may_ignore_backend, why_no_backend
from harness.frameworks.packages import NO_BACKEND
from harness.frameworks.proofs import PROOFS
from harness.frameworks.variables import BACKEND_VARIABLE
from harness.plan.cell import Cell
from harness.spec.repro import Repro
from harness.spec.requirements import parse_range
from harness.text import listed

_OWN_CUDA = "To use a CUDA of your own, give --env an interpreter or an image"


def known_obstacle(cell: Cell, lock: Lock) -> Unavailable | None:
    """Why the cell is not worth building and running, if that is known."""
    gpus = cell.settings.gpus
    if gpus and cell.device != "gpu":
        return Unavailable(f"needs {'a GPU' if gpus == 1 else f'{gpus} GPUs'}: pass --device gpu")
    if conflict := _backend_conflict(cell, lock.versions):
        return Unavailable(conflict)
    if hidden := _hidden_module(cell.repro, lock):
        return Unavailable(hides_a_source(hidden))
    needs_pytest = cell.repro.suite and not cell.repro.suite.runs_itself
    if needs_pytest and lock.taken_as_is and "pytest" not in lock.packages:
        return Unavailable(
            "the environment is taken as it is, and has no pytest to run tests with: "
            "install pytest in it, or give --env its `pip freeze`, to which pytest is added"
        )
    # A script that imports the backend itself may not need Keras to run on it.
    needs_keras = cell.backend not in cell.repro.backends
    if needs_keras and (reason := why_no_backend(cell.backend, lock.versions)):
        return Unavailable(reason)
    return _lack_of_cuda(cell, lock) if cell.device == "gpu" else None


def hides_a_source(module: str) -> str:
    """The reason of a cell whose script has its own copy of a module that was built from source."""
    return (
        f"the script's own files have a module {module}, which hides the one that was built from "
        "source: move the script to another folder"
    )


def _hidden_module(repro: Repro, lock: Lock) -> str | None:
    """A source's module that the script would plainly not get. The probe sees the other ways."""
    roots = {".", *(repro.project.import_roots if repro.project else ())}
    for module in set(lock.built_modules) - set(repro.installed):
        stems = [posixpath.normpath(f"{root}/{module}") for root in roots]
        if any(f"{stem}{end}" in repro.files for stem in stems for end in (".py", "/__init__.py")):
            return module
    return None


def _lack_of_cuda(cell: Cell, lock: Lock) -> Unavailable | None:
    """Why a GPU cell's environment cannot use a GPU, on any machine."""
    if cell.backend not in PROOFS:
        return Unavailable(f"a GPU can be proved only on the {listed(list(PROOFS))} backends")
    if lock.taken_as_is:
        return None
    if reason := why_no_cuda_build(cell.backend, lock.platform):
        return NoWheel(f"{reason}. {_OWN_CUDA}")
    packages = {name: package.version for name, package in lock.packages.items()}
    is_frozen = cell.environment.is_frozen
    reason = why_no_cuda(cell.backend, packages, lock.platform, is_frozen=is_frozen)
    return Unavailable(f"the environment has no CUDA: {reason}. {_OWN_CUDA}") if reason else None


def check_backends(cells: Sequence[Cell]) -> None:
    """Refuse a plan in which each cell's script would take another backend than the cell's."""
    conflicts = (_backend_conflict(cell, cell.environment.pins) for cell in cells)
    # A variable of --set is not known yet, and wins over the header's.
    if cells and all(cell.repro.insists_on_backend for cell in cells) and all(conflicts):
        cell = cells[0]
        raise InputError(f"{cell.repro.filename}: {_backend_conflict(cell, cell.environment.pins)}")


def check_range(span: str | None, repro: Repro) -> None:
    """Refuse to go through the releases of a package that the repro's project provides."""
    own = [one.name for one in repro.project.distributions if one.version] if repro.project else []
    if span and (name := parse_range(span).name) in own:
        raise InputError(
            f"{name} comes from --project, so no release of it is installed: "
            "name a package that it depends on, or drop --project"
        )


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
    given = cell.environment.variables.get(BACKEND_VARIABLE, given)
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
