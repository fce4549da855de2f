"""A sweep: one environment for each release in a range."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from harness.envs.candidates import candidates
from harness.envs.lock_inputs import LockInputs
from harness.envs.needs import Needs
from harness.envs.recipe import make_recipe
from harness.envs.release import IndexDown, Release
from harness.errors import InputError, Unavailable
from harness.frameworks.packages import FOLLOWERS
from harness.plan.cell import Cell
from harness.plan.environments import as_requested, distinct, find_environment, find_environments
from harness.plan.request import PlanRequest
from harness.spec.assignments import without_secrets
from harness.spec.environment import Environment, from_requirements
from harness.spec.inputs import script_word
from harness.spec.matrix import Matrix
from harness.spec.repro import Repro
from harness.spec.requirements import Requirement, parse_range, parse_requirement
from harness.spec.source_packages import SourcePackage
from harness.text import listed


class Catalog(Protocol):
    """What planning may ask about the package index."""

    @property
    def platform(self) -> str: ...

    def releases(self, name: str) -> Sequence[Release]: ...


def lock_inputs_of(cell: Cell, platform: str) -> LockInputs:
    """All that the resolver must know to lock a cell's environment."""
    project = cell.repro.project
    declared = project.requirements if project else ()
    return LockInputs(
        environment=cell.environment,
        platform=platform,
        backend=cell.backend,
        device=cell.device,
        dependencies=tuple(text for text in cell.repro.dependencies if text not in declared),
        requires_python=cell.repro.requires_python,
        needs=Needs.of(project) if project else None,
        for_tests=cell.repro.suite is not None,
    )


def releases_in(span: Requirement, catalog: Catalog) -> list[Release]:
    """Every final release, in version order, without yanked ones."""
    try:
        return candidates(span, catalog.releases)
    except IndexDown:
        raise
    except Unavailable as error:
        raise InputError(f"{span}: {error}") from None


def sweep_environments(
    repros: Sequence[Repro], releases: Sequence[Release], matrix: Matrix, request: PlanRequest
) -> list[Environment]:
    """One environment for each release and each --env, whose other packages are held still."""
    span = parse_range(request.sweep or "")
    bases: list[Environment | None] = [*find_environments(request.env, matrix)]
    for text, base in zip(request.env, bases, strict=False):
        if base and _only_pins(base, span) and text not in matrix.environments:
            raise InputError(
                f"--env {base.argument} pins the package whose releases are tried, and nothing "
                f"else. Drop it, or put its bounds in the range {span}"
            )
    flags = request.replace(cell=()).to_words()
    words = (*(script_word(repro.path) for repro in repros), *flags)
    pairs = [(base, str(release.version)) for base in bases or [None] for release in releases]
    made = [with_release(base, span, version) for base, version in pairs]
    # Two of the matrix's environments may have the same packages, and another day or Python.
    # Each is then named for its base, so that neither is taken for the other.
    forms: dict[str, set[str]] = {}
    for environment in made:
        forms.setdefault(environment.name, set()).add(environment.model_dump_json())
    environments = []
    for (base, version), environment in zip(pairs, made, strict=True):
        if base and len(forms[environment.name]) > 1:
            environment = environment.replace(name=_name(span, version, base))
        environments.append(as_requested(environment, request).replace(sweep=words))
    return distinct(environments)


def replaced_pins(sweep: str | None, texts: Sequence[str], matrix: Matrix) -> Iterator[str]:
    """A sentence for each --env that has its own say on the package that the sweep moves."""
    for text in texts if sweep else ():
        span = parse_range(sweep or "")
        if pins := _own_pins(find_environment(text, matrix), span):
            dropped = listed([str(pin) for pin in pins])
            place = f"--env {without_secrets(text)}"
            yield f"Each release of {span} takes the place of {dropped} in {place}."


def _only_pins(base: Environment, span: Requirement) -> bool:
    """Whether `base` is one bound on the swept package, so that a sweep leaves nothing of it."""
    pins = [pin for pin in _own_pins(base, span) if pin.specifier or pin.channel]
    return base.names_releases and pins == base.parsed_requirements and not base.variables


def _own_pins(base: Environment, span: Requirement) -> list[Requirement]:
    """What `base` asks of the swept package, beyond having it."""
    if any(source.requirement.family == span.family for source in base.sources):
        raise InputError(
            f"--env {base.argument} builds {span.name} from source, and {span} is a range of its "
            "releases. Run the two apart, or search its commits with `bisect --repo`"
        )
    same = (one for one in base.parsed_requirements if one.family == span.family)
    return [one for one in same if one != replace(span, specifier="", channel="")]


def with_release(base: Environment | None, span: Requirement, version: str) -> Environment:
    """The swept package at one version, and the other packages of `base` as they are."""
    pin = replace(span, specifier=f"=={version}", channel="")
    if base is None:
        return from_requirements([pin])
    if base.taken_as_is:
        raise InputError(f"--env {base.argument} is taken as it is, so no release can be put in it")
    others = [other for other in base.parsed_requirements if other.family != span.family]
    if base.names_releases:
        environment = from_requirements([pin, *others], base.sources)
        environment = environment.with_variables(base.variables)
    else:
        # A file's jaxlib fits only the file's jax.
        texts = tuple(str(r) for r in (pin, *others) if r.family != FOLLOWERS.get(span.family))
        environment = Environment(
            name=_name(span, version, base),
            argument=" ".join(texts),
            # Resolved, not frozen: another release may need a package that the file lacks.
            kind="requirements",
            requirements=texts,
        )
        if terms := base.thawed().terms:
            moved = (span.family, FOLLOWERS.get(span.family))
            bounds = (t for t in terms.constraints if parse_requirement(t).family not in moved)
            environment = environment.with_terms(terms.replace(constraints=tuple(bounds)))
        # The name of `base` already tells it from the same file with other variables.
        environment = environment.with_variables(base.variables).replace(name=environment.name)
    return environment.replace(as_of=base.as_of, python=base.python, backends=base.backends)


def with_source(
    base: Environment, source: SourcePackage, extra: Sequence[Requirement] = ()
) -> Environment:
    """A package from source, in place of any release of it, and the other packages of `base`."""
    if base.taken_as_is:
        raise InputError(f"--env {base.argument} is taken as it is, so no commit can be put in it")
    package = source.requirement.family
    own = [one for one in base.parsed_requirements if one.family == package]
    source = source.replace(extras=own[0].extras) if own else source
    others = [one for one in base.parsed_requirements if one.family != package]
    sources = [source, *(one for one in base.sources if one.requirement in others)]
    environment = from_requirements([*others, *extra], sources).with_variables(base.variables)
    if not base.names_releases:
        # Resolved, not frozen: a commit may need a package that the file lacks.
        name, terms = f"{source.column}+{base.name}", base.thawed().terms
        environment = environment.replace(name=name, kind="requirements", terms=terms)
    return environment.replace(as_of=base.as_of, python=base.python, backends=base.backends)


def _name(span: Requirement, version: str, base: Environment) -> str:
    return f"{span.name}-{version}+{base.name}"


def on_one_python(cells: Sequence[Cell], catalog: Catalog) -> list[Cell]:
    """The cells, with as many as can on one Python, so that it is not what differs among them."""
    options: dict[tuple[str, str], set[str]] = {}
    order: dict[str, None] = {}
    for cell in cells:
        place = (cell.environment.name, cell.backend)
        # Which Pythons a source allows is not known before it is built.
        if place not in options and not (cell.environment.python or cell.environment.sources):
            with suppress(Unavailable):
                pythons = make_recipe(
                    lock_inputs_of(cell, catalog.platform), catalog.releases
                ).pythons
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
