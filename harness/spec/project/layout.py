"""Where a project's modules lie, by its build backend's settings or else by the look of it."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

Tables = Mapping[str, Any]


def setting(tables: object, *keys: str) -> Any:
    """The value below these keys of nested tables, or None."""
    for key in keys:
        tables = tables.get(key) if isinstance(tables, dict) else None
    return tables


def usual_roots(files: Collection[str]) -> tuple[str, ...]:
    """`src` if modules lie below it, unless it is a package itself. Otherwise the root."""
    in_src = any(name.startswith("src/") and name.endswith(".py") for name in files)
    return ("src",) if in_src and "src/__init__.py" not in files else (".",)


def from_package_dir(folders: Mapping[str, str]) -> tuple[tuple[str, ...], dict[str, str]]:
    """The import roots and the renamed packages that setuptools' `package_dir` stands for."""
    roots, renamed = [], {}
    for package, given in folders.items():
        folder, tail = posixpath.normpath(given), package.replace(".", "/")
        if not package:
            roots.append(folder)
        elif f"/{folder}".endswith(f"/{tail}"):
            roots.append(folder.removesuffix(tail))
        else:
            renamed[package] = folder
    return normal(roots), renamed


def layout_of(tables: Tables, files: Collection[str]) -> tuple[tuple[str, ...], dict[str, str]]:
    """The import roots and the renamed packages of a project with this pyproject.toml."""
    tool = tables.get("tool")
    folders = setting(tool, "setuptools", "package-dir") or {}
    roots, renamed = from_package_dir(folders)
    named = [
        *roots,
        *(setting(tool, "setuptools", "packages", "find", "where") or ()),
        *(one.get("from", ".") for one in setting(tool, "poetry", "packages") or ()),
        *_hatch_roots(setting(tool, "hatch", "build")),
        *_hatch_roots(setting(tool, "hatch", "build", "targets", "wheel")),
        setting(tool, "pdm", "build", "package-dir"),
        setting(tool, "uv", "build-backend", "module-root"),
    ]
    listed = setting(tool, "setuptools", "packages")
    if isinstance(listed, list) and has_unmapped(listed, folders):
        named.append(".")
    found = normal(root for root in named if root is not None)
    if found or renamed:
        return found, renamed
    # A project may keep other things in `src`, and its package at the top.
    name = setting(tool, "flit", "module", "name") or setting(tables, "project", "name")
    module = str(name or setting(tool, "poetry", "name")).replace("-", "_").replace(".", "/")
    if f"{module}/__init__.py" in files or f"{module}.py" in files:
        return (".",), {}
    # With no name to go by, or with setuptools' `find`, packages at the top count as well.
    is_unsure = listed or not (name or setting(tool, "poetry", "name"))
    return normal([*usual_roots(files), *["."] * bool(is_unsure)]), {}


def has_unmapped(packages: Iterable[str], folders: Mapping[str, str]) -> bool:
    """Whether setuptools takes one of these packages from the top, for lack of a `package_dir`."""
    return "" not in folders and any(name.partition(".")[0] not in folders for name in packages)


def _hatch_roots(table: object) -> list[str]:
    packages = setting(table, "packages") or ()
    parents = [posixpath.dirname(posixpath.normpath(package).lstrip("/")) for package in packages]
    return [*parents, *(setting(table, "sources") or ())]


def normal(roots: Iterable[str]) -> tuple[str, ...]:
    """Each folder once, in its shortest spelling."""
    return tuple(dict.fromkeys(map(posixpath.normpath, roots)))


def modules_in(roots: Collection[str], files: Iterable[str]) -> tuple[str, ...]:
    """The modules and packages at the top of these folders. A plain folder hides no package."""
    if not roots:
        return ()
    starts = "|".join(re.escape("" if root == "." else f"{root}/") for root in roots)
    pattern = re.compile(rf"(?:{starts})(\w+)(?:/__init__)?\.py")
    found = {match[1] for name in files if (match := pattern.fullmatch(name))}
    return tuple(sorted(found - {"setup", "conftest", "noxfile", "__init__"}))
