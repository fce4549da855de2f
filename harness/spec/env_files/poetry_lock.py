"""poetry.lock, read as `poetry install` installs it: with its groups, and with no extra."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from packaging.requirements import Requirement as Pep508
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness.errors import InputError
from harness.spec.env_files.listing import Listing, mistakes_at
from harness.spec.env_files.markers import Target, allows_python, holds
from harness.spec.env_files.poetry_versions import alternatives, specifier
from harness.spec.env_files.pyproject import read_pyproject
from harness.spec.env_files.toml_text import ForeignTable, checked
from harness.spec.env_files.universal import Locked, universal_listing
from harness.spec.requirements import Requirement


class _Edge(ForeignTable):
    version: str = "*"
    markers: str = ""

    def holds_on(self, target: Target) -> bool:
        # The lock has the package, so some extra asked for it, but it does not say which.
        return "extra" in self.markers or holds(self.markers, target)


class _Source(ForeignTable):
    type: str = ""
    url: str = ""


class _Package(ForeignTable):
    name: str
    version: str
    # Whether only an extra of the project needs it.
    optional: bool = False
    python_versions: str = "*"
    # From Poetry 2, which also gives `markers`: one for all groups, or one for each.
    groups: list[str] = []
    markers: str | dict[str, str] = ""
    # From Poetry 1.0 and earlier.
    marker: str = ""
    source: _Source | None = None
    dependencies: dict[str, str | _Edge | list[_Edge]] = {}

    def locked(self) -> Locked:
        source = self.source or _Source(type="legacy")
        index = source.url if source.type == "legacy" else None
        return Locked(self.name, self.version, index, source.type in ("url", "file"))

    def edges(self) -> Iterator[tuple[str, _Edge]]:
        for name, given in self.dependencies.items():
            for edge in given if isinstance(given, list) else [given]:
                yield (
                    canonicalize_name(name),
                    _Edge(version=edge) if isinstance(edge, str) else edge,
                )


class _Metadata(ForeignTable):
    python_versions: str = "*"


class _Lock(ForeignTable):
    package: list[_Package] = []
    metadata: _Metadata | None = None
    extras: dict[str, list[str]] = {}


def read_poetry_lock(tables: Mapping[str, object], path: Path) -> Listing:
    """What the lock installs."""
    lock = checked(_Lock, tables, path, "poetry.lock")
    packages = [package for package in lock.package if not package.optional]
    with mistakes_at(f"{path}: this poetry.lock cannot be used"):
        python = specifier((lock.metadata or _Metadata()).python_versions)
        if any(package.groups or package.markers for package in packages):
            listing = universal_listing(python, partial(_marked, packages))
        else:
            listing = universal_listing(python, partial(_reached, packages, _roots(packages, path)))
    for extra in lock.extras:
        listing.leave_out(f"the extra {extra}", "`poetry export` can add them")
    return listing


def _marked(packages: list[_Package], target: Target) -> Iterator[Locked]:
    for package in packages:
        given = package.markers
        markers = [given] if isinstance(given, str) else [given.get(g, "") for g in package.groups]
        if any(holds(marker, target) for marker in markers):
            yield package.locked()


def _roots(packages: list[_Package], path: Path) -> list[tuple[str, _Edge]]:
    """What the project asks for, which Poetry 1 leaves to the pyproject.toml beside the lock."""
    roots = []
    with suppress(InputError):
        project = read_pyproject(path.with_name("pyproject.toml"))
        texts = (text for some in (project.dependencies, *project.groups.values()) for text in some)
        for one in map(Pep508, texts):
            edge = _Edge(version=str(one.specifier), markers=str(one.marker or ""))
            roots.append((str(canonicalize_name(one.name)), edge))
    known = {name for name, _ in roots} | {name for one in packages for name, _ in one.edges()}
    names = (canonicalize_name(package.name) for package in packages)
    return roots + [(name, _Edge()) for name in names if name not in known]


def _reached(
    packages: list[_Package], roots: list[tuple[str, _Edge]], target: Target
) -> list[Locked]:
    """What the roots lead to. Of several versions, the newest that fits is taken, as by Poetry."""
    by_name: dict[str, list[_Package]] = {}
    for package in sorted(packages, key=lambda one: Version(one.version), reverse=True):
        applies = _Edge(markers=package.marker).holds_on(target)
        if applies and _runs_on(package.python_versions, target.python):
            by_name.setdefault(canonicalize_name(package.name), []).append(package)
    chosen: dict[str, _Package] = {}
    edges = list(roots)
    # The list grows as it is read, so that what is nearest the project chooses first.
    for name, edge in edges:
        if name in by_name and name not in chosen and edge.holds_on(target):
            chosen[name] = _newest_allowed(by_name[name], edge)
            edges += chosen[name].edges()
    return [package.locked() for package in chosen.values()]


def _newest_allowed(versions: list[_Package], edge: _Edge) -> _Package:
    if len(versions) > 1:
        bounds = [Requirement("", text) for text in alternatives(edge.version)]
        versions = [
            one for one in versions if any(b.allows(one.version) for b in bounds)
        ] or versions
    return versions[0]


@cache
def _runs_on(constraint: str, python: str) -> bool:
    try:
        return any(allows_python(text, python) for text in alternatives(constraint))
    except ValueError:
        # Old releases declare things such as `>=3.6.*`, which installers overlook.
        return True
