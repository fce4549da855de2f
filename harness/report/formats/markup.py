"""Markdown's building blocks, made so that text from a script or a log cannot break out of them."""

import re
from collections.abc import Iterable, Sequence

from harness.report.privacy import scrub
from harness.text import one_line

_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub finds mentions, issue numbers, emoji and addresses after it has undone escapes.
# A word joiner, which has no width, keeps it from finding them.
_AUTOLINK = re.compile(
    r"(?<=[@#])(?=\w)|(?<=:)(?=//|[a-z]\w*:)|(?<=www)(?=\.)|(?<=GH-)(?=\d)", re.IGNORECASE
)


def escaped(text: str) -> str:
    """Text as one scrubbed line that renders literally in a paragraph, a heading or a table."""
    inert = _AUTOLINK.sub("\u2060", scrub(one_line(text)))
    return _LIST_NUMBER.sub(r"\1\\\2", _SYNTAX.sub(r"\\\g<0>", inert))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table with every field escaped."""
    lines = [map(escaped, headings), ["---"] * len(headings), *(map(escaped, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def code_block(code: str, language: str) -> str:
    """A fenced block. The caller scrubs the code, since a script must be scrubbed with care."""
    fence = _fence_for(code, 3)
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def code_span(code: str) -> str:
    """Code within a line. The caller scrubs it."""
    fence, space = _fence_for(code, 1), " " * ("`" in code)
    return f"{fence}{space}{' '.join(code.splitlines())}{space}{fence}"


def _fence_for(code: str, least: int) -> str:
    """A run of backticks that is longer than any in the code."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", code))])
