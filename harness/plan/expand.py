"""Multiplies repros, variants, environments, backends and devices out into cells."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from harness.errors import InputError, nearest
from harness.frameworks.backends import frameworks_among
from harness.frameworks.defaults import default_backend
from harness.plan.cell import WRITER_MARK, Cell
from harness.plan.environments import distinct
from harness.spec.environment import Environment
from harness.spec.matrix import Profile, matching
from harness.spec.repro import Repro, Variant
from harness.spec.requirements import parse_requirement

MAX_CELLS = 20_000


@dataclass(frozen=True)
class Selection:
    """Which of the possible cells to make. Names are shell patterns, and none means all."""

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
            and id_matches(self.cells, cell)
        )


def plan(
    repros: Sequence[Repro], environments: Sequence[Environment], selection: Selection
) -> list[Cell]:
    """The cells of these repros in these environments, without writers or references.

    This is for noxfiles, which name their sessions from it. A run uses `planner.plan_cells`.
    """
    repros = distinct_repros(repros)
    check_variants(repros, selection.variants)
    return within_limit(expand(repros, distinct(environments), selection))


def expand(
    repros: Sequence[Repro], environments: Sequence[Environment], selection: Selection
) -> Iterator[Cell]:
    """The selected cells that may apply. Bounds on unpinned packages are checked once resolved."""
    for repro in repros:
        for name, variant in repro.variants.items():
            devices = _devices(variant, selection)
            for environment in environments:
                for backend in _backends(repro, variant, environment, selection):
                    cells = (Cell(repro, name, environment, backend, d) for d in devices)
                    yield from (c for c in cells if selection.picks(c) and c.may_apply())


def id_matches(patterns: tuple[str, ...], cell: Cell) -> bool:
    """Whether any pattern fits the cell's id. One that names no writer fits every writer."""
    if not patterns:
        return True
    return matching(patterns, cell.id) or matching(patterns, cell.id.partition(WRITER_MARK)[0])


def within_limit(cells: Iterable[Cell]) -> list[Cell]:
    """The cells as a list. Too many are refused without making them all."""
    found = list(islice(cells, MAX_CELLS + 1))
    if len(found) > MAX_CELLS:
        raise InputError(f"this selection passes the limit of {MAX_CELLS:,} cells in one run")
    return found


def distinct_repros(repros: Iterable[Repro]) -> list[Repro]:
    """Each repro once. Ids are made of names, so two of one name would share results."""
    by_name: dict[str, Repro] = {}
    for repro in repros:
        if by_name.setdefault(repro.name, repro) != repro:
            raise InputError(
                f"two scripts are named {repro.name!r}, so their cells would share ids: rename one"
            )
    return list(by_name.values())


def check_variants(repros: Iterable[Repro], patterns: Iterable[str]) -> None:
    """Refuse a --variant that none of the repros has."""
    names = {name for repro in repros for name in repro.variants}
    for pattern in patterns:
        if not any(matching((pattern,), name) for name in names):
            hint = nearest(pattern, names)
            raise InputError(f"--variant: no variant is named {pattern!r}.{hint}")


def _devices(variant: Variant, selection: Selection) -> list[str]:
    devices = [d for d in dict.fromkeys(selection.devices) if matching(variant.applies.devices, d)]
    # With no GPU in the selection, a cell that needs one is still planned, to show as unavailable.
    return ["gpu"] if variant.gpus and "gpu" in devices else devices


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
        for backend in frameworks_among(names):
            if matching(allowed, backend):
                return backend
    return allowed[0] if allowed else default_backend(installed + declared)
