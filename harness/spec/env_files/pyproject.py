"""What a pyproject.toml declares, in the standard's tables or in Poetry's, as plain values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from harness.errors import InputError
from harness.spec.env_files import poetry_versions
from harness.spec.env_files.toml_text import ForeignTable, checked, parse_toml
from harness.spec.requirements import without_url
from harness.spec.user_files import read_text


@dataclass(frozen=True)
class Source:
    """The place that a package comes from, if that is not the user's index."""

    # path, git, url, workspace or index
    kind: str
    # The path from the project's folder, the URL or the index's name. A URL may hold a password.
    location: str = ""


@dataclass(frozen=True)
class Pyproject:
    """A project's declarations. Names are canonical, and requirements are PEP 508 text."""

    name: str
    version: str
    requires_python: str
    dependencies: tuple[str, ...]
    extras: Mapping[str, tuple[str, ...]]
    # Dependency groups with their includes followed, Poetry's groups, and uv's `dev`.
    groups: Mapping[str, tuple[str, ...]]
    # The keys that only a build can fill in, such as `dependencies`.
    dynamic: tuple[str, ...]
    # The requirements that must not be looked up on the index, by name.
    sources: Mapping[str, Source]
    # uv's `constraint-dependencies`.
    constraints: tuple[str, ...]
    # The URL of the index that uv or Poetry is to search in PyPI's place. It may hold a password.
    default_index: str


class _Origin(ForeignTable):
    """An entry of `tool.uv.sources`, and the same keys of a Poetry dependency."""

    path: str = ""
    git: str = ""
    url: str = ""
    workspace: bool = False
    index: str = ""
    source: str = ""

    def as_source(self) -> Source | None:
        index = self.index or self.source
        places = {"path": self.path, "git": self.git, "url": self.url}
        places["index"] = "" if index.lower() == "pypi" else index
        found = (Source(kind, place) for kind, place in places.items() if place)
        return next(found, Source("workspace") if self.workspace else None)


class _PoetryDependency(_Origin):
    version: str = "*"
    extras: list[str] = []
    markers: str = ""
    python: str = "*"
    platform: str = ""
    optional: bool = False

    def requirement(self, name: str) -> str:
        platform = f'sys_platform == "{self.platform}"' if self.platform else ""
        markers = [self.markers, poetry_versions.python_marker(self.python), platform]
        marker = " and ".join(f"({text})" for text in markers if text)
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        return name + extras + poetry_versions.specifier(self.version) + (marker and f"; {marker}")


_PoetryDependencies = dict[str, str | _PoetryDependency | list[_PoetryDependency]]


class _PoetryGroup(ForeignTable):
    dependencies: _PoetryDependencies = {}


class _Index(ForeignTable):
    """An entry of `tool.uv.index` or of `tool.poetry.source`."""

    url: str = ""
    default: bool = False
    # These two are Poetry's.
    priority: str = "primary"
    secondary: bool = False


class _Poetry(_PoetryGroup):
    source: list[_Index] = []
    name: str = ""
    version: str = ""
    dev_dependencies: _PoetryDependencies = {}
    group: dict[str, _PoetryGroup] = {}
    extras: dict[str, list[str]] = {}


class _Uv(ForeignTable):
    index: list[_Index] = []
    index_url: str = ""
    sources: dict[str, _Origin | list[_Origin]] = {}
    dev_dependencies: list[str] = []
    constraint_dependencies: list[str] = []


class _Tools(ForeignTable):
    poetry: _Poetry | None = None
    uv: _Uv | None = None


class _Project(ForeignTable):
    name: str = ""
    version: str = ""
    requires_python: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}
    dynamic: list[str] = []


class _Include(ForeignTable):
    include_group: str


class _File(ForeignTable):
    project: _Project | None = None
    dependency_groups: dict[str, list[str | _Include]] = {}
    tool: _Tools | None = None


def read_pyproject(path: Path) -> Pyproject:
    """What the file declares; all is empty if it only has tools' settings. Raises InputError."""
    return pyproject_of(parse_toml(read_text(path), path), path)


def pyproject_of(tables: Mapping[str, object], path: Path) -> Pyproject:
    """The same, from tables that have been parsed."""
    file = checked(_File, tables, path, "pyproject.toml")
    try:
        return _declarations(file)
    except ValueError as error:
        raise InputError(f"{path}: not a valid pyproject.toml: {error}") from None


def _declarations(file: _File) -> Pyproject:
    project, tools = file.project or _Project(), file.tool or _Tools()
    poetry, uv = tools.poetry or _Poetry(), tools.uv or _Uv()
    main = _entries(poetry.dependencies)
    python = next((entry.version for name, entry in main if name == "python"), "*")
    main = [(name, entry) for name, entry in main if name != "python"]
    # Where both tables list dependencies, Poetry's only says where they come from.
    dependencies = project.dependencies or [e.requirement(n) for n, e in main if not e.optional]
    extras = project.optional_dependencies or {
        extra: [e.requirement(n) for name in names for n, e in main if n == canonicalize_name(name)]
        for extra, names in poetry.extras.items()
    }
    in_groups = [(name, _entries(group.dependencies)) for name, group in poetry.group.items()]
    in_groups.append(("dev", _entries(poetry.dev_dependencies)))
    groups = _standard_groups(file.dependency_groups)
    additions = [(group, e.requirement(n)) for group, entries in in_groups for n, e in entries]
    for group, text in (*additions, *(("dev", text) for text in uv.dev_dependencies)):
        groups.setdefault(canonicalize_name(group), []).append(text)

    origins: list[tuple[str, _Origin]] = [*main, *(one for _, some in in_groups for one in some)]
    for name, given in uv.sources.items():
        origins += [(name, one) for one in (given if isinstance(given, list) else [given])]
    every = [text for texts in (dependencies, *extras.values(), *groups.values()) for text in texts]
    sources = {r.name: Source("url", r.url) for r in map(_parsed, every) if r.url}
    sources |= {name: source for name, origin in origins if (source := origin.as_source())}
    from_poetry = {"dependencies", "optional-dependencies", "requires-python"} if main else set()
    return Pyproject(
        name=canonicalize_name(project.name or poetry.name),
        version=project.version or poetry.version,
        requires_python=project.requires_python or poetry_versions.specifier(python),
        dependencies=_texts(dependencies),
        extras={canonicalize_name(name): _texts(texts) for name, texts in extras.items()},
        groups={name: _texts(texts) for name, texts in groups.items()},
        dynamic=tuple(key for key in project.dynamic if key not in from_poetry),
        sources={canonicalize_name(name): source for name, source in sources.items()},
        constraints=_texts(uv.constraint_dependencies),
        default_index=_default_index(uv, poetry),
    )


def _default_index(uv: _Uv, poetry: _Poetry) -> str:
    urls = [one.url for one in uv.index if one.default] + [uv.index_url]
    # To Poetry, any primary source turns PyPI off, unless PyPI is listed too, which has no URL.
    if all(one.url for one in poetry.source):
        primary = (one for one in poetry.source if one.priority in ("primary", "default"))
        urls += [one.url for one in primary if not one.secondary]
    return next(filter(None, urls), "")


def _entries(table: _PoetryDependencies) -> list[tuple[str, _PoetryDependency]]:
    """A table of Poetry's dependencies, with a pair for each constraint."""
    return [
        (canonicalize_name(name), _PoetryDependency(version=one) if isinstance(one, str) else one)
        for name, given in table.items()
        for one in (given if isinstance(given, list) else [given])
    ]


def _standard_groups(table: Mapping[str, list[str | _Include]]) -> dict[str, list[str]]:
    """`dependency-groups`, with each include replaced by what it names."""
    # packaging reads these itself, but only from 26.1, and 26.0 is allowed.
    groups = {str(canonicalize_name(name)): items for name, items in table.items()}

    def expand(name: str, parents: tuple[str, ...]) -> list[str]:
        if name not in groups or name in parents:
            cause = "includes itself" if name in parents else "is included, and not defined"
            raise ValueError(f"the dependency group {name} {cause}")
        texts = []
        for item in groups[name]:
            if isinstance(item, str):
                texts.append(item)
            else:
                texts += expand(canonicalize_name(item.include_group), (*parents, name))
        return list(dict.fromkeys(texts))

    return {name: expand(name, ()) for name in groups}


def _parsed(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise ValueError(f"{without_url(text)!r} is not a requirement") from None


def _texts(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(_parsed(text)) for text in texts))
