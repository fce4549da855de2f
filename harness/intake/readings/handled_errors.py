"""Errors in the middle of a script, made to show without ending it."""

import ast
import re

from harness.intake.readings.reading import Reading
from harness.intake.readings.rewrite import first_line, inserted, last_line
from harness.intake.readings.sessions import KEPT_GOING, going_on_after
from harness.spec.source import parse

_TELLS_OF_IT = re.compile(r"print|raise|log|traceback|warn|\.write\(|exit\(")
_RAISES = re.compile(r"(?i)#.*(?<!not )(?<!n't )(?<!no )\b(?:raises|throws|rejected|fails|error)\b")
_IS_ACCEPTED = re.compile(r"(?i)#.*\b(?:succeeds|accept(?:s|ed)|silently|no error|not raise)\b")


def with_stored_errors_printed(reading: Reading) -> Reading:
    """The reading with a `print` in each handler that only keeps its error, as fuzzers' do.

    A run knows a caught error only if it is printed while it is being handled.
    """
    handlers = [n for n in ast.walk(parse(reading.code)) if isinstance(n, ast.ExceptHandler)]
    code = reading.code
    for handler in sorted(handlers, key=lambda node: node.lineno, reverse=True):
        first, body = handler.body[0], "\n".join(map(ast.unparse, handler.body))
        is_kept = handler.name and re.search(rf"\b{handler.name}\b", body)
        if is_kept and first.lineno > handler.lineno and not _TELLS_OF_IT.search(body):
            line = (
                " " * first.col_offset + f"print({handler.name}.__class__.__name__, {handler.name})"
            )
            code = inserted(code, first_line(first) - 1, [line])
    return reading.edited(code, "Printed each error that the script only stores.")


def past_the_expected_error(reading: Reading) -> list[Reading]:
    """The reading, and one that goes on after a line that rightly raises, to one that does not."""
    lines, body = reading.code.split("\n"), parse(reading.code).body

    def remarks(node: ast.stmt) -> str:
        above = "".join(lines[: first_line(node) - 1][-1:])
        return (above[:300] if above.startswith("#") else "") + lines[last_line(node) - 1][-300:]

    accepted = [node.lineno for node in body if _IS_ACCEPTED.search(remarks(node))]
    raising = [
        node
        for node in body
        if isinstance(node, ast.Expr | ast.Assign) and node.col_offset == 0
        if node.lineno < max(accepted, default=0) and node.lineno not in accepted
        if _RAISES.search(remarks(node))
    ]
    for node in reversed(raising):
        span = slice(node.lineno - 1, last_line(node))
        lines[span] = going_on_after(lines[span])
    return [reading, reading.edited("\n".join(lines), KEPT_GOING)] if raising else [reading]
