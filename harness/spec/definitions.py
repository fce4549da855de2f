"""Whether a script only defines functions, so that running it tries none of their code.

Where a statement may do real work, it is taken to. An import alone, a decorator or a class body can
be all that it takes to show a bug.
"""

import ast
import keyword
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from harness.frameworks.idioms import DEFERRING_DECORATORS, EVALUATION_STEPS
from harness.spec.source import UNPARSABLE, parse, shared_tree

_Function = ast.FunctionDef | ast.AsyncFunctionDef

_TEST_NAME = re.compile(r"test(?![a-z])")
_MAIN_NAME = re.compile(r"main|(?:run_)?repro(?:duce)?(?:_\w+)?")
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
_SEEDING_CALL = re.compile(r".*\.seed|(?:.*\.)?(?:set|set_random|manual)_seed")
# These run code that they are given as text, as in `cProfile.run("main()")`.
_RUNS_TEXT = {"run", "runctx", "runeval", "timeit", "repeat", "Timer"}
# Python calls these as it makes a class.
_CLASS_HOOKS = ("__init_subclass__", "__class_getitem__")
# With one of these names a script may call a function, or run its tests, without naming any.
_FINDERS = {"globals", "locals", "vars", "getmembers", "modules", "eval", "exec", "Fire"}
_TEST_FINDERS = _FINDERS | {*("main", "run_tests", "TestLoader", "defaultTestLoader", "runmodule")}
_FUNCTION_NAME = re.compile(r"(?:@.*\n)*(?:async +)?def +(\w+)")
# A statement that starts in the first column, with its decorators and the lines that go on with it.
_TOP_LEVEL = re.compile(
    r"(?m)^(?:@.*\n)*[A-Za-z_].*(?:\n(?:(?:[^A-Za-z_@\n]|(?:else|elif|except|finally)\b).*)?$)*"
)


@lru_cache(maxsize=256)
def only_defines(source: str) -> bool:
    """Whether the script defines at least one function or method, and calls nothing."""
    tree = _parsed(source)
    return _is_idle_module(tree) and any(isinstance(node, _Function) for node in ast.walk(tree))


@lru_cache(maxsize=256)
def leaves_tests_unrun(source: str) -> bool:
    """Whether the script has tests and nothing in it can call one, whatever else it sets up."""
    return _leaves_unrun(source, _is_test, _TEST_FINDERS)


@lru_cache(maxsize=256)
def leaves_main_unrun(source: str) -> bool:
    """Whether the script has a function such as `main` or `reproduce`, and nothing can call it."""
    return _leaves_unrun(source, _is_main, _FINDERS)


def _leaves_unrun(source: str, is_entry: Callable[[ast.stmt], bool], finders: set[str]) -> bool:
    """Whether the script has entry points, and no code that may run names one of them.

    `finders` are the names of what could call one without naming it, such as `globals`.
    """
    tree = _parsed(source)
    definitions = [node for node in tree.body if isinstance(node, _Function | ast.ClassDef)]
    own = {node.name for node in definitions}
    entries = [node for node in definitions if is_entry(node)]
    if not entries or not all(_has_idle_decorators(entry, own) for entry in entries):
        return False
    # Start from the top level, and take in the body of each function once something names it.
    unreached = [
        node
        for node in definitions
        if node in entries or (isinstance(node, _Function) and _has_idle_decorators(node, own))
    ]
    reached, used = [node for node in tree.body if node not in unreached], set[str]()
    while reached:
        used |= {name for statement in reached for name in _names_in(statement)}
        reached = [node for node in unreached if node.name in used]
        unreached = [node for node in unreached if node not in reached]
    # A call of the script's own `main` is not one of `unittest.main`.
    foreign = {name.removeprefix(".") for name in used - own}
    return all(entry in unreached for entry in entries) and not foreign & finders


def _names_in(statement: ast.AST) -> Iterator[str]:
    """The names that this code uses, and its attributes, each with a dot before it."""
    # Not by recursion, since a long sum is deeper than Python's stack.
    unread = [statement]
    while unread:
        match node := unread.pop():
            case ast.Expr(value=ast.Name()):
                # `main` without its brackets.
                continue
            case ast.If(test=test, orelse=orelse) if _is_false_guard(test):
                unread += orelse
                continue
            case ast.Name(id=name):
                yield name
            case ast.Attribute(attr=name):
                yield f".{name}"
            case ast.Call(
                ast.Name(name) | ast.Attribute(attr=name), [ast.Constant(str(code)), *_]
            ) if name in _RUNS_TEXT:
                yield from re.findall(r"\w+", code)
        unread += ast.iter_child_nodes(node)


def _is_false_guard(test: ast.expr) -> bool:
    """Whether this is a mistyped `__name__ == "__main__"`, such as Markdown leaves."""
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant(str(name))]):
            return name != "__main__"
    return False


def _parsed(source: str) -> ast.Module:
    """The script's syntax tree. A function in newer syntax than ours is there by its name alone."""
    with suppress(*UNPARSABLE):
        return shared_tree(source)
    body: list[ast.stmt] = []
    for block in _TOP_LEVEL.findall(source):
        try:
            body += parse(block).body
        except UNPARSABLE:
            # Every word in it is taken for a name that it calls.
            words = dict.fromkeys(word for word in re.findall(r"[^\W\d]\w*", block))
            calls = "; ".join(f"{word}()" for word in words if not keyword.iskeyword(word))
            function = _FUNCTION_NAME.match(block)
            with suppress(*UNPARSABLE):
                body += parse(f"def {function[1]}(): {calls}" if function else calls).body
    return ast.Module(body, [])


def calls_nothing(source: str) -> bool:
    """Whether the script does no more than import and define. False if it does not parse."""
    try:
        return _is_idle_module(parse(source))
    except UNPARSABLE:
        return False


def _is_idle_module(tree: ast.Module) -> bool:
    own = {node.name for node in tree.body if isinstance(node, _Function | ast.ClassDef)}
    try:
        return _all_idle(tree.body, own)
    except RecursionError:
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
        case ast.Expr(value=ast.Name()):
            return True
        case ast.Expr(value=ast.Call(ast.Name("print")) as call) if _prints_versions(call):
            return True
        case ast.If(test=test, orelse=orelse) if _is_false_guard(test):
            return _all_idle(orelse, own)
        case ast.Assign() | ast.AnnAssign() | ast.Expr(value=ast.Call()):
            return not _calls(statement)
        case ast.If(test=test, body=body, orelse=orelse):
            return not _calls(test) and _all_idle(body + orelse, own)
        case ast.Try(body=body, handlers=handlers, orelse=orelse, finalbody=finalbody):
            handling = [inner for handler in handlers for inner in handler.body]
            return _all_idle(body + handling + orelse + finalbody, own)
    return False


def _prints_versions(call: ast.Call) -> bool:
    return "__version__" in ast.unparse(call) and not any(map(_calls, call.args))


def _calls(node: ast.AST) -> bool:
    """Whether evaluating this calls anything that may do real work."""
    if isinstance(node, ast.Lambda):
        return _calls(node.args)
    if isinstance(node, ast.Call):
        name = ast.unparse(node.func)
        if not (name.startswith(_PREPARING_CALLS) or _SEEDING_CALL.fullmatch(name)):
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
        # `test(model)` is what evaluates after `train(model)`.
        and not (node.name == "test" and [a for a in node.args.args if a.arg != "self"])
        # A helper such as `test_data` returns something, and a test does not.
        and not (isinstance(last := node.body[-1], ast.Return) and last.value)
    )


def _is_main(node: ast.stmt) -> bool:
    return isinstance(node, _Function) and bool(_MAIN_NAME.fullmatch(node.name))
