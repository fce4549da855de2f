"""What can be read off a script's code without running it."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from harness.frameworks.backends import backend_set_by
from harness.frameworks.packages import (
    PACKAGE_OF_IMPORT,
)
from harness.text import decode

# These are in the standard library of the older Pythons that cells run on.
_REMOVED_MODULES = {"distutils", "imp", "imghdr", "cgi", "pipes", "asyncore", "lib2to3"}

# What `parse` raises for code that is wrong, too deep, or newer than this Python.
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)

_TELLING = {ast.Import, ast.ImportFrom, ast.Constant, ast.Assign, ast.Call}
_LONG_STRING = re.compile(r"(?s)\"\"\".*?\"\"\"|'''.*?'''")
_FIELD = re.compile(r"\{[^{}\n]*['\"\\][^{}\n]*\}")
_STRING = re.compile(r"""\b[rRfF]{1,2}(["']).*?\1|(["']).*?\2""")
_IMPORT = re.compile(r"from [\w.]+ import\b")


@dataclass(frozen=True)
class CodeFacts:
    """What a script imports, the strings in it, and the backend that it sets for itself."""

    # Top-level module names, without the standard library, in order of appearance.
    imports: tuple[str, ...] = ()
    strings: tuple[str, ...] = ()
    own_backend: str | None = None
    # The rest of its imports. A file beside the script may have such a name too.
    standard_imports: tuple[str, ...] = ()


def quiet_filename() -> str:
    """A file name for compiling a user's code, whose odd escapes are not ours to warn of.

    The filter matches only this name, whereas `catch_warnings` would silence every thread.
    """
    warnings.filterwarnings("ignore", module="<script>")
    return "<script>"


def parse(source: str | bytes) -> ast.Module:
    """A script's syntax tree. Raises one of `UNPARSABLE`."""
    return ast.parse(source, quiet_filename())


@lru_cache(maxsize=16)
def shared_tree(source: str | bytes) -> ast.Module:
    """Like `parse`, for callers that do not change the tree. A run reads each script many times."""
    return parse(source)


@lru_cache(maxsize=16)
def nodes_of(tree: ast.Module) -> list[ast.AST]:
    """Every node of a shared tree, in a list that callers must not change."""
    return list(ast.walk(tree))


def read_code(source: str | bytes) -> CodeFacts:
    """The facts of a script. They are empty if it does not parse."""
    try:
        return facts_of(list(ast.walk(parse(source))))
    except UNPARSABLE:
        return CodeFacts()


def parse_what_can_be(source: str | bytes) -> ast.Module:
    """A script's syntax tree, or else the statements that can be made out a line at a time.

    The script may be in a newer Python than ours. If it is just wrong, its cells will say so.
    """
    with suppress(*UNPARSABLE):
        return shared_tree(source)
    text = source if isinstance(source, str) else decode(source).removeprefix("\ufeff")
    lines = _LONG_STRING.sub("''", text).replace("\\\n", " ").splitlines()
    return ast.Module([node for line in lines for node in _statements_in(line.strip())], [])


def _statements_in(line: str) -> Iterator[ast.stmt]:
    """The statements of a line that is taken out of its block, or else just its strings."""
    # Python 3.12 allows any quotes and backslashes within an f-string's braces.
    plain = _FIELD.sub("{_}", line)
    readings = [line, plain, f"{plain.removeprefix('el')}\n pass", f"{plain})"]
    readings += [f"{start[0]} _" for start in [_IMPORT.match(line)] if start]
    for reading in [*readings, "\n".join(found[0] for found in _STRING.finditer(plain))]:
        with suppress(*UNPARSABLE):
            yield from parse(reading).body
            return


def is_standard(module: str) -> bool:
    """Whether a top-level module is in the standard library of a Python that cells run on."""
    return module in sys.stdlib_module_names or module in _REMOVED_MODULES


def facts_of(nodes: Sequence[ast.AST]) -> CodeFacts:
    """The facts in the nodes of a syntax tree."""
    # Most nodes are of no interest, and are quicker to pass over once.
    nodes = [node for node in nodes if type(node) in _TELLING]
    imports: list[str] = []
    for node in nodes:
        if isinstance(node, ast.Import):
            imports += [alias.name.partition(".")[0] for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            imports.append(node.module.partition(".")[0])
    backends = {backend for node in nodes if (backend := backend_set_by(node))}
    return CodeFacts(
        imports=tuple(name for name in dict.fromkeys(imports) if not is_standard(name)),
        standard_imports=tuple(filter(is_standard, dict.fromkeys(imports))),
        strings=tuple(
            n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)
        ),
        own_backend=backends.pop() if len(backends) == 1 else None,
    )


def packages_of(imports: tuple[str, ...]) -> tuple[str, ...]:
    """The known packages that provide these imports."""
    return tuple(PACKAGE_OF_IMPORT[name] for name in imports if name in PACKAGE_OF_IMPORT)
