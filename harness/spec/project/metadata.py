"""What a project says about itself, whichever file or tool that was read from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.spec.env_files.pyproject import Source


@dataclass(frozen=True)
class Metadata:
    """A project's name, needs and modules. Paths are relative to its folder, which is `.`."""

    name: str
    # Empty for a folder with no packaging.
    version: str = ""
    requires_python: str = ""
    dependencies: tuple[str, ...] = ()
    extras: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Dependency groups, and the lists in requirements files, such as `test`.
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The requirements that do not come from the index, by name.
    sources: Mapping[str, Source] = field(default_factory=dict)
    # The addresses of the indexes that it names, by their names. They may hold passwords.
    indexes: Mapping[str, str] = field(default_factory=dict)
    # Those of them that any of its requirements may come from.
    searched: tuple[str, ...] = ()
    import_roots: tuple[str, ...] = (".",)
    # The folder of each package whose name is not that folder's.
    renamed: Mapping[str, str] = field(default_factory=dict)
    # By group, and then by name.
    entry_points: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Files that a build adds to its packages, such as `_version.py`.
    generated: Mapping[str, bytes] = field(default_factory=dict)
