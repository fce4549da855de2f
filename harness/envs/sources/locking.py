"""Putting wheels that were built from source into a lock. Pure.

The resolver is shown each wheel as the only release of its package, dated as its commit. So the
day, the Python and the backend are chosen as for a release, and the index is not asked about it.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from packaging.requirements import InvalidRequirement
from packaging.requirements import Requirement as Pep508
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness.envs.lock import Lock, LockedSource, Package
from harness.envs.lock_inputs import LockInputs, pythons_in
from harness.envs.release import Release, ReleaseLookup
from harness.envs.sources.building import BuiltSource
from harness.errors import Unavailable
from harness.frameworks.packages import family
from harness.spec.environment import Environment
from harness.text import listed


def as_releases(built: Sequence[BuiltSource], releases: ReleaseLookup) -> ReleaseLookup:
    """A lookup in which each of these packages has one release, and the others have their own."""
    own = {
        one.wheel.name: [
            Release(
                one.wheel.name,
                _plain_version(one),
                one.day,
                yanked=False,
                pythons=frozenset(pythons_in(one.wheel.requires_python)),
            )
        ]
        for one in built
    }
    return lambda name: own[name] if name in own else releases(name)


def pinned_to(built: Sequence[BuiltSource], inputs: LockInputs) -> LockInputs:
    """The inputs with each source pinned to that release. Raises Unavailable."""
    by_family = {family(one.wheel.name): one for one in built}
    for one in built:
        _check_requirements(one, inputs.environment)
    requirements = (
        replace(asked, name=one.wheel.name, specifier=f"=={_plain_version(one)}") if one else asked
        for asked in inputs.environment.parsed_requirements
        for one in [by_family.get(asked.family)]
    )
    environment = inputs.environment.replace(requirements=tuple(map(str, requirements)))
    return replace(inputs, environment=environment)


def facts_for_a_lock(built: Sequence[BuiltSource], environment: Environment) -> list[object]:
    """The part of these wheels that decides a lock. An edit to their code changes none of it."""
    facts = {"name", "version", "requires", "requires_python"}
    return [
        [one.wheel.model_dump(include=facts), None if environment.as_of else str(one.day)]
        for one in built
    ]


def with_wheels(lock: Lock, built: Sequence[BuiltSource]) -> Lock:
    """A lock that was made for wheels with the same facts, with these very wheels in it."""
    packages, sources, notes = dict(lock.packages), {}, list(lock.notes)
    for one in built:
        wheel = one.wheel
        packages[wheel.name] = Package(version=wheel.version, hashes=(f"sha256:{wheel.sha256}",))
        sources[wheel.name] = LockedSource(
            label=one.label,
            commit=one.commit,
            edited=one.edited,
            wheel=wheel.path,
            modules=wheel.modules,
        )
        notes.append(
            f"{wheel.name} is built from {sources[wheel.name].in_words}, and is no release"
        )
        if one.lacks:
            notes.append(f"{wheel.name} is built without its submodules: {listed(one.lacks)}")
    return lock.replace(packages=packages, sources=sources, notes=tuple(notes))


def _plain_version(built: BuiltSource) -> Version:
    """Its version without a `.dev` or a `+local`, which would make it a nightly."""
    return Version(Version(built.wheel.version).base_version)


def _check_requirements(built: BuiltSource, environment: Environment) -> None:
    """Raise Unavailable for a requirement that is not on the index, unless --env names it."""
    name = built.wheel.name
    try:
        required = [Pep508(text) for text in built.wheel.requires]
    except InvalidRequirement:
        raise Unavailable(f"{name} has a requirement that is not valid") from None
    named = {one.name for one in environment.parsed_requirements}
    always = [r for r in required if not re.fullmatch(r'extra == "[^"]*"', str(r.marker))]
    with_extras = any(one.extras for one in environment.sources if one.name == name) or any(
        canonicalize_name(one.name) == name for one in always
    )
    for one in required if with_extras else always:
        if one.url:
            # uv would fetch and build it outside any sandbox.
            raise Unavailable(f"{name} takes {one.name} from a URL, which is not followed")
        if canonicalize_name(one.name) in set(built.private) - named:
            raise Unavailable(
                f"{name} takes {one.name} from a path or from git, so it is not looked up on your "
                f"index. Name it in --env too, as a release or as `{one.name} @ PATH`"
            )
