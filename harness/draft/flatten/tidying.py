"""Rules that clear away what the other rules leave behind, and comments that are meant for us."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from itertools import pairwise

from harness.draft.flatten.effects import kept_effects
from harness.draft.flatten.folding import is_elif
from harness.draft.flatten.script import Edit, Script
from harness.draft.flatten.values import truth_of
from harness.shrink.flow import Import

OURS = re.compile(r"repro-matrix|\bMETRIC\b|\btool\.repro\b")


def needless_passes(script: Script) -> Iterator[list[Edit]]:
    """Edits that remove each `pass` that is not all there is in its block."""
    passes = [node for node in script.nodes(ast.Pass) if _can_go(script, node)]
    if passes:
        yield [script.in_place_of(node, "") for node in passes]


def _can_go(script: Script, node: ast.Pass) -> bool:
    block = script.block_of(node)
    return node is not block[0] or not _is_empty(block)


def _is_empty(block: list[ast.stmt]) -> bool:
    return all(isinstance(statement, ast.Pass) for statement in block)


def empty_statements(script: Script, bold: bool) -> Iterator[Edit]:
    """Edits that remove an `if`, an `else` or a `for` in which the rules have left nothing."""
    for node in script.nodes(ast.stmt):
        match node:
            case ast.If(_, body, [ast.Pass() as last]) if script.is_new(node):
                yield script.on_lines((body[-1].end_lineno or 0) + 1, last.end_lineno, "")
            case ast.If(test, [ast.Pass()], []) if script.is_new(node):
                effects = list(map(script.as_statement, kept_effects(test, bold)))
                if not is_elif(script, node):
                    yield script.rewrite(node, effects)
                elif not effects:
                    yield script.in_place_of(node, "")
            case ast.For(body=[ast.Pass()], orelse=[]) if bold and script.is_new(node):
                yield script.rewrite(node)


def wide_gaps(script: Script) -> Iterator[Edit]:
    """Edits that leave one blank line where a definition stood. The formatter adds what is due."""
    for before, after in pairwise(script.tree.body):
        first, last = (before.end_lineno or 0) + 1, script.first_line(after) - 1
        if last > first and not "".join(script.lines[first - 1 : last]).strip():
            yield script.on_lines(first, last, "\n")


def late_imports(script: Script) -> Iterator[list[Edit]]:
    """Edits that move an import up to the others, if only constants stand between."""
    last: ast.stmt | None = None
    is_apart = False
    for statement in script.tree.body:
        if isinstance(statement, Import):
            if last and is_apart and not _was_at_the_top(script, statement):
                place = (last.end_lineno or 0) + 1
                moved = script.on_lines(place, None, f"{script.source(statement)}\n")
                yield [moved, script.in_place_of(statement, "")]
            last, is_apart = statement, False
        elif isinstance(statement, ast.Assign | ast.Expr) and truth_of(statement.value) is not None:
            # An assignment to `os.environ[...]` is no constant, and must stay before an import.
            if not all(isinstance(one, ast.Name) for one in getattr(statement, "targets", ())):
                return
            is_apart = True
        else:
            return


def _was_at_the_top(script: Script, statement: ast.stmt) -> bool:
    return ast.dump(statement) in map(ast.dump, script.original.tree.body)


def help_text(script: Script) -> Iterator[Edit]:
    """An edit that removes the script's docstring, if it was the help of a parser that is gone."""

    def reads_it(one: Script) -> bool:
        return any(name.id == "__doc__" for name in one.nodes(ast.Name))

    if ast.get_docstring(script.tree) and reads_it(script.original) and not reads_it(script):
        docstring = script.tree.body[0]
        yield script.on_lines(docstring.lineno, docstring.end_lineno, "")


def our_comments(script: Script) -> Iterator[Edit]:
    """Edits that remove each comment, with all of its lines, that speaks of this tool."""
    if not OURS.search(script.text):
        return
    tokens = tokenize.generate_tokens(io.StringIO(script.text).readline)
    comments = {token.start[0]: token for token in tokens if token.type == tokenize.COMMENT}
    alone = {line for line, token in comments.items() if token.line.lstrip().startswith("#")}
    for line, token in comments.items():
        if not OURS.search(token.string):
            continue
        if line not in alone:
            yield script.on_lines(line, line, script.lines[line - 1][: token.start[1]] + "\n")
            continue
        first = last = line
        while first - 1 in alone:
            first -= 1
        while last + 1 in alone:
            last += 1
        yield script.on_lines(first, last, "")
