"""From a folder to a project and the files that its cells get."""

import os
import posixpath
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

from harness.errors import InputError
from harness.frameworks.packages import FRAMEWORK_MODULES, HEADLINE, family
from harness.spec.env_files.pyproject import Source
from harness.spec.neighbours.exclusions import Reason, is_shared
from harness.spec.project import dependencies
from harness.spec.project.backend import Builder
from harness.spec.project.layout import modules_in, normal
from harness.spec.project.metadata import Metadata
from harness.spec.project.origins import Origin, origins
from harness.spec.project.reading import read_metadata
from harness.spec.repro import Distribution, Project
from harness.spec.requirements import Requirement
from harness.spec.source import packages_of
from harness.spec.tree import Tree, digest_of, read_tree

# Where the copy of a package goes that the project names by a path outside its own folder.
_LINKED = ".repro-matrix/linked"
_IMPORT = re.compile(rb"(?m)^(?:import|from) +(\w+)")


@dataclass(frozen=True, eq=False)
class LoadedProject:
    """A project with its files. All the repros of one command share it."""

    project: Project
    tree: Tree
    # Whether it says what its tests need, so that nothing is guessed from their imports.
    declares_tests: bool = False


def load_project(folder: Path, build: Builder | None = None) -> LoadedProject:
    """The project in a folder. Raises InputError if it cannot be installed beside a repro.

    `build` is called only for a project whose files do not state its metadata.
    """
    folder = Path(os.path.expanduser(folder))
    if not os.path.isdir(folder):
        hint = f": name its folder, {folder.parent}" if os.path.isfile(folder) else ""
        raise InputError(f"--project: {folder} is not a folder{hint}")
    tree = read_tree(folder)
    metadata = read_metadata(tree, build)
    if not metadata.version and is_shared(tree.root):
        raise InputError(f"--project: {folder} is a general folder, and no project's own")
    parts = _Parts(tree, build)
    parts.add(metadata, tree, dependencies.requirements_with_tests(metadata))
    requirements = [*parts.requirements, *_undeclared(metadata, tree, parts)]
    project = Project(
        name=metadata.name,
        path=_as_a_report_names(folder),
        import_roots=normal(parts.roots),
        renamed=parts.renamed,
        distributions=tuple(parts.distributions),
        requirements=dependencies.merged(requirements),
        requires_python=metadata.requires_python,
        elsewhere={name: origin.words for name, origin in parts.origins.items()},
        indexes={name: origin.address for name, origin in parts.origins.items() if origin.address},
    )
    if own := [m for one in project.distributions for m in one.modules if m in FRAMEWORK_MODULES]:
        raise InputError(
            f"--project: {folder} has a module {own[0]} of its own, which would hide every release "
            f"of it. To test a framework's checkout, pass --env '{metadata.name} @ {folder}'"
        )
    whole = Tree(
        root=tree.root,
        files=tree.files | parts.files,
        left_behind=parts.left_behind,
        digest=digest_of(parts.files | {"": tree.digest.encode()}),
    )
    return LoadedProject(project, whole, bool(dependencies.for_tests(metadata)))


@dataclass
class _Parts:
    """The project and the packages that it names by a path, as they are gathered."""

    top: Tree
    build: Builder | None
    distributions: list[Distribution] = field(default_factory=list)
    roots: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    # Those that the project's own tree lacks.
    files: dict[str, bytes] = field(default_factory=dict)
    left_behind: dict[str, Reason] = field(default_factory=dict)
    requirements: list[Requirement] = field(default_factory=list)
    origins: dict[str, Origin] = field(default_factory=dict)
    _read: dict[Path, tuple[Metadata, Tree]] = field(default_factory=dict)
    _asked: set[tuple[Path, Requirement]] = field(default_factory=set)

    def add(self, metadata: Metadata, tree: Tree, requirements: list[Requirement]) -> None:
        """Add a package, and all that these requirements of it lead to."""
        if tree.root not in self._read:
            self._read[tree.root] = metadata, tree
            self._install(metadata, tree)
        from_an_index = []
        for one in requirements:
            if folder := _folder_of(metadata.sources.get(one.name), tree.root):
                self._add_folder(folder, one)
            else:
                from_an_index.append(one)
        self.origins |= origins(metadata, from_an_index)
        local = {one.name for one in self.distributions if one.version}
        self.requirements = [r for r in (*self.requirements, *from_an_index) if r.name not in local]

    def _add_folder(self, folder: Path, asked: Requirement) -> None:
        if (folder, asked) in self._asked:
            return
        self._asked.add((folder, asked))
        if folder in self._read:
            metadata, tree = self._read[folder]
        else:
            tree = read_tree(folder)
            metadata = read_metadata(tree, self.build)
        asked = replace(asked, name=metadata.name)
        self.add(metadata, tree, dependencies.requirements_of(metadata, asked))

    def _install(self, metadata: Metadata, tree: Tree) -> None:
        is_inside = tree.root.is_relative_to(self.top.root)
        place = tree.root.relative_to(self.top.root) if is_inside else Path(_LINKED, metadata.name)

        def placed(name: str) -> str:
            return name if place == Path() else f"{place}/{name}"

        own = tree.files | dict(metadata.generated)
        self.files |= {placed(n): d for n, d in own.items() if self.top.files.get(placed(n)) != d}
        shown = os.path.relpath(tree.root, self.top.root)
        for name, reason in tree.left_behind.items():
            self.left_behind[posixpath.normpath(f"{shown}/{name}")] = reason
        self.roots += map(placed, metadata.import_roots)
        self.renamed |= {n: posixpath.normpath(placed(f)) for n, f in metadata.renamed.items()}
        renamed = (name.partition(".")[0] for name in metadata.renamed)
        self.distributions.append(
            Distribution(
                name=metadata.name,
                version=metadata.version,
                modules=(*modules_in(metadata.import_roots, own), *renamed),
                entry_points={group: dict(some) for group, some in metadata.entry_points.items()},
            )
        )


def _folder_of(source: Source | None, root: Path) -> Path | None:
    """The folder that a requirement's source is, if it is one."""
    if source is None or not (source.kind == "path" or source.location.startswith(("file:", "."))):
        return None
    # Hatch and PDM have their own words for the project's folder.
    path = re.sub(r"^file:(///?\$\{PROJECT_ROOT\}/|//)?", "", unquote(source.location))
    folder = (root / os.path.expanduser(path)).resolve()
    return folder if os.path.isdir(folder) else None


def _undeclared(metadata: Metadata, tree: Tree, parts: _Parts) -> list[Requirement]:
    """The known packages that the project's modules always import, where it declares too little.

    That is all of them if it lists nothing, and else the frameworks if it lists none of those.
    """
    if any(one.family in HEADLINE for one in parts.requirements):
        return []
    starts = tuple("" if root == "." else f"{root}/" for root in metadata.import_roots)
    if metadata.version:
        # Its examples and tools are no part of it.
        tops = (
            f"{start}{module}/" for start in starts for module in parts.distributions[0].modules
        )
        starts = tuple(top for top in tops if f"{top}__init__.py" in tree.files)
    sources = (d for n, d in tree.files.items() if n.endswith(".py") and n.startswith(starts))
    imported = {name.decode() for source in sources for name in _IMPORT.findall(source)}
    names = packages_of(tuple(sorted(imported - set(parts.distributions[0].modules))))
    if metadata.dependencies:
        names = tuple(name for name in names if family(name) in HEADLINE)[:1]
    return [Requirement(name) for name in names]


def _as_a_report_names(folder: Path) -> str:
    """A path that gives away no folder outside the working folder, as with a script's."""
    relative = os.path.relpath(folder)
    is_beside = relative.startswith("..") and relative.strip("./")
    return folder.resolve().name if is_beside else relative
