"""Puts a repro in a project: its files, its dependencies and its place among them. Pure."""

import posixpath
from pathlib import Path

from harness.files import digest
from harness.frameworks.backends import usable_backends
from harness.spec.project.load import LoadedProject
from harness.spec.repro import Repro
from harness.spec.requirements import parse_requirement


def in_project(repro: Repro, loaded: LoadedProject) -> Repro:
    """The repro as it runs in the project, with the project's root as its working folder."""
    project, tree = loaded.project, loaded.tree
    file = Path(repro.file_path)
    is_inside = file.is_relative_to(tree.root)
    filename = file.relative_to(tree.root).as_posix() if is_inside else repro.filename
    start = filename.removesuffix(repro.filename)
    own = {posixpath.join(start, name): data for name, data in repro.files.items()}
    declared = {parse_requirement(text).family for text in project.requirements}
    more = [text for text in repro.dependencies if parse_requirement(text).family not in declared]
    dependencies = (*project.requirements, *more)
    return repro.replace(
        filename=filename,
        files=tree.files if own.keys() <= tree.files.keys() and is_inside else tree.files | own,
        digest=digest([repro.digest, filename, tree.digest]),
        dependencies=dependencies,
        backends=usable_backends([parse_requirement(text).family for text in dependencies]),
        unknown_imports=(),
        left_behind="",
        project=project,
    )
