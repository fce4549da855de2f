"""What a script's code says about forking it, and about what it imports. Pure."""

import ast
import re
import sys
from collections.abc import Iterator
from functools import lru_cache

from harness.frameworks.forking import FORKABLE_PACKAGES, INERT_MODULES, MEMORY_MODULES, loaded_with
from harness.frameworks.packages import FRAMEWORK_MODULES
from harness.run.request import Request
from harness.spec.source import UNPARSABLE, nodes_of, shared_tree

_CLOCKS = {"time", "timeit", "datetime"}
# What pytest loads as it starts, in one release or another. Compiling it takes a second each time.
_PYTEST_PLUGINS = (
    "python main config _argcomplete helpconfig unittest skipping pastebin junitxml setuponly "
    "setupplan stepwise subtests terminalprogress unraisableexception threadexception warnings "
    "faulthandler nose resultlog"
)
_PYTEST_MODULES = (
    *("pytest", "pluggy._hooks", "iniconfig", "pygments.lexers.python"),
    *(f"_pytest.{name}" for name in _PYTEST_PLUGINS.split()),
)
# More files than this are a whole project, which would take longer to parse than a fork saves.
MAX_PARSED = 64
_IMPORT_LINE = re.compile(rb"(?m)^[ \t]*(?:import|from) +([A-Za-z_][\w.]*)")


def imports_to_share(request: Request, by_metric: bool = False) -> str:
    """The leading imports that a parent may run for this script. Empty if it must run fresh.

    `by_metric` says that its symptom reads a metric, which any timing may have gone into.
    """
    if not suits_a_fork(request, by_metric):
        return ""
    return _leading_imports(request.files[request.script], request.backend)


def suits_a_fork(request: Request, by_metric: bool) -> bool:
    """Whether nothing in the code could tell a fork from a fresh process, or a slow import."""
    # A parent loads some of the standard library before it sees the script's folder.
    if request.own_modules & (sys.stdlib_module_names | FORKABLE_PACKAGES):
        return False
    sources = request.sources
    return len(sources) <= MAX_PARSED and not any(
        _could_notice_a_fork(source, by_metric) for source in sources
    )


def modules_named(request: Request) -> list[str]:
    """The installed modules that the request's code imports, on any line, and those that run it."""
    named = dict.fromkeys(_modules_named_in(request.sources))
    named |= dict.fromkeys(_PYTEST_MODULES if request.tests else ())
    others = sys.stdlib_module_names | request.own_modules
    return [name for name in named if name.partition(".")[0] not in others]


# Every cell of a project asks about all of its files.
@lru_cache(maxsize=16)
def _modules_named_in(sources: tuple[bytes, ...]) -> list[str]:
    if len(sources) <= MAX_PARSED:
        return list(dict.fromkeys(name for source in sources for name in _modules_named(source)))
    found = dict.fromkeys(name.decode() for one in sources for name in _IMPORT_LINE.findall(one))
    dotted = [name for name in found if all(part.isidentifier() for part in name.split("."))]
    return list(dict.fromkeys(name for one in dotted for name in (one.partition(".")[0], one)))


@lru_cache(maxsize=64)
def _modules_named(source: bytes) -> list[str]:
    named = []
    for node in _nodes(source) or ():
        match node:
            case ast.Import(names):
                named += [alias.name for alias in names]
            case ast.ImportFrom(str(module), names, 0):
                named += [module, *(f"{module}.{a.name}" for a in names if a.name != "*")]
    return [name for dotted in named for name in (dotted.partition(".")[0], dotted)]


def _tree(source: bytes) -> ast.Module:
    # As text, so that the tree is the one that was parsed when the script was loaded.
    return shared_tree(source.decode("utf-8-sig", errors="replace"))


def _nodes(source: bytes) -> list[ast.AST] | None:
    """Every node of the code's syntax tree. None if it does not parse."""
    try:
        return nodes_of(_tree(source))
    except UNPARSABLE:
        return None


@lru_cache(maxsize=64)
def _leading_imports(source: bytes, backend: str) -> str:
    """The script's opening imports, up to the last framework that no earlier one has loaded.

    The cell runs the rest itself. The shorter they are, the more scripts have them in common.
    """
    statements: list[str] = []
    shared, loaded = "", set()
    for module, statement in _opening_imports(_tree(source)):
        if module in INERT_MODULES:
            continue
        if module not in FORKABLE_PACKAGES and module not in sys.stdlib_module_names:
            break
        if module in FRAMEWORK_MODULES and module not in loaded:
            shared = "\n".join([*statements, f"import {module}"])
            loaded |= loaded_with(module, backend)
        statements.append(statement)
    return shared


def _opening_imports(tree: ast.Module) -> Iterator[tuple[str, str]]:
    """Each import's top-level module and statement, until the script does anything else."""
    for node in tree.body:
        match node:
            case ast.Import(names):
                yield from ((a.name.partition(".")[0], f"import {a.name}") for a in names)
            case ast.ImportFrom(str(module), names, 0):
                listed = ", ".join(alias.name for alias in names)
                yield module.partition(".")[0], f"from {module} import {listed}"
            case ast.Expr(ast.Constant(str())):
                continue
            case _:
                return


@lru_cache(maxsize=64)
def _could_notice_a_fork(source: bytes, by_metric: bool) -> bool:
    """Whether the code looks at something that a fork changes: memory, time or `hash`'s seed."""
    if (nodes := _nodes(source)) is None:
        return True
    clocks = set()
    for node in nodes:
        match node:
            case ast.Import(names) | ast.ImportFrom(None, names):
                bound = [(alias.name, alias.asname or alias.name) for alias in names]
            case ast.ImportFrom(str(module), names):
                bound = [(module, alias.asname or alias.name) for alias in names]
            case ast.Constant(str(text)) if re.search(r"/proc\b", text):
                return True
            case ast.Name("hash" | "process_time") | ast.Attribute(attr="process_time"):
                return True
            case _:
                continue
        if any(module.partition(".")[0] in MEMORY_MODULES for module, _ in bound):
            return True
        clocks |= {name for module, name in bound if module in _CLOCKS}
    return bool(clocks) and (by_metric or _compares_or_asserts(nodes, _derived_from(nodes, clocks)))


def _names(*nodes: ast.AST) -> set[str]:
    found = (part for node in nodes for part in ast.walk(node))
    return {name for part in found if (name := getattr(part, "id", getattr(part, "attr", "")))}


def _derived_from(nodes: list[ast.AST], origins: set[str]) -> set[str]:
    """The names that a value may reach from `origins`. Ignoring scopes can only find too many."""
    flows: list[tuple[set[str], set[str]]] = []
    functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
    for node in nodes:
        match node:
            case ast.Assign(targets, value):
                flows.append((_names(value), _names(*targets)))
            case (
                ast.AugAssign(target=target, value=value)
                | ast.NamedExpr(target=target, value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.For(target=target, iter=value)
                | ast.comprehension(target=target, iter=value)
                | ast.Call(ast.Attribute(target, "append"), [value])
            ):
                flows.append((_names(value), _names(target)))
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), given, named) if (
                name in functions
            ):
                parameters = (
                    part for part in ast.walk(functions[name].args) if isinstance(part, ast.arg)
                )
                flows.append((_names(*given, *named), {part.arg for part in parameters}))
            case ast.FunctionDef(name):
                returns = (part for part in ast.walk(node) if isinstance(part, ast.Return))
                flows.append((_names(*returns), {name}))
    reached = set(origins)
    while new := {n for source, to in flows if source & reached for n in to} - reached - {"self"}:
        reached |= new
    return reached


def _compares_or_asserts(nodes: list[ast.AST], names: set[str]) -> bool:
    """Whether any of the names is compared or asserted on, and not merely printed."""
    return any(
        _names(node) & names
        for node in nodes
        if isinstance(node, ast.Compare)
        or (isinstance(node, ast.Call) and any(n.startswith("assert") for n in _names(node.func)))
    )
