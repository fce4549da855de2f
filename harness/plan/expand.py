"""From repros, environments and a selection to cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from harness.errors import InputError, nearest
from harness.frameworks.packages import MULTI_BACKEND_PACKAGES, NO_BACKEND
from harness.plan.cell import WRITER_MARK, Cell
from harness.spec.environment import Environment
from harness.spec.matrix import Profile, matching
from harness.spec.repro import Repro, Variant
from harness.spec.requirements import parse_requirement

MAX_CELLS = 20_000

_Named = TypeVar("_Named", Repro, Environment)


@dataclass(frozen=True)
class Selection:
    profile: Profile = field(default_factory=Profile)
    variants: tuple[str, ...] = ()
    # In place of each environment's own.
    backends: tuple[str, ...] = ()
    devices: tuple[str, ...] = ("cpu",)
    cells: tuple[str, ...] = ()

    def picks(self, cell: Cell) -> bool:
        names = (cell.repro.name, cell.variant, cell.environment.name)
        return (
            self.profile.picks(*names)
            and not any(rule.picks(*names) for rule in self.profile.exclude)
            and matching(self.profile.backends, cell.backend)
            and matching(self.variants, cell.variant)
            and matching(self.cells, cell.id)
        )


def plan(
    repros: Sequence[Repro], environments: Sequence[Environment], selection: Selection
) -> list[Cell]:
    """The cells that may apply. Those that depend on unpinned versions are settled by locks."""
    repros, environments = _distinct("script", repros), _distinct("environment", environments)
    variants = {name for repro in repros for name in repro.variants}
    for pattern in selection.variants:
        if not any(matching((pattern,), name) for name in variants):
            raise InputError(
                f"--variant: no variant is named {pattern!r}.{nearest(pattern, variants)}"
            )
    cells = []
    for cell in _candidates(repros, environments, selection):
        if selection.picks(cell) and cell.may_apply():
            cells.append(cell)
        if len(cells) > MAX_CELLS:
            raise InputError(f"this selection passes the limit of {MAX_CELLS:,} cells in one run")
    return cells


def with_any_writer(patterns: Sequence[str]) -> tuple[str, ...]:
    """Patterns for ids, widened for cells that have not been given their writers yet."""
    readers = [pattern.partition(WRITER_MARK)[0] for pattern in patterns]
    return (*readers, *(f"{reader}{WRITER_MARK}*" for reader in readers))


def _distinct(kind: str, values: Sequence[_Named]) -> list[_Named]:
    """Cell ids are made of names, so two things of one name would share their results."""
    by_name: dict[str, _Named] = {}
    for value in values:
        if by_name.setdefault(value.name, value) != value:
            raise InputError(f"two different {kind}s are named {value.name!r}: rename one")
    return list(by_name.values())


def _candidates(
    repros: Sequence[Repro], environments: Sequence[Environment], selection: Selection
) -> Iterator[Cell]:
    for repro in repros:
        for name, variant in repro.variants.items():
            devices = [
                d for d in dict.fromkeys(selection.devices) if matching(variant.applies.devices, d)
            ]
            # Without a GPU in the selection, the cell is still planned, to show as unavailable.
            if variant.gpus and "gpu" in devices:
                devices = ["gpu"]
            for environment in environments:
                for backend in _backends(repro, variant, environment, selection):
                    yield from (Cell(repro, name, environment, backend, d) for d in devices)


def _backends(
    repro: Repro, variant: Variant, environment: Environment, selection: Selection
) -> list[str]:
    allowed = variant.applies.backends or repro.backends
    asked = selection.backends or environment.backends
    asked = asked or (_usual_backend(repro, allowed, environment),)
    return [backend for backend in dict.fromkeys(asked) if matching(allowed, backend)]


def _usual_backend(repro: Repro, allowed: tuple[str, ...], environment: Environment) -> str:
    """The backend to take when nobody names one."""
    if repro.own_backend:
        return repro.own_backend
    installed = [requirement.family for requirement in environment.parsed_requirements]
    declared = [parse_requirement(text).family for text in repro.dependencies]
    for names in (installed, declared):
        for backend in ("tensorflow", "jax", "torch"):
            if backend in names and matching(allowed, backend):
                return backend
    if allowed:
        return allowed[0]
    uses_keras = any(name in (*MULTI_BACKEND_PACKAGES, "tf-keras") for name in installed + declared)
    return "tensorflow" if uses_keras else NO_BACKEND
