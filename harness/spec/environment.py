"""An environment as the user asks for it, before anything is resolved."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, PlainSerializer

from harness.errors import InputError
from harness.frameworks.packages import BACKENDS
from harness.frameworks.variables import BACKEND_VARIABLE
from harness.spec.assignments import (
    assignment_words,
    name_suffix,
    recorded_values,
    with_home_expanded,
)
from harness.spec.day_and_python import TODAY as TODAY
from harness.spec.day_and_python import AsOf as AsOf
from harness.spec.day_and_python import Python as Python
from harness.spec.day_and_python import parse_as_of as parse_as_of
from harness.spec.day_and_python import parse_python as parse_python
from harness.spec.env_files.terms import Terms
from harness.spec.requirements import (
    Requirement,
    check_no_overlap,
    parse_requirement,
    parse_requirements,
)
from harness.spec.source_packages import SourcePackage, split_sources, without_logins
from harness.value import Value

# Not every .yaml or .toml: ruamel.yaml is a package.
_FILE_NAME = re.compile(
    r".*\.(txt|lock|in|yml)|(environment|pyproject|pylock)\S*\.(yaml|toml)", re.I
)

_Variables = Annotated[
    dict[str, str],
    AfterValidator(lambda given: {n: with_home_expanded(n, value) for n, value in given.items()}),
    PlainSerializer(recorded_values, dict[str, str]),
]


class Environment(Value):
    """A column of the matrix, as the user asked for it. Resolving it gives a `Lock`.

    Other modules branch on the properties below, and not on `kind`. Check their callers when you
    add a kind.
    """

    name: str
    # How to ask for it again after `--env`.
    argument: str
    # releases:     pins, resolved as of their day
    # requirements: a requirements file, resolved as pip would
    # freeze:       exactly these packages, unless `terms` says to make up for what they lack
    # interpreter, image: taken as they are, from `location`
    kind: Literal["releases", "requirements", "freeze", "interpreter", "image"] = "releases"
    requirements: tuple[str, ...] = ()
    location: str = ""
    hashes: dict[str, tuple[str, ...]] = {}
    as_of: str | None = None
    python: str | None = None
    backends: tuple[str, ...] = ()
    # Set for scripts that run in it. They have no part in its lock, so nothing is built anew.
    # A value that may be a secret is not stored.
    variables: _Variables = {}
    # Made up by a search, to swap a package. It is no release, so has no column in a grid.
    trial: bool = False
    # If a sweep made it, the words after `run` that plan that sweep. `argument` may not be enough.
    sweep: tuple[str, ...] | None = None
    # What its file says besides the requirements. None if there is nothing.
    terms: Terms | None = None
    # The packages that are built from source. `requirements` has the bare name of each.
    sources: tuple[SourcePackage, ...] = ()
    # Whether a stranger may have chosen its packages, as the author of a pull request does. None
    # of their code may then run outside a cell, so only wheels are installed.
    untrusted: bool = False

    @property
    def parsed_requirements(self) -> list[Requirement]:
        return [parse_requirement(text) for text in self.requirements]

    @property
    def pins(self) -> dict[str, str]:
        """The exact versions that it asks for, by the everyday name of each package."""
        return {one.family: one.exact for one in self.parsed_requirements if one.exact}

    @property
    def taken_as_is(self) -> bool:
        """Whether it exists already, so is inspected and never resolved or built."""
        return self.kind in ("interpreter", "image")

    @property
    def is_image(self) -> bool:
        return self.kind == "image"

    @property
    def is_frozen(self) -> bool:
        """Whether it lists every package, so that nothing is added but an old GPU build's CUDA."""
        return self.kind == "freeze"

    @property
    def names_releases(self) -> bool:
        """Whether it names releases, whose other packages are resolved as of their day."""
        return self.kind == "releases"

    @property
    def argument_is_requirements(self) -> bool:
        """Whether its argument is its requirements, and not a name or a path."""
        words = [*_as_typed(self.requirements, self.sources), *assignment_words(self.variables)]
        return self.argument == " ".join(words) and self.argument != self.name

    @property
    def variables_in_words(self) -> str:
        """Its variables as a report shows them. Releases make a range only where this is equal."""
        return " ".join(f"{n}={v}" for n, v in sorted(recorded_values(self.variables).items()))

    def with_variables(self, variables: Mapping[str, str]) -> "Environment":
        """A copy that also sets these. That makes it another column, so it is renamed."""
        backend = variables.get(BACKEND_VARIABLE)
        return self.replace(
            name=self.name + name_suffix(variables),
            argument=" ".join([self.argument, *assignment_words(variables)]),
            variables={**self.variables, **variables},
            backends=(backend,) if backend in BACKENDS else self.backends,
        )

    def with_sources(self, sources: Sequence[SourcePackage]) -> "Environment":
        """A copy in which these packages come from source. Its name stays."""
        families = {source.requirement.family for source in sources}
        others = (str(one) for one in self.parsed_requirements if one.family not in families)
        requirements = (*(str(source.requirement) for source in sources), *others)
        words = [*_as_typed(requirements, sources), *assignment_words(self.variables)]
        return self.replace(
            argument=" ".join(words),
            requirements=requirements,
            sources=tuple(sources),
            untrusted=True,
        )

    def thawed(self) -> "Environment":
        """A freeze as plain requirements, to which the resolver may add. Others are unchanged."""
        return self.without_filling().replace(kind="requirements") if self.is_frozen else self

    def without_filling(self) -> "Environment":
        """A copy of a freeze that gains nothing, whatever its packages require."""
        return self.with_terms(self.terms.replace(gaps="keep")) if self.terms else self

    def with_terms(self, terms: Terms) -> "Environment":
        return self.replace(terms=None if terms == Terms() else terms)

    def with_date_and_python(self, as_of: str | None, python: str | None) -> "Environment":
        """A copy with this date and Python. That makes it another column, so it is renamed."""
        name = self.name
        if python and python != self.python:
            name += f"+py{python}"
        if as_of and as_of != self.as_of:
            name += f"@{as_of}"
        return self.replace(name=name, as_of=as_of or self.as_of, python=python or self.python)


def from_requirements(
    requirements: list[Requirement], sources: Sequence[SourcePackage] = ()
) -> Environment:
    """An environment of these releases and sources, named after them. Raises ValueError."""
    built = {source.requirement: source for source in sources}
    families = [source.requirement.family for source in sources]
    for one in (*requirements, *built):
        if families.count(one.family) > (one in built):
            raise ValueError(f"{one.family} is named twice, and comes from source: keep one")
    requirements = [*(one for one in built if one not in requirements), *requirements]
    check_no_overlap(requirements)
    texts = tuple(map(str, requirements))
    parts = (built[r].column if r in built else str(r).replace("==", "-") for r in requirements)
    return Environment(
        name="+".join(parts),
        argument=" ".join(_as_typed(texts, sources)),
        requirements=texts,
        sources=tuple(sources),
        untrusted=bool(sources),
    )


def _as_typed(requirements: Sequence[str], sources: Sequence[SourcePackage]) -> list[str]:
    """The requirements, with each source's place beside its name."""
    places = {str(source.requirement): str(source) for source in sources}
    return [places.get(text, text) for text in requirements]


def from_argument(text: str) -> Environment:
    """`--env` with requirements and sources, the path of a file or interpreter, or image:NAME."""
    if text.startswith("image:"):
        return from_image(text)
    path = Path(os.path.expanduser(text))
    if os.path.isfile(path) or os.path.isfile(path / "bin" / "python"):
        return from_path(path)
    is_checkout = any(os.path.isfile(path / name) for name in ("pyproject.toml", "setup.py"))
    if text.startswith("git+") or (is_checkout and re.search(r"/|^\.", text)):
        place = without_logins(text)
        raise InputError(f"--env {place}: name the package too, as in 'NAME @ {place}'")
    try:
        rest, sources = split_sources(text)
        if "://" not in rest and ("/" in rest or _FILE_NAME.fullmatch(rest)):
            raise InputError(f"--env {rest}: no such file or environment")
        requirements = parse_requirements(rest)
        if not (requirements or sources):
            raise ValueError("give requirements, such as keras==3.6.0")
        return from_requirements(requirements, sources)
    except ValueError as error:
        raise InputError(f"--env: {error}") from None


def from_image(text: str) -> Environment:
    """The environment that `image:NAME` stands for: a Docker image, taken as it is."""
    image = text.removeprefix("image:")
    if not re.fullmatch(r"\w[\w.:/@-]*", image):
        raise InputError(f"--env {text}: name an image, as in image:tensorflow/tensorflow:2.1.0")
    name = re.sub(r"[/:@]", "-", image)
    return Environment(name=name, argument=text, kind="image", location=image)


def from_path(path: Path) -> Environment:
    """The environment that a file or folder stands for."""
    if path.is_dir() or re.fullmatch(r"python[\d.]*", path.name):
        return from_interpreter(path)
    return from_requirements_file(path)


def from_interpreter(path: Path) -> Environment:
    """A Python, or a virtual environment's folder, taken as it is."""
    # Not resolved: a virtual environment's python is a link to the Python without its packages.
    python = (path / "bin" / "python" if path.is_dir() else path).absolute()
    name = python.parent.parent.name.lstrip(".") or python.name
    return Environment(name=name, argument=str(path), kind="interpreter", location=str(python))


def from_requirements_file(path: Path) -> Environment:
    """The environment that a file of any format lists. One that may list all of it is a freeze."""
    # Imported late: most commands name no file.
    from harness.spec.env_files.formats import read_listing

    listing = read_listing(path)
    return Environment(
        name=path.stem,
        argument=str(path),
        kind="freeze" if listing.is_whole else "requirements",
        requirements=tuple(map(str, listing.requirements)),
        hashes=listing.hashes,
        as_of=listing.as_of,
        python=listing.python,
    ).with_terms(listing.terms())
