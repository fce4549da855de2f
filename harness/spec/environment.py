"""An environment as the user asks for it, before anything is resolved."""

import os
import re
from collections.abc import Mapping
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
        words = [*self.requirements, *assignment_words(self.variables)]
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


def from_requirements(requirements: list[Requirement]) -> Environment:
    """An environment of these releases, named after them."""
    check_no_overlap(requirements)
    texts = tuple(map(str, requirements))
    name = "+".join(text.replace("==", "-") for text in texts)
    return Environment(name=name, argument=" ".join(texts), requirements=texts)


def from_argument(text: str) -> Environment:
    """`--env` with requirements, the path of a freeze, lock or interpreter, or image:NAME."""
    if text.startswith("image:"):
        return from_image(text)
    path = Path(os.path.expanduser(text))
    if os.path.isfile(path) or os.path.isfile(path / "bin" / "python"):
        return from_path(path)
    if "://" not in text and ("/" in text or _FILE_NAME.fullmatch(text)):
        raise InputError(f"--env {text}: no such file or environment")
    try:
        requirements = parse_requirements(text)
        if not requirements:
            raise ValueError("give requirements, such as keras==3.6.0")
        return from_requirements(requirements)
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
