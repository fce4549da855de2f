"""Rules that settle what no longer depends on anything: branches, conditions and constants."""

import ast
import keyword
from collections.abc import Iterator
from contextlib import suppress

from harness.draft.flatten.effects import effects_of
from harness.draft.flatten.script import Edit, Script
from harness.draft.flatten.values import Unknown, literal, truth_of, value_of
from harness.draft.flatten.variables import variables_of

_Computed = ast.BinOp | ast.UnaryOp | ast.Compare | ast.Subscript | ast.Call
_Exit = ast.Return | ast.Raise | ast.Continue | ast.Break
_EMPTY_CONTEXTS = ("contextlib.ExitStack", "contextlib.nullcontext")


def branches(script: Script) -> Iterator[Edit]:
    """Edits that put the branch that is taken in place of an `if`."""
    for node in script.nodes(ast.If):
        if (taken := truth_of(node.test)) is None:
            continue
        column, block = node.col_offset, node.body if taken else node.orelse
        if not is_elif(script, node):
            if block and is_elif(script, block[0]):
                yield Edit(script.span(node)[0], script.span(block[0])[0] + len("el"), "")
            elif block:
                yield script.in_place_of(node, script.block_text(block, column))
            else:
                yield script.rewrite(node)
        elif block and is_elif(script, block[0]):
            yield script.in_place_of(node, script.block_text(block, column))
        elif block:
            body = script.block_text(block, block[0].col_offset)
            yield script.in_place_of(node, f"{' ' * column}else:\n{body}")
        else:
            yield script.in_place_of(node, "")


def is_elif(script: Script, statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and script.source(statement).startswith("elif")


def unreachable(script: Script) -> Iterator[Edit]:
    """Edits that remove what follows a `return` or the like. A `yield` counts even there."""
    for node in script.nodes(ast.stmt):
        if isinstance(node, _Exit):
            block = script.block_of(node)
            for later in block[block.index(node) + 1 :]:
                if not any(isinstance(one, ast.Yield | ast.YieldFrom) for one in ast.walk(later)):
                    yield script.in_place_of(later, "")


def empty_contexts(script: Script) -> Iterator[Edit]:
    """Edits that unwrap a `with` which stood in for an optional context."""
    for node in script.nodes(ast.With):
        match node.items:
            case [ast.withitem(ast.Call(function, [], []), None)]:
                if variables_of(script).full_name(function) in _EMPTY_CONTEXTS:
                    yield script.in_place_of(node, script.block_text(node.body, node.col_offset))


def expressions(script: Script) -> Iterator[Edit]:
    """Edits that put a simpler expression in place of one that a known value has entered."""
    for node in script.nodes(ast.expr):
        if (text := _simpler(script, node)) and script.is_new(node):
            yield script.replace(node, text)


def _simpler(script: Script, node: ast.expr) -> str:
    if isinstance(node, _Computed):
        with suppress(Unknown):
            text = literal(value_of(node))
            return text if text != ast.unparse(node) else ""
    match node:
        case ast.IfExp(test, body, orelse) if (taken := truth_of(test)) is not None:
            return script.source(body if taken else orelse)
        case ast.BoolOp():
            return _simpler_condition(script, node)
        case ast.Subscript(ast.Dict(keys, values), ast.Constant(wanted), ast.Load()):
            known = [key.value for key in keys if isinstance(key, ast.Constant)]
            if len(known) == len(keys) and known.count(wanted) == 1:
                return script.source(values[known.index(wanted)])
        case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))], []) if _is_name(name):
            return ast.unparse(ast.Attribute(owner, name))
    return ""


def _simpler_condition(script: Script, node: ast.BoolOp) -> str:
    """An `and` or an `or` without its known operands. Empty if it has none that can go."""
    decisive = isinstance(node.op, ast.Or)
    # Where only its truth counts, `x or False` is `x`.
    is_test = getattr(script.parent[node], "test", None) is node
    kept: list[ast.expr] = []
    for operand in node.values:
        truth = truth_of(operand)
        if truth == decisive:
            settles_all = is_test and not any(map(effects_of, kept))
            kept = [operand] if settles_all else [*kept, operand]
            break
        if truth is None or (operand is node.values[-1] and not (is_test and kept)):
            kept.append(operand)
    if kept == node.values:
        return ""
    return script.source(kept[0]) if len(kept) == 1 else ast.unparse(ast.BoolOp(node.op, kept))


def spread_keywords(script: Script) -> Iterator[Edit]:
    """Edits that write `f(**{"a": 1})` as `f(a=1)`."""
    for node in script.nodes(ast.keyword):
        if node.arg is None and isinstance(node.value, ast.Dict):
            words = [
                f"{key.value!s}={script.source(value)}"
                for key, value in zip(node.value.keys, node.value.values, strict=True)
                if isinstance(key, ast.Constant) and _is_name(key.value)
            ]
            if len(words) == len(node.value.keys):
                yield (
                    Edit(*script.span(node), ", ".join(words))
                    if words
                    else script.remove_item(node)
                )


def _is_name(text: object) -> bool:
    return isinstance(text, str) and text.isidentifier() and not keyword.iskeyword(text)
