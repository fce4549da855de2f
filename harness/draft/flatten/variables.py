"""Which variable each name in a script stands for."""

import ast
from collections import defaultdict
from functools import lru_cache

from harness.draft.flatten.script import Script
from harness.shrink.flow import Definition, Function, alias_name

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

# A scope's node and a name in it.
Variable = tuple[ast.AST, str]


class Variables:
    """The places where each of a script's variables is given a value, and where it is read."""

    def __init__(self, script: Script) -> None:
        self._script = script
        named = [(node, name) for node in script.nodes(ast.AST) if (name := bound_name(node))]
        outer = [s for s in script.nodes(ast.stmt) if isinstance(s, ast.Global | ast.Nonlocal)]
        self._declared = {(self.scope_of(s), name): s for s in outer for name in s.names}
        self._local = {(self.scope_of(node), name) for node, name in named} - self._declared.keys()
        self.bindings: defaultdict[Variable, list[ast.AST]] = defaultdict(list)
        self.reads: defaultdict[Variable, list[ast.Name]] = defaultdict(list)
        for node, name in named:
            self.bindings[self.named(node, name)].append(node)
        for node in script.nodes(ast.Name):
            if not isinstance(node.ctx, ast.Store):
                self.reads[self.of(node)].append(node)

    def of(self, node: ast.Name) -> Variable:
        return self.named(node, node.id)

    def named(self, node: ast.AST, name: str) -> Variable:
        """The variable that a name stands for at a node. A built-in counts as the module's."""
        scope = innermost = self.scope_of(node)
        while scope is not self._script.tree:
            if isinstance(self._declared.get((scope, name)), ast.Global):
                break
            is_visible = scope is innermost or not isinstance(scope, ast.ClassDef)
            if is_visible and (scope, name) in self._local:
                return scope, name
            scope = self.scope_of(scope)
        return self._script.tree, name

    def scope_of(self, node: ast.AST) -> ast.AST:
        """The function, class, comprehension or module in which a node is evaluated."""
        inner = node
        for outer in self._script.ancestors(node):
            is_parameter = isinstance(node, ast.arg) and isinstance(inner, ast.arguments)
            if isinstance(outer, Function | ast.Lambda) and is_parameter:
                return outer
            if isinstance(outer, Definition) and inner in outer.body:
                return outer
            if isinstance(outer, ast.Lambda) and inner is outer.body:
                return outer
            if isinstance(outer, _Comprehension) and node not in ast.walk(outer.generators[0].iter):
                return outer
            inner = outer
        return self._script.tree

    def is_bound_once(self, variable: Variable) -> bool:
        """Whether one place gives it its value. A class's attribute may be set from anywhere."""
        return len(self.bindings[variable]) == 1 and not isinstance(variable[0], ast.ClassDef)

    def full_name(self, node: ast.AST) -> str:
        """What an imported or built-in name stands for, such as `os.environ.get`. Else empty."""
        if isinstance(node, ast.Attribute):
            owner = self.full_name(node.value)
            return f"{owner}.{node.attr}" if owner else ""
        if not isinstance(node, ast.Name):
            return ""
        origins = {self._imported_name(one) for one in self.bindings[self.of(node)]} or {node.id}
        return origins.pop() if len(origins) == 1 else ""

    def _imported_name(self, binding: ast.AST) -> str:
        if not isinstance(binding, ast.alias):
            return ""
        if isinstance(statement := self._script.parent[binding], ast.ImportFrom):
            return f"{statement.module}.{binding.name}"
        return binding.name if binding.asname else alias_name(binding)


@lru_cache(maxsize=4)
def variables_of(script: Script) -> Variables:
    return Variables(script)


def bound_name(node: ast.AST) -> str:
    """The name that this very node binds, or else nothing."""
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return name
        case ast.alias():
            return alias_name(node)
    own = getattr(node, "name", None) or getattr(node, "rest", None)
    return own if isinstance(own, str) else ""


def assignments(statement: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    """Each target of a plain assignment with its value: two for `a, b = 1, 2`."""
    match statement:
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            is_starred = any(isinstance(one, ast.Starred) for one in (*targets, *values))
            if len(targets) == len(values) and not is_starred:
                return list(zip(targets, values, strict=True))
        case ast.Assign(targets=[target], value=value):
            return [(target, value)]
    return []
