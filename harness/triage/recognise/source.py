"""Small changes to a script, which make it print what a symptom reads."""

import ast
from collections.abc import Iterable


def text_of(code: str, node: ast.expr | ast.stmt) -> str:
    """The source of one node."""
    return ast.get_source_segment(code, node) or ast.unparse(node)


def with_replaced(code: str, changes: Iterable[tuple[ast.expr | ast.stmt, str]]) -> str:
    """A script with new text in place of some of its nodes, and with its comments kept."""
    lines = code.encode().splitlines(keepends=True)
    # The last goes first, so that the places of the others hold.
    for node, text in sorted(changes, key=lambda c: (-c[0].lineno, -c[0].col_offset)):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        lines[first : last + 1] = [before + text.encode() + after]
    return b"".join(lines).decode()


def with_helper(code: str, helper: str) -> str:
    """A script with a definition after its leading imports."""
    others = (n for n in ast.parse(code).body if not isinstance(n, ast.Import | ast.ImportFrom))
    first = next(n for n in others if not isinstance(getattr(n, "value", None), ast.Constant))
    start = min(n.lineno for n in (first, *getattr(first, "decorator_list", ()))) - 1
    lines = code.split("\n")
    return "\n".join([*lines[:start], helper, *lines[start:]])


def print_calls(nodes: Iterable[ast.AST]) -> list[ast.Call]:
    """The calls of `print`, in the order in which they are written."""
    calls = [n for n in nodes if isinstance(n, ast.Call) and getattr(n.func, "id", "") == "print"]
    return sorted(calls, key=lambda call: (call.lineno, call.col_offset))


def strings_in(node: ast.AST) -> list[str]:
    """The string literals under a node, and the fixed parts of its f-strings."""
    constants = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant))
    return [value for value in constants if isinstance(value, str)]
