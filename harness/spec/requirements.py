"""Requirements as people type them: `TensorFlow==v2.15`, `keras >= 3.4, <3.8`, `tf==nightly`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Any

from packaging.requirements import InvalidRequirement
from packaging.requirements import Requirement as Pep508
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pydantic import BeforeValidator

from harness.files import digest
from harness.frameworks.packages import SPELLINGS, family

_CHANNEL = re.compile(r"==(latest|nightly)$", re.IGNORECASE)
_OPERATOR = re.compile(r"\s*(===|[<>=!~]=|[<>=])\s*(?:[vV](?=\d))?")
_MISSING_COMMA = re.compile(r"([<>=]\s*[vV]?\d[\w.*]*)\s+(?=[<>!])")
# A space or comma starts the next requirement, unless it is inside [extras].
_SEPARATOR = re.compile(r"[\s,]+(?=[A-Za-z0-9])(?![^\[]*\])")


@dataclass(frozen=True)
class Requirement:
    """One requirement. `channel` is `latest` or `nightly`, where that stood for a version."""

    name: str
    specifier: str = ""
    extras: tuple[str, ...] = ()
    channel: str = ""
    marker: str = ""

    @property
    def family(self) -> str:
        """The package's everyday name: `tensorflow` for `tensorflow-cpu`."""
        return family(self.name)

    @property
    def has_upper_bound(self) -> bool:
        """Whether it keeps out the releases after some version."""
        return any(mark in self.specifier for mark in ("==", "<", "~="))

    @property
    def exact(self) -> str | None:
        """The version, if just one is allowed."""
        match = re.fullmatch(r"===?([^,*]+)", self.specifier)
        return match[1] if match else None

    @property
    def public(self) -> "Requirement":
        """The same for any build of the release: `torch==2.5.1` for `torch==2.5.1+cu121`."""
        return replace(self, specifier=self.specifier.partition("+")[0])

    def allows(self, version: str | Version) -> bool:
        """Whether this version, which may be a pre-release, is within the specifier."""
        return _allows(self.specifier, str(version))

    def __str__(self) -> str:
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        version = f"=={self.channel}" if self.channel else self.specifier
        return self.name + extras + version + (f"; {self.marker}" if self.marker else "")


@lru_cache(maxsize=4096)
def _allows(specifier: str, version: str) -> bool:
    try:
        return SpecifierSet(specifier).contains(Version(version), prereleases=True)
    except InvalidVersion:
        return False


@lru_cache(maxsize=4096)
def parse_requirement(text: str) -> Requirement:
    """One requirement, however loosely it was typed. Raises ValueError if it is not one."""
    head, semicolon, marker = text.strip().partition(";")
    head = _tighten(head)
    channel = _CHANNEL.search(head)
    try:
        parsed = Pep508(_CHANNEL.sub("", head) + semicolon + marker)
    except InvalidRequirement:
        raise ValueError(
            f"{without_url(text)!r} is not a requirement, such as keras==3.6.0"
        ) from None
    if parsed.url:
        raise ValueError(
            f"{parsed.name} comes from a URL or a path, which cannot be locked. "
            "Name a version, or give --env its folder or its git repository"
        )
    name = canonicalize_name(parsed.name)
    if not re.search("[a-z]", name.removeprefix("v")):
        raise ValueError(f"{text!r} names no package. Write it as in keras=={text}")
    return Requirement(
        name=SPELLINGS.get(name, name),
        specifier=",".join(sorted(map(str, parsed.specifier), reverse=True)),
        extras=tuple(sorted(parsed.extras)),
        channel=channel[1].lower() if channel else "",
        marker=str(parsed.marker or ""),
    )


def without_url(text: str) -> str:
    """Text that is safe to show in an error, since a URL may hold a password."""
    return re.sub(r"://\S+", "://…", text)


def index_digest(url: str) -> str:
    """A hash of an index's address that is the same with any login or final slash."""
    return digest(re.sub(r"//[^/]*@", "//", url, count=1).rstrip("/"))


def _tighten(text: str) -> str:
    """Loosely typed operators as PEP 508 spells them: `keras = v3.6` becomes `keras==3.6`."""
    text = _MISSING_COMMA.sub(r"\1,", text.strip())
    return _OPERATOR.sub(lambda match: "==" if match[1] == "=" else match[1], text)


def parse_requirements(text: str) -> list[Requirement]:
    """The requirements in one string, separated by spaces or commas."""
    if ";" in text or "@" in text:
        return [parse_requirement(text)]
    return [
        parse_requirement(part) for part in _SEPARATOR.split(_tighten(text).strip(", ")) if part
    ]


def check_no_overlap(requirements: list[Requirement]) -> None:
    """Raise ValueError if two requirements provide one package, as two builds of it do."""
    seen: dict[str, Requirement] = {}
    for requirement in requirements:
        other = seen.setdefault(requirement.family, requirement)
        if other != requirement and not (requirement.marker or other.marker):
            raise ValueError(
                f"{other} and {requirement} both provide {requirement.family}: keep one"
            )


def parse_range(text: str) -> Requirement:
    """A range of one package's releases, such as `keras>=3.4`. Raises ValueError for all else."""
    requirements = parse_requirements(text)
    if len(requirements) != 1 or requirements[0].channel:
        raise ValueError(f"{text!r} is not a range of one package's releases, such as keras>=3.4")
    return requirements[0]


def normalised(value: Any) -> list[str]:
    """The requirements in a text or a list of them, each in its normal spelling."""
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("expected requirements, such as keras==3.6.0")
    return [str(requirement) for item in items for requirement in parse_requirements(item)]


RequirementTexts = Annotated[tuple[str, ...], BeforeValidator(normalised)]


def satisfied(texts: Iterable[str], packages: Mapping[str, str]) -> bool:
    """Whether these versions of packages meet the requirements.

    Requirements on different packages must all hold. Several on one package are alternatives.
    """
    requirements = [parse_requirement(text) for text in texts]
    if not requirements:
        return True
    versions = {family(name): version for name, version in packages.items()}
    # A post-release changes only the packaging: 2.15.0.post1 is 2.15.0 too.
    met = {
        requirement.family
        for requirement in requirements
        if (version := versions.get(requirement.family))
        and (requirement.allows(version) or requirement.allows(version.partition(".post")[0]))
    }
    return met == {requirement.family for requirement in requirements}
