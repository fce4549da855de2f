"""Indentation put back where pasting made it uneven, or lost it."""

import ast
import re
from dataclasses import dataclass

from harness.intake.readings.rewrite import compiles
from harness.intake.statements import is_blank, margin_of, shifted, statement_in, statements_of

# The most statements whose lost indentation is guessed.
MAX_GUESSED = 400

_HEADER = re.compile(r"(?:async )?(def|class|for|while|if|elif|else|with|try|except|finally)\b")
_FOLLOWS = {
    "elif": ("if", "elif"),
    "else": ("if", "elif", "except", "for"),
    "except": ("try", "except"),
    "finally": ("try", "except", "else"),
}
_LEAVES = re.compile(r"(?:return|raise|break|continue|pass)\b")


@dataclass
class _Line:
    """A statement, with what can be told of it out of its block."""

    lines: list[str]
    # The keyword, if it is a header whose body is on later lines.
    opens: str
    follows_blank: bool
    reads: set[str]
    binds: set[str]
    column: int = 0

    @property
    def text(self) -> str:
        return self.lines[0].strip()


def evened(code: str) -> str | None:
    """The code with each statement at the level that its own margin points to.

    None if a header has no body further in than itself, since that leaves a choice.
    """
    groups = statements_of(code)
    statements = _statements(groups)
    # For each open block, the margin that it was pasted with.
    margins: list[int] = []
    for above, statement in zip([None, *statements], statements, strict=False):
        margin = margin_of(statement.lines[0])
        if not above:
            margins.append(margin)
        elif above.opens:
            if margin <= margins[-1] and above is not statements[0]:
                return None
            if margin == margin_of(above.lines[0]):
                return None
            margins.append(margin)
        else:
            while len(margins) > 1 and (margin < margins[-1] - 1 or margin <= margins[-2]):
                margins.pop()
            margins[-1] = margin
        statement.column = 4 * (len(margins) - 1)
    return _written(groups, statements)


def guessed(code: str, *, long_bodies: bool) -> str | None:
    """The code with bodies for headers that lost them. None if no guess compiles.

    A loop's body ends with the last use of its variables or, with `long_bodies`, at a blank line.
    """
    groups = statements_of(code)
    statements = _statements(groups)
    if len(statements) > MAX_GUESSED:
        return None
    _nest(statements, 0, long_bodies)
    return _written(groups, statements)


def _nest(block: list[_Line], column: int, long_bodies: bool) -> None:
    at = 0
    while at < len(block):
        header, rest = block[at], block[at + 1 :]
        header.column = column
        length = _body_length(header, rest, long_bodies) if header.opens and rest else 0
        if column < 80:
            _nest(rest[:length], column + 4, long_bodies)
        at += 1 + length


def _body_length(header: _Line, rest: list[_Line], long_bodies: bool) -> int:
    """How many of the statements after a header are its body."""
    margin = margin_of(header.lines[0])
    if margin_of(rest[0].lines[0]) > margin:
        return _first(rest, [margin_of(s.lines[0]) <= margin for s in rest])
    if "__name__" in header.reads:
        return len(rest)
    if header.opens == "class":
        return _class_length(header, rest)
    if header.opens == "def":
        return _function_length(header, rest, long_bodies)
    words = [s.text.split()[0].rstrip(":") for s in rest]
    paragraph = _first(rest, [s.follows_blank or s.opens in ("def", "class") for s in rest])
    clause = _first(rest, [header.opens in _FOLLOWS.get(word, ()) for word in words])
    is_own_clause = clause <= paragraph and header.opens not in words[:clause]
    if clause < len(rest) and (header.opens == "try" or is_own_clause):
        return clause
    if _LEAVES.match(rest[0].text):
        return 1
    limit = min(paragraph, _first(rest, [s.text.startswith("return") for s in rest]))
    if header.opens == "with":
        # What a tape or a session gives is asked for after its block, or within it.
        use = _first(rest, [bool(re.search(r"\.(?:gradient|jacobian)\(", s.text)) for s in rest])
        return _whole(rest, use if use < len(rest) else limit)
    return _whole(rest, limit if long_bodies else _last_use(header.binds, rest[:limit]))


def _class_length(header: _Line, rest: list[_Line]) -> int:
    starts = [at for at, s in enumerate(rest) if s.opens in ("def", "class")]
    last = None
    for at in starts:
        if not re.match(r"def \w+\( ?(?:self|cls)\b", rest[at].text):
            break
        last = at
    if last is None:
        return 1
    method = rest[last]
    after = rest[last + 1 :]
    after = after[
        : _first(
            after, [bool(s.reads & header.binds) and not s.reads & {"self", "super"} for s in after]
        )
    ]
    return last + 1 + (_function_length(method, after, True) if after else 0)


def _function_length(header: _Line, rest: list[_Line], long_bodies: bool) -> int:
    name = re.split(r"[ (]+", header.text)[1]
    is_method = "self" in header.binds
    ends = [
        s.opens in ("def", "class")
        or s.text.startswith("@")
        or "__name__" in s.reads
        or (name in s.reads and not is_method and not s.text.startswith("return"))
        for s in rest
    ]
    body = rest[: _first(rest, ends)]
    returns = [at for at, s in enumerate(body) if re.match(r"return\b", s.text)]
    if returns:
        return returns[-1] + 1
    used = _last_use((header.binds - {name}) | {"super"}, body)
    paragraph = used + _first(body[used - 1 :], [s.follows_blank for s in body[used - 1 :]]) - 1
    if len(header.binds) == 1 and len(body) < len(rest):
        return len(body)
    if paragraph < len(body) or long_bodies:
        return _whole(rest, paragraph)
    # With no blank line to go by, it ends with the calls on the object that it used last.
    owner = body[used - 1].text.partition(".")[0] + "."
    more = _first(body[used - 1 :], [not s.text.startswith(owner) for s in body[used - 1 :]])
    return _whole(rest, used - 1 + more)


def _first(rest: list[_Line], ends: list[bool]) -> int:
    """The index of the first statement that ends a body. The very first never does."""
    return next((at for at, is_end in enumerate(ends) if is_end and at), len(rest))


def _last_use(names: set[str], body: list[_Line]) -> int:
    """How many statements it takes to include the last that reads one of the names."""
    return max((at + 1 for at, s in enumerate(body) if s.reads & names), default=1)


def _whole(rest: list[_Line], length: int) -> int:
    """The length, made longer until it does not part a header from its body or its `else`."""
    while length < len(rest) and rest[length - 1].opens:
        length += 1
    return length


def _statements(groups: list[list[str]]) -> list[_Line]:
    statements, follows_blank = [], False
    for lines in groups:
        if is_blank(lines[0]):
            follows_blank |= not lines[0]
            continue
        text = "\n".join(lines).strip()
        node = statement_in(text)
        parts = list(ast.walk(node)) if node else []
        names = [part for part in parts if isinstance(part, ast.Name)]
        binds = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        binds |= {part.arg for part in parts if isinstance(part, ast.arg)}
        binds |= {node.name} if isinstance(node, ast.FunctionDef | ast.ClassDef) else set()
        header = _HEADER.match(text)
        body = getattr(node, "body", None)
        opens = header[1] if header and body and body[0].lineno > len(lines) else ""
        reads = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        statements.append(_Line(lines, opens, follows_blank, reads, binds))
        follows_blank = False
    return statements


def _written(groups: list[list[str]], statements: list[_Line]) -> str | None:
    """The code with each statement at its column, if that compiles."""
    lines: list[str] = []
    columns = iter([*(statement.column for statement in statements), 0])
    column = next(columns)
    for group in groups:
        lines += shifted(group, column - margin_of(group[0]))
        if not is_blank(group[0]):
            column = next(columns)
    code = "\n".join(lines)
    return code if compiles(code) else None
