"""Which parts of an expression may do something besides giving a value. It goes by names alone."""

import ast

from harness.shrink.flow import called_name

# Functions and methods that only convert, count, look up or read a clock.
_ONLY_READ = {
    *("abs", "all", "any", "bool", "float", "int", "isinstance", "len", "repr", "round", "str"),
    *("max", "mean", "median", "min", "sum", "list", "set", "sorted", "tuple", "dict", "range"),
    *("count", "format", "get", "item", "items", "keys", "values", "startswith", "endswith"),
    *("monotonic", "perf_counter", "process_time", "time", "getattr", "hasattr"),
}
# Their parts run only sometimes, or many times.
_Conditional = ast.BoolOp | ast.IfExp | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def effects_of(node: ast.AST) -> list[ast.expr]:
    """The parts of an expression that must still run if its value is not wanted, in order."""
    if isinstance(node, ast.Lambda):
        return []
    if isinstance(node, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr):
        return [node]
    if isinstance(node, ast.Call) and called_name(node) not in _ONLY_READ:
        return [node]
    parts = [effect for child in ast.iter_child_nodes(node) for effect in effects_of(child)]
    if parts and isinstance(node, ast.Call) and any(isinstance(p, _Conditional) for p in parts):
        return [node]
    return [node] if parts and isinstance(node, _Conditional) else parts


def kept_effects(node: ast.AST, bold: bool) -> list[ast.expr]:
    """The effects that a rule leaves behind. A `bold` one guesses that no call matters."""
    return [] if bold else effects_of(node)
