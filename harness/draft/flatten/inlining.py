"""Rules that write out, where it is used, a name or a wrapper that was there to allow a choice."""

import ast
import copy
from collections.abc import Iterator
from typing import Any

from harness.draft.flatten.effects import effects_of
from harness.draft.flatten.script import Edit, Script
from harness.draft.flatten.switches import is_only_looked_into
from harness.draft.flatten.values import Unknown, value_of
from harness.draft.flatten.variables import assignments, bound_name, variables_of
from harness.shrink.flow import Definition


def constants(script: Script) -> Iterator[Edit]:
    """Edits that put a variable's value where it is read, if a rule has settled that value.

    A number that is read in several places keeps its name, except in a condition.
    """
    variables = variables_of(script)
    for statement in script.nodes(ast.Assign):
        for target, value in assignments(statement):
            if not (isinstance(target, ast.Name) and variables.is_bound_once(variables.of(target))):
                continue
            uses = variables.reads[variables.of(target)]
            places = _places_for(script, value, uses)
            if places and script.is_new(statement) and _was_chosen(script, target.id, value):
                yield from (script.replace(use, script.source(value)) for use in places)


def _was_chosen(script: Script, name: str, value: ast.expr) -> bool:
    """Whether this is not simply the value that the author gave the name."""
    written = (pair for s in script.original.nodes(ast.Assign) for pair in assignments(s))
    return (name, ast.dump(value)) not in ((bound_name(t), ast.dump(v)) for t, v in written)


def _places_for(script: Script, value: ast.expr, uses: list[ast.Name]) -> list[ast.Name]:
    """The uses of a variable at which its value reads as well as its name, and means the same."""
    try:
        known = value_of(value)
    except Unknown:
        is_alias = len(uses) == 1 and _is_a_class(value)
        return uses if is_alias and _mean_the_same(script, value, uses[0]) else []
    if isinstance(known, list | dict | set):
        return uses if all(is_only_looked_into(script, use) for use in uses) else []
    if len(uses) == 1 or known is None or isinstance(known, bool | str):
        return uses
    return [use for use in uses if is_only_looked_into(script, use)]


def _is_a_class(node: ast.expr) -> bool:
    """Whether it is a class of a module, such as `keras.layers.GRU`, by the look of its name."""
    return isinstance(node, ast.Attribute) and node.attr[:1].isupper() and not effects_of(node)


def _mean_the_same(
    script: Script, node: ast.AST, place: ast.AST, scope: ast.AST | None = None
) -> bool:
    """Whether the names in a node, but for those of `scope`, are the same variables at `place`."""
    variables = variables_of(script)
    inside = {*ast.walk(node), scope}
    return all(
        variables.of(name)[0] in inside or variables.of(name) == variables.named(place, name.id)
        for name in ast.walk(node)
        if isinstance(name, ast.Name)
    )


def _wrappers(script: Script) -> Iterator[tuple[ast.FunctionDef | ast.Lambda, ast.Call]]:
    """Each plain function that a rule has changed and that is used just once, with that call."""
    variables = variables_of(script)
    for statement in script.nodes(ast.stmt):
        function: ast.FunctionDef | ast.Lambda
        match statement:
            case ast.FunctionDef(name=name, decorator_list=[]):
                function = statement
            case ast.Assign([ast.Name(name)], ast.Lambda() as value):
                function = value
            case _:
                continue
        variable = variables.named(statement, name)
        match [(use, script.parent[use]) for use in variables.reads[variable]]:
            case [(use, ast.Call(keywords=[]) as call)] if call.func is use:
                is_outside = function not in script.ancestors(call)
                fits = _takes_just(function.args, call) and variables.is_bound_once(variable)
                if is_outside and fits and not _has_own_flow(function) and script.is_new(statement):
                    yield function, call


def _takes_just(parameters: ast.arguments, call: ast.Call) -> bool:
    """Whether a call gives each parameter by position, and there are no others."""
    others = (
        parameters.posonlyargs or parameters.kwonlyargs or parameters.vararg or parameters.kwarg
    )
    is_starred = any(isinstance(one, ast.Starred) for one in call.args)
    return not (others or is_starred) and len(parameters.args) == len(call.args)


def _has_own_flow(function: ast.FunctionDef | ast.Lambda) -> bool:
    """Whether a function yields, leaves before its end, or reaches into another scope."""
    last = function.body[-1] if isinstance(function, ast.FunctionDef) else None
    kinds = ast.Yield | ast.YieldFrom | ast.Global | ast.Nonlocal | ast.Return | ast.NamedExpr
    return any(isinstance(node, kinds) and node is not last for node in ast.walk(function))


def one_line_wrappers(script: Script) -> Iterator[Edit]:
    """Edits that put the one expression of a function in place of its only call."""
    variables = variables_of(script)
    for function, call in _wrappers(script):
        match function.body:
            case [ast.Return(ast.expr() as body)] | (ast.expr() as body):
                pass
            case _:
                continue
        given: dict[int, Any] = {}
        fits = _mean_the_same(script, body, call, function)
        inner_names = set(map(bound_name, ast.walk(body)))
        for parameter, argument in zip(function.args.args, call.args, strict=True):
            uses = variables.reads[function, parameter.arg]
            given |= dict.fromkeys(map(id, uses), argument)
            fits &= not effects_of(argument) and (len(uses) < 2 or isinstance(argument, ast.Name))
            # Within a lambda or a comprehension it is read later, or among other names.
            if any(variables.scope_of(use) is not function for use in uses):
                name = argument if isinstance(argument, ast.Name) else None
                fits &= bool(
                    name
                    and variables.is_bound_once(variables.of(name))
                    and name.id not in inner_names
                )
        if fits:
            yield script.replace(call, ast.unparse(copy.deepcopy(body, given)))


def builders(script: Script) -> Iterator[list[Edit]]:
    """Edits that put the body of a function with no parameters before its only call.

    That call must be the first thing that a statement at the top of the script does.
    """
    variables = variables_of(script)
    taken = {
        name for (scope, name), uses in variables.reads.items() if scope is script.tree and uses
    }
    taken |= {
        name for (scope, name), at in variables.bindings.items() if scope is script.tree and at
    }
    for function, call in _wrappers(script):
        statement = script.statement_of(call)
        if (
            not isinstance(function, ast.FunctionDef)
            or call.args
            or statement not in script.tree.body
        ):
            continue
        own = {name for (scope, name), at in variables.bindings.items() if scope is function and at}
        *body, last = function.body[bool(ast.get_docstring(function)) :] or [ast.Pass()]
        if not (
            body and isinstance(last, ast.Return) and last.value and _runs_first(statement, call)
        ):
            continue
        result = script.source(last.value)
        keeps_name = ast.unparse(statement) == f"{result} = {function.name}()"
        if keeps_name and variables.is_bound_once((script.tree, result)):
            own.discard(result)
        if not own & taken and not any(isinstance(s, Definition) for s in body):
            moved = script.on_lines(script.first_line(statement), None, script.block_text(body, 0))
            if keeps_name:
                yield [script.in_place_of(statement, moved.text)]
            else:
                yield [moved, script.replace(call, result)]


def _runs_first(node: ast.AST, call: ast.Call) -> bool:
    """Whether only names are looked up, when a statement or an expression runs, before a call."""
    match node:
        case ast.Call(ast.Name(), [first, *_]) if node is not call:
            return _runs_first(first, call)
        case ast.Call(first) if node is not call:
            return _runs_first(first, call)
        case ast.Expr(first) | ast.Assign(_, first) | ast.Attribute(first) | ast.Subscript(first):
            return _runs_first(first, call)
    return node is call


def first_time_setup(script: Script) -> Iterator[list[Edit]]:
    """Edits that move `if x is None: x = ...` from the top of a loop to where `x = None` stood."""
    variables = variables_of(script)
    for loop in script.nodes(ast.For):
        block = script.block_of(loop)
        before = block[block.index(loop) - 1] if block.index(loop) else None
        match before, loop.body[0]:
            case (
                ast.Assign([ast.Name(name) as target], ast.Constant(None)) as empty,
                ast.If(
                    test, [ast.Assign([ast.Name(again)], ast.Call() as value) as setup], []
                ) as first,
            ) if name == again and ast.unparse(test) == f"{name} is None":
                changing = set(map(bound_name, ast.walk(loop)))
                read = {node.id for node in ast.walk(value) if isinstance(node, ast.Name)}
                is_set_twice = len(variables.bindings[variables.of(target)]) == 2
                if is_set_twice and not changing & read and script.is_new(first):
                    yield [script.rewrite(empty, [script.source(setup)]), script.rewrite(first)]
