"""The environments that flags name, and the one that a script gets when they name none."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.errors import InputError, closest, nearest
from harness.files import digest
from harness.frameworks.defaults import LEADING_PACKAGE
from harness.frameworks.packages import HEADLINE
from harness.plan.request import CellRequest
from harness.spec.assignments import split_variables
from harness.spec.environment import Environment, from_argument
from harness.spec.matrix import Matrix
from harness.spec.repro import Repro
from harness.spec.requirements import Requirement, parse_requirement


def find_environment(text: str, matrix: Matrix) -> Environment:
    """What one `--env` means: an environment, with any `NAME=VALUE` words as its variables."""
    try:
        rest, variables = (text, {}) if os.path.exists(text) else split_variables(text)
    except ValueError as error:
        raise InputError(f"--env: {error}") from None
    return _without_variables(rest, matrix).with_variables(variables)


def _without_variables(text: str, matrix: Matrix) -> Environment:
    """The environment of this name in the matrix, else requirements, a path or an image."""
    if text in matrix.environments:
        return matrix.environments[text]
    environment = from_argument(text)
    # `tf-2.1` reads as a package too, but nobody means that.
    looks_named = environment.names_releases and environment.requirements == (environment.name,)
    if looks_named and "." in text and closest(text, matrix.environments):
        hint = nearest(text, matrix.environments)
        raise InputError(f"--env: {matrix.path} has no environment {text!r}.{hint}")
    return environment


def find_environments(texts: Sequence[str], matrix: Matrix) -> list[Environment]:
    """What each `--env` means. Files of one name, such as two uv.lock, get their folders' names."""
    found = [find_environment(text, matrix) for text in texts]
    files: dict[str, dict[int, Path]] = {}
    for position, (text, one) in enumerate(zip(texts, found, strict=True)):
        path = Path(os.path.expanduser(text if os.path.exists(text) else split_variables(text)[0]))
        if os.path.isfile(path) and one.name.startswith(path.stem) and not one.taken_as_is:
            files.setdefault(one.name, {})[position] = Path(os.path.abspath(path))
    for name, paths in files.items():
        if len(distinct_paths := set(paths.values())) > 1:
            root = os.path.commonpath(list(distinct_paths))
            stems_differ = len({p.with_suffix("") for p in distinct_paths}) == len(distinct_paths)
            for position, path in paths.items():
                parts = (path.with_suffix("") if stems_differ else path).relative_to(root).parts
                longer = "-".join(parts) + name.removeprefix(path.stem)
                found[position] = found[position].replace(name=longer)
    return [_apart_by_place(one, found) for one in found]


def _apart_by_place(environment: Environment, others: Sequence[Environment]) -> Environment:
    """With a hash of its sources' places, if another has its name, as two forks' `master` do."""
    if any(one.name == environment.name and one.sources != environment.sources for one in others):
        places = digest(list(map(str, environment.sources)))[:4]
        return environment.replace(name=f"{environment.name}-{places}")
    return environment


def named_environments(
    texts: Sequence[str], matrix: Matrix, request: CellRequest
) -> list[Environment]:
    """The environments that these texts name, each once, with the request's date and Python."""
    return distinct(as_requested(one, request) for one in find_environments(texts, matrix))


def beside_a_source(matrix: Matrix, request: CellRequest) -> Environment:
    """The packages, day and Python that the flags ask for beside the package of a --repo."""
    empty = Environment(name="", argument="")
    named = find_environment(request.env[0], matrix) if request.env else empty
    return named.replace(as_of=request.as_of or named.as_of, python=request.python or named.python)


def as_requested(environment: Environment, request: CellRequest) -> Environment:
    """The environment with the date of --as-of and the Python of --python, if it can take them."""
    if environment.taken_as_is:
        return environment
    return environment.with_date_and_python(request.as_of, request.python)


def distinct(environments: Iterable[Environment]) -> list[Environment]:
    """Each environment once. Ids are made of names, so two of one name would share results."""
    by_name: dict[str, Environment] = {}
    for environment in environments:
        if by_name.setdefault(environment.name, environment) != environment:
            raise InputError(
                f"two environments are named {environment.name!r}, "
                "so their cells would share ids: rename one"
            )
    return list(by_name.values())


def apart_from(
    others: Sequence[Environment], environments: Sequence[Environment], suffix: str
) -> list[Environment]:
    """The environments, with a suffix on each that has the name of another but not its contents."""
    taken = {other.name: _contents(other) for other in others}
    return [
        one.replace(name=f"{one.name}+{suffix}")
        if taken.get(one.name, _contents(one)) != _contents(one)
        else one
        for one in environments
    ]


def _contents(one: Environment) -> object:
    packages = (
        one.kind,
        set(one.requirements),
        one.terms.constraints if one.terms else (),
        one.location,
        one.sources,
    )
    return packages, one.as_of, one.python, one.variables


def own_environment(repro: Repro) -> Environment:
    """A script's own dependencies, at their newest unless it pins them."""
    if repro.project:
        return _project_environment(repro)
    pinned = any(parse_requirement(text).specifier for text in repro.dependencies)
    first = [text for text in repro.dependencies if pinned or text == LEADING_PACKAGE]
    return Environment(
        name="declared" if pinned else "latest",
        argument="",
        requirements=tuple(first or repro.dependencies[:1]),
    )


def _project_environment(repro: Repro) -> Environment:
    """A project's own dependencies, as of the day of the framework that it holds back, or today."""
    held = [
        one
        for one in map(parse_requirement, repro.dependencies)
        if one.family in HEADLINE and one.has_upper_bound and not one.marker
    ]
    held.sort(key=lambda one: (not one.exact, HEADLINE.index(one.family)))
    leading = (Requirement(one.family, one.specifier) for one in held[:1])
    return Environment(name="declared", argument="", requirements=tuple(map(str, leading)))
