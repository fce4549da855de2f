"""What to ask of the build backend of a package whose files are given, as a commit's are. Pure."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from harness.errors import InputError, Unavailable
from harness.spec.env_files.pyproject import Pyproject, pyproject_of
from harness.spec.env_files.toml_text import parse_toml
from harness.spec.project.backend import BuildTask, build_task, compiles
from harness.spec.project.layout import Tables
from harness.spec.project.metadata import Metadata
from harness.spec.tree import Tree, digest_of

IS_COMPILED = (
    "it has compiled extensions, and only pure Python is built from source. "
    "Install it in a virtual environment, and pass --env VENV/bin/python"
)

_PYPROJECT = Path("pyproject.toml")
_MANIFEST, _ALL_FILES = "MANIFEST.in", b"global-include *\nglobal-exclude *.pyc\n"
_LISTS_FILES_BY_GIT = re.compile(rb"(?i)setuptools[-_.](scm|git)(?![-_.]\w)|\bpbr\b")


def has_packaging(names: Collection[str]) -> bool:
    """Whether a folder with these files is one that pip would try to build."""
    return "pyproject.toml" in names or "setup.py" in names


def task_for(files: dict[str, bytes], tag: str) -> BuildTask:
    """The build of these files. Raises Unavailable if it is known to be of no use."""
    if not has_packaging(files):
        raise Unavailable("it has no pyproject.toml or setup.py")
    tables, declared = _tables(files), declared_in(files)
    tree = Tree(Path(), files, {}, digest_of(files))
    metadata = Metadata(
        declared.name, requires_python=declared.requires_python, sources=declared.sources
    )
    try:
        task = build_task(tree, tables, metadata, tag)
    except (TypeError, AttributeError):
        raise Unavailable(f"{_PYPROJECT}: a setting of build-system has the wrong type") from None
    if compiles(tree, task.backend):
        raise Unavailable(IS_COMPILED)
    asked = f"{task.requires}".encode() + files.get("setup.py", b"") + files.get("setup.cfg", b"")
    if task.backend.startswith(("setuptools", "pbr")) and _LISTS_FILES_BY_GIT.search(asked):
        # The copy has no .git, and just the files that git would have listed.
        files = files | {_MANIFEST: _ALL_FILES + files.get(_MANIFEST, b"")}
        task = replace(task, tree=Tree(Path(), files, {}, digest_of(files)))
    has_project = declared.name or "build-system" in tables
    if not (has_project or files.keys() & {"setup.py", "setup.cfg"}):
        raise Unavailable(f"its {_PYPROJECT} describes no package")
    return task


def declared_in(files: dict[str, bytes]) -> Pyproject:
    """What the pyproject.toml among these files declares, if any. Raises Unavailable."""
    try:
        return pyproject_of(_tables(files), _PYPROJECT)
    except InputError as error:
        raise Unavailable(str(error)) from None


def _tables(files: dict[str, bytes]) -> Tables:
    text = files.get(str(_PYPROJECT), b"").decode("utf-8-sig", "replace")
    try:
        return parse_toml(text, _PYPROJECT)
    except InputError as error:
        raise Unavailable(str(error)) from None
