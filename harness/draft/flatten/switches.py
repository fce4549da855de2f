"""Rules that write a variant's arguments and variables into the script that reads them."""

import argparse
import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn

from harness.draft.flatten.script import Edit, Script
from harness.draft.flatten.values import literal
from harness.draft.flatten.variables import assignments, variables_of
from harness.shrink.flow import strings

_TYPES = {"int": int, "float": float, "str": str}
_ACTIONS = ("store", "store_true", "store_false", "store_const", "append", "count")
# These affect only the help text.
_FOR_HELP = ("help", "metavar", "description", "epilog", "prog", "usage", "formatter_class")


class _Parser(argparse.ArgumentParser):
    """A parser that raises where the usual one prints and exits."""

    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def without_argparse(script: Script, arguments: Sequence[str]) -> Script | None:
    """The script with each `args.NAME` as its value, and no parser. None if that cannot be done."""
    try:
        statements, result, values = _parsed(script, arguments)
    except (ValueError, TypeError, argparse.ArgumentError):
        return None
    texts = {name: literal(value) for name, value in values.items()}
    script = Script(script.edited(map(script.rewrite, statements)), script.original)
    while True:
        variables = variables_of(script)
        uses = [
            node
            for node in script.nodes(ast.Name)
            if node.id == result and not variables.bindings[variables.of(node)]
        ]
        if not uses:
            return script
        edits = []
        for use in uses:
            match option := script.parent[use]:
                case ast.Attribute(attr=name, ctx=ast.Load()) if text := texts.get(name):
                    edits.append(script.replace(option, text))
                case _:
                    return None
        # Of several uses in one f-string, each round replaces one.
        script = Script(script.edited(edits), script.original)


def _parsed(script: Script, arguments: Sequence[str]) -> tuple[list[ast.stmt], str, dict[str, Any]]:
    """The parser's statements, the name of its result, and the values that it gives.

    Raises ValueError unless there is one parser, which is made of literals in a single block.
    """
    variables = variables_of(script)
    [(made, name, call)] = [
        (statement, target, value)
        for statement in script.nodes(ast.Assign)
        for target, value in assignments(statement)
        if isinstance(target, ast.Name) and isinstance(value, ast.Call)
        if variables.full_name(value.func) == "argparse.ArgumentParser"
    ]
    if any(keyword.arg not in _FOR_HELP for keyword in call.keywords):
        raise ValueError("the parser has settings of its own")
    uses = sorted(variables.reads[variables.of(name)], key=lambda use: use.lineno)
    *options, last = map(script.statement_of, uses)
    if not {*options, last} <= set(script.block_of(made)):
        raise ValueError("the parser is used in another block")
    parser = _Parser(add_help=False)
    for option in options:
        _add_option(parser, option)
    match last:
        case ast.Assign([ast.Name() as result], ast.Call(ast.Attribute(_, "parse_args"), [], [])):
            if variables.is_bound_once(variables.of(result)):
                return [made, *options, last], result.id, vars(parser.parse_args(arguments))
    raise ValueError("the parser's result is not one plain variable")


def _add_option(parser: _Parser, statement: ast.stmt) -> None:
    """Do to our parser what a statement does to the script's. Raises ValueError if it cannot."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(), "add_argument"), names, keywords)):
            settings: dict[str, Any] = {
                keyword.arg or "": _setting(keyword)
                for keyword in keywords
                if keyword.arg not in _FOR_HELP
            }
            if settings.get("action", "store") in _ACTIONS:
                parser.add_argument(*map(ast.literal_eval, names), **settings)
                return
    raise ValueError("this is not a plain option")


def _setting(keyword: ast.keyword) -> Any:
    if keyword.arg == "type" and ast.unparse(keyword.value) in _TYPES:
        return _TYPES[ast.unparse(keyword.value)]
    return ast.literal_eval(keyword.value)


def without_argv(script: Script, command: Sequence[str]) -> Script | None:
    """The script with a list in place of `sys.argv`. None unless it only looks into that list."""
    uses = _uses_of_argv(script)
    if not uses or not all(is_only_looked_into(script, use) for use in uses):
        return None
    while uses := _uses_of_argv(script):
        edits = [script.replace(use, repr(list(command))) for use in uses]
        script = Script(script.edited(edits), script.original)
    return script


def _uses_of_argv(script: Script) -> list[ast.expr]:
    variables = variables_of(script)
    return [node for node in script.nodes(ast.expr) if variables.full_name(node) == "sys.argv"]


def is_only_looked_into(script: Script, node: ast.expr) -> bool:
    """Whether this use of a list or a dict can neither change it nor keep hold of it."""
    match script.parent[node]:
        case ast.Subscript(ctx=ast.Load()) | ast.Compare() | ast.keyword(arg=None):
            return True
        case ast.Call(func=ast.Name(id="len")) | ast.UnaryOp() | ast.If():
            return True
        case ast.IfExp(test=test):
            return node is test
    return False


def variables_written_in(script: Script, values: Mapping[str, str | None]) -> Iterator[Edit]:
    """Edits that give environment variables their values. None stands for one that is not set."""
    for name, value in values.items():
        edits = [
            script.replace(node, text)
            for node in script.nodes(ast.expr)
            if (text := _reading(script, node, name, value))
        ]
        # Any other mention may be a place where the script sets it.
        if len(edits) == strings(script.tree).count(name):
            yield from edits[:1]


def _reading(script: Script, node: ast.expr, name: str, value: str | None) -> str:
    """What an expression comes to if it reads this environment variable, or else nothing."""
    full_name = variables_of(script).full_name
    match node:
        case ast.Call(function, [ast.Constant(key), *default], []) if key == name:
            if full_name(function) in ("os.environ.get", "os.getenv"):
                return script.source(default[0]) if default and value is None else repr(value)
        case ast.Subscript(owner, ast.Constant(key), ast.Load()) if key == name:
            if full_name(owner) == "os.environ" and value is not None:
                return repr(value)
        case ast.Compare(ast.Constant(key), [ast.In() | ast.NotIn() as test], [owner]):
            if key == name and full_name(owner) == "os.environ":
                return repr((value is not None) == isinstance(test, ast.In))
    return ""
