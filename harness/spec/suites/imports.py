"""What a file of tests imports from outside its project, also through the project's modules."""

import ast
import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.spec.source import facts_of, is_standard, parse_what_can_be
from harness.spec.suites.finding import CONFTEST


class _Module(NamedTuple):
    # Dotted names, with a dot before them for each level of a relative import.
    imports: list[str]
    own_backend: str | None


class Imports(NamedTuple):
    """The top-level modules that must be installed, and the backend that the tests set, if any."""

    outside: tuple[str, ...]
    own_backend: str | None


class ImportFollower:
    """Follows imports through the files of one tree, and reads each file once."""

    def __init__(self, files: dict[str, bytes], roots: Sequence[str], *, eager: bool) -> None:
        """With `eager`, an import within a test or under a condition counts too."""
        self._files, self._roots, self._eager = files, roots, eager
        self._modules: dict[tuple[str, bool], _Module] = {}

    def of(self, test_file: str) -> Imports:
        parts = test_file.split("/")
        folders = ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]
        conftests = (posixpath.join(folder, CONFTEST) for folder in folders)
        starts = [test_file, *(name for name in conftests if name in self._files)]
        reached, outside = list(starts), dict[str, None]()
        for file in reached:
            for name in self._read(file, whole=self._eager and file in starts).imports:
                found = list(self._files_of(name, file, [*folders, *self._roots]))
                reached += [one for one in dict.fromkeys(found) if one not in reached]
                outside |= {name.partition(".")[0]: None} if not found else {}
        backends = (self._read(file, whole=True).own_backend for file in starts)
        return Imports(
            tuple(name for name in outside if name and not is_standard(name)),
            next(filter(None, backends), None),
        )

    def _read(self, file: str, *, whole: bool) -> _Module:
        """Unless `whole`, only what importing it surely imports: the rest may be optional."""
        if (file, whole) not in self._modules:
            tree = parse_what_can_be(self._files.get(file, b""))
            nodes = list(ast.walk(tree)) if whole else tree.body
            names = [name for node in nodes for name in _imported_by(node)]
            self._modules[file, whole] = _Module(names, facts_of(nodes).own_backend)
        return self._modules[file, whole]

    def _files_of(self, name: str, importer: str, roots: Sequence[str]) -> Iterator[str]:
        """The project's files that an import runs: the module's, and those of its packages."""
        if level := len(name) - len(name.lstrip(".")):
            roots = [posixpath.join(importer, *[".."] * level)]
        parts = name.lstrip(".").split(".")
        for root in roots:
            for depth in range(1, len(parts) + 1):
                stem = posixpath.normpath(posixpath.join(root, *parts[:depth]))
                yield from (f for f in (f"{stem}.py", f"{stem}/__init__.py") if f in self._files)


def _imported_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Import(names=aliases):
            return [alias.name for alias in aliases]
        case ast.ImportFrom(module=module, names=aliases, level=level):
            start = "." * level + (f"{module}." if module else "")
            return [start + alias.name for alias in aliases]
    return []
