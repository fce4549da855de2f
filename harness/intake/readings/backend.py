"""A reading made to run on a given Keras backend, also under plain `python`."""

import ast
import re
from collections.abc import Iterator

from harness.frameworks.packages import (
    BACKENDS,
    DEFAULT_BACKEND,
    MULTI_BACKEND_PACKAGES,
    PACKAGE_OF_IMPORT,
)
from harness.frameworks.variables import BACKEND_VARIABLE
from harness.intake.readings.names import names_in
from harness.intake.readings.reading import Reading
from harness.intake.readings.rewrite import (
    DEFINITIONS,
    called_name,
    end_of_preamble,
    inserted,
    quoted,
    replaced,
)
from harness.spec.source import UNPARSABLE, facts_of, packages_of, parse

# TensorFlow's import loads Keras too, which then has chosen its backend.
_LOAD_KERAS = {*MULTI_BACKEND_PACKAGES, DEFAULT_BACKEND}
_READS_VARIABLE = re.compile(rf"environ\[.{BACKEND_VARIABLE}.\](?! *+=[^=])")


def with_backend(reading: Reading, backend: str) -> Reading:
    """The reading on this backend. It is the same reading if it already runs there.

    A script that goes through several backends by itself is left alone, since that is its test.
    """
    try:
        tree = parse(reading.code)
    except UNPARSABLE:
        return reading
    if backend not in BACKENDS or _compares_backends(tree):
        return reading
    values = [_traced(value, tree) for node in _run_once(tree) for value in _choices_in(node)]
    if wrong := [value for value in values if getattr(value, "value", None) != backend]:
        was = quoted(ast.get_source_segment(reading.code, wrong[0]) or "")
        code = replaced(reading.code, [(value, f'"{backend}"') for value in wrong])
        reading = reading.edited(code, f"Set the backend to {backend}, in place of {was}.")
    packages = packages_of(facts_of(list(ast.walk(tree))).imports)
    uses_keras = any(name in MULTI_BACKEND_PACKAGES for name in packages)
    # A script that reads the variable needs it whatever the backend is.
    only_reads = not values and bool(_READS_VARIABLE.search(reading.code))
    is_needed = only_reads or (uses_keras and backend != DEFAULT_BACKEND)
    if not is_needed or _sets_variable_in_time(tree):
        return reading
    setting = ["import os", f'os.environ["{BACKEND_VARIABLE}"] = "{backend}"']
    code = inserted(reading.code, end_of_preamble(tree), setting)
    return reading.edited(code, f"Set the backend to {backend} at the top of the script.")


def with_backend_left_open(reading: Reading) -> Reading:
    """The reading with a string where an undefined name, such as `BACKEND`, holds its place."""
    undefined = names_in(reading.code).needed
    values = [value for node in ast.walk(parse(reading.code)) for value in _choices_in(node)]
    names = [(v, '"..."') for v in values if isinstance(v, ast.Name) and v.id in undefined]
    edit = "Put a string in the place of the backend's placeholder."
    return reading.edited(replaced(reading.code, names), edit)


def _choices_in(node: ast.AST) -> Iterator[ast.expr]:
    """The expressions that this node gives as the backend."""
    match node:
        case ast.Assign([ast.Subscript(slice=ast.Constant(name))], value) if (
            name == BACKEND_VARIABLE
        ):
            yield value
        case ast.Call(args=[ast.Constant(name), value]) if name == BACKEND_VARIABLE:
            if called_name(node) in ("setdefault", "putenv"):
                yield value
        case ast.Call(args=[value]) if called_name(node) == "set_backend":
            yield value
        case ast.Call(ast.Attribute(attr="update"), args, keywords):
            yield from (word.value for word in keywords if word.arg == BACKEND_VARIABLE)
            for table in (arg for arg in args if isinstance(arg, ast.Dict)):
                pairs = zip(table.keys, table.values, strict=True)
                yield from (v for k, v in pairs if getattr(k, "value", "") == BACKEND_VARIABLE)


def _run_once(tree: ast.Module) -> Iterator[ast.AST]:
    """The nodes outside loops, and outside functions that take arguments."""
    unread: list[ast.AST] = [tree]
    while unread:
        yield (node := unread.pop())
        is_plain_function = isinstance(node, ast.FunctionDef) and not node.args.args
        if is_plain_function or not isinstance(node, (*DEFINITIONS, ast.For, ast.While)):
            unread += reversed(list(ast.iter_child_nodes(node)))


def _compares_backends(tree: ast.Module) -> bool:
    """Whether the script chooses a backend in a loop, by an argument, or switches between two."""
    once = set(_run_once(tree))
    choices = [(node, value) for node in ast.walk(tree) for value in _choices_in(node)]
    switched = {getattr(v, "value", "") for n, v in choices if called_name(n) == "set_backend"}
    return len(switched) > 1 or any(
        node not in once and not isinstance(value, ast.Constant) for node, value in choices
    )


def _traced(value: ast.expr, tree: ast.Module) -> ast.expr:
    """What a variable was set to, so that the script's other uses of it agree with the backend."""
    for statement in reversed(tree.body):
        match value, statement:
            case ast.Name(name), ast.Assign([ast.Name(target)], origin) if (
                name == target and statement.lineno < value.lineno
            ):
                return origin
    return value


def _sets_variable_in_time(tree: ast.Module) -> bool:
    """Whether the script sets the backend before any import that reads the setting."""
    for statement in tree.body:
        if any(_choices_in(statement.value if isinstance(statement, ast.Expr) else statement)):
            return True
        imports = facts_of(list(ast.walk(statement))).imports
        if any(PACKAGE_OF_IMPORT.get(name) in _LOAD_KERAS for name in imports):
            return False
    return False
