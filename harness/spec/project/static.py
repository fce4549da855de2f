"""A project's metadata, where its files state it and no code need run."""

from packaging.utils import canonicalize_name

from harness.spec.env_files.pyproject import pyproject_of
from harness.spec.env_files.toml_text import parse_toml
from harness.spec.project.layout import Tables, layout_of, setting, usual_roots
from harness.spec.project.metadata import Metadata
from harness.spec.tree import Tree
from harness.spec.user_files import read_text


def read_metadata(tree: Tree) -> Metadata:
    """What pyproject.toml declares."""
    path = tree.root / "pyproject.toml"
    if not path.is_file():
        return Metadata(canonicalize_name(tree.root.name), import_roots=usual_roots(tree.files))
    tables = parse_toml(read_text(path), path)
    declared = pyproject_of(tables, path)
    roots, renamed = layout_of(tables, tree.files)
    return Metadata(
        name=declared.name or canonicalize_name(tree.root.name),
        version=declared.version,
        requires_python=declared.requires_python,
        dependencies=declared.dependencies,
        extras=declared.extras,
        groups=declared.groups,
        sources=declared.sources,
        import_roots=roots,
        renamed=renamed,
        entry_points=_entry_points(tables),
    )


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
