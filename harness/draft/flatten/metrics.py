"""Rules for a script's `METRIC name=value` lines, and the way back from what they then print."""

import ast
import re
from collections.abc import Collection, Iterator

from harness.draft.flatten.effects import kept_effects
from harness.draft.flatten.script import Edit, Script
from harness.shrink.flow import called_name

_MARK = re.compile(r"\bMETRIC +(?=[\w%{]|['\"])")
_NAME = re.compile(r"\bMETRIC +([^=]*)")
# Where a format string or a concatenation fills in part of a name.
_FILLED_IN = re.compile(r"%[-+.\d]*[a-z]|\{[^{}]*\}|['\"].*")


def unneeded_metrics(script: Script, needed: Collection[str], bold: bool) -> Iterator[Edit]:
    """Edits that remove each `print` of metrics of which none is needed."""
    for statement in script.nodes(ast.Expr):
        if called_name(statement) != "print" or not isinstance(statement.value, ast.Call):
            continue
        parts = statement.value.args
        text = " ".join(map(ast.unparse, parts))
        starts_with_metric = re.match(r"\w{0,2}['\"]METRIC ", text)
        if starts_with_metric and not any(_may_be(name, needed) for name in _NAME.findall(text)):
            effects = [effect for part in parts for effect in kept_effects(part, bold)]
            yield script.rewrite(statement, list(map(script.as_statement, effects)))


def _may_be(template: str, names: Collection[str]) -> bool:
    """Whether a name as the script writes it, such as `steps_%s`, may come out as one of these."""
    pattern = r"\w*".join(map(re.escape, _FILLED_IN.split(template.strip())))
    return any(re.fullmatch(pattern, name) for name in names)


def plain_metrics(script: Script) -> Iterator[Edit]:
    """Edits that take the word METRIC out of the script's strings."""
    for node in script.nodes(ast.expr):
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
        is_whole = not any(isinstance(one, ast.JoinedStr) for one in script.ancestors(node))
        if is_whole and (is_text or isinstance(node, ast.JoinedStr)):
            text, marks = _MARK.subn("", script.source(node))
            if marks:
                yield Edit(*script.span(node), text)


def with_marks(log: bytes, names: Collection[str]) -> bytes:
    """A flat script's log with METRIC before these metrics again, so that it can be judged."""
    if not names:
        return log
    name = rb"\b(?=(?:%b) *=)" % "|".join(map(re.escape, names)).encode()
    return re.sub(rb"(?m)^%b.*" % name, lambda line: re.sub(name, b"METRIC ", line[0]), log)
