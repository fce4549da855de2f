"""From files of tests on disk to repros that pytest runs."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, nearest
from harness.files import digest
from harness.frameworks.backends import usable_backends
from harness.spec.neighbours.gather import Neighbours
from harness.spec.project import LoadedProject, in_project
from harness.spec.repro import Repro, Suite
from harness.spec.requirements import parse_requirement
from harness.spec.script import load_repro
from harness.spec.suites.checkout import InstalledCode, needs_of_tests, without_installed
from harness.spec.suites.finding import CONFTEST, root_of, tests_in
from harness.spec.suites.imports import ImportFollower
from harness.spec.suites.recognising import runs_itself
from harness.spec.suites.settings import PytestSettings, settings_for
from harness.spec.tree import Tree, read_tree

MAX_NAME_LENGTH = 120

_DEFINED = re.compile(r"(?m)^\s*(?:async def|def|class) (\w+)")


class Target(NamedTuple):
    """A file that a command names, itself or through its folder."""

    file: Path
    # What follows `::` in a pytest id.
    test: str = ""
    # The folder that was searched for it, if it was found that way.
    folder: Path | None = None

    @property
    def place(self) -> Path:
        """Its absolute path. As in pytest, a link to a file of tests counts where the link lies."""
        start = self.folder or self.file.parent
        return start.resolve() / self.file.relative_to(start)


class SuiteLoader:
    """Loads the files of tests of one command. Those in one project share its tree."""

    def __init__(
        self, project: LoadedProject | None, installed: InstalledCode | None = None
    ) -> None:
        self._project = project
        self._installed = installed
        self._read_tree = cache(self._tree_at)
        # For each tree that is the checkout of an installed package, what it lists for its tests.
        self._checkouts: dict[Tree, list[str]] = {}
        self._count_tests = cache(_count_files_of_tests)
        self._followers: dict[Tree, ImportFollower] = {}

    def load(self, target: Target, settings: PytestSettings) -> Repro:
        """Raises InputError if the file or the files that it needs cannot be used."""
        tree = self._tree_of(target.place, settings)
        installed = self._installed.modules if self._installed else ()
        if tree:
            name = target.place.relative_to(tree.root).as_posix()
            neighbours = self._imports(name, tree, settings)
            repro = load_repro(target.file, neighbours=neighbours, installed=installed)
            repro = repro.replace(file_path=str(target.place))
            if tree in self._checkouts and not repro.has_header:
                repro = _with_dependencies(repro, self._checkouts[tree])
        else:
            name = target.file.name
            repro = load_repro(target.file, beside=(CONFTEST, "pytest.ini"), installed=installed)
        _check_test_exists(target, repro.source)
        label = _label(name, tree)
        suite = Suite(
            label=label,
            only=(target.test,) if target.test else (),
            found_in=_found_in(target, tree),
            runs_itself=runs_itself(repro.source),
            root=digest(str(tree.root)) if tree else "",
            contents=tree.digest if tree else "",
            files_in_tree=self._count_tests(tree) if tree else 0,
        )
        repro = _with_pytest(_as_suite(repro, suite))
        if self._project:
            return in_project(repro, self._project)
        if not tree:
            return repro
        # The header is left out of a script's digest, but not of a tree's.
        return repro.replace(
            filename=name, files=tree.files, digest=digest([repro.digest, name, tree.digest])
        )

    def _tree_at(self, root: Path) -> Tree:
        tree = whole = read_tree(root)
        if self._installed:
            tree = without_installed(whole, self._installed, settings_for(root))
        if tree is not whole:
            self._checkouts[tree] = needs_of_tests(tree)
        return tree

    def _tree_of(self, file: Path, settings: PytestSettings) -> Tree | None:
        if self._project:
            whole = self._project.tree
            return whole if file.is_relative_to(whole.root) else None
        root = root_of(file, settings)
        tree = self._read_tree(root) if root else None
        # It may lie in a hidden folder, which a tree leaves behind.
        is_in_it = tree and file.relative_to(tree.root).as_posix() in tree.files
        return tree if is_in_it else None

    def _imports(self, name: str, tree: Tree, settings: PytestSettings) -> Neighbours:
        """What a file imports. Its neighbours are the whole tree, which is added later."""
        if tree not in self._followers:
            own = self._project.project.import_roots if self._project else ("src",)
            # A project says what its tests need, and may well do without a framework that one uses.
            roots, eager = (
                (*own, *settings.pythonpath),
                not (self._project or tree in self._checkouts),
            )
            self._followers[tree] = ImportFollower(tree.files, roots, eager=eager)
        outside, own_backend = self._followers[tree].of(name)
        outside += self._installed.modules if self._installed and tree in self._checkouts else ()
        return Neighbours({}, [], outside, own_backend, tree.left_behind, [])


def with_shared_dependencies(repros: Sequence[Repro]) -> list[Repro]:
    """The repros, with one list of dependencies for the files of tests in each tree.

    So they share an environment, as they do under pytest. A file with a header keeps its own.
    """
    groups: dict[int, dict[str, str]] = {}
    for repro in filter(_shares, repros):
        for text in repro.dependencies:
            groups.setdefault(id(repro.files), {}).setdefault(text, parse_requirement(text).family)
    shared = []
    for repro in repros:
        if _shares(repro):
            needs = groups[id(repro.files)]
            backends = usable_backends(list(needs.values()))
            repro = repro.replace(dependencies=tuple(needs), backends=backends)
        shared.append(repro)
    return shared


def _shares(repro: Repro) -> bool:
    return bool(repro.suite and not repro.has_header)


def _as_suite(repro: Repro, suite: Suite) -> Repro:
    """The repro under the names of a file of tests, or of the tests that an id picks from it."""
    picked = "".join(f"::{test}" for test in suite.only)
    name = suite.label.removesuffix(".py").replace("/", ".") + _safe_in_an_id(picked)
    return repro.replace(
        name=name,
        title=suite.label + picked if repro.title == repro.name else repro.title,
        path=repro.path + picked,
        typed_path=repro.typed_path + picked,
        digest=digest([repro.digest, "pytest", suite.only]),
        suite=suite,
    )


def _with_pytest(repro: Repro) -> Repro:
    if any(parse_requirement(text).name == "pytest" for text in repro.dependencies):
        return repro
    return repro.replace(dependencies=(*repro.dependencies, "pytest"))


def _with_dependencies(repro: Repro, declared: Sequence[str]) -> Repro:
    """The repro with what its project declares, before what was guessed from its imports."""
    families = {parse_requirement(text).family for text in declared}
    guessed = (t for t in repro.dependencies if parse_requirement(t).family not in families)
    unknown = () if declared else repro.unknown_imports
    return repro.replace(dependencies=(*declared, *guessed), unknown_imports=unknown)


def _safe_in_an_id(text: str) -> str:
    """A cell's id is split at slashes, and a parameter may hold anything."""
    safe = re.sub(r"[^\w.:=+\[\]-]", "_", text)[:MAX_NAME_LENGTH]
    return safe if safe == text else f"{safe}-{digest(text)[:6]}"


def _label(name: str, tree: Tree | None) -> str:
    """The shortest end of a file's path that no other file in the tree has."""
    parts = name.split("/")
    others = [f"/{n}" for n in (tree.files if tree else ()) if n.endswith(parts[-1]) and n != name]
    ends = ("/".join(parts[-length:]) for length in range(1, len(parts)))
    return next((end for end in ends if not any(n.endswith(f"/{end}") for n in others)), name)


def _count_files_of_tests(tree: Tree) -> int:
    found = tests_in(tree.root, settings_for(tree.root))
    return sum(file.relative_to(tree.root).as_posix() in tree.files for file in found)


def _found_in(target: Target, tree: Tree | None) -> str | None:
    if not target.folder:
        return None
    folder = target.folder.resolve()
    is_inside = tree and folder.is_relative_to(tree.root)
    return folder.relative_to(tree.root).as_posix() if tree and is_inside else "."


def _check_test_exists(target: Target, source: str) -> None:
    """Refuse an id that is surely mistyped, before any environment is built for it."""
    first = re.split(r"::|\[", target.test)[0]
    may_be_made = re.search(r"import \*|globals\(\)|setattr\(|>>> |parameterized", source)
    if first and not may_be_made and not re.search(rf"\b{re.escape(first)}\b", source):
        hint = nearest(first, _DEFINED.findall(source))
        raise InputError(f"{target.file}: there is no test {first!r} in this file.{hint}")
