"""A script's text together with its syntax tree, and the edits that rules make to that text."""

import ast
import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, TypeVar

from harness.shrink.flow import blocks
from harness.spec.source import UNPARSABLE, parse

N = TypeVar("N", bound=ast.AST)
# A node that has a place in the text.
Placed = ast.expr | ast.stmt | ast.keyword


class Edit(NamedTuple):
    """New text for the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Script:
    """One state of a script that is being rewritten. Each statement must have lines of its own.

    `original` is the first state. Rules use it to leave alone what the author wrote that way.
    """

    def __init__(self, text: str, original: "Script | None" = None) -> None:
        self.text = text
        self.tree = parse(text)
        self.original: Script = original or self
        self.lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self._nodes = list(ast.walk(self.tree))
        self.parent = {child: node for node in self._nodes for child in ast.iter_child_nodes(node)}

    # Reading.

    def nodes(self, kind: type[N]) -> list[N]:
        """Every node of a kind, outer ones first."""
        return [node for node in self._nodes if isinstance(node, kind)]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes around a node, innermost first."""
        while node in self.parent:
            node = self.parent[node]
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(one for one in self.ancestors(node) if isinstance(one, ast.stmt))

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        """The list of statements that holds this one."""
        return next(block for block in blocks(self.parent[statement]) if statement in block)

    def is_new(self, node: ast.AST) -> bool:
        """Whether a statement or an expression is the work of a rule, in whole or in part."""
        return ast.dump(node) not in self.original._dumps

    @cached_property
    def _dumps(self) -> set[str]:
        return {ast.dump(node) for node in self._nodes if isinstance(node, ast.expr | ast.stmt)}

    def source(self, node: Placed) -> str:
        """A node's text."""
        if self._f_string_around(node):
            return ast.unparse(node)
        start, end = self.span(node)
        return self.text[start:end]

    def as_statement(self, node: ast.expr) -> str:
        """An expression's text, in brackets if it cannot stand alone without them."""
        text = self.source(node)
        return text if _meaning(text) == _meaning(f"({text})") else f"({text})"

    def span(self, node: Placed) -> tuple[int, int]:
        """Where in the text a node starts and ends."""
        end = self._offset(node.end_lineno or 0, node.end_col_offset or 0)
        return self._offset(node.lineno, node.col_offset), end

    def _offset(self, line: int, column: int) -> int:
        # The parser counts bytes.
        return self._starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode())

    def first_line(self, statement: ast.stmt) -> int:
        """The line where a statement starts, with its decorators and the comments just above."""
        line = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        while line > 1 and re.match(r"\s*#(?!!)", self.lines[line - 2]):
            if line - 1 in self._within_strings:
                break
            line -= 1
        return line

    def block_text(self, block: Sequence[ast.stmt], column: int) -> str:
        """The lines of some neighbouring statements, moved left to a column."""
        margin = " " * (block[0].col_offset - column)
        numbers = range(self.first_line(block[0]), (block[-1].end_lineno or 0) + 1)
        return "".join(
            self.lines[n - 1].removeprefix("" if n in self._within_strings else margin) + "\n"
            for n in numbers
        )

    @cached_property
    def _within_strings(self) -> set[int]:
        """The lines that continue a string, whose spaces are not indentation."""
        texts = [*self.nodes(ast.Constant), *self.nodes(ast.JoinedStr)]
        return {n + 1 for text in texts for n in range(text.lineno, text.end_lineno or 0)}

    def _f_string_around(self, node: ast.AST) -> ast.JoinedStr | None:
        around = [one for one in self.ancestors(node) if isinstance(one, ast.JoinedStr)]
        return around[-1] if around else None

    # Editing.

    def edited(self, edits: Iterable[Edit]) -> str:
        """The text after some edits. Of those that overlap, only the outermost is made."""
        parts, position = [], 0
        for edit in sorted(edits, key=lambda e: (e.start, e.end > e.start, -e.end)):
            if edit.start >= position:
                parts += [self.text[position : edit.start], edit.text]
                position = edit.end
        return "".join([*parts, self.text[position:]])

    def on_lines(self, first: int, last: int | None, text: str) -> Edit:
        """An edit of whole lines, which are counted from 1. With no `last`, it inserts."""
        return Edit(self._starts[first - 1], self._starts[last or first - 1], text)

    def in_place_of(self, statement: ast.stmt, text: str) -> Edit:
        """An edit that puts whole lines in place of a statement and its comments."""
        return self.on_lines(self.first_line(statement), statement.end_lineno, text)

    def rewrite(self, statement: ast.stmt, statements: Sequence[str] = ()) -> Edit:
        """An edit that puts other statements in place of one, or `pass` if there are none."""
        margin = " " * statement.col_offset
        return self.in_place_of(
            statement, "".join(f"{margin}{s}\n" for s in statements or ["pass"])
        )

    def replace(self, node: ast.expr, text: str) -> Edit:
        """An edit that puts another expression in place of one, with only the brackets it needs."""
        if f_string := self._f_string_around(node):
            return Edit(*self.span(f_string), _f_string_with(f_string, node, text))
        start, end = self.span(node)
        safe = Edit(start, end, f"({text})")
        tries = [Edit(start, end, text)]
        if self.text[start - 1 : start] + self.text[end : end + 1] == "()":
            tries.insert(0, Edit(start - 1, end + 1, text))
        meaning = self._meaning_after(safe, node)
        return next((edit for edit in tries if self._meaning_after(edit, node) == meaning), safe)

    def _meaning_after(self, edit: Edit, node: ast.expr) -> str:
        """What the top-level statement around a node means after an edit. It is quick."""
        top = list(self.ancestors(node))[-2]
        assert isinstance(top, ast.stmt)
        start, end = self._starts[self.first_line(top) - 1], self.span(top)[1]
        return _meaning(self.text[start : edit.start] + edit.text + self.text[edit.end : end])

    def remove_item(self, item: ast.expr | ast.keyword) -> Edit:
        """An edit that takes an item out of a list or a call, with its comma."""
        start, end = self.span(item)
        if comma := re.match(r"\s*,\s*", self.text[end:]):
            return Edit(start, end + comma.end(), "")
        return Edit(len(self.text[:start].rstrip(", \n")), end, "")


def _meaning(text: str) -> str:
    """What a script's text means, apart from its layout. Empty if it does not parse."""
    try:
        return ast.dump(parse(text))
    except UNPARSABLE:
        return ""


def _f_string_with(f_string: ast.JoinedStr, old: ast.expr, text: str) -> str:
    """An f-string with one expression replaced, and with its constant fields written out.

    Before Python 3.12 the places of its parts are not known, so it is written anew.
    """
    new = ast.parse(f"({text})", mode="eval").body
    changed = copy.deepcopy(f_string, {id(old): new})
    for number, part in enumerate(changed.values):
        match part:
            case ast.FormattedValue(value=ast.Constant(value), conversion=-1, format_spec=None):
                changed.values[number] = ast.Constant(format(value))
    constants = [part.value for part in changed.values if isinstance(part, ast.Constant)]
    if len(constants) == len(changed.values):
        return repr("".join(map(str, constants)))
    return ast.unparse(changed)
