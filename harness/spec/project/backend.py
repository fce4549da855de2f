"""What is asked of a project's build backend, and the metadata in its answer. Pure.

A build runs the project's own code, so it is left to a `Builder`, which the engine supplies.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from packaging.metadata import parse_email
from packaging.requirements import Requirement as Pep508
from packaging.utils import canonicalize_name

from harness.files import digest
from harness.spec.project.dependencies import url_sources
from harness.spec.project.from_setup_cfg import read_sections
from harness.spec.project.layout import Tables, from_package_dir, normal, setting
from harness.spec.project.metadata import Metadata
from harness.spec.project.version_file import for_any_python
from harness.spec.tree import Tree
from harness.value import Value

# Where a package goes of which the build makes every file.
_ALL_GENERATED = ".repro-matrix/generated"
_EXTRA = re.compile(r'extra == "([^"]*)"')
_DEFAULT_BACKEND = "setuptools.build_meta:__legacy__"
_COMPILING_BACKENDS = ("maturin", "mesonpy", "scikit_build_core", "py_build_cmake", "sipbuild")
_COMPILED_SOURCES = (".c", ".cc", ".cpp", ".cu", ".pyx", ".rs", ".f90")
# With these, the tools that read a version from git do without it.
_VERSION_VARIABLES = (
    *("SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION", "PBR_VERSION"),
    *("POETRY_DYNAMIC_VERSIONING_BYPASS", "UV_DYNAMIC_VERSIONING_BYPASS"),
)


@dataclass(frozen=True)
class BuildTask:
    """A wheel to build from a tree, as PEP 517 describes it."""

    tree: Tree
    requires: tuple[str, ...]
    backend: str
    backend_path: tuple[str, ...]
    variables: dict[str, str]
    # What the project's files say without a build, such as where its packages come from.
    declared: Metadata


class BuiltWheel(Value):
    """What we need to know of a project's wheel."""

    # The text of METADATA, WHEEL and entry_points.txt, by those names.
    texts: dict[str, str]
    # A hash of each other file, by its path.
    digests: dict[str, str]
    # Those that are no copy of a file in the tree, with a character for each byte.
    made: dict[str, str]

    @property
    def is_compiled(self) -> bool:
        """Whether it has modules that were compiled for one Python."""
        return any(name.endswith((".so", ".pyd")) for name in self.made)


# Raises Unavailable, with the backend's own words, if the wheel cannot be built.
Builder = Callable[[BuildTask], BuiltWheel]


def backend_of(tables: Tables) -> str:
    """The build backend that the tables of a pyproject.toml name, or else the standard's."""
    return setting(tables, "build-system", "build-backend") or _DEFAULT_BACKEND


def compiles(tree: Tree, backend: str) -> bool:
    """Whether a build is sure to compile extensions."""
    has_sources = any(name.endswith(_COMPILED_SOURCES) for name in tree.files)
    script = tree.files.get("setup.py", b"")
    has_modules = has_sources and re.search(rb"ext_modules|rust_extensions|cffi_modules", script)
    return bool(has_modules) or backend.startswith(_COMPILING_BACKENDS)


def build_task(tree: Tree, tables: Tables, declared: Metadata, tag: str) -> BuildTask:
    """The build of a tree. It has no .git, so a version that comes from git is taken from `tag`."""
    version = re.search(r"\d+(\.\d+)*", tag)
    return BuildTask(
        tree=tree,
        requires=tuple(tables.get("build-system", {}).get("requires", ["setuptools"])),
        backend=backend_of(tables),
        backend_path=tuple(setting(tables, "build-system", "backend-path") or ()),
        variables=dict.fromkeys(_VERSION_VARIABLES, version[0] if version else "0"),
        declared=declared,
    )


def from_core_metadata(text: str, rest: Metadata) -> Metadata:
    """`rest` with what a METADATA or PKG-INFO file says."""
    fields, _ = parse_email(text)
    extras = list(map(canonicalize_name, fields.get("provides_extra", ())))
    texts = fields.get("requires_dist", [])
    by_extra: defaultdict[str, list[str]] = defaultdict(list)
    for requirement in texts:
        extra, rest_of_it = _without_extra(requirement)
        by_extra[extra].append(rest_of_it)
    return replace(
        rest,
        name=canonicalize_name(fields.get("name", rest.name)),
        version=fields.get("version", rest.version),
        requires_python=fields.get("requires_python", ""),
        dependencies=tuple(by_extra[""]),
        extras={extra: tuple(by_extra[extra]) for extra in (*extras, *by_extra) if extra},
        sources=url_sources(texts) | dict(rest.sources),
    )


def _without_extra(text: str) -> tuple[str, str]:
    """The extra that a Requires-Dist belongs to, and the requirement with that clause made true."""
    text = str(Pep508(text))
    if not (match := _EXTRA.search(text)):
        return "", text
    before, after = text[: match.start()].rstrip(), text[match.end() :].lstrip()
    if not after and before.endswith((";", " and")):
        return canonicalize_name(match[1]), before.removesuffix(";").removesuffix(" and").strip()
    return canonicalize_name(match[1]), _EXTRA.sub('os_name == "posix"', text)


def from_wheel(wheel: BuiltWheel, tree: Tree, rest: Metadata) -> Metadata:
    """`rest` with the wheel's metadata, and with the folders that its modules were taken from."""
    folders = _folders_of_packages(wheel, tree)
    roots, renamed = from_package_dir(folders)
    generated = {}
    originals = {digest(data): data for data in tree.files.values()}
    for name, content in wheel.digests.items():
        top, slash, below = name.partition("/")
        if top.endswith(".data") or not (slash or name.endswith(".py")):
            continue
        if folder := folders.get(top.removesuffix(".py")):
            place = posixpath.normpath(f"{folder}/{below}" if slash else f"{folder}.py")
        else:
            place, roots = f"{_ALL_GENERATED}/{name}", normal([*roots, _ALL_GENERATED])
        if name in wheel.made:
            data = wheel.made[name].encode("latin-1")
            generated[place] = for_any_python(data) if name.endswith(".py") else data
        elif content in originals and tree.files.get(place) != originals[content]:
            # A build may copy a file into a package from elsewhere in the tree.
            generated[place] = originals[content]
    entry_points = wheel.texts.get("entry_points.txt", "").encode()
    return replace(
        from_core_metadata(wheel.texts["METADATA"], rest),
        import_roots=roots if folders or roots else rest.import_roots,
        renamed=renamed,
        entry_points=read_sections(entry_points, "entry_points.txt"),
        generated=generated,
    )


def _folders_of_packages(wheel: BuiltWheel, tree: Tree) -> Mapping[str, str]:
    """For each top-level name in the wheel, the path in the tree that has most of its modules."""
    copies: defaultdict[str, list[str]] = defaultdict(list)
    for name, data in tree.files.items():
        if name.endswith(".py"):
            copies[digest(data)].append(name)
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, content in wheel.digests.items():
        top, slash, below = name.partition("/")
        for copy in copies.get(content, ()) if name.endswith(".py") else ():
            if slash and f"/{copy}".endswith(f"/{below}"):
                votes[top][posixpath.normpath(copy.removesuffix(below))] += 1
            elif posixpath.basename(copy) == name:
                votes[name.removesuffix(".py")][copy.removesuffix(".py")] += 1
    # Empty files are all alike, so among equals the folder of the same name is taken.
    return {
        top: max(found, key=lambda f: (found[f], posixpath.basename(f) == top, -len(f)))
        for top, found in votes.items()
        if top.isidentifier()
    }
