"""Comparisons of metrics, such as `loaded < saved`. They are interpreted, never executed."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator

MAX_LENGTH = 500
# In a claim, this before a metric's name reads it from the cell that the claim compares with.
OTHER_CELL = "versus."

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_TESTS: dict[str, Callable[[float], bool]] = {"isnan": math.isnan, "isfinite": math.isfinite}
_RESERVED = ("abs", "versus", *_TESTS)


class Undecided(Exception):
    """The evidence does not say whether something holds. The message says what is lacking."""


@lru_cache(maxsize=1024)
def _tree(text: str) -> ast.expr:
    return ast.parse(text.strip(), mode="eval").body


def _check_condition(node: ast.expr) -> None:
    """Raise ValueError unless this is a comparison, or several joined by and, or and not."""
    match node:
        case ast.BoolOp(values=values):
            for value in values:
                _check_condition(value)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            _check_condition(operand)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _TESTS:
            _check_number(argument)
        case ast.Compare(ops=ops) if all(type(op) in _OPERATORS for op in ops):
            for side in (node.left, *node.comparators):
                _check_number(side)
        case _:
            raise ValueError(f"{ast.unparse(node)!r} is not a comparison, such as 'loss > 1'")


def _check_number(node: ast.expr) -> None:
    """Raise ValueError unless this is arithmetic on metrics and numbers."""
    match node:
        case ast.Name(id=name) if name not in _RESERVED:
            pass
        case ast.Attribute(value=ast.Name(id="versus")):
            pass
        case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
            pass
        case ast.BinOp(op=op) if type(op) in _OPERATORS:
            _check_number(node.left)
            _check_number(node.right)
        case (
            ast.UnaryOp(op=ast.USub(), operand=inner)
            | ast.Call(func=ast.Name(id="abs"), args=[inner], keywords=[])
        ):
            _check_number(inner)
        case _:
            raise ValueError(f"{ast.unparse(node)!r} is not a metric, a number, + - * / or abs()")


def parse_comparison(text: str) -> str:
    """The text itself, if it is a valid comparison. Otherwise raises ValueError."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a comparison can be {MAX_LENGTH} characters long at most")
    try:
        _check_condition(_tree(text))
    except SyntaxError as error:
        raise ValueError(f"bad comparison {text!r}: {error.msg}") from None
    except RecursionError:
        raise ValueError(f"bad comparison {text!r}: it is nested too deeply") from None
    return text


Comparison = Annotated[str, AfterValidator(parse_comparison)]


@lru_cache(maxsize=1024)
def metric_names(text: str) -> tuple[str, ...]:
    """The metrics that a comparison reads, in order. Another cell's are `versus.NAME`."""
    nodes = [n for n in ast.walk(_tree(text)) if isinstance(n, ast.Name | ast.Attribute)]
    names = (ast.unparse(node) for node in sorted(nodes, key=lambda node: node.col_offset))
    return tuple(name for name in dict.fromkeys(names) if name not in _RESERVED)


def metrics_of_other_cell(text: str) -> list[str]:
    """The `versus.NAME` metrics that a comparison reads."""
    return [name for name in metric_names(text) if name.startswith(OTHER_CELL)]


def holds(text: str, metrics: Mapping[str, float]) -> bool:
    """Whether a comparison is true of these metrics. Raises Undecided if they do not say."""
    if missing := [name for name in metric_names(text) if name not in metrics]:
        raise Undecided(f"the metric {missing[0]} was not reported")
    return bool(_evaluate(_tree(text), metrics))


def _any_is(decisive: bool, conditions: list[ast.expr], metrics: Mapping[str, float]) -> bool:
    """Whether any condition has the value `decisive`, which settles an `or` or an `and`.

    `loss > 1 or isnan(loss)` holds of a NaN, though its first half is undecided.
    """
    doubts = []
    for condition in conditions:
        try:
            if _evaluate(condition, metrics) == decisive:
                return True
        except Undecided as doubt:
            doubts.append(doubt)
    if doubts:
        raise doubts[0]
    return False


def _evaluate(node: ast.expr, metrics: Mapping[str, float]) -> Any:
    match node:
        case ast.BoolOp(op=ast.Or(), values=values):
            return _any_is(True, values, metrics)
        case ast.BoolOp(op=ast.And(), values=values):
            return not _any_is(False, values, metrics)
        case ast.Compare(left=left, ops=ops, comparators=others):
            sides = [_evaluate(side, metrics) for side in (left, *others)]
            # Every comparison with NaN is false, which would read as "no symptom".
            if any(math.isnan(side) for side in sides):
                raise Undecided(f"{ast.unparse(node)} compares a NaN")
            return all(_OPERATORS[type(op)](*sides[i : i + 2]) for i, op in enumerate(ops))
        case ast.UnaryOp(op=op, operand=operand):
            value = _evaluate(operand, metrics)
            return not value if isinstance(op, ast.Not) else -value
        case ast.BinOp(op=op, left=left, right=right):
            try:
                return _OPERATORS[type(op)](_evaluate(left, metrics), _evaluate(right, metrics))
            except ZeroDivisionError:
                raise Undecided(f"{ast.unparse(node)} divides by zero") from None
        case ast.Call(func=ast.Name(id=name), args=[argument]):
            value = _evaluate(argument, metrics)
            return _TESTS[name](value) if name in _TESTS else abs(value)
        case ast.Constant(value=int() | float() as number):
            return float(number)
    return metrics[ast.unparse(node)]
