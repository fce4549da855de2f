"""The global names that a piece of code defines, imports and needs from elsewhere."""

import ast
import builtins
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from harness.intake.code import undefined_names
from harness.intake.readings.rewrite import DEFINITIONS, compiles
from harness.spec.source import parse

# A notebook has these without an import.
_GIVEN = {"display", "get_ipython", "exit", "quit", "_", "_echo"}
_STAR = re.compile(r"(?m)^( *)from \S+ import +\*")


@dataclass(frozen=True)
class Names:
    """The names at a piece of code's top level."""

    imported: frozenset[str] = frozenset()
    assigned: frozenset[str] = frozenset()
    # Of functions and classes.
    defined: frozenset[str] = frozenset()
    # Those that it reads and never binds, or reads first, as in `x = layer(x)`.
    needed: frozenset[str] = frozenset()
    # Whether it imports `*`, which may give any name.
    has_star: bool = False

    @property
    def own(self) -> frozenset[str]:
        return self.assigned | self.defined


@lru_cache(maxsize=64)
def names_in(code: str) -> Names:
    """The names of some code. There are none if it does not compile."""
    if not compiles(code):
        return Names()
    imported, assigned, defined, early = set[str](), set[str](), set[str](), set[str]()
    for statement in parse(code).body:
        if isinstance(statement, ast.Assign | ast.Expr):
            reads = _free_in(statement.value)
            early |= {
                n for n in reads if n not in imported and n not in assigned and n not in defined
            }
        for node in top_level_nodes(statement):
            if isinstance(node, ast.alias):
                imported.add(bound_by(node))
            elif isinstance(node, DEFINITIONS):
                defined.add(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                assigned.add(node.id)
    needed = {*undefined_names(_STAR.sub(r"\1pass", code)), *(early & assigned)}
    return Names(
        frozenset(imported - {"*"}),
        frozenset(assigned),
        frozenset(defined),
        frozenset(needed - _GIVEN - {*dir(builtins)}),
        "*" in imported,
    )


def bound_by(alias: ast.alias) -> str:
    """The name that an import binds."""
    return alias.asname or alias.name.partition(".")[0]


def names_read_by(node: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def _free_in(value: ast.expr) -> set[str]:
    """The names that an expression reads at once, without a lambda's or a comprehension's own."""
    names = [node for node in top_level_nodes(value) if isinstance(node, ast.Name)]
    return {n.id for n in names} - {n.id for n in names if isinstance(n.ctx, ast.Store)}


def top_level_nodes(root: ast.AST) -> Iterator[ast.AST]:
    """The nodes under this one, without those inside a function, a class or a comprehension."""
    scopes = (*DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
    unread = [root]
    while unread:
        yield (node := unread.pop())
        if not isinstance(node, scopes):
            unread += ast.iter_child_nodes(node)
