"""From what the user asked for to what uv is asked for: the builds, the day and the Python."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta

from harness.envs import companions
from harness.envs.candidates import candidates
from harness.envs.constraints import constrained
from harness.envs.cutoff import (
    DAYS_AFTER_RELEASE,
    accepts_future_releases,
    day_after,
    later_than,
    named_day,
    requirements_that_set_the_day,
)
from harness.envs.lock_inputs import LockInputs, allowed_pythons, pythons_in
from harness.envs.needs import (
    Needs,
    check_sources,
    fitting_releases,
    joined,
    pick_needs,
    true_floors,
    without_local,
)
from harness.envs.picker import Picker
from harness.envs.platforms import PYTHONS, preferred_python
from harness.envs.release import Release, ReleaseLookup
from harness.errors import Unavailable
from harness.frameworks import packages as known
from harness.frameworks.cuda import Stack, stack_for
from harness.frameworks.cuda_checks import why_no_cuda_build
from harness.spec.environment import TODAY
from harness.spec.requirements import Requirement, parse_requirement


@dataclass(frozen=True)
class Recipe:
    """What uv is asked to resolve."""

    requirements: tuple[str, ...]
    python: str
    # Nothing uploaded after this day is considered. None means no limit.
    cutoff: date | None
    # Every Python that would have done.
    pythons: tuple[str, ...] = ()
    # The user's own pins, which may override another package's bound.
    pins: tuple[str, ...] = ()
    # Distributions that must not be installed, whatever asks for them.
    excludes: tuple[str, ...] = ()
    # CUDA libraries from conda-forge.
    libraries: tuple[str, ...] = ()
    # Bounds on packages that are installed only if something else needs them.
    constraints: tuple[str, ...] = ()
    # Packages to which the cut-off does not apply.
    exempt: tuple[str, ...] = ()
    # Those of the requirements that only a later day can meet, and that day.
    late: tuple[str, ...] = ()
    late_cutoff: date | None = None
    notes: tuple[str, ...] = ()
    # Whether tomorrow's answer may differ.
    floats: bool = False
    # Whether it is resolved only to see what it comes to, so that its Python need not be here.
    is_trial: bool = False
    # Whether no sdist may be built, since that runs its code outside any sandbox.
    wheels_only: bool = False


def make_recipe(inputs: LockInputs, releases: ReleaseLookup) -> Recipe:
    """Choose the pinned releases, the cut-off day and the Python. Raises Unavailable."""
    terms = inputs.environment.terms
    if terms and terms.index:
        # Only the resolver knows whether the user has that index, and clears this if so.
        raise Unavailable("this file's packages may be private, so they are not looked up")
    if inputs.needs:
        recipe = _for_project(inputs, inputs.needs, releases)
    elif inputs.environment.is_frozen:
        recipe = _frozen(inputs, releases)
    else:
        recipe = _resolved(inputs, [], releases)
    recipe = replace(recipe, wheels_only=inputs.environment.untrusted)
    if not terms:
        return recipe
    return replace(
        recipe,
        excludes=(*recipe.excludes, *terms.withheld),
        constraints=(*recipe.constraints, *terms.constraints),
        notes=(*terms.all_notes, *recipe.notes),
    )


def _for_project(inputs: LockInputs, needs: Needs, releases: ReleaseLookup) -> Recipe:
    """The recipe under all of a project's bounds. Its own packages are kept from the index."""
    environment, notes = without_local(inputs.environment, needs)
    inputs = replace(inputs, environment=environment)

    def on(python: str | None) -> Recipe:
        wanted = needs.on(inputs.platform, python)
        check_sources(needs, environment, wanted)
        if environment.is_frozen:
            return _frozen(inputs, releases)
        return _resolved(
            replace(
                inputs,
                environment=environment.replace(python=python),
                requires_python=f"{inputs.requires_python},{needs.requires_python}".strip(","),
            ),
            wanted,
            releases,
        )

    recipe = on(environment.python)
    if needs.depend_on_python and not environment.python:
        recipe = on(recipe.python)
    excludes = (*recipe.excludes, *needs.local)
    return replace(recipe, excludes=excludes, notes=(*notes, *recipe.notes))


def _resolved(inputs: LockInputs, wanted: list[Requirement], releases: ReleaseLookup) -> Recipe:
    """The recipe for releases or requirements. What a project wants has no say in the day."""
    environment, today = inputs.environment, date.today()
    own, added = _requirements(inputs)
    leads = requirements_that_set_the_day(environment, own, added)
    own, added = joined(own, added, leads, wanted)
    day = named_day(environment)
    on_gpu = _backend_on_gpu(inputs)
    picker = Picker(releases, inputs.platform, on_gpu, allowed_pythons(inputs))
    for requirement in leads:
        picker.pick(requirement, day)
    if not environment.names_releases:
        _narrow_pythons(picker, own)
    # In a requirements file, what is not pinned is left to the resolver, as pip would leave it.
    ours_to_pick = own + added if environment.names_releases else added
    companions.pick_leader(picker, ours_to_pick, today if environment.as_of == TODAY else day)
    if environment.names_releases and not (
        environment.as_of or accepts_future_releases(leads, releases)
    ):
        day = day_after(picker.chosen.values())
        if picker.chosen and day is None:
            picker.notes.append("the index gives no upload dates, so dependencies are as of today")
    requirements = companions.without_implied(picker, own + added)
    needed = [r for r in requirements if any(r.family == other.family for other in wanted)]
    late = pick_needs(picker, needed, day, timedelta(days=DAYS_AFTER_RELEASE))
    companions.pick_followers(picker, ours_to_pick, day)
    # The CUDA stack goes by the backend's release, so that cannot be left to the resolver.
    for requirement in requirements:
        if requirement.family == on_gpu and on_gpu not in picker.chosen and not requirement.marker:
            picker.pick(requirement, day)
    cuda = picker.cuda or Stack("", "")
    cutoff = day if day and day < today else None
    additions = _cuda_additions(cuda, requirements, releases)
    versions = {name: str(release.version) for name, release in picker.chosen.items()}
    floors = true_floors(versions, environment) if wanted else {}
    return Recipe(
        requirements=(
            *map(picker.requirement, requirements),
            *companions.undeclared_dependencies(picker),
            *additions,
        ),
        libraries=cuda.libraries,
        python=environment.python or preferred_python(picker.pythons, day or today),
        cutoff=cutoff,
        pythons=tuple(p for p in PYTHONS if p in picker.pythons and PYTHONS[p] <= (day or today)),
        pins=tuple(map(picker.requirement, leads)),
        excludes=companions.displaced_twins(picker),
        constraints=(*companions.constraints(picker, requirements), *floors),
        exempt=later_than(
            cutoff, [*picker.chosen.values(), *picker.parts.values(), *additions.values()]
        ),
        late=tuple(picker.requirement(r) for r in needed if picker.chosen.get(r.family) in late),
        late_cutoff=day_after(late),
        notes=(
            *picker.notes,
            *companions.mismatch_notes(picker),
            *(f"{release} is newer than {day}, as the project asks" for release in late),
        ),
        floats=cutoff is None,
    )


def _narrow_pythons(picker: Picker, requirements: Iterable[Requirement]) -> None:
    """Keep to the Pythons of a framework that a file holds to old releases, as `==2.4.*` does."""
    for one in requirements:
        if one.family in known.HEADLINE and one.has_upper_bound and not one.marker:
            served = {p for r in fitting_releases(one, picker.releases) for p in r.pythons}
            picker.pythons = picker.pythons & served or picker.pythons


def _frozen(inputs: LockInputs, releases: ReleaseLookup) -> Recipe:
    """The recipe for a `pip freeze`: exactly its packages. The day matters only to sdist builds."""
    environment, today = inputs.environment, date.today()
    requirements = [
        requirement for requirement in environment.parsed_requirements if not requirement.marker
    ]
    found = [candidates(requirement, releases)[-1] for requirement in requirements]
    day = min(today, named_day(environment) or day_after(found) or today)
    # Not every package need have a wheel: the user may have built some from source.
    wheels = {p: sum(p in r.pythons for r in found) for p in allowed_pythons(inputs)}
    best = [python for python, count in wheels.items() if count == max(wheels.values())]
    if inputs.needs:
        best = [p for p in best if p in pythons_in(inputs.needs.requires_python)] or best
    on_gpu = [r for r in found if known.family(r.name) == _backend_on_gpu(inputs)]
    cuda = stack_for(inputs.backend, on_gpu[0].version) if on_gpu else None
    # Where CUDA was no pip package, no freeze can list it.
    additions = _cuda_additions(cuda, requirements, releases) if cuda else {}
    return Recipe(
        requirements=(*environment.requirements, *additions),
        libraries=cuda.libraries if cuda else (),
        python=environment.python or preferred_python(best, day),
        cutoff=day,
        pins=tuple(map(str, requirements)),
        exempt=later_than(day, [*found, *additions.values()]),
        notes=tuple(f"{release} is added for the GPU" for release in additions.values()),
    )


def _backend_on_gpu(inputs: LockInputs) -> str | None:
    """The backend to take with its CUDA. Where it has none, planning refuses the cell."""
    has_cuda = not why_no_cuda_build(inputs.backend, inputs.platform)
    return inputs.backend if inputs.device == "gpu" and has_cuda else None


def _cuda_additions(
    cuda: Stack, requirements: Iterable[Requirement], releases: ReleaseLookup
) -> dict[str, Release]:
    """The pins that a stack adds, with their releases. The user's own choice of one wins."""
    named = {requirement.name for requirement in requirements}
    pins = [pin for pin in map(parse_requirement, cuda.add) if pin.name not in named]
    return {str(pin): candidates(pin, releases)[-1] for pin in pins}


def _requirements(inputs: LockInputs) -> tuple[list[Requirement], list[Requirement]]:
    """The environment's own requirements, and what the script and the backend add to them."""
    own = inputs.environment.parsed_requirements
    backend = (Requirement(name) for name in known.BACKEND_PACKAGES.get(inputs.backend, ()))
    added: dict[str, Requirement] = {}
    for requirement in (*map(parse_requirement, inputs.dependencies), *backend):
        if all(requirement.family != other.family for other in own):
            added.setdefault(requirement.family, requirement)
    constraints = inputs.environment.terms.constraints if inputs.environment.terms else ()
    bounds = [parse_requirement(text) for text in constraints]
    return constrained(own, bounds), constrained(added.values(), bounds, yielding=True)
