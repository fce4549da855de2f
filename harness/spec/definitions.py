"""Whether a script only defines functions, so that running it tries none of their code.

Where a statement may do real work, it is taken to. An import alone, a decorator or a class body can
be all that it takes to show a bug.
"""

import ast
import re
from collections.abc import Iterable
from functools import lru_cache

from harness.frameworks.idioms import DEFERRING_DECORATORS, EVALUATION_STEPS
from harness.spec.source import UNPARSABLE, parse

_Function = ast.FunctionDef | ast.AsyncFunctionDef

_TEST_NAME = re.compile(r"test(?![a-z])")
_PLAIN_DECORATORS = {
    *("staticmethod", "classmethod", "property", "cached_property", "setter", "abstractmethod"),
    *("dataclass", "contextmanager", "cache", "lru_cache", "fixture"),
}
# Calls that only prepare for the script's real work.
_PREPARING_CALLS = (
    "pytest.mark.",
    "pytest.param",
    "pytest.importorskip",
    "os.environ.",
    "sys.path.",
    "logging.",
    "warnings.",
)
# Python calls these as it makes a class.
_CLASS_HOOKS = ("__init_subclass__", "__class_getitem__")
# With one of these names a script may run its tests without naming any of them.
_TEST_FINDERS = {
    *("main", "run_tests", "TestLoader", "defaultTestLoader", "runmodule"),
    *("globals", "locals", "vars", "getmembers", "modules", "eval", "exec"),
}


@lru_cache(maxsize=256)
def only_defines(source: str) -> bool:
    """Whether the script defines at least one function or method, and calls nothing."""
    return calls_nothing(source) and any(isinstance(n, _Function) for n in ast.walk(parse(source)))


@lru_cache(maxsize=256)
def leaves_tests_unrun(source: str) -> bool:
    """Whether the script has tests and nothing in it can call one, whatever else it sets up."""
    try:
        tree = parse(source)
    except UNPARSABLE:
        return False
    own = {node.name for node in tree.body if isinstance(node, _Function | ast.ClassDef)}
    tests = [node for node in tree.body if isinstance(node, _Function | ast.ClassDef)]
    tests = [node for node in tests if _is_test(node)]
    # Names within the tests do not count: they are reached only if a test is.
    rest = [
        node for statement in tree.body if statement not in tests for node in ast.walk(statement)
    ]
    used = {node.id for node in rest if isinstance(node, ast.Name)}
    used |= {node.attr for node in rest if isinstance(node, ast.Attribute)}
    return (
        bool(tests)
        and not used & (_TEST_FINDERS | {test.name for test in tests})
        and all(_has_idle_decorators(test, own) for test in tests)
    )


def calls_nothing(source: str) -> bool:
    """Whether the script does no more than import and define. False if it does not parse."""
    try:
        body = parse(source).body
        own = {node.name for node in body if isinstance(node, _Function | ast.ClassDef)}
        return _all_idle(body, own)
    except UNPARSABLE:
        return False


def _all_idle(statements: Iterable[ast.stmt], own: set[str]) -> bool:
    """Whether none of these does real work. `own` has the names that the script defines."""
    return all(_is_idle(statement, own) for statement in statements)


def _is_idle(statement: ast.stmt, own: set[str]) -> bool:
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Expr(value=ast.Constant()):
            return True
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) if name in _CLASS_HOOKS:
            return False
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return _has_idle_decorators(statement, own) and not _calls(statement.args)
        case ast.ClassDef(keywords=[], bases=bases, body=body):
            plain = _has_idle_decorators(statement, own) and not any(map(_calls, bases))
            return plain and _all_idle(body, own)
        case ast.Assign() | ast.AnnAssign() | ast.Expr(value=ast.Call()):
            return not _calls(statement)
        case ast.If(test=test, body=body, orelse=orelse):
            return not _calls(test) and _all_idle(body + orelse, own)
        case ast.Try(body=body, handlers=handlers, orelse=orelse, finalbody=finalbody):
            handling = [inner for handler in handlers for inner in handler.body]
            return _all_idle(body + handling + orelse + finalbody, own)
    return False


def _calls(node: ast.AST) -> bool:
    """Whether evaluating this calls anything that may do real work."""
    if isinstance(node, ast.Lambda):
        return _calls(node.args)
    if isinstance(node, ast.Call) and not ast.unparse(node.func).startswith(_PREPARING_CALLS):
        return True
    return any(map(_calls, ast.iter_child_nodes(node)))


def _has_idle_decorators(definition: _Function | ast.ClassDef, own: set[str]) -> bool:
    for decorator in definition.decorator_list:
        name = ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)
        if name.partition(".")[0] in own:
            return False
        # A library's decorator on a test marks it, patches it or gives it parameters.
        if not (
            _is_test(definition)
            or name.rpartition(".")[2] in _PLAIN_DECORATORS
            or ast.unparse(decorator) in DEFERRING_DECORATORS
        ):
            return False
    return True


def _is_test(node: ast.stmt) -> bool:
    """Whether it is a test as pytest and unittest name them, or a class that holds one."""
    if isinstance(node, ast.ClassDef):
        return any(map(_is_test, node.body))
    return (
        isinstance(node, _Function)
        and bool(_TEST_NAME.match(node.name))
        and node.name not in EVALUATION_STEPS
        # A helper such as `test_data` returns something, and a test does not.
        and not (isinstance(last := node.body[-1], ast.Return) and last.value)
    )
