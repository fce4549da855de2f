"""Settling what a file leaves open, such as forks and conda's versions, by asking the index."""

from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

from harness.envs.candidates import candidates
from harness.envs.cutoff import day_after
from harness.envs.lock_inputs import LockInputs, allowed_pythons
from harness.envs.platforms import minor, preferred_python
from harness.envs.release import IndexDown, Release, ReleaseLookup
from harness.envs.settings import PYPI, IndexSettings
from harness.errors import Unavailable
from harness.frameworks.packages import BACKEND_PACKAGES, HEADLINE, family
from harness.spec.env_files.markers import Target, holds
from harness.spec.env_files.notes import (
    OTHER_INDEX,
    PART_OF_THE_PROJECT,
    left_out_note,
    other_build_note,
    some_of,
)
from harness.spec.env_files.terms import NO_INDEX, Terms
from harness.spec.requirements import Requirement, index_digest, parse_requirement

_LOOKUPS_AT_ONCE = 8


def settled(inputs: LockInputs, settings: IndexSettings, releases: ReleaseLookup) -> LockInputs:
    """The inputs with plain requirements that the index can meet. Raises Unavailable."""
    if not inputs.environment.terms:
        return inputs
    inputs = _with_indexes(_with_project_provided(inputs), settings)
    if terms_of(inputs).universal:
        inputs = for_one_target(inputs, releases)
    inputs = _without_unobtainable(_with_versions_of_their_day(inputs, releases), releases)
    if needed := sorted(_needed(inputs) & set(map(family, withheld(inputs)))):
        raise Unavailable(
            f"{some_of(needed)} cannot be had as this file has it, and the script needs it: "
            "pin a release in the file, or give --env the interpreter in which it is installed"
        )
    return inputs


def terms_of(inputs: LockInputs) -> Terms:
    return inputs.environment.terms or Terms()


def with_requirements(
    inputs: LockInputs, requirements: Iterable[Requirement], *notes: str, **terms: object
) -> LockInputs:
    """The inputs with other requirements, more notes, and some of their terms replaced."""
    old = terms_of(inputs)
    environment = inputs.environment.replace(
        requirements=tuple(map(str, requirements)),
        terms=old.replace(notes=tuple(dict.fromkeys((*old.notes, *notes))), **terms),
    )
    return replace(inputs, environment=environment)


def withheld(inputs: LockInputs) -> set[str]:
    """The packages that the file keeps from the index, and that no --project provides."""
    return set(terms_of(inputs).withheld) - set(inputs.needs.local if inputs.needs else ())


def _needed(inputs: LockInputs) -> set[str]:
    """The packages without which the script cannot run."""
    wanted = [*map(parse_requirement, inputs.dependencies)]
    if inputs.needs:
        wanted += inputs.needs.on(inputs.platform, inputs.environment.python)
    return {one.family for one in wanted} | set(BACKEND_PACKAGES.get(inputs.backend, ())[:1])


def _with_project_provided(inputs: LockInputs) -> LockInputs:
    """The inputs without saying that a package is left out, if --project provides it."""
    terms = terms_of(inputs)
    provided = set(terms.withheld) - withheld(inputs)
    left_out = {
        reason: tuple(name for name in names if name not in provided)
        for reason, names in terms.left_out.items()
        if not (provided and reason == PART_OF_THE_PROJECT)
    }
    return with_requirements(inputs, inputs.environment.parsed_requirements, left_out=left_out)


def _with_indexes(inputs: LockInputs, settings: IndexSettings) -> LockInputs:
    """Take packages of another index only if their names will not go to PyPI in its place."""
    terms = terms_of(inputs)
    own = set(map(index_digest, settings.searched))
    if terms.index and terms.index not in own and index_digest(PYPI) in own:
        if terms.index == NO_INDEX:
            cause, remedy = "has --no-index", "Set UV_NO_INDEX=1 and UV_FIND_LINKS"
        else:
            cause, remedy = "is for another index than PyPI", "Set UV_DEFAULT_INDEX to that index"
        raise Unavailable(
            f"this file {cause}, so its packages may be private, and were not looked up. "
            f"{remedy}. If all of them are public, you can take that out of the file instead"
        )
    taken = [parse_requirement(text) for text, index in terms.private.items() if index in own]
    names = [parse_requirement(t).name for t, index in terms.private.items() if index not in own]
    notes = [left_out_note(names, f"{OTHER_INDEX}, which is not in your settings")] * bool(names)
    requirements = [*inputs.environment.parsed_requirements, *taken]
    kept_out = {*terms.withheld, *names} - {one.name for one in requirements}
    return with_requirements(
        inputs, requirements, *notes, index="", private={}, withheld=tuple(sorted(kept_out))
    )


def for_one_target(inputs: LockInputs, releases: ReleaseLookup) -> LockInputs:
    """The inputs on one Python, with the lines whose markers hold there. Wheels choose it."""
    requirements = inputs.environment.parsed_requirements
    active = {
        python: [one for one in requirements if holds(one.marker, Target(python, inputs.platform))]
        for python in allowed_pythons(inputs)
    }
    _check_python(inputs)
    found = _newest(inputs, {one for some in active.values() for one in some}, releases)
    picks = {p: [r for one in some if (r := found.get(one))] for p, some in active.items() if some}
    if not picks:
        raise Unavailable(f"no line of this file applies to this Python on {inputs.platform}")
    lacking = {python: sum(python not in r.pythons for r in picks[python]) for python in picks}
    best = [python for python in picks if lacking[python] == min(lacking.values())]
    day = day_after(release for python in best for release in picks[python]) or date.today()
    python = inputs.environment.python or preferred_python(best, day)
    plain = dict.fromkeys(replace(one, marker="") for one in active[minor(python)])
    inputs = with_requirements(inputs, plain, universal=False)
    return replace(inputs, environment=inputs.environment.replace(python=python))


def _check_python(inputs: LockInputs) -> None:
    """Raise Unavailable if --python names one that the lock says nothing about."""
    python, covered = inputs.environment.python, terms_of(inputs).requires_python
    unnamed = replace(inputs, environment=inputs.environment.replace(python=None))
    if python and minor(python) not in allowed_pythons(replace(unnamed, requires_python="")):
        raise Unavailable(f"this lock is for Python {covered}, and not for {python}")


def _with_versions_of_their_day(inputs: LockInputs, releases: ReleaseLookup) -> LockInputs:
    """Bound each package that has no version by the newest release on the day it was built."""
    built = terms_of(inputs).built
    requirements = inputs.environment.parsed_requirements
    unknown = [one for one in requirements if one.name in built and not one.specifier]
    found = _newest(inputs, unknown, releases, built)
    # No pin: conda also rebuilds old releases, and then another package's bound may tell.
    bounds = {one: replace(one, specifier=f"<={r.version}") for one, r in found.items() if r}
    if not bounds:
        return inputs
    names = sorted((one.name for one in bounds), key=lambda name: name not in HEADLINE)
    note = (
        f"the file has no version of {some_of(names)}, so the newest on the day of conda's build "
        "is taken. `conda list --export` gives the versions"
    )
    return with_requirements(inputs, [bounds.get(one, one) for one in requirements], note, built={})


def _without_unobtainable(inputs: LockInputs, releases: ReleaseLookup) -> LockInputs:
    """Leave out those of the optional packages that the index cannot supply."""
    terms, environment = terms_of(inputs), inputs.environment
    inputs = with_public_builds(inputs, terms.optional)
    requirements, needed = inputs.environment.parsed_requirements, _needed(inputs)
    optional = [r for r in requirements if r.name in terms.optional and r.family not in needed]
    pythons = allowed_pythons(inputs)
    found = _newest(inputs, optional, releases)
    absent = [one for one, release in found.items() if not (release and release.pythons)]
    absent += [one for one, r in found.items() if r and one.exact and not r.pythons & pythons]
    # A machine's own packages often build only against that machine's libraries.
    unbuilt = [one for one, r in found.items() if r and r.needs_building and one not in absent]
    unbuilt = unbuilt if environment.is_frozen else []
    reasons = {
        "the index has no such release for this Python and platform": absent,
        "built from source, so taken only if another package requires it": unbuilt,
    }
    return with_requirements(
        inputs,
        [one for one in requirements if one not in absent and one not in unbuilt],
        *(left_out_note([r.name for r in some], why) for why, some in reasons.items() if some),
        optional=(),
        constraints=(*terms.constraints, *(str(replace(one, extras=())) for one in unbuilt)),
        # Another release of a framework would be another environment.
        withheld=(*terms.withheld, *(one.name for one in absent if one.family in HEADLINE)),
    )


def with_public_builds(inputs: LockInputs, names: Collection[str]) -> LockInputs:
    """The inputs with the index's build of each of these packages that has a local version."""
    requirements = inputs.environment.parsed_requirements
    local = [one for one in requirements if one.name in names and one != one.public]
    if not local:
        return inputs
    gaps = terms_of(inputs).gaps
    return with_requirements(
        inputs,
        [one.public if one in local else one for one in requirements],
        *map(other_build_note, local),
        # The index's build may require more, such as CUDA.
        gaps="fill" if gaps == "keep" else gaps,
    )


def _newest(
    inputs: LockInputs,
    requirements: Iterable[Requirement],
    releases: ReleaseLookup,
    days: dict[str, str] | None = None,
) -> dict[Requirement, Release | None]:
    """The newest release for each, by its day in `days`. A project's own are not looked up."""
    own = {*inputs.needs.local, *inputs.needs.elsewhere} if inputs.needs else set()

    def find(requirement: Requirement) -> Release | None:
        day = date.fromisoformat(days[requirement.name]) if days else None
        try:
            return candidates(requirement, releases, day)[-1]
        except IndexDown:
            raise
        except Unavailable:
            return None

    asked = [one for one in requirements if one.name not in own]
    with ThreadPoolExecutor(_LOOKUPS_AT_ONCE) as pool:
        return dict(zip(asked, pool.map(find, asked), strict=True))
