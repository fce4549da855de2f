"""Which of a project's bounds give way to an environment's pins: as few as will do."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, TypeVar

from harness.envs.lock import Package
from harness.envs.lock_inputs import LockInputs
from harness.envs.needs import Needs, check_bounds, true_floors
from harness.envs.platforms import minor
from harness.envs.recipe import Recipe, make_recipe
from harness.envs.release import IndexDown, ReleaseLookup
from harness.envs.uv import NoSolution
from harness.errors import Unavailable
from harness.frameworks.packages import HEADLINE
from harness.spec.env_files.markers import allows_python
from harness.spec.requirements import parse_requirement

# Stands for `requires-python` among the names of packages.
_PYTHON = "Python"

T = TypeVar("T")


class Solution(NamedTuple):
    """A recipe, the packages that it comes to, and the pins that overrode a package's bound."""

    recipe: Recipe
    packages: dict[str, Package]
    overrides: tuple[str, ...]


class Solver(Protocol):
    """Resolves a recipe with these overrides, or else with the fewest. Raises NoSolution."""

    def __call__(self, recipe: Recipe, overrides: tuple[str, ...] | None = None) -> Solution: ...


def solve_for_project(
    inputs: LockInputs, needs: Needs, releases: ReleaseLookup, solve: Solver
) -> Solution:
    """The environment with the project's dependencies. Raises Unavailable."""
    # An environment that nobody named is the project's own, so there is nothing to give way to.
    if not inputs.environment.argument:
        return solve(make_recipe(inputs, releases))

    def attempt(kept: Collection[str], overrides: tuple[str, ...]) -> Solution | None:
        try:
            recipe = make_recipe(replace(inputs, needs=with_only(needs, kept)), releases)
        except IndexDown:
            raise
        except Unavailable:
            return None
        try:
            return solve(recipe, overrides)
        except NoSolution:
            return None

    bounds = _bounds_of(needs)
    if solution := attempt(bounds, ()):
        return solution
    unbounded = solve(make_recipe(replace(inputs, needs=with_only(needs, ())), releases))
    pinned = {one.family for one in inputs.environment.parsed_requirements}
    wanted = needs.on(inputs.platform, unbounded.recipe.python)
    check_bounds(needs, (one for one in wanted if one.family not in pinned), releases)
    return hold_most(bounds, unbounded, lambda kept: attempt(kept, unbounded.overrides))


def _bounds_of(needs: Needs) -> list[str]:
    """The names of all that has a bound, those that matter most first."""
    bounded = (one.family for one in map(parse_requirement, needs.requirements) if one.specifier)
    packages = sorted(dict.fromkeys(bounded), key=lambda name: name not in HEADLINE)
    return [_PYTHON] * bool(needs.requires_python) + packages


def with_only(needs: Needs, kept: Collection[str]) -> Needs:
    """The same packages, with only these of their bounds."""
    requirements = (
        one if one.family in kept else replace(one, specifier="")
        for one in map(parse_requirement, needs.requirements)
    )
    python = needs.requires_python if _PYTHON in kept else ""
    return replace(needs, requirements=tuple(map(str, requirements)), requires_python=python)


def hold_most(bounds: Sequence[str], unbounded: T, solve: Callable[[list[str]], T | None]) -> T:
    """The solution under bounds to which no other can be added. Earlier ones are preferred.

    `solve` gives None for bounds that cannot all hold. Halving finds the few that are in the way
    without a try for each of the others.
    """
    kept: list[str] = []
    best, waiting = unbounded, [list(bounds)] if bounds else []
    while waiting:
        group = waiting.pop()
        if (solution := solve(kept + group)) is not None:
            kept, best = kept + group, solution
        elif half := len(group) // 2:
            waiting += [group[half:], group[:half]]
    return best


def what_gave_way(inputs: LockInputs, python: str, versions: Mapping[str, str]) -> dict[str, str]:
    """A note on each of the project's bounds that these versions break, by the package's name."""
    if not (needs := inputs.needs):
        return {}
    broken = {}
    if not allows_python(needs.requires_python, minor(python)):
        broken[_PYTHON] = f"{_PYTHON}{needs.requires_python} gives way to {_PYTHON} {python}"
    floors = true_floors(versions, inputs.environment)
    reasons = {
        parse_requirement(floor).name: f", since {release} works only with {floor}"
        for floor, release in floors.items()
    }
    for one in needs.on(inputs.platform, python):
        name, version = one.family, versions.get(one.family)
        # A post-release changes only the packaging.
        if version and not (one.allows(version) or one.allows(version.partition(".post")[0])):
            reason = reasons.get(name, "")
            broken[name] = f"{one.name}{one.specifier} gives way to {name} {version}{reason}"
    return {name: f"{needs.project}'s bound {words}" for name, words in broken.items()}
