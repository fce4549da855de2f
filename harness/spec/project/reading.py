"""Reads a project's metadata: from its files where they state it, and else from a build."""

import ast
import re
from dataclasses import replace

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from harness.errors import InputError, Unavailable
from harness.spec.project.backend import (
    Builder,
    backend_of,
    build_task,
    compiles,
    from_core_metadata,
    from_wheel,
)
from harness.spec.project.from_pyproject import PYPROJECT, from_pyproject, read_tables
from harness.spec.project.from_requirements import with_listed_places, with_requirements_files
from harness.spec.project.from_setup_cfg import from_setup_cfg, is_static, read_setup_cfg
from harness.spec.project.layout import Tables, setting
from harness.spec.project.metadata import Metadata
from harness.spec.source import parse_what_can_be
from harness.spec.tree import Tree
from harness.spec.tree.git import last_tag
from harness.text import decode

_WAY_ON = (
    "Install the project in a virtual environment and pass --env VENV/bin/python, "
    "or offer its wheels through find-links and name it in --env; then drop --project"
)
# The backends whose settings `layout.py` knows.
_KNOWN_BACKENDS = ("setuptools", "hatchling", "flit_core", "flit", "poetry", "pdm", "uv_build")
# Keys at any depth of a backend's settings, with which a build makes or moves files.
_BUILD_STEPS = {"hooks", "force-include", "cmdclass", "ext-modules", "custom-hook"}
_READ_FIELDS = {"version", "dependencies", "optional-dependencies", "requires-python"}
_READ_FIELDS |= {"entry-points", "scripts", "gui-scripts"}


def read_metadata(tree: Tree, build: Builder | None) -> Metadata:
    """The metadata of the project at a tree's root. Raises InputError."""
    try:
        metadata = _packaging(tree, build)
        of_folder = canonicalize_name(re.sub(r"(?a)\W+", "-", tree.root.name)).strip("-")
        name = metadata.name or of_folder
        version = str(Version(metadata.version or "0")) if metadata.name else ""
        SpecifierSet(metadata.requires_python)
    except ValueError as error:
        raise InputError(f"{tree.root}: its metadata is not valid: {error}") from None
    except (TypeError, AttributeError):
        raise InputError(
            f"{tree.root / PYPROJECT}: a packaging setting has the wrong type"
        ) from None
    metadata = replace(metadata, name=name or "project", version=version)
    return with_listed_places(with_requirements_files(metadata, tree), tree)


def _packaging(tree: Tree, build: Builder | None) -> Metadata:
    tables = read_tables(tree.root)
    declared, sections = from_pyproject(tables, tree), read_setup_cfg(tree)
    backend, script = backend_of(tables), tree.files.get("setup.py", b"")
    if compiles(tree, backend):
        raise _compiled(tree)
    # A `setup.py` that sets up no package may well be a script that prepares data.
    sets_up = bool(re.search(rb"setuptools|distutils|skbuild", script))
    if not (declared.name or sections.get("metadata", {}).get("name") or sets_up):
        return declared
    if not (_has_build_steps(tables, backend) or (sets_up and _does_more_than_call_setup(script))):
        if not declared.name and is_static(sections):
            return from_setup_cfg(sections, declared)
        unknown = _READ_FIELDS & set(setting(tables, "project", "dynamic") or ())
        if declared.name and "options" not in sections:
            if not unknown and not _versions_from_git(tables):
                return declared
            # An sdist has its version written down, and any file that was made from it.
            if unknown <= {"version"} and (sdist := _from_sdist(tree, declared)):
                return replace(declared, version=sdist.version)
    return _built(tree, tables, declared, build)


def _built(tree: Tree, tables: Tables, declared: Metadata, build: Builder | None) -> Metadata:
    sdist = _from_sdist(tree, declared)
    tag = sdist.version if sdist else last_tag(tree.root)
    task = build_task(tree, tables, with_listed_places(declared, tree), tag)
    try:
        if build is None:
            raise Unavailable("nothing is built for this command")
        wheel = build(task)
    except Unavailable as error:
        if sdist and sdist.dependencies:
            return sdist
        cause = str(error).rstrip(".")
        raise InputError(
            f"{tree.root}: only a build can tell what this project needs, and it failed: {cause}. "
            f"A build has no network and no .git. {_WAY_ON}"
        ) from None
    if wheel.is_compiled:
        raise _compiled(tree)
    return from_wheel(wheel, tree, declared)


def _from_sdist(tree: Tree, declared: Metadata) -> Metadata | None:
    text = tree.files.get("PKG-INFO")
    return from_core_metadata(decode(text), declared) if text else None


def _compiled(tree: Tree) -> InputError:
    return InputError(
        f"{tree.root}: this project has compiled extensions, which --project does not build. "
        + _WAY_ON
    )


def _versions_from_git(tables: Tables) -> bool:
    """Whether a plugin replaces a version that looks static."""
    tool = tables.get("tool") or {}
    return "setuptools_scm" in tool or "poetry-dynamic-versioning" in tool


def _has_build_steps(tables: Tables, backend: str) -> bool:
    """Whether a wheel may hold other files than the tree, or hold them in other places."""

    def has_step(table: object) -> bool:
        return isinstance(table, dict) and any(
            key in _BUILD_STEPS or (key == "sources" and isinstance(value, dict)) or has_step(value)
            for key, value in table.items()
        )

    tool = tables.get("tool")
    settings = (setting(tool, "hatch", "build"), setting(tool, "setuptools"), setting(tool, "pdm"))
    is_known = re.split(r"[.:]", backend)[0] in _KNOWN_BACKENDS
    has_script = setting(tool, "poetry", "build") or setting(tables, "build-system", "backend-path")
    return not is_known or bool(has_script) or any(map(has_step, settings))


def _does_more_than_call_setup(script: bytes) -> bool:
    nodes = list(ast.walk(parse_what_can_be(script)))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    return len(calls) != 1 or bool(calls[0].args or calls[0].keywords)
