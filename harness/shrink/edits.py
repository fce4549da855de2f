"""The ways to make a script smaller.

Each public function but `apply` is a pass, which yields the edits of one kind that a tree allows.
Edits of one tree can be applied together.
"""

import ast
import copy
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from harness.shrink.flow import (
    Import,
    alias_name,
    binds,
    blocks,
    drop_orphans,
    reads,
    statements,
)

# What stands in the place of each node: nothing, another node, or several statements.
Edit = dict[ast.AST, list[Any]]


def apply(tree: ast.Module, edit: Edit) -> ast.Module:
    """A copy of the tree with the edit made, less the uses of any definition that it removed."""
    [result] = _edited_copies(tree, edit)
    assert isinstance(result, ast.Module)
    if not any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(result)):
        defined = set().union(*(binds(statement) for statement in statements(tree)))
        drop_orphans(result, defined - _undefined_already(tree, defined))
    for node in ast.walk(result):
        if getattr(node, "body", None) == [] and node is not result:
            node.body.append(ast.Pass())  # type: ignore[attr-defined]
        if isinstance(node, ast.Try) and not (node.handlers or node.finalbody):
            node.finalbody.append(ast.Pass())
    return result


def _undefined_already(tree: ast.Module, defined: set[str]) -> set[str]:
    """The names that the unedited script reads before defining, such as a builtin it shadows."""
    [same] = _edited_copies(tree, {})
    before = statements(same)
    drop_orphans(same, defined)
    return set().union(*map(reads, set(before) - set(statements(same))))


def _edited_copies(node: Any, edit: Edit) -> list[Any]:
    """Deep copies of whatever takes a node's place under the edit."""
    if not isinstance(node, ast.AST):
        return [node]
    if node in edit:
        return [new for other in edit[node] for new in _edited_copies(other, edit)]
    duplicate = copy.copy(node)
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            setattr(duplicate, name, [new for item in value for new in _edited_copies(item, edit)])
        else:
            setattr(duplicate, name, _edited_copies(value, edit)[0])
    return [duplicate]


def _without(*nodes: ast.AST) -> Edit:
    return {node: [] for node in nodes}


def deletions(tree: ast.Module) -> Iterator[Edit]:
    """Edits that each delete one statement, or the unused names of one import.

    Outer statements come before inner ones, and later before earlier, as nothing reads the last.
    """
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node in ast.walk(tree):
        for statement in (s for block in blocks(node) for s in reversed(block)):
            if isinstance(statement, Import):
                unused = [alias for alias in statement.names if alias_name(alias) not in used]
                if unused:
                    whole = unused == statement.names
                    yield {statement: []} if whole else {alias: [] for alias in unused}
            elif not isinstance(statement, ast.Pass | ast.ExceptHandler):
                yield {statement: []}


def unused_imports(tree: ast.Module) -> Iterator[Edit]:
    """One edit that deletes all unused imports, since they are seldom needed."""
    imports = [e for e in deletions(tree) if isinstance(next(iter(e)), Import | ast.alias)]
    if imports:
        yield {node: new for edit in imports for node, new in edit.items()}


def unwrappings(tree: ast.Module) -> Iterator[Edit]:
    """Edits that each replace a condition, a loop, a `with` or a `try` by its body."""
    for node in ast.walk(tree):
        if isinstance(node, ast.If | ast.For | ast.While | ast.With | ast.Try):
            yield {node: node.body}
        if isinstance(node, ast.If) and node.orelse:
            yield {node: node.orelse}


def layers(tree: ast.Module) -> Iterator[Edit]:
    """Edits that each remove a layer: a call in a list, or a link such as `y = Layer()(x)`."""
    stores = Counter(n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and binds(n))
    for node in ast.walk(tree):
        match node:
            case ast.List(elts=items):
                yield from (_without(item) for item in items if isinstance(item, ast.Call))
            case ast.Assign(
                targets=[ast.Name(id=new)],
                value=ast.Call(func=ast.Call(), args=[ast.Name(id=old) as source]),
            ) if stores[new] == 1 and stores[old] <= 1:
                uses = (n for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id == new)
                yield {node: []} | {use: [source] for use in uses}
            case ast.Call(func=ast.Call() | ast.Attribute(value=ast.Name(id="self")), args=[x]):
                yield {node: [x]}


def arguments(tree: ast.Module) -> Iterator[Edit]:
    """Edits that each remove a keyword argument or a decorator."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            # Without `verbose=0` the script is shorter, but its log is longer.
            yield from (_without(word) for word in node.keywords if word.arg != "verbose")
        yield from ({decorator: []} for decorator in getattr(node, "decorator_list", ()))


def items(tree: ast.Module) -> Iterator[Edit]:
    """Edits that each remove an item of a list or dictionary, or a last positional argument."""
    for node in ast.walk(tree):
        match node:
            case ast.Dict(keys=[_, _, *_]):
                pairs = zip(node.keys, node.values, strict=True)
                yield from (_without(key, value) for key, value in pairs if key)
            case ast.List(elts=[_, _, *_], ctx=ast.Load()):
                yield from (_without(item) for item in node.elts if not isinstance(item, ast.Call))
            case ast.Call(args=[_, *_, last]):
                yield {last: []}


def _not_sizes(tree: ast.Module) -> Iterator[ast.AST]:
    """Nodes that may be units, thresholds or indices, whose values a check depends on."""
    operands: list[ast.AST] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp | ast.Compare | ast.AugAssign):
            operands += ast.iter_child_nodes(node)
        elif isinstance(node, ast.Subscript):
            operands.append(node.slice)
    yield from operands
    names = {operand.id for operand in operands if isinstance(operand, ast.Name)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and binds(node) & names:
            yield node.value


def sizes(tree: ast.Module, fixed: set[ast.AST], divisor: int | None) -> Iterator[Edit]:
    """Edits that each divide one integer wherever it occurs, or with no divisor make it 1.

    Equal numbers change together, since shapes must agree. Nodes in `fixed` are left alone.
    """
    places, fixed = defaultdict(list), fixed | set(_not_sizes(tree))
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) is int and node not in fixed:
            places[node.value].append(node)
    for size in sorted(places, reverse=True):
        smaller = max(2, size // divisor) if divisor else 1
        if smaller < size:
            yield {node: [ast.Constant(smaller)] for node in places[size]}
