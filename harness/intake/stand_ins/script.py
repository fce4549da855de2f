"""A parsed script that can say what its names stand for, however they were imported."""

import ast
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from harness.intake.readings.names import bound_by
from harness.spec.source import parse

Import = ast.Import | ast.ImportFrom
Function = ast.FunctionDef | ast.AsyncFunctionDef

# No name that we look for is longer. The limit keeps a chain of aliases from growing for ever.
_LONGEST_NAME = 150
_MOST_STAR_IMPORTS = 20
_MOST_PARAMETERS = 50


@dataclass(frozen=True)
class _Binding:
    """One place that gives a name a value."""

    position: tuple[int, int]
    # The dotted name that it is given, if it is one.
    meaning: str | None = None
    # The expression that it is given, if it is a plain assignment.
    value: ast.expr | None = None


def imported_name(statement: Import, alias: ast.alias) -> str:
    """The dotted name of what one part of an import statement imports."""
    if isinstance(statement, ast.Import):
        return alias.name
    return f"{'.' * statement.level}{statement.module}.{alias.name}".removesuffix(".*")


def last_name(node: ast.AST) -> str:
    """The `c` of `a.b.c` or of `c`. Empty for any other expression."""
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def argument(call: ast.Call, keyword: str, position: int | None = None) -> ast.expr | None:
    """What a call passes for a parameter, by keyword or else by position."""
    given = [k.value for k in call.keywords if k.arg == keyword]
    given += call.args[position : position + 1] if position is not None else []
    return given[0] if given else None


class Script:
    """A script's text and tree. Raises one of `UNPARSABLE`."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.tree = parse(code)
        self.parents: dict[ast.AST, ast.AST] = {}
        self._scopes: dict[ast.AST, ast.AST] = {self.tree: self.tree}
        walked = list(ast.walk(self.tree))
        for node in walked:
            scope = node if isinstance(node, Function | ast.Lambda) else self._scopes[node]
            for child in ast.iter_child_nodes(node):
                self.parents[child], self._scopes[child] = node, scope
        # In the order of the text.
        self.nodes = sorted((node for node in walked if hasattr(node, "lineno")), key=_start)
        self.words = set(re.findall(r"\w+", code))
        self.calls = [node for node in self.nodes if isinstance(node, ast.Call)]
        self.functions = {node.name: node for node in self.nodes if isinstance(node, Function)}
        self.imports = [
            (node, alias) for node in self.nodes if isinstance(node, Import) for alias in node.names
        ]
        starred = [imported_name(s, alias) for s, alias in self.imports if alias.name == "*"]
        self._starred = list(dict.fromkeys(starred))[:_MOST_STAR_IMPORTS]
        self._bindings: dict[tuple[ast.AST, str], list[_Binding]] = defaultdict(list)
        # Functions come last, since they see all that the module defines.
        for node in sorted(self.nodes, key=lambda n: (self._scopes[n] is not self.tree, _end(n))):
            self._bind(node)
        self._readers: dict[str, list[ast.expr]] = defaultdict(list)
        self._meanings: dict[ast.expr, list[str]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                self._readers[variable_of(node)].append(node)
                self._meanings[node] = self._resolve(node)

    def uses(self, pattern: re.Pattern[str]) -> Iterator[tuple[ast.expr, re.Match[str]]]:
        """The expressions that stand for a matching dotted name. Of `a.b.c`, only the longest."""
        for node in self._meanings:
            parent = self.parents[node]
            is_part = isinstance(parent, ast.Attribute) and self.match(parent, pattern)
            if not is_part and (found := self.match(node, pattern)):
                yield node, found

    def match(self, node: ast.expr, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """The match of the dotted name that an expression stands for.

        A name that the script never sets is `builtins.NAME`.
        """
        return next(filter(None, map(pattern.fullmatch, self._meanings.get(node, ()))), None)

    def is_alias(self, node: ast.expr) -> bool:
        """Whether this is a variable that got its value from an assignment, not from an import."""
        binding = self._binding(node) if isinstance(node, ast.Name) else None
        return bool(binding and binding.value)

    def literal(self, node: ast.expr | None) -> ast.expr | None:
        """The expression that a variable is given, if that happens once. Or else the node."""
        if isinstance(node, ast.Name) and len(bindings := self._visible(node)[0]) == 1:
            return bindings[0].value or node
        return node

    def string(self, node: ast.expr | None) -> str | None:
        """The text of a string, or of a variable that is only ever that string."""
        node = self.literal(node)
        return node.value if isinstance(node, ast.Constant) and type(node.value) is str else None

    def call_of(self, node: ast.AST) -> ast.Call | None:
        """The call in which this expression is what is called."""
        parent = self.parents[node]
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    def readers(self, variable: str) -> list[ast.expr]:
        """Every expression that reads a variable of this name, in any scope."""
        return self._readers.get(variable, [])

    def function_around(self, node: ast.AST) -> Function | None:
        """The innermost `def` that holds a node."""
        scope = self._scopes[node]
        return scope if isinstance(scope, Function) else None

    def parameter_for(self, call: ast.Call, given: ast.AST) -> str | None:
        """The parameter that takes an argument, if the script itself defines what is called."""
        if not (function := self.functions.get(last_name(call.func))):
            return None
        names = [
            a.arg for a in function.args.args[:_MOST_PARAMETERS] if a.arg not in ("self", "cls")
        ]
        if isinstance(given, ast.keyword):
            return given.arg if given.arg in names else None
        return next((name for name, a in zip(names, call.args, strict=False) if a is given), None)

    def _bind(self, node: ast.AST) -> None:
        parent = self.parents[node]
        bound: list[tuple[str, _Binding]] = []
        if isinstance(node, ast.alias) and isinstance(parent, Import):
            is_whole = node.asname or isinstance(parent, ast.ImportFrom)
            meaning = imported_name(parent, node) if is_whole else bound_by(node)
            bound = [(bound_by(node), _Binding(_end(node), meaning))]
        elif isinstance(node, ast.Assign):
            alias_of = next(iter(self._resolve(node.value)), None)
            binding = _Binding(_end(node), alias_of, node.value)
            bound = [(name.id, binding) for name in node.targets if isinstance(name, ast.Name)]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound = [] if isinstance(parent, ast.Assign) else [(node.id, _Binding(_end(node)))]
        elif isinstance(node, ast.arg):
            bound = [(node.arg, _Binding(_end(node)))]
        elif isinstance(node, Function | ast.ClassDef) and not isinstance(parent, ast.ClassDef):
            bound = [(node.name, _Binding(_end(node)))]
        for name, binding in bound:
            self._bindings[self._scopes[node], name].append(binding)

    def _visible(self, name: ast.Name) -> tuple[list[_Binding], bool]:
        """The bindings of a name in the nearest scope that has any, and whether that is its own."""
        scope = self._scopes[name]
        while (scope, name.id) not in self._bindings and scope is not self.tree:
            scope = self._scopes[scope]
        return self._bindings.get((scope, name.id), []), scope is self._scopes[name]

    def _binding(self, name: ast.Name) -> _Binding | None:
        """The last binding above a name. A function also sees those that come below it."""
        bindings, is_own = self._visible(name)
        above = bisect_right(bindings, _start(name), key=lambda binding: binding.position)
        if above:
            return bindings[above - 1]
        return bindings[0] if bindings and not is_own else None

    def _resolve(self, node: ast.expr) -> list[str]:
        """The dotted names that an expression may stand for: several after an `import *`."""
        tail = ""
        while isinstance(node, ast.Attribute) and len(tail) < _LONGEST_NAME:
            tail, node = f".{node.attr}{tail}", node.value
        if not isinstance(node, ast.Name):
            return []
        if binding := self._binding(node):
            heads = [binding.meaning] if binding.meaning else []
        else:
            heads = [f"{module}.{node.id}" for module in (*self._starred, "builtins")]
        return [head + tail for head in heads if len(head) + len(tail) <= _LONGEST_NAME]


def variable_of(node: ast.AST) -> str:
    """The name of the variable that an expression is, as `x` or `self.x`. Or else empty."""
    if isinstance(node, ast.Attribute):
        return f"self.{node.attr}" if getattr(node.value, "id", "") == "self" else ""
    return node.id if isinstance(node, ast.Name) else ""


def _start(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _end(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)
