"""The values of expressions that are made of literals alone."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Not: operator.not_,
    ast.USub: operator.neg,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function for function in (len, int, float, str, bool)
}
_STRING_METHODS = ("startswith", "endswith", "lower", "upper", "strip")


class Unknown(Exception):
    """Only running the script would give this expression's value."""


def value_of(node: ast.expr) -> Any:
    """An expression's value. Raises Unknown, also where the script itself would raise."""
    try:
        return _evaluate(node)
    except (ValueError, TypeError, LookupError, ArithmeticError):
        raise Unknown from None


def truth_of(node: ast.expr) -> bool | None:
    """Whether an expression is true. None if that is not known."""
    try:
        return bool(value_of(node))
    except Unknown:
        return None


def literal(value: object) -> str:
    """A value as source code. Empty if it has no literal, as a NaN has none."""
    try:
        return repr(value) if ast.literal_eval(repr(value)) == value else ""
    except (ValueError, SyntaxError):
        return ""


def _evaluate(node: ast.expr) -> Any:
    match node:
        case ast.UnaryOp(op, operand):
            return _OPERATORS[type(op)](_evaluate(operand))
        case ast.BinOp(left, op, right):
            return _arithmetic(_evaluate(left), op, _evaluate(right))
        case ast.Compare(left, [ast.Is() | ast.IsNot() as test], [ast.Constant(None)]):
            return (_evaluate(left) is None) == isinstance(test, ast.Is)
        case ast.Compare(left, [test], [right]):
            return _OPERATORS[type(test)](_evaluate(left), _evaluate(right))
        case ast.Subscript(owner, index, ast.Load()):
            return _evaluate(owner)[_evaluate(index)]
        case ast.Slice(lower, upper, step):
            return slice(*(part and _evaluate(part) for part in (lower, upper, step)))
        case ast.Call(ast.Name(name), [argument], []):
            return _FUNCTIONS[name](_evaluate(argument))
        case ast.Call(ast.Attribute(ast.Constant(str(text)), name), arguments, []):
            if name in _STRING_METHODS:
                return getattr(text, name)(*map(_evaluate, arguments))
    return ast.literal_eval(node)


def _arithmetic(left: Any, op: ast.operator, right: Any) -> Any:
    """An operator's result, unless it may be far longer than the expression, as `[0] * 99` is."""
    are_numbers = isinstance(left, int) and isinstance(right, int)
    is_format = isinstance(op, ast.Mod) and not re.search(r"\d{3}|\*", str(left))
    if are_numbers or (isinstance(left, str) and (is_format or isinstance(op, ast.Add))):
        return _OPERATORS[type(op)](left, right)
    raise Unknown
