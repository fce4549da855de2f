"""The tests of a checkout, without the package's own code, which each cell installs instead."""

import posixpath
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from harness.spec.project.dependencies import requirements_with_tests
from harness.spec.project.from_pyproject import from_pyproject, read_tables
from harness.spec.project.from_requirements import with_requirements_files
from harness.spec.suites.finding import CONFTEST
from harness.spec.suites.settings import PytestSettings
from harness.spec.tree import Tree, digest_of

# Not `testing` or `stat_tests`, which may be a part of the package that others use.
_FOR_TESTS = ("tests", "test", "unittests")
_CODE = (".py", ".pyc", ".so")


@dataclass(frozen=True)
class InstalledCode:
    """The part of a checkout that cells get from their environment, and not as files."""

    # Top-level names.
    modules: tuple[str, ...]
    # The text of run/inside/forwarder.py.
    forwarder: str


def without_installed(tree: Tree, installed: InstalledCode, settings: PytestSettings) -> Tree:
    """The tree without those modules' code, or the same tree if it has none.

    Tests that lie within a package stay, and so does data.
    """
    roots = {"", "src", *(posixpath.normpath(one).strip(".") for one in settings.pythonpath)}
    files = dict(tree.files)
    for place in _places(tree.files, installed.modules, roots):
        files.pop(f"{place}.py", None)
        code = {n for n in files if n.startswith(f"{place}/") and n.endswith(_CODE)}
        tests = {name for name in code if settings.names_tests(tree.root / name)}
        for name in code:
            del files[name]
        files |= _tests_of(place, {n: tree.files[n] for n in code}, tests, installed.forwarder)
    return tree if files == tree.files else replace(tree, files=files, digest=digest_of(files))


def needs_of_tests(tree: Tree) -> list[str]:
    """What the project's extras, groups and requirements files list for its tests."""
    metadata = with_requirements_files(from_pyproject(read_tables(tree.root), tree), tree)
    needs = requirements_with_tests(replace(metadata, dependencies=()))
    return [str(one) for one in needs if one.name not in metadata.sources]


def _places(files: Collection[str], modules: Collection[str], roots: Collection[str]) -> set[str]:
    """The paths that would be imported under one of these names, such as `src/widget`."""
    packages = {posixpath.dirname(name) for name in files if name.endswith("/__init__.py")}
    elsewhere = (
        folder
        for folder in packages
        if posixpath.basename(folder) in modules
        if packages.isdisjoint(_folders_above(folder)) and not any(_test_folders(folder))
    )
    return {posixpath.join(root, module) for root in roots for module in modules}.union(elsewhere)


def _tests_of(place: str, code: dict[str, bytes], tests: set[str], source: str) -> dict[str, bytes]:
    """Of a package's code, its tests and their helpers, and what pytest needs to import them."""
    folders = {one for name in tests for one in _test_folders(name) if one.startswith(f"{place}/")}
    own = folders | {name for name in code if posixpath.basename(name) == CONFTEST}
    kept = {
        name: data
        for name, data in code.items()
        if name in tests or name in own or folders.intersection(_folders_above(name))
    }
    # pytest works out a test's dotted name from the `__init__.py` above it.
    above = {folder for name in kept for folder in _folders_above(name)}
    packages = {one for one in above if f"{one}/__init__.py" in code.keys() - kept.keys()}
    for package in packages:
        is_outermost = packages.isdisjoint(_folders_above(package))
        text = source + _call_of_forward(place, package, own) if is_outermost else ""
        kept[f"{package}/__init__.py"] = text.encode()
    return kept


def _call_of_forward(place: str, package: str, own: Collection[str]) -> str:
    def dotted(path: str, start: str) -> str:
        return posixpath.relpath(path, start or ".").removesuffix(".py").replace("/", ".")

    names = sorted(dotted(path, package) for path in own if path.startswith(f"{package}/"))
    return f"\n\nforward({dotted(package, posixpath.dirname(place))!r}, {names!r})\n"


def _folders_above(name: str) -> Iterator[str]:
    while name := posixpath.dirname(name):
        yield name


def _test_folders(name: str) -> Iterator[str]:
    return (folder for folder in _folders_above(name) if posixpath.basename(folder) in _FOR_TESTS)
