"""matrix.yaml: named environments, and the profiles that group them."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator, model_validator

from harness.errors import InputError, nearest
from harness.spec.assignments import variable_names
from harness.spec.environment import (
    AsOf,
    Environment,
    Python,
    from_interpreter,
    from_requirements,
    from_requirements_file,
)
from harness.spec.repro import Variables
from harness.spec.requirements import (
    check_no_overlap,
    normalised,
    parse_requirement,
    parse_requirements,
)
from harness.spec.source_packages import split_sources
from harness.spec.user_files import read_text
from harness.spec.validation import (
    Backend,
    Device,
    Many,
    Mistake,
    Name,
    UserTable,
    one_or_many,
    validate,
)
from harness.spec.yaml_text import parse_yaml

DEFAULT_PROFILE = "default"

_SOURCES = ("packages", "requirements", "lock", "interpreter", "image")


def matching(patterns: tuple[str, ...], name: str) -> bool:
    """Whether a name fits any of some shell patterns. With none, every name does.

    Brackets are also tried as plain text, since names hold extras: `tensorflow[and-cuda]`.
    """
    readings = (reading for p in patterns for reading in (p, p.replace("[", "[[]")))
    return not patterns or any(fnmatchcase(name, reading) for reading in readings)


class _Entry(UserTable):
    """One item under `environments`."""

    packages: tuple[str, ...] = ()
    requirements: str = ""
    lock: str = ""
    interpreter: str = ""
    image: str = ""
    as_of: AsOf | None = None
    python: Python | None = None
    backends: Many[Backend] = ()
    env: Variables = {}

    @model_validator(mode="wrap")
    @classmethod
    def _packages_alone(cls, data: Any, handler: Any) -> Any:
        return handler({"packages": data} if isinstance(data, str | list) else data)

    @field_validator("packages", mode="before")
    @classmethod
    def _read_packages(cls, value: Any) -> Any:
        texts = (item for item in one_or_many(value) if isinstance(item, str))
        for name in variable_names(" ".join(texts)):
            raise ValueError(f"{name} is a variable, not a package: put it under the key `env`")
        # One that names a source is read later, when the folder that its path starts at is known.
        return [
            text
            for item in one_or_many(value)
            for text in ([item] if isinstance(item, str) and "@" in item else normalised([item]))
        ]

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(bool(getattr(self, source)) for source in _SOURCES) != 1:
            raise ValueError(f"give exactly one of: {', '.join(_SOURCES)}")
        if (self.interpreter or self.image) and (self.python or self.as_of):
            raise ValueError("an interpreter or image is taken as it is: it has no python or as-of")
        check_no_overlap([parse_requirement(text) for text in self.packages if "@" not in text])
        return self

    def environment(self, name: str, folder: Path) -> Environment:
        found = Environment(name=name, argument=name, requirements=self.packages)
        if any("@" in text for text in self.packages):
            found = self._with_sources(folder)
        elif self.image:
            found = found.replace(kind="image", location=self.image)
        elif self.interpreter:
            found = from_interpreter(folder / Path(self.interpreter).expanduser())
        elif self.requirements:
            found = from_requirements_file(folder / self.requirements).thawed()
        elif self.lock:
            found = from_requirements_file(folder / self.lock)
            if found.terms and found.terms.gaps == "resolve":
                found = found.without_filling()
            if not found.is_frozen:
                raise InputError(
                    f"{self.lock} has unpinned lines, or is no lock: name it under `requirements`"
                )
        return found.with_variables(self.env).replace(
            name=name,
            argument=name,
            as_of=self.as_of or found.as_of,
            python=self.python or found.python,
        )

    def _with_sources(self, folder: Path) -> Environment:
        try:
            parts = [split_sources(text, folder) for text in self.packages]
            requirements = [one for rest, _ in parts for one in parse_requirements(rest)]
            return from_requirements(requirements, [one for _, some in parts for one in some])
        except ValueError as error:
            raise InputError(str(error)) from None


class Filter(UserTable):
    """Cells picked by shell patterns. An empty field picks all."""

    repros: Many[str] = ()
    variants: Many[str] = ()
    environments: Many[str] = ()

    def picks(self, repro: str, variant: str, environment: str) -> bool:
        return (
            matching(self.repros, repro)
            and matching(self.variants, variant)
            and matching(self.environments, environment)
        )


class Profile(Filter):
    """A named part of the matrix, which --profile runs."""

    backends: Many[Backend] = ()
    devices: Many[Device] = ()
    exclude: tuple[Filter, ...] = ()


class _File(UserTable):
    """matrix.yaml as it is written."""

    environments: dict[Name, _Entry]
    profiles: dict[Name, Profile] = {}
    backends: Many[Backend] = ()
    devices: Many[Device] = ("cpu",)
    env: Variables = {}
    repros: str = "repros"

    @model_validator(mode="after")
    def _profiles_name_environments(self) -> Self:
        for name, profile in self.profiles.items():
            places: list[tuple[Filter, tuple[str | int, ...]]] = [(profile, ())]
            places += [(rule, ("exclude", i)) for i, rule in enumerate(profile.exclude)]
            for rule, place in places:
                for i, pattern in enumerate(rule.environments):
                    if not any(matching((pattern,), known) for known in self.environments):
                        hint = nearest(pattern, self.environments)
                        message = f"no environment is named {pattern!r}.{hint}"
                        raise Mistake(message, "profiles", name, *place, "environments", i)
        return self


@dataclass(frozen=True)
class Matrix:
    """A matrix.yaml that has been read and checked."""

    path: Path
    environments: dict[str, Environment]
    profiles: dict[str, Profile]
    devices: tuple[str, ...]
    variables: dict[str, str]
    repro_folder: Path

    def profile(self, name: str) -> Profile:
        if name not in self.profiles:
            hint = nearest(name, self.profiles)
            raise InputError(f"--profile: {self.path} has no profile {name!r}.{hint}")
        return self.profiles[name]

    def scripts(self) -> dict[str, Path]:
        """The files of its repros, by name."""
        paths = sorted(self.repro_folder.glob("*.py"))
        return {path.stem: path for path in paths if not path.name.startswith(("_", "."))}


def load_matrix(path: Path) -> Matrix:
    """Read a matrix.yaml. Raises InputError with the line of each mistake."""
    document = parse_yaml(read_text(path), path)
    file = validate(_File, document.data, path, document.line_of)
    environments = {}
    for name, entry in file.environments.items():
        try:
            environment = entry.environment(name, path.parent)
        except InputError as error:
            line = document.line_of(("environments", name))
            raise InputError(f"{path}:{line}: environments.{name}: {error}") from None
        environments[name] = environment.replace(
            backends=entry.backends or environment.backends or file.backends
        )
    matrix = Matrix(
        path=path,
        environments=environments,
        profiles={DEFAULT_PROFILE: Profile()} | file.profiles,
        devices=file.devices,
        variables=file.env,
        repro_folder=path.parent / file.repros,
    )
    scripts = matrix.scripts()
    for name, profile in file.profiles.items():
        for pattern in (p for rule in (profile, *profile.exclude) for p in rule.repros):
            if scripts and not any(matching((pattern,), script) for script in scripts):
                raise InputError(
                    f"{path}:{document.line_of(('profiles', name))}: profiles.{name}: "
                    f"no repro is named {pattern!r}.{nearest(pattern, scripts)}"
                )
    return matrix


def find_matrix(given: Path | None) -> Path:
    """The file that was named, else the one in the working folder, else the one we ship."""
    if given:
        return given
    return Path("matrix.yaml") if Path("matrix.yaml").exists() else bundled_matrix()


def bundled_matrix() -> Path:
    """The matrix.yaml that we ship: in the wheel, or else at the root of a checkout."""
    package = Path(__file__).resolve().parent.parent
    in_wheel = package / "bundled" / "matrix.yaml"
    return in_wheel if in_wheel.exists() else package.parent / "matrix.yaml"
