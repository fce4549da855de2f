"""Bare expressions made to print their values, as they did at a prompt or in a notebook."""

import ast

from harness.frameworks.idioms import CALLS_FOR_EFFECT
from harness.intake.readings.reading import Reading
from harness.intake.readings.rewrite import (
    called_name,
    end_of_preamble,
    inserted,
    last_line,
    quoted,
    replaced,
)
from harness.spec.source import parse

ECHO = "_echo"

_HELPERS = {
    ECHO: f"def {ECHO}(value):\n    if value is not None:\n        print(repr(value))",
    "display": "def display(*values, **_):\n    for value in values:\n        print(repr(value))",
}


def echoed(code: str, which: str) -> tuple[str, list[str]]:
    """The code with `all` of its bare expressions printed, or its `last`, and the edit."""
    body = parse(code).body
    if which == "none" or not body:
        return code, []
    statements = body[-1:]
    if which == "all":
        # A statement that was shown raising is within a `try` by now.
        statements = [s for n in body for s in (n.body if isinstance(n, ast.Try) else [n])]
    lines = code.split("\n")
    silent = {n.name for n in body if isinstance(n, ast.FunctionDef) and not _returns_value(n)}
    shown = [
        node
        for node in statements
        if isinstance(node, ast.Expr)
        and not isinstance(node.value, ast.Constant)
        and not CALLS_FOR_EFFECT.fullmatch(called_name(node.value))
        and called_name(node.value) not in silent
        and not lines[last_line(node) - 1].endswith(";")
    ]
    if not shown:
        return code, []
    changes = [
        (n, f"{ECHO}((\0))" if isinstance(n.value, ast.Tuple) else f"{ECHO}(\0)") for n in shown
    ]
    if which == "all":
        return replaced(code, changes), ["Printed each bare expression's value, as a prompt does."]
    last = quoted(ast.get_source_segment(code, shown[0]) or "")
    return replaced(code, changes), [f"Printed the value of {last}, as a notebook does."]


def _returns_value(function: ast.FunctionDef) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))


def with_helpers(reading: Reading) -> Reading:
    """The reading with the functions that print values, after its leading imports."""
    for name, helper in _HELPERS.items():
        tree = parse(reading.code)
        nodes = list(ast.walk(tree))
        bound = {getattr(n, "asname", "") or getattr(n, "name", "") for n in nodes}
        bound |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        if name in bound or not any(getattr(getattr(n, "func", 0), "id", 0) == name for n in nodes):
            continue
        after = end_of_preamble(tree)
        for node, following in zip(tree.body, tree.body[1:], strict=False):
            if any(getattr(part, "id", "") == name for part in ast.walk(node)):
                break
            if isinstance(node, ast.Import | ast.ImportFrom) and following.lineno > last_line(node):
                after = last_line(node)
        code = inserted(reading.code, after, ["", helper, ""]).lstrip("\n")
        edits = ["Defined `display`, which a notebook has, to print its values."] * (name != ECHO)
        reading = reading.edited(code, *edits)
    return reading
