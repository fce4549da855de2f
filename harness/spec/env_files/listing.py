"""The packages of one file, as the reader of its format gathers them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from packaging.utils import canonicalize_name

from harness.errors import InputError
from harness.frameworks.packages import PUBLIC_INDEXES, PUBLIC_PACKAGES
from harness.spec.day_and_python import parse_python
from harness.spec.env_files.notes import NOT_ON_AN_INDEX, other_build_note
from harness.spec.env_files.terms import Gaps, Terms
from harness.spec.requirements import Requirement, check_no_overlap, index_digest, parse_requirement
from harness.text import one_line

_PYPI = re.compile(r"https?://(www\.)?pypi\.(python\.)?org(/.*)?", re.IGNORECASE)


@dataclass
class Listing:
    """The packages that a file lists, and what was left out of them."""

    requirements: list[Requirement] = field(default_factory=list)
    hashes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    python: str | None = None
    as_of: str | None = None
    # Whether its format never lists more than what is asked for directly.
    is_direct_only: bool = False
    # Whether it names PyPI among its indexes, so that pip would ask there for every package.
    searches_pypi: bool = False
    # These become the `Terms`, which explain them.
    gaps: Gaps = "resolve"
    constraints: list[Requirement] = field(default_factory=list)
    requires_python: str = ""
    universal: bool = False
    withheld: set[str] = field(default_factory=set)
    optional: set[str] = field(default_factory=set)
    built: dict[str, str] = field(default_factory=dict)
    index: str = ""
    private: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # By the reason.
    left_out: dict[str, list[str]] = field(default_factory=dict)
    _by_family: dict[str, Requirement] = field(default_factory=dict)

    def add(self, requirement: Requirement) -> None:
        """Add a requirement. Raises ValueError if the package is pinned twice."""
        # A file may bound one package on several lines.
        other = self._by_family.setdefault(requirement.family, requirement)
        if other.name != requirement.name or (other.exact and requirement.exact):
            check_no_overlap([replace(other, extras=requirement.extras), requirement])
        if requirement.exact:
            self._by_family[requirement.family] = requirement
        self.requirements.append(requirement)

    def set_python(self, specifier: str) -> None:
        """Take a specifier on the package `python` as the Python. Raises ValueError."""
        # Without the third number: few machines have that very one, and wheels do not depend on it.
        if one := re.fullmatch(r"==(\d+\.\d+)[^,]*", specifier):
            self.python = parse_python(one[1])
        else:
            self.requires_python = parse_requirement(f"python{specifier}").specifier

    def leave_out(self, what: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(one_line(what))

    def withhold(self, name: str, reason: str = NOT_ON_AN_INDEX) -> None:
        """Leave out a package, and keep its name from the index, where it may be another's."""
        self.withheld.add(canonicalize_name(name))
        self.leave_out(canonicalize_name(name), reason)

    def add_from_elsewhere(self, requirement: Requirement) -> None:
        """Add a build from a URL or a path if the index is known to have its release too."""
        if requirement.name not in PUBLIC_PACKAGES or not requirement.exact:
            self.withhold(requirement.name)
            return
        self.add(requirement.public)
        self.optional.add(requirement.name)
        self.notes.append(other_build_note(requirement))
        if self.gaps == "keep":
            # The index's build may require more, such as CUDA.
            self.gaps = "fill"

    def add_from_indexes(self, packages: Sequence[tuple[Requirement, str]]) -> None:
        """Add a lock's packages, each given with the URL of its index, or "" for PyPI."""
        urls = ["" if is_pypi(url) else url for _, url in packages if not PUBLIC_INDEXES.match(url)]
        # If nothing is from PyPI, the most used index is a mirror of it.
        if urls and all(urls):
            self.index = Counter(map(index_digest, urls)).most_common(1)[0][0]
        for requirement, url in packages:
            if not url or is_pypi(url) or index_digest(url) == self.index:
                self.add(requirement)
            elif requirement.name in PUBLIC_PACKAGES:
                self.add_from_elsewhere(requirement)
            elif PUBLIC_INDEXES.match(url):
                # A framework's index also has copies of the packages that it requires.
                self.add(requirement)
                self.optional.add(requirement.name)
            else:
                self.private[str(requirement)] = index_digest(url)

    def replace_pypi(self, url: str) -> None:
        """Record the index that stands in PyPI's place, unless it holds nothing private."""
        self.index = "" if is_pypi(url) or PUBLIC_INDEXES.match(url) else index_digest(url)

    @property
    def is_whole(self) -> bool:
        """Whether it may list every package: each is pinned, or else is one of conda's builds."""
        pinned = (one.exact or one.name in self.built for one in self.requirements)
        return not self.is_direct_only and all(pinned)

    def terms(self) -> Terms:
        is_all_public = all(one.name in PUBLIC_PACKAGES for one in self.requirements)
        return Terms(
            gaps=self.gaps if self.is_whole else "keep",
            left_out={reason: tuple(names) for reason, names in self.left_out.items()},
            notes=tuple(dict.fromkeys(self.notes)),
            constraints=tuple(map(str, self.constraints)),
            requires_python=self.requires_python,
            universal=self.universal,
            withheld=tuple(sorted(self.withheld - {one.name for one in self.requirements})),
            optional=tuple(sorted(self.optional)),
            built=self.built,
            index="" if is_all_public or self.searches_pypi else self.index,
            private=self.private,
        )


def is_pypi(url: str) -> bool:
    return bool(_PYPI.fullmatch(url))


@contextmanager
def mistakes_at(place: object) -> Iterator[None]:
    """A block in which a ValueError becomes an InputError that names the place."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None
