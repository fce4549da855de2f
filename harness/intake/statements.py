"""Python among other text, told apart a statement at a time, whatever its indentation."""

import ast
import re
from collections.abc import Sequence

from harness.frameworks.idioms import PRINTED_VALUE
from harness.spec.source import UNPARSABLE, parse

# A fuzzer's literal may take hundreds of lines.
MAX_STATEMENT_LINES = 2000
# With these limits, no line is scanned for more than so many statements that never close.
MAX_OPEN_BRACKETS = 16
MAX_BACKSLASHES = 32

# The start of a line that is code even if it has a typo.
MEANT_AS_CODE = re.compile(
    rf"\s*+(?!{PRINTED_VALUE})"
    r"(?:[a-z_][\w.]*+(?: = |\()|(?:def|class|for|if|with) [^(]*+\(.*:$)"
)

_MARK = re.compile(r"""\\.?|\"\"\"|'''|["'#()\[\]{}]""")
_CLAUSE = re.compile(r"(?:else|try|finally) *+:|(?:except\b|case )[^:]*+:")


def statement_end(lines: Sequence[str], start: int) -> int | None:
    """The index of the line after the statement that starts here. None if it never closes.

    A compound statement ends with its header.
    """
    depth, quote, backslashes = 0, "", 0
    for at in range(start, min(len(lines), start + MAX_STATEMENT_LINES)):
        change, quote, goes_on = _scanned(lines[at], quote)
        depth += change
        backslashes += goes_on and depth <= 0 and len(quote) < 3
        if depth > MAX_OPEN_BRACKETS or backslashes > MAX_BACKSLASHES:
            return None
        if depth <= 0 and not quote and not goes_on:
            return at + 1
    return None


def _scanned(line: str, quote: str) -> tuple[int, str, bool]:
    """How many brackets a line leaves open, the quote that is open, and whether it ends in `\\`."""
    depth, mark = 0, ""
    for mark in _MARK.findall(line):
        if quote:
            quote = "" if mark.startswith(quote) else quote
        elif mark == "#":
            break
        elif mark[0] in "\"'":
            quote = mark
        else:
            depth += (mark in "([{") - (mark in ")]}")
    goes_on = mark == "\\"
    return depth, quote if len(quote) == 3 or goes_on else "", goes_on


def statements_of(code: str) -> list[list[str]]:
    """The code's lines, grouped by statement. A blank line or a comment is a group too."""
    lines, groups, at = code.split("\n"), [], 0
    while at < len(lines):
        end = statement_end(lines, at) or len(lines)
        groups.append(lines[at:end])
        at = end
    return groups


def shifted(lines: Sequence[str], columns: int) -> list[str]:
    """The lines moved right or left, but for those within a string, whose value would change."""
    moved, quote = [], ""
    for line in lines:
        if quote or not line.strip():
            moved.append(line)
        else:
            moved.append(" " * max(0, margin_of(line) + columns) + line.lstrip(" "))
        quote = _scanned(line, quote)[1]
    return moved


def margin_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def is_blank(line: str) -> bool:
    """Whether a line is empty or only a comment."""
    return line.lstrip()[:1] in ("", "#")


def statement_in(text: str) -> ast.stmt | None:
    """The statement that this text is, out of its block. A header gets `pass` for its body."""
    text = text.strip().removeprefix("@")
    if clause := _CLAUSE.match(text):
        text = "if _:" + text[clause.end() :]
    text = re.sub(r"^elif\b", "if", text)
    for whole in (text, f"{text}\n pass", f"{text}\n case _: pass")[: 3 if ":" in text else 1]:
        try:
            return parse(whole).body[0]
        except (*UNPARSABLE, IndexError):
            continue
    return None


def is_mention(lines: Sequence[str], at: int) -> bool:
    """Whether this line names a person, as `@name` does, and is no decorator."""
    following = "".join(lines[at + 1 : at + 2])
    return bool(re.fullmatch(r"@[\w-]+", lines[at].rstrip())) and not re.match(
        r"\s*(?:def |async |class |@)", following
    )


def does_something(node: ast.stmt, line: str) -> bool:
    """Whether a statement is code, and not prose that parses, such as `Keras (latest)`."""
    if line.lstrip().startswith("@"):
        return isinstance(getattr(node, "value", None), ast.Name | ast.Attribute | ast.Call)
    match node:
        case ast.AnnAssign(value=None):
            return False
        case ast.Expr(value=ast.Call()):
            return not re.match(rf"[A-Z]\w+ \(|{PRINTED_VALUE}", line)
        case ast.Expr(value=ast.Name() | ast.Constant() | ast.Compare() | ast.UnaryOp()):
            return line.strip().startswith(('"""', "'''", 'r"""')) or line.endswith("    ...")
        case ast.Expr(value=value):
            return isinstance(value, ast.Yield | ast.YieldFrom | ast.Await) or bool(
                re.match(r"[a-z_]\w*(?:\.[a-z_]|\[|\(| [-+*/@] \w+$)", line.strip())
            )
    return True
