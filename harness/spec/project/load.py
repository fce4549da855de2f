"""From a folder to a project and the files that its cells get."""

import os
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.spec.project.dependencies import merged, requirements_with_tests
from harness.spec.project.layout import modules_in
from harness.spec.project.static import read_metadata
from harness.spec.repro import Distribution, Project
from harness.spec.tree import Tree, read_tree


@dataclass(frozen=True, eq=False)
class LoadedProject:
    """A project with its files. All the repros of one command share it."""

    project: Project
    tree: Tree


def load_project(folder: Path) -> LoadedProject:
    """The project in a folder. Raises InputError if it cannot be installed beside a repro."""
    if not folder.is_dir():
        raise InputError(f"--project: {folder} is not a folder")
    tree = read_tree(folder)
    metadata = read_metadata(tree)
    own = Distribution(
        name=metadata.name,
        version=metadata.version,
        modules=modules_in(metadata.import_roots, tree.files),
        entry_points={group: dict(named) for group, named in metadata.entry_points.items()},
    )
    relative = os.path.relpath(folder)
    project = Project(
        name=metadata.name,
        path=tree.root.name if relative.strip("./") and relative.startswith("..") else relative,
        import_roots=metadata.import_roots,
        renamed=dict(metadata.renamed),
        distributions=(own,),
        requirements=merged(requirements_with_tests(metadata)),
        requires_python=metadata.requires_python,
    )
    return LoadedProject(project, tree)
