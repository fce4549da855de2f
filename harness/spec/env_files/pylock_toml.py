"""pylock.toml (PEP 751), with its default groups and no extra.

packaging's reader refuses a lock whose files were trimmed away, and we need none of them.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

from harness.spec.env_files.listing import Listing, mistakes_at
from harness.spec.env_files.markers import Target, holds
from harness.spec.env_files.toml_text import ForeignTable, checked
from harness.spec.env_files.universal import Locked, universal_listing


class _Package(ForeignTable):
    name: str
    version: str = ""
    marker: str = ""
    index: str = ""
    vcs: dict[str, object] | None = None
    directory: dict[str, object] | None = None
    archive: dict[str, object] | None = None

    def locked(self) -> Locked:
        is_direct = (self.vcs, self.directory, self.archive) != (None, None, None)
        return Locked(
            self.name, self.version, None if is_direct else self.index, bool(self.archive)
        )


class _Lock(ForeignTable):
    lock_version: str = "1.0"
    requires_python: str = ""
    extras: list[str] = []
    dependency_groups: list[str] = []
    default_groups: list[str] = []
    packages: list[_Package] = []


def read_pylock_toml(tables: Mapping[str, object], path: Path) -> Listing:
    """What the lock installs by default."""
    lock = checked(_Lock, tables, path, "pylock.toml")
    groups = frozenset(lock.default_groups)

    def installed(target: Target) -> Iterator[Locked]:
        return (one.locked() for one in lock.packages if holds(one.marker, target, groups))

    with mistakes_at(f"{path}: this pylock.toml cannot be used"):
        if not lock.lock_version.startswith("1."):
            raise ValueError(f"its lock-version is {lock.lock_version}. Export it as requirements")
        listing = universal_listing(lock.requires_python, installed)
    others = [f"the group {name}" for name in lock.dependency_groups if name not in groups]
    for what in (*(f"the extra {name}" for name in lock.extras), *others):
        listing.leave_out(what, "not installed by default")
    return listing
