"""What a project needs of an environment, and how that joins what `--env` asks for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from harness.envs.candidates import candidates
from harness.envs.picker import Picker
from harness.envs.platforms import minor
from harness.envs.release import IndexDown, Release, ReleaseLookup
from harness.envs.settings import IndexSettings
from harness.errors import Unavailable
from harness.frameworks import packages as known
from harness.spec.env_files.markers import Target, holds
from harness.spec.environment import Environment
from harness.spec.repro import Project
from harness.spec.requirements import Requirement, index_digest, parse_requirement


@dataclass(frozen=True)
class Needs:
    """The part of a project that decides a lock. An edit to its code changes none of it."""

    project: str
    requirements: tuple[str, ...] = ()
    requires_python: str = ""
    # The distributions that come with the project's files.
    local: tuple[str, ...] = ()
    # Where each dependency comes from that is not on the user's index, in words.
    elsewhere: Mapping[str, str] = field(default_factory=dict)
    # For those of them that come from an index, a hash of its address.
    indexes: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, project: Project) -> "Needs":
        local = tuple(one.name for one in project.distributions if one.version)
        return cls(
            project.name,
            project.requirements,
            project.requires_python,
            local,
            project.elsewhere,
            project.indexes,
        )

    def served_by(self, settings: IndexSettings) -> "Needs":
        """The needs, less the objections to packages whose own index the user has set up."""
        usable = indexes_set_up(settings)
        rest = {
            n: words for n, words in self.elsewhere.items() if self.indexes.get(n) not in usable
        }
        return replace(self, elsewhere=rest)

    def on(self, platform: str, python: str | None) -> list[Requirement]:
        """The requirements that apply there, without markers, and as any build of a framework.

        With no Python, those that depend on it are left out.
        """
        found: dict[str, Requirement] = {}
        target = Target(minor(python or "3.0"), platform)
        for one in map(parse_requirement, self.requirements):
            if (python or "python_" not in one.marker) and holds(one.marker, target):
                # The device decides between a framework's CPU and CUDA builds.
                if one.family in known.FRAMEWORK_BACKENDS and "nightly" not in one.name:
                    one = replace(one, name=one.family, extras=())
                one = replace(one, marker="")
                found[one.family] = _both(found.get(one.family, one), one)
        return list(found.values())

    @property
    def depend_on_python(self) -> bool:
        return any("python_" in parse_requirement(text).marker for text in self.requirements)


def indexes_set_up(settings: IndexSettings) -> set[str]:
    """A hash of each of the user's indexes on which a private package may be looked up."""
    searched = settings.searched
    # Pooled indexes are all asked about every package, the public one too.
    return set(map(index_digest, searched)) if len(searched) < 2 or not settings.pooled else set()


def _both(first: Requirement, second: Requirement) -> Requirement:
    bounds = dict.fromkeys(f"{first.specifier},{second.specifier}".split(","))
    extras = tuple(sorted({*first.extras, *second.extras}))
    return replace(first, specifier=",".join(filter(None, bounds)), extras=extras)


def without_local(environment: Environment, needs: Needs) -> tuple[Environment, list[str]]:
    """The environment less what the project brings itself, and a note on each such package."""
    own = [one for one in environment.parsed_requirements if one.name in needs.local]
    if own and environment.names_releases:
        raise Unavailable(
            f"{own[0].name} comes from --project, so no other copy of it is installed: "
            "name a package that it depends on, or drop --project"
        )
    texts = tuple(t for t in environment.requirements if parse_requirement(t) not in own)
    notes = [f"{one} is left out, since --project provides {one.name}" for one in own]
    return environment.replace(requirements=texts), notes


def check_sources(needs: Needs, environment: Environment, wanted: Iterable[Requirement]) -> None:
    """Raise Unavailable for a dependency whose name on the user's index may be a stranger's."""
    named = {one.family for one in environment.parsed_requirements}
    for one in wanted:
        # A freeze lists a private package like any other, so only a typed name vouches for it.
        is_vouched = (
            environment.names_releases or environment.trial or one.family in known.PUBLIC_PACKAGES
        )
        if (place := needs.elsewhere.get(one.name)) and not (is_vouched and one.family in named):
            set_up = "Add that index to UV_INDEX. Or, if" if one.name in needs.indexes else "If"
            raise Unavailable(
                f"{needs.project} takes {one.name} from {place}, so it is not looked up on yours. "
                f"{set_up} yours has it, name it in --env. An interpreter in --env may have it too"
            )


def joined(
    own: Sequence[Requirement],
    added: Sequence[Requirement],
    leads: Sequence[Requirement],
    wanted: Sequence[Requirement],
) -> tuple[list[Requirement], list[Requirement]]:
    """An environment's own and added requirements with the project's, which bound no lead."""
    rest = {one.family: one for one in wanted}

    def with_need(one: Requirement) -> Requirement:
        need = None if one.marker else rest.pop(one.family, None)
        return _both(one, replace(need, specifier="") if one in leads else need) if need else one

    return list(map(with_need, own)), [*map(with_need, added), *rest.values()]


def pick_needs(
    picker: Picker, requirements: Sequence[Requirement], day: date | None, grace: timedelta
) -> list[Release]:
    """Pick or make room for what a resolver would miss. Returns the releases that are after `day`.

    A project may ask for a release that the environment's day had not seen. It then gets the first
    that will do, as it stood `grace` later. A bound that keeps to old releases narrows the Pythons.
    """
    late = []
    for one in sorted(requirements, key=lambda one: one.family not in known.BACKENDS):
        if one.family in picker.chosen or not (fitting := fitting_releases(one, picker.releases)):
            continue
        days = [release.uploaded or date.min for release in fitting]
        if day and min(days) > day:
            # With no floor, the first release of all is too often an empty one.
            picker.pick(one, min(days) + grace if one.specifier else None)
            late.append(picker.chosen[one.family])
        elif one.exact:
            picker.pick(one, day)
        elif one.has_upper_bound:
            pythons = picker.pythons & {python for r in fitting for python in r.pythons}
            if not pythons:
                raise Unavailable(f"no release of {one} has a wheel for this environment's Python")
            picker.pythons = pythons
    return late


def true_floors(versions: Mapping[str, str], environment: Environment) -> dict[str, str]:
    """Floors that these releases need and do not declare, each with the release that does.

    They count as a pin's own bounds. So there is none if the user named no environment, or bounded
    that package in it.
    """
    bounded = {one.name for one in environment.parsed_requirements if one.specifier}
    return {
        floor.add: f"{floor.package} {version}"
        for floor in known.TRUE_FLOORS
        if environment.argument and not environment.is_frozen
        if parse_requirement(floor.add).name not in bounded
        if (version := versions.get(floor.package))
        and Requirement(floor.package, floor.releases).allows(version)
    }


def fitting_releases(requirement: Requirement, releases: ReleaseLookup) -> list[Release]:
    """The final releases that fit. With none, it is for the resolver to find one or to say why."""
    try:
        return candidates(requirement, releases)
    except IndexDown:
        raise
    except Unavailable:
        return []


def check_bounds(needs: Needs, wanted: Iterable[Requirement], releases: ReleaseLookup) -> None:
    """Raise Unavailable for a bound that no release meets, which no pin can be blamed for."""
    for one in wanted:
        if one.specifier and not fitting_releases(one, releases):
            # Only a pre-release may fit.
            listed = releases(one.name)
            if listed and not any(one.allows(release.version) for release in listed):
                raise Unavailable(f"{needs.project} asks for {one}, and no release fits that")
