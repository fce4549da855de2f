"""Finds the parts of a script that a shrink must leave alone, or it could fake the symptom."""

import ast
import re
from collections.abc import Iterator

from harness.frameworks.backends import may_choose_backend
from harness.shrink.clues import Clues
from harness.shrink.flow import binds, blocks, called_name, reads, statements, strings, unneeded

# The names of functions that put out a message or end the script, and of those that only end it.
_OUTPUTS = re.compile(r"p?print|write|warn(ing)?|error|info|critical|_?exit|abort|kill|assert.*")
_FAILS = re.compile(r"_?exit|abort|kill|assert.*")
# A field of a format string, in either style.
_PLACEHOLDER = re.compile(r"%[-+.\d]*[a-z]|\{[^{}]*\}")


class Checks:
    """The statements that show a script's bug, and the limits that they put on edits.

    Its nodes are those of one parse of the script. `lines` are those of the bug's traceback,
    outermost first.
    """

    def __init__(self, tree: ast.Module, lines: tuple[int, ...], clues: Clues) -> None:
        # The statements that the traceback names.
        self.failing = [s for line in lines if (s := statement_at(tree, line))]
        # The statements by which the script itself declares the bug, such as an `assert`.
        self.own = list(dict.fromkeys(_own_checks(tree, self.failing, clues)))
        backend = [s for s in _simple_statements(tree) if _sets_backend(s)]
        # A slice keeps these and what they depend on. Empty if nothing shows where the bug is.
        self.anchors = [*self.failing, *self.own, *backend] if self.failing or self.own else []
        # Statements that may move, but that every candidate must still have.
        self.required = {*backend, *(s for s in self.failing if not any(blocks(s)))}
        # Nodes that may be deleted with their statement, but not altered.
        self.fixed: set[ast.AST] = {node for s in (*self.own, *backend) for node in ast.walk(s)}
        for guard in statements(tree):
            if isinstance(guard, ast.If | ast.While | ast.Try) and self._contains_check(guard):
                self.fixed |= {guard, *ast.walk(getattr(guard, "test", ast.Pass()))}
        if not clues.has_control:
            # A decorator may register a class, which without it fails to load on every release.
            self.fixed |= {d for s in statements(tree) for d in getattr(s, "decorator_list", ())}
        if self.own and not clues.has_control:
            droppable = unneeded(tree.body, self.anchors, cautious=True)
            kept = set(ast.walk(tree)) - {node for s in droppable for node in ast.walk(s)}
            self.fixed |= kept
            self.required |= {node for node in kept if isinstance(node, ast.stmt)}

    def _contains_check(self, statement: ast.stmt) -> bool:
        return any(inner in self.own for inner in statements(statement))

    @property
    def failed_check(self) -> str | None:
        """A dump of the script's own check at which it stops, or None if it stops elsewhere."""
        return ast.dump(self.failing[-1]) if set(self.failing[-1:]) & set(self.own) else None


def statement_at(tree: ast.Module, line: int) -> ast.stmt | None:
    """The innermost statement that covers a line."""
    around = [s for s in statements(tree) if s.lineno <= line <= (s.end_lineno or s.lineno)]
    return around[-1] if around else None


def _simple_statements(tree: ast.Module) -> list[ast.stmt]:
    """The statements that have no block inside them."""
    return [statement for statement in statements(tree) if not any(blocks(statement))]


def _sets_backend(statement: ast.stmt) -> bool:
    """Whether a statement chooses the backend.

    The harness sets the backend too, so no run would miss such a statement, but a reader would.
    """
    return may_choose_backend(strings(statement), called_name(statement))


def _fails(statement: ast.stmt) -> bool:
    """Whether a statement is there to raise an error or to end the script."""
    return isinstance(statement, ast.Assert | ast.Raise) or bool(
        _FAILS.fullmatch(called_name(statement))
    )


def _own_checks(tree: ast.Module, failing: list[ast.stmt], clues: Clues) -> Iterator[ast.stmt]:
    """The statements by which the script itself may declare the bug. Some may come twice."""

    def has_symptom_text(statement: ast.stmt) -> bool:
        pieces = (piece for text in strings(statement) for piece in _PLACEHOLDER.split(text))
        return any(map(clues.is_symptom_text, (*strings(statement), *pieces)))

    simple = _simple_statements(tree)
    messages = {
        n for s in simple if isinstance(s, ast.Assign) and has_symptom_text(s) for n in binds(s)
    }
    outputs = [s for s in simple if _fails(s) or _OUTPUTS.fullmatch(called_name(s))]
    showing = [s for s in outputs if has_symptom_text(s)] or [
        s for s in outputs if reads(s) & messages and _holds_text(tree, reads(s) & messages)
    ]
    yield from showing
    yield from filter(_fails, failing[-1:])
    if clues.raised_in_script and not clues.has_control:
        yield from failing[-1:]
    if clues.printed and not showing:
        yield from (s for s in outputs if not _fails(s))
    if clues.exits:
        yield from (s for s in outputs if _fails(s) and not isinstance(s, ast.Assert))
    if clues.hangs:
        yield from (s for s in statements(tree) if isinstance(s, ast.While))


def _holds_text(tree: ast.Module, names: set[str]) -> bool:
    """Whether one of these variables is assigned text, and not an object made by a call.

    A model is no message, even if the name of one of its layers is in the error.
    """
    values = (
        s.value for s in _simple_statements(tree) if isinstance(s, ast.Assign) and binds(s) & names
    )
    return any(
        not isinstance(value, ast.Call) or called_name(value) == "format" for value in values
    )
