"""uv.lock, read as `uv sync` installs it: with the `dev` group, and with no extra.

`uv export` would do this, but only beside the project, and people send a lock by itself.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name

from harness.spec.env_files.listing import Listing, mistakes_at
from harness.spec.env_files.markers import Target, holds
from harness.spec.env_files.toml_text import ForeignTable, checked
from harness.spec.env_files.universal import Locked, universal_listing

_DEFAULT_GROUP = "dev"
_ON_REQUEST = "`uv export` can add them"


class _Edge(ForeignTable):
    name: str
    # Given where the lock has the package more than once.
    version: str = ""
    source: dict[str, str] = {}
    marker: str = ""
    extra: list[str] = []


class _Package(ForeignTable):
    name: str
    version: str = ""
    source: dict[str, str] = {}
    resolution_markers: list[str] = []
    dependencies: list[_Edge] = []
    optional_dependencies: dict[str, list[_Edge]] = {}
    dev_dependencies: dict[str, list[_Edge]] = {}

    def locked(self) -> Locked:
        index = self.source.get("registry") if self.source else ""
        return Locked(self.name, self.version, index, bool(self.source.keys() & {"url", "path"}))

    def is_meant_by(self, edge: _Edge) -> bool:
        return edge.version in ("", self.version) and edge.source in ({}, self.source)


class _Manifest(ForeignTable):
    members: list[str] = []


class _Lock(ForeignTable):
    version: int = 1
    requires_python: str = ""
    manifest: _Manifest | None = None
    package: list[_Package] = []


def read_uv_lock(tables: Mapping[str, object], path: Path) -> Listing:
    """What the lock installs for its project. With no project in it, that is every package."""
    lock = checked(_Lock, tables, path, "uv.lock")
    with mistakes_at(f"{path}: this uv.lock cannot be used"):
        if lock.version != 1:
            raise ValueError(f"its version is {lock.version}. Give the output of `uv export`")
        roots = _projects(lock)
        by_name: dict[str, list[_Package]] = {}
        for package in lock.package:
            by_name.setdefault(canonicalize_name(package.name), []).append(package)
        installed = partial(_reached, roots, by_name) if roots else partial(_all, lock)
        listing = universal_listing(lock.requires_python, installed)
    for root in roots:
        for extra in root.optional_dependencies:
            listing.leave_out(f"the extra {extra}", _ON_REQUEST)
        for group in sorted(root.dev_dependencies.keys() - {_DEFAULT_GROUP}):
            listing.leave_out(f"the group {group}", _ON_REQUEST)
    return listing


def _projects(lock: _Lock) -> list[_Package]:
    """The project in the lock's own folder, or else the members of its workspace."""
    here = [one for one in lock.package if "." in map(one.source.get, ("editable", "virtual"))]
    members = lock.manifest.members if lock.manifest else []
    return here or [one for one in lock.package if one.name in members]


def _all(lock: _Lock, target: Target) -> Iterator[Locked]:
    for package in lock.package:
        if any(holds(marker, target) for marker in package.resolution_markers or [""]):
            yield package.locked()


def _reached(
    roots: list[_Package], by_name: Mapping[str, list[_Package]], target: Target
) -> set[Locked]:
    """The projects, and all that they lead to on this target."""
    edges = [_Edge(name=root.name, source=root.source) for root in roots]
    edges += [edge for root in roots for edge in root.dev_dependencies.get(_DEFAULT_GROUP, [])]
    seen: set[tuple[Locked, str]] = set()
    while edges:
        edge = edges.pop()
        if not holds(edge.marker, target):
            continue
        named = by_name.get(canonicalize_name(edge.name), [])
        package = next((one for one in named if one.is_meant_by(edge)), None)
        if package is None:
            raise ValueError(f"it needs {edge.name}, and does not lock it. Run `uv lock`")
        locked = package.locked()
        for extra in ("", *edge.extra):
            if (locked, extra) not in seen:
                seen.add((locked, extra))
                edges += (
                    package.optional_dependencies.get(extra, []) if extra else package.dependencies
                )
    return {locked for locked, _ in seen}
