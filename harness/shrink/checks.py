"""The parts of a script that a shrink must leave alone, or it could fake the symptom."""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from harness.shrink.flow import binds, blocks, called, reads, statements, strings, unneeded

_SPEAKS = re.compile(r"p?print|write|warn(ing)?|error|info|critical|_?exit|abort|kill|assert.*")
_FAILS = re.compile(r"_?exit|abort|kill|assert.*")
_PLACEHOLDER = re.compile(r"%[-+.\d]*[a-z]|\{[^{}]*\}")


@dataclass(frozen=True)
class Clues:
    """What is known of how the original shows its bug."""

    # Whether a text of the script's is, or is a part of, what shows the symptom.
    tells: Callable[[str], bool] = lambda text: False
    # Whether the symptom is in stdout, where any `print` may have put it.
    printed: bool = False
    # Whether the script ends without a traceback, by an exit status or a signal.
    exits: bool = False
    # Whether the error arises in the script's own frame, as a KeyError from a result does.
    raised_here: bool = False
    # Whether it ends at a limit of time or memory, which any endless loop would reach.
    hangs: bool = False
    # Whether candidates must also be clean in a good environment, which a fake would not be.
    controlled: bool = False


class Checks:
    """For one parse of a script. `lines` are those of its traceback, outermost first."""

    def __init__(self, tree: ast.Module, lines: tuple[int, ...], clues: Clues) -> None:
        self.failing = [s for line in lines if (s := statement_at(tree, line))]
        # The statements by which the script itself declares the bug.
        self.own = list(dict.fromkeys(_own_checks(tree, self.failing, clues)))
        backend = [s for s in _simple(tree) if _sets_backend(s)]
        self.anchors = [*self.failing, *self.own, *backend] if self.failing or self.own else []
        # These may move, but a candidate without one is not worth a run, or not to be trusted.
        self.required = {*backend, *(s for s in self.failing if not any(blocks(s)))}
        # These may be deleted with their statement, but not altered.
        self.fixed: set[ast.AST] = {node for s in (*self.own, *backend) for node in ast.walk(s)}
        for guard in statements(tree):
            if isinstance(guard, ast.If | ast.While | ast.Try) and self._holds_check(guard):
                self.fixed |= {guard, *ast.walk(getattr(guard, "test", ast.Pass()))}
        if not clues.controlled:
            # Without its registration, a class fails to load on every release.
            self.fixed |= {d for s in statements(tree) for d in getattr(s, "decorator_list", ())}
        if self.own and not clues.controlled:
            spare = unneeded(tree.body, self.anchors, wary=True)
            kept = set(ast.walk(tree)) - {node for s in spare for node in ast.walk(s)}
            self.fixed |= kept
            self.required |= {node for node in kept if isinstance(node, ast.stmt)}

    def _holds_check(self, statement: ast.stmt) -> bool:
        return any(inner in self.own for inner in statements(statement))

    @property
    def failed_check(self) -> str | None:
        """The script's own check at which it stops, if it stops at one."""
        return ast.dump(self.failing[-1]) if set(self.failing[-1:]) & set(self.own) else None


def statement_at(tree: ast.Module, line: int) -> ast.stmt | None:
    around = [s for s in statements(tree) if s.lineno <= line <= (s.end_lineno or s.lineno)]
    return around[-1] if around else None


def _simple(tree: ast.Module) -> list[ast.stmt]:
    return [statement for statement in statements(tree) if not any(blocks(statement))]


def _sets_backend(statement: ast.stmt) -> bool:
    """The harness sets the backend too, so no run would miss this. A reader would."""
    return "KERAS_BACKEND" in strings(statement) or called(statement) == "set_backend"


def _fails(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assert | ast.Raise) or bool(
        _FAILS.fullmatch(called(statement))
    )


def _own_checks(tree: ast.Module, failing: list[ast.stmt], clues: Clues) -> Iterator[ast.stmt]:
    def tells(statement: ast.stmt) -> bool:
        pieces = (piece for text in strings(statement) for piece in _PLACEHOLDER.split(text))
        return any(map(clues.tells, (*strings(statement), *pieces)))

    simple = _simple(tree)
    messages = {n for s in simple if isinstance(s, ast.Assign) and tells(s) for n in binds(s)}
    speakers = [s for s in simple if _fails(s) or _SPEAKS.fullmatch(called(s))]
    telling = [s for s in speakers if tells(s)] or [
        s for s in speakers if reads(s) & messages and _is_text(tree, reads(s) & messages)
    ]
    yield from telling
    yield from filter(_fails, failing[-1:])
    if clues.raised_here and not clues.controlled:
        yield from failing[-1:]
    if clues.printed and not telling:
        yield from (s for s in speakers if not _fails(s))
    if clues.exits:
        yield from (s for s in speakers if _fails(s) and not isinstance(s, ast.Assert))
    if clues.hangs:
        yield from (s for s in statements(tree) if isinstance(s, ast.While))


def _is_text(tree: ast.Module, names: set[str]) -> bool:
    """A model is no message, even if the name of one of its layers is in the error."""
    values = (s.value for s in _simple(tree) if isinstance(s, ast.Assign) and binds(s) & names)
    return any(not isinstance(value, ast.Call) or called(value) == "format" for value in values)
