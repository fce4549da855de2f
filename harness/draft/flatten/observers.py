"""The rule that unhooks a class which only took measurements, such as a callback or a filter."""

import ast
from collections.abc import Iterator

from harness.draft.flatten.script import Edit, Script
from harness.draft.flatten.variables import variables_of
from harness.shrink.flow import called_name


def idle_observers(script: Script) -> Iterator[Edit]:
    """Edits that take out the objects of a class whose methods no longer do anything.

    The class is then unused, and goes by that rule.
    """
    variables = variables_of(script)
    for node in script.nodes(ast.ClassDef):
        if all(map(_does_nothing, node.body)) and script.is_new(node):
            for use in variables.reads[variables.named(node, node.name)]:
                if isinstance(made := script.parent[use], ast.Call) and made.func is use:
                    yield from _unhooked(script, made)


def _does_nothing(statement: ast.stmt) -> bool:
    """Whether a statement at most sets up a base class, says yes, or hands on what it was given."""
    match statement:
        case ast.FunctionDef(body=body):
            return all(map(_does_nothing, body))
        case (
            ast.Pass()
            | ast.Expr(ast.Constant())
            | ast.Return(None | ast.Constant(True) | ast.Name())
        ):
            return True
        case ast.Return(ast.Call(args=[ast.Name()], keywords=[]) as call):
            return called_name(call) == "identity"
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"))):
            return True
    return False


def _unhooked(script: Script, observer: ast.expr) -> Iterator[Edit]:
    """Edits that take an object out of the place where it is used."""
    user = script.parent[observer]
    around = script.parent[user]
    match user:
        case ast.Assign([ast.Name() as name]):
            variables = variables_of(script)
            if variables.is_bound_once(variables.of(name)):
                for use in variables.reads[variables.of(name)]:
                    yield from _unhooked(script, use)
        case ast.Expr():
            yield script.rewrite(user)
        case ast.List([_]) if isinstance(around, ast.keyword):
            yield script.remove_item(around)
        case ast.List():
            yield script.remove_item(observer)
        case ast.Call(function, [argument], []) if function is observer:
            yield script.replace(user, script.source(argument))
        case ast.Call(ast.Attribute(), [_], []) if isinstance(around, ast.Expr):
            yield script.rewrite(around)
