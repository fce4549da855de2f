"""Telling a whole freeze from pins typed by hand, by what their packages require."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from packaging.version import Version

from harness.envs.candidates import candidates
from harness.envs.file_terms import terms_of, with_requirements
from harness.envs.lock import Package
from harness.envs.lock_inputs import LockInputs, allowed_pythons
from harness.envs.recipe import Recipe, make_recipe
from harness.envs.release import IndexDown, ReleaseLookup
from harness.envs.uv import NoSolution, first_blamed
from harness.errors import Unavailable
from harness.frameworks.packages import TWINS, family
from harness.spec.env_files.notes import left_out_note, some_of
from harness.spec.requirements import Requirement, parse_requirement

# `pip freeze` never lists these, so a freeze is whole without them.
_INSTALLERS = ("pip", "setuptools", "wheel", "distribute")
# A file that lists this many packages for each that it lacks is a freeze with a gap.
_LISTED_FOR_EACH_GAP = 4

# Resolves a recipe and all that it requires, with these overrides. Raises NoSolution.
Compile = Callable[[Recipe, tuple[str, ...]], dict[str, Package]]


def with_gaps_filled(inputs: LockInputs, releases: ReleaseLookup, compile_: Compile) -> LockInputs:
    """A whole freeze as it is, one with gaps completed, and typed pins as requirements."""
    gaps = terms_of(inputs).gaps
    if gaps == "keep" or not inputs.environment.is_frozen:
        return inputs
    # On a CPU, so that CUDA is not taken for a gap.
    recipe = _recipe_for_closure(make_recipe(replace(inputs, device="cpu"), releases), gaps)
    listed = {parse_requirement(text).name for text in recipe.requirements}
    try:
        packages, unobtainable = _obtainable_closure(recipe, compile_)
    except IndexDown:
        raise
    except Unavailable as error:
        if gaps == "resolve" and isinstance(error, NoSolution):
            return _as_requirements(inputs, "packages that they require")
        note = f"what its packages require is not added, since that did not resolve: {error}"
        return with_requirements(inputs, inputs.environment.parsed_requirements, note)
    lacking = sorted({*packages, *unobtainable} - listed)
    if gaps == "resolve":
        if not lacking:
            return inputs
        if len(lacking) < len(listed) and _is_whole_elsewhere(inputs, recipe, releases, compile_):
            note = (
                f"it seems to be from a newer Python than {recipe.python}, on which it lacks "
                f"{some_of(lacking)}. Name its Python with --python"
            )
            return with_requirements(inputs, inputs.environment.parsed_requirements, note)
        if len(lacking) * _LISTED_FOR_EACH_GAP > len(listed):
            return _as_requirements(inputs, f"what they require ({some_of(lacking, limit=3)})")
    return _completed(inputs, recipe, packages, unobtainable)


def _recipe_for_closure(recipe: Recipe, gaps: str) -> Recipe:
    """The recipe with no place for another build of a listed package, such as its twin."""
    names = {parse_requirement(text).name for text in recipe.requirements}
    twins = {twin for name in names for twin in TWINS.get(family(name), ())}
    unlisted = {*twins, *(_INSTALLERS if gaps == "resolve" else ())} - names
    return replace(recipe, excludes=(*recipe.excludes, *sorted(unlisted)))


def _obtainable_closure(recipe: Recipe, compile_: Compile) -> tuple[dict[str, Package], list[str]]:
    """The closure without the unlisted packages that cannot be found or built, and their names."""
    listed = {parse_requirement(text).name for text in recipe.requirements}
    unobtainable: list[str] = []
    while True:
        try:
            without = replace(recipe, excludes=(*recipe.excludes, *unobtainable))
            return _closure(without, compile_), unobtainable
        except IndexDown:
            raise
        except Unavailable as error:
            name = first_blamed(error)
            if not name or name in listed or name in unobtainable:
                raise
            unobtainable.append(name)


def _closure(recipe: Recipe, compile_: Compile) -> dict[str, Package]:
    """The listed packages and all that they require. The file's pins win over their bounds."""
    # Overrides come second, since they also drop the extras that one package asks of another.
    with suppress(NoSolution):
        return compile_(recipe, ())
    requirements = [*map(parse_requirement, (*recipe.requirements, *recipe.constraints))]
    pins = {one.name + one.marker: str(one) for one in reversed(requirements) if one.exact}
    return compile_(recipe, tuple(pins.values()))


def _is_whole_elsewhere(
    inputs: LockInputs, recipe: Recipe, releases: ReleaseLookup, compile_: Compile
) -> bool:
    """Whether it is whole on the newest Python that it could be from, which needs no backports."""
    pythons = allowed_pythons(inputs)
    for text in recipe.pins:
        pythons &= candidates(parse_requirement(text), releases)[-1].pythons
    newest = max(pythons, key=Version, default=recipe.python)
    if inputs.environment.python or newest == recipe.python:
        return False
    listed = {parse_requirement(text).name for text in recipe.requirements}
    try:
        return _closure(replace(recipe, python=newest, is_trial=True), compile_).keys() <= listed
    except IndexDown:
        raise
    except Unavailable:
        return False


def _as_requirements(inputs: LockInputs, lacking: str) -> LockInputs:
    note = f"its pins lack {lacking}, so it is resolved as pip would, not frozen"
    inputs = with_requirements(inputs, inputs.environment.parsed_requirements, note)
    return replace(inputs, environment=inputs.environment.thawed())


def _completed(
    inputs: LockInputs, recipe: Recipe, packages: Mapping[str, Package], unobtainable: list[str]
) -> LockInputs:
    """The freeze with a pin for every package, on the day and Python that it had without them."""
    given = inputs.environment.parsed_requirements
    names = {one.name for one in given}
    pinned = [one for one in given if one.exact or one.name not in packages]
    rest = packages.keys() - {one.name for one in pinned}
    more = [Requirement(name, f"=={packages[name].version}") for name in sorted(rest)]
    added = [f"{one.name} {one.exact}" for one in more if one.name not in names]
    notes = [f"added, since its packages require them: {some_of(added)}"] * bool(added)
    if unobtainable:
        notes.append(left_out_note(unobtainable, "required, but cannot be found or built"))
    inputs = with_requirements(inputs, [*pinned, *more], *notes)
    environment = inputs.environment.replace(python=recipe.python, as_of=str(recipe.cutoff))
    return replace(inputs, environment=environment)
