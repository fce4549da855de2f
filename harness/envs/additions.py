"""What a frozen environment lacks to run a project or a file of tests. Pure."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from harness.envs.lock import Package
from harness.envs.lock_inputs import LockInputs
from harness.envs.recipe import Recipe
from harness.frameworks.packages import HEADLINE, TWINS, family
from harness.spec.requirements import Requirement, parse_requirement


def missing_from(
    frozen: Mapping[str, Package], inputs: LockInputs, python: str
) -> list[Requirement]:
    """The packages to add. No framework is among them: a freeze is there to say which it has."""
    wanted = inputs.needs.on(inputs.platform, python) if inputs.needs else []
    if inputs.for_tests:
        wanted += [one for one in map(parse_requirement, inputs.dependencies) if not one.marker]
    present = {*map(family, frozen), *HEADLINE}
    return [one for one in wanted if one.family not in present]


def recipes_to_add(
    missing: list[Requirement], frozen: Mapping[str, Package], recipe: Recipe
) -> Iterator[Recipe]:
    """Ways to resolve the missing packages beside the frozen ones, the most faithful first."""
    frameworks = [twin for name in HEADLINE for twin in TWINS.get(name, (name,))]
    twins = [twin for name in frozen for twin in TWINS.get(family(name), ()) if twin != name]
    excludes = (*recipe.excludes, *frameworks, *twins)
    pins = tuple(f"{name}=={package.version}" for name, package in frozen.items())
    bare = [replace(one, specifier="") for one in missing]
    # Last of all their bounds on the frozen packages are ignored, as the freeze's own are.
    ways = [(missing, excludes), (bare, excludes), (missing, (*excludes, *frozen))]
    for requirements, left_out in ways:
        for cutoff in (recipe.cutoff, None):
            texts = tuple(map(str, requirements))
            yield replace(
                recipe, requirements=texts, constraints=pins, excludes=left_out, cutoff=cutoff
            )
