"""Which package a repository holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.envs.release import IndexDown
from harness.envs.sources.building import Sources
from harness.envs.sources.repository import Repository
from harness.envs.sources.snapshot import names_at
from harness.errors import InputError, Unavailable
from harness.frameworks.building import NOT_BUILT, package_of_repository, why_not_built
from harness.frameworks.packages import family
from harness.spec.project.source_task import has_packaging


@dataclass(frozen=True)
class Subject:
    """The package of a --repo, at the commits that a command is about."""

    location: str
    commits: tuple[str, ...]
    package: str
    # The top-level names that any of them makes importable.
    modules: tuple[str, ...]


def check_is_built(location: str) -> None:
    """Raise InputError, before anything is fetched, for the repository of a compiled framework."""
    if reason := why_not_built(package_of_repository(location)):
        raise InputError(reason)


def identify(sources: Sources, repository: Repository, commits: Sequence[str]) -> Subject:
    """The package at these commits, by their wheels.

    Raises InputError if there is no package, and Unavailable if none of the commits builds.
    """
    tops = [names_at(repository, commit) for commit in commits]
    for package in (name for name in NOT_BUILT if name in tops[0]):
        raise InputError(why_not_built(package))
    if not any(map(has_packaging, tops)):
        raise InputError(
            f"{repository} is no package: it has no pyproject.toml or setup.py. If the package "
            "lies in a folder of a clone, name that folder"
        )
    wheels, errors = [], []
    for commit in commits:
        try:
            wheels.append(sources.built_at(repository.location, commit).wheel)
        except IndexDown:
            raise
        except Unavailable as error:
            errors.append(error)
    if not wheels:
        raise errors[0]
    modules = sorted({module for wheel in wheels for module in wheel.modules})
    return Subject(repository.location, tuple(commits), family(wheels[-1].name), tuple(modules))
