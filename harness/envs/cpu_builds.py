"""Taking the CPU build of a framework that only another package has asked for."""

from collections.abc import Mapping
from dataclasses import replace

from harness.envs.candidates import cpu_build
from harness.envs.cutoff import later_than
from harness.envs.lock import Package
from harness.envs.platforms import minor
from harness.envs.recipe import Recipe
from harness.envs.release import ReleaseLookup
from harness.frameworks.packages import CPU_BUILDS, family
from harness.spec.requirements import parse_requirement


def with_cpu_builds(
    recipe: Recipe, packages: Mapping[str, Package], releases: ReleaseLookup
) -> Recipe | None:
    """The recipe with a CPU build for each GPU build that it came to unasked. None if it has none.

    keras-hub on jax, for one, would bring a TensorFlow of three times the download.
    """
    asked = {parse_requirement(text).family for text in recipe.requirements}
    unasked = [name for name in CPU_BUILDS if name in packages and family(name) not in asked]
    builds = {
        name: build
        for name in unasked
        for release in releases(name)
        if str(release.version) == packages[name].version
        and (build := cpu_build(release, releases)).name != name
        and minor(recipe.python) in build.pythons
    }
    if not builds:
        return None
    return replace(
        recipe,
        requirements=(*recipe.requirements, *(f"{b.name}=={b.version}" for b in builds.values())),
        excludes=(*recipe.excludes, *builds),
        # A bound on an excluded build no longer holds the others in step with it.
        constraints=(*recipe.constraints, *(f"{n}=={p.version}" for n, p in packages.items())),
        exempt=(*recipe.exempt, *later_than(recipe.cutoff, builds.values())),
    )
