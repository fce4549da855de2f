"""Bare expressions made to print their values, as they did at a prompt or in a notebook."""

import ast
import re
from dataclasses import replace

from harness.frameworks.idioms import CALLS_FOR_EFFECT, PRINTED_VALUE
from harness.intake.readings.names import names_in, names_read_by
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
from harness.text import some_of

ECHO = "_echo"

# A comment that gives the line's value, as in `f(x)  # -> 0.5`.
_VALUE_REMARK = re.compile(
    r"(?i)# *+(?:[-=]*>|[-\[(<]*\d|\[|(?:true|false|nan|inf|returns|gives|output|got|expected)\b)"
)
_SHOWS_SOMETHING = re.compile(rf"print|assert|summary\(|{ECHO}")
_DEFINITION = f"def {ECHO}(value):\n    if value is not None:\n        print(repr(value))"


def echoed(code: str, which: str) -> tuple[str, list[str]]:
    """The code with `all` of its bare expressions printed, or its `last`, and the edit.

    The last comes with any whose value is given in a comment.
    """
    body = parse(code).body
    if which == "none" or not body:
        return code, []
    statements = body[-1:]
    if which == "all":
        # A statement that was shown raising is within a `try` by now.
        statements = [s for n in body for s in (n.body if isinstance(n, ast.Try) else [n])]
    lines = code.split("\n")
    if which == "last":
        remarked = [n for n in body[:-1] if _VALUE_REMARK.search(lines[last_line(n) - 1][-300:])]
        statements = [*remarked, *statements]
    silent = {n.name for n in body if isinstance(n, ast.FunctionDef) and not _returns_value(n)}
    shown = [
        node
        for node in statements
        if isinstance(node, ast.Expr)
        and not _is_pasted_value(node.value)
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
    last = some_of([quoted(lines[node.lineno - 1].partition("  #")[0]) for node in shown])
    return replaced(code, changes), [f"Printed the value of {last}, as a notebook does."]


def _is_pasted_value(node: ast.expr) -> bool:
    """Whether an expression is only a value written out. To print it would fake the output."""
    match node:
        case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.Set(elts=parts):
            return all(map(_is_pasted_value, parts))
        case ast.Dict(values=parts):
            return all(map(_is_pasted_value, parts))
        case ast.UnaryOp(operand=operand):
            return _is_pasted_value(operand)
        case ast.Call(args=parts):
            return bool(re.match(PRINTED_VALUE, ast.unparse(node))) and all(
                map(_is_pasted_value, parts)
            )
        case ast.Name(id=name):
            return name in ("nan", "inf")
    return isinstance(node, ast.Constant)


def _returns_value(function: ast.FunctionDef) -> bool:
    return any(isinstance(node, ast.Return) and node.value for node in ast.walk(function))


def with_results_printed(reading: Reading) -> list[Reading]:
    """The reading, and if it shows nothing, one that prints what its last calls assign."""
    code, body = reading.code, parse(reading.code).body
    lines = code.split("\n")
    results = [
        (node, node.targets[0].id)
        for node in body
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
        if called_name(node.value)
        if node is body[-1] or _VALUE_REMARK.search(lines[last_line(node) - 1][-300:])
    ]
    if not results or _SHOWS_SOMETHING.search(code):
        return [reading]
    for node, name in reversed(results):
        code = inserted(code, last_line(node), [f"print({name})"])
    names = some_of(list(dict.fromkeys(quoted(name) for _, name in results)))
    return [reading, replace(reading.edited(code, f"Printed {names}."), is_unsure=True)]


def with_echo(reading: Reading) -> Reading:
    """The reading with the function that prints values, after its leading imports."""
    tree = parse(reading.code)
    if ECHO not in names_read_by(tree) or ECHO in names_in(reading.code).own:
        return reading
    after = end_of_preamble(tree)
    for node, following in zip(tree.body, tree.body[1:], strict=False):
        if ECHO in names_read_by(node):
            break
        if isinstance(node, ast.Import | ast.ImportFrom) and following.lineno > last_line(node):
            after = last_line(node)
    return reading.edited(inserted(reading.code, after, ["", _DEFINITION, ""]).lstrip("\n"))
