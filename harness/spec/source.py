"""What can be read off a script's code without running it."""

import ast
import sys
import warnings
from dataclasses import dataclass

from harness.frameworks.backends import backend_set_by
from harness.frameworks.packages import (
    PACKAGE_OF_IMPORT,
)

# These are in the standard library of the older Pythons that cells run on.
_REMOVED_MODULES = {"distutils", "imp", "imghdr", "cgi", "pipes", "asyncore", "lib2to3"}

# What `parse` raises for code that is wrong, too deep, or newer than this Python.
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


@dataclass(frozen=True)
class CodeFacts:
    """What a script imports, the strings in it, and the backend that it sets for itself."""

    # Top-level module names, without the standard library, in order of appearance.
    imports: tuple[str, ...] = ()
    strings: tuple[str, ...] = ()
    own_backend: str | None = None


def quiet_filename() -> str:
    """A file name for compiling a user's code, whose odd escapes are not ours to warn of.

    The filter matches only this name, whereas `catch_warnings` would silence every thread.
    """
    warnings.filterwarnings("ignore", module="<script>")
    return "<script>"


def parse(source: str | bytes) -> ast.Module:
    """A script's syntax tree. Raises one of `UNPARSABLE`."""
    return ast.parse(source, quiet_filename())


def read_code(source: str | bytes) -> CodeFacts:
    """The facts of a script. They are empty if it does not parse."""
    try:
        nodes = list(ast.walk(parse(source)))
    except UNPARSABLE:
        return CodeFacts()  # It may be newer Python than ours. If not, its cells will say so.
    imports: list[str] = []
    for node in nodes:
        if isinstance(node, ast.Import):
            imports += [alias.name.partition(".")[0] for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            imports.append(node.module.partition(".")[0])
    standard = sys.stdlib_module_names | _REMOVED_MODULES
    backends = {backend for node in nodes if (backend := backend_set_by(node))}
    return CodeFacts(
        imports=tuple(name for name in dict.fromkeys(imports) if name not in standard),
        strings=tuple(
            n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)
        ),
        own_backend=backends.pop() if len(backends) == 1 else None,
    )


def packages_of(imports: tuple[str, ...]) -> tuple[str, ...]:
    """The known packages that provide these imports."""
    return tuple(PACKAGE_OF_IMPORT[name] for name in imports if name in PACKAGE_OF_IMPORT)
