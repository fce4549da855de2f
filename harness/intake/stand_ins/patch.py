"""Changes to a script's text, which keep its comments and layout, and what is said of them."""

import ast
from collections import defaultdict
from dataclasses import replace
from itertools import accumulate

from harness.intake.asks import Ask
from harness.intake.readings.reading import Reading
from harness.intake.stand_ins.script import Import, Script

Located = ast.expr | ast.stmt


class Patch:
    """The changes that one step makes to a script."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.edits: list[str] = []
        self.stand_ins: list[str] = []
        self.doubts: list[Ask] = []
        # The tree's columns count bytes.
        self._text = script.code.encode()
        self._line_starts = [0, *accumulate(map(len, self._text.splitlines(keepends=True)))]
        self._splices: list[tuple[int, int, str]] = []
        self._definitions: dict[str, str] = {}
        self._dropped: dict[Import, set[ast.alias]] = defaultdict(set)
        self._following: dict[Import, list[str]] = defaultdict(list)
        self._opening = _opening_statements(script.tree)

    def define(self, name: str, code: str) -> str:
        """Put code near the top. Returns the name that it defines, changed if that was taken."""
        free = name
        while free in self.script.words:
            free += "_"
        self._definitions[free] = code.strip("\n").replace(name, free)
        return free

    def run_first(self, code: str) -> None:
        """Put statements near the top, below what has been defined so far."""
        self._definitions[code] = code

    def import_first(self, module: str) -> None:
        """Import a module near the top, unless the script opens by doing so."""
        if f"import {module}" not in map(ast.unparse, self._opening):
            self.run_first(f"import {module}")

    def replace(self, node: Located, text: str) -> None:
        """Put text in the place of a node."""
        self._splices.append((*self._span(node), text))

    def wrap(self, node: Located, before: str, after: str = "") -> None:
        """Put text around a node."""
        start, end = self._span(node)
        self._splices += [(start, start, before), (end, end, after)]

    def drop_import(self, statement: Import, alias: ast.alias) -> None:
        """Take one name out of an import statement."""
        self._dropped[statement].add(alias)

    def after_import(self, statement: Import, code: str) -> None:
        """Run a simple statement after an import. The imports at the top stay together."""
        if statement in self._opening:
            self.run_first(code)
        else:
            self._following[statement].append(code)

    def ask_for(self, what: str) -> None:
        """Note data that the script needs and cannot have."""
        self.doubts.append(Ask(kind="data", what=what))

    def applied_to(self, reading: Reading) -> Reading:
        """The reading with the changed code, and with what was said added."""
        return replace(
            reading,
            code=self._code(),
            edits=(*reading.edits, *_new(self.edits, reading.edits)),
            stand_ins=(*reading.stand_ins, *_new(self.stand_ins, reading.stand_ins)),
            doubts=tuple(dict.fromkeys([*reading.doubts, *self.doubts])),
        )

    def _code(self) -> str:
        splices = [*self._splices, *map(self._import_splice, {*self._dropped, *self._following})]
        top = self._top()
        head = self._spliced(0, top, [s for s in splices if s[0] < top])
        rest = self._spliced(top, len(self._text), [s for s in splices if s[0] >= top])
        if not self._definitions:
            return head + rest
        block = ""
        for code in self._definitions.values():
            block += f"\n\n{code}\n\n\n" if "\n" in code else f"{code}\n"
        parts = (head, block.replace("\n" * 5, "\n" * 3), rest)
        return "\n\n\n".join(part.strip("\r\n") for part in parts if part.strip()) + "\n"

    def _spliced(self, start: int, end: int, splices: list[tuple[int, int, str]]) -> str:
        pieces = []
        for first, last, text in sorted(splices, key=lambda splice: splice[:2]):
            # One that lies within another's node has gone with that node.
            if first >= start:
                pieces += [self._text[start:first].decode(), text]
                start = last
        return "".join(pieces) + self._text[start:end].decode()

    def _top(self) -> int:
        """Where definitions go: below the opening imports, and above all that uses them."""
        first_use = min((start for start, _, _ in self._splices), default=len(self._text))
        ends = (self._line_starts[node.end_lineno or 0] for node in self._opening)
        return max((end for end in ends if end <= first_use), default=0)

    def _import_splice(self, statement: Import) -> tuple[int, int, str]:
        dropped = self._dropped.get(statement, set())
        kept = ", ".join(ast.unparse(alias) for alias in statement.names if alias not in dropped)
        source = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
        parts = [f"{source}import {kept}"] * bool(kept) + self._following.get(statement, [])
        start, end = self._span(statement)
        line_end = self._line_starts[statement.end_lineno or 0]
        is_alone = not statement.col_offset and b";" not in self._text[end:line_end]
        if is_alone and not parts:
            return start, line_end, ""
        return start, end, "; ".join(parts) or "pass"

    def _span(self, node: Located) -> tuple[int, int]:
        start = self._line_starts[node.lineno - 1] + node.col_offset
        return start, self._line_starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)


def _new(sentences: list[str], known: tuple[str, ...]) -> list[str]:
    return [sentence for sentence in dict.fromkeys(sentences) if sentence not in known]


def _opening_statements(tree: ast.Module) -> set[ast.stmt]:
    """The whole lines of docstring, imports and environment variables that a script opens with."""
    opening: set[ast.stmt] = set()
    line: list[ast.stmt] = []
    for statement, following in zip(tree.body, [*tree.body[1:], None], strict=False):
        match statement:
            case (
                ast.Import()
                | ast.ImportFrom()
                | ast.Expr(ast.Constant())
                | ast.Assign([ast.Subscript(ast.Attribute(attr="environ"))])
            ):
                line.append(statement)
            case _:
                break
        if not following or following.lineno != statement.end_lineno:
            opening.update(line)
            line = []
    return opening
