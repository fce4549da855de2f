"""A range of releases → one environment for each."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from harness.envs.candidates import candidates
from harness.envs.recipe import LockInputs, make_recipe
from harness.envs.release import IndexDown, Release
from harness.errors import InputError, Unavailable
from harness.frameworks.packages import FOLLOWERS
from harness.plan.cell import Cell
from harness.spec.environment import Environment, from_requirements
from harness.spec.requirements import Requirement


class Catalog(Protocol):
    """What planning may ask about the package index."""

    @property
    def platform(self) -> str: ...

    def releases(self, name: str) -> Sequence[Release]: ...


def needs_of(cell: Cell, platform: str) -> LockInputs:
    return LockInputs(
        environment=cell.environment,
        platform=platform,
        backend=cell.backend,
        device=cell.device,
        dependencies=cell.repro.dependencies,
        requires_python=cell.repro.requires_python,
    )


def releases_in(span: Requirement, catalog: Catalog) -> list[Release]:
    """Every final release, in version order, without yanked ones."""
    try:
        return candidates(span, catalog.releases)
    except IndexDown:
        raise
    except Unavailable as error:
        raise InputError(f"{span}: {error}") from None


def with_release(held: Environment | None, span: Requirement, version: str) -> Environment:
    """The swept package at one version, and the packages of `held` as they are."""
    pin = replace(span, specifier=f"=={version}", channel="")
    if held is None:
        return from_requirements([pin])
    if held.taken_as_is:
        raise InputError(f"--env {held.argument} is taken as it is, so no release can be put in it")
    others = [
        requirement for requirement in held.parsed_requirements if requirement.family != span.family
    ]
    if held.names_releases:
        environment = from_requirements([pin, *others])
    else:
        # A file's jaxlib fits only the file's jax.
        texts = tuple(str(w) for w in (pin, *others) if w.family != FOLLOWERS.get(span.family))
        environment = Environment(
            name=f"{pin.name}-{version}+{held.name}",
            argument=" ".join(texts),
            # Resolved, not frozen: another release may need a package that the file lacks.
            kind="requirements",
            requirements=texts,
        )
    return environment.replace(as_of=held.as_of, python=held.python, backends=held.backends)


def on_one_python(cells: Sequence[Cell], catalog: Catalog) -> list[Cell]:
    """As many cells as can share a Python do, so that it is not what differs between them."""
    options: dict[tuple[str, str], set[str]] = {}
    order: dict[str, None] = {}
    for cell in cells:
        place = (cell.environment.name, cell.backend)
        if place not in options and not cell.environment.python:
            with suppress(Unavailable):
                pythons = make_recipe(needs_of(cell, catalog.platform), catalog.releases).pythons
                options[place] = set(pythons)
                order |= dict.fromkeys(pythons)
    # An environment has one Python on all of its backends, or else is left to choose for each.
    shared: dict[str, set[str]] = {}
    for (name, _), pythons_here in options.items():
        shared[name] = shared.get(name, pythons_here) & pythons_here
    chosen: dict[str, str] = {}
    while open_names := [
        name for name, pythons in shared.items() if pythons and name not in chosen
    ]:
        counts = Counter(python for name in open_names for python in shared[name])
        best = max(order, key=lambda python: counts[python])
        chosen |= {name: best for name in open_names if best in shared[name]}
    return [
        replace(cell, environment=cell.environment.replace(python=chosen[cell.environment.name]))
        if cell.environment.name in chosen
        else cell
        for cell in cells
    ]
