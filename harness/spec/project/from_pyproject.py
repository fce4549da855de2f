"""A project's metadata as its pyproject.toml states it, with that of its uv workspace."""

import os
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from harness.spec.env_files.pyproject import Source, pyproject_of
from harness.spec.env_files.toml_text import parse_toml
from harness.spec.project.layout import Tables, layout_of, setting
from harness.spec.project.metadata import Metadata
from harness.spec.tree import Tree
from harness.spec.user_files import read_text

PYPROJECT = "pyproject.toml"


def read_tables(folder: Path, name: str = PYPROJECT) -> Tables:
    """The tables of a TOML file in a folder. There are none if it has no such file."""
    path = folder / name
    return parse_toml(read_text(path), path) if os.path.isfile(path) else {}


def from_pyproject(tables: Tables, tree: Tree) -> Metadata:
    """What the tables declare. The name is empty if they only have tools' settings."""
    declared = pyproject_of(tables, tree.root / PYPROJECT)
    roots, renamed = layout_of(tables, tree.files)
    top, shared = _workspace_of(tree.root, tables)
    inherited = {
        name: Source("path", str(top / source.location)) if source.kind == "path" else source
        for name, source in pyproject_of(shared, top / PYPROJECT).sources.items()
    }
    sources = inherited | dict(declared.sources)
    if any(source.kind == "workspace" for source in sources.values()):
        sources |= {n: Source("path", str(p)) for n, p in _members(top, shared) if n in sources}
    uv_files = ({"tool": {"uv": read_tables(one, "uv.toml")}} for one in (top, tree.root))
    indexes = [index for one in (shared, tables, *uv_files) for index in _indexes(one)]
    return Metadata(
        name=declared.name,
        version=declared.version,
        requires_python=declared.requires_python,
        dependencies=declared.dependencies,
        extras=declared.extras,
        groups=declared.groups,
        sources=sources,
        indexes={name: url for name, url, _ in indexes},
        searched=tuple(dict.fromkeys(url for _, url, is_searched in indexes if is_searched)),
        import_roots=roots,
        renamed=renamed,
        entry_points=_entry_points(tables),
    )


def _workspace_of(folder: Path, tables: Tables) -> tuple[Path, Tables]:
    """The root of the workspace that has this project as a member, or else the project itself."""
    for parent in () if setting(tables, "tool", "uv", "workspace") else folder.parents:
        # Only a file that mentions a workspace is parsed: any other is none of our business.
        if (
            os.access(parent / PYPROJECT, os.R_OK)
            and b"uv.workspace" in (parent / PYPROJECT).read_bytes()
        ):
            above = read_tables(parent)
            if any(member.resolve() == folder for _, member in _members(parent, above)):
                return parent, above
    return folder, tables


def _members(top: Path, tables: Tables) -> Iterator[tuple[str, Path]]:
    patterns = setting(tables, "tool", "uv", "workspace", "members") or ()
    for folder in (top, *(path for p in patterns if p.strip("./") for path in top.glob(p))):
        if name := setting(read_tables(folder), "project", "name"):
            yield canonicalize_name(name), folder


def _indexes(tables: Tables) -> Iterator[tuple[str, str, bool]]:
    """Each index of uv, Poetry or PDM: its name, its URL, and whether it is always searched."""
    tool = tables.get("tool")
    for keys in (("uv", "index"), ("poetry", "source"), ("pdm", "source")):
        for index in setting(tool, *keys) or ():
            if url := index.get("url"):
                is_explicit = index.get("explicit") or index.get("priority") == "explicit"
                yield index.get("name", url), url, not is_explicit
    urls = [setting(tool, "uv", "index-url"), *(setting(tool, "uv", "extra-index-url") or ())]
    yield from ((url, url, True) for url in urls if url)


def _entry_points(tables: Tables) -> dict[str, dict[str, str]]:
    project, poetry = tables.get("project"), setting(tables, "tool", "poetry")
    groups = {
        **(setting(poetry, "plugins") or {}),
        **(setting(project, "entry-points") or {}),
        "console_scripts": setting(project, "scripts") or setting(poetry, "scripts"),
        "gui_scripts": setting(project, "gui-scripts"),
    }
    return {
        group: {name: value for name, value in entries.items() if isinstance(value, str)}
        for group, entries in groups.items()
        if entries
    }
