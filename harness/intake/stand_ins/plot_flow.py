"""Whether the results of a plotting library go only into more plotting."""

import ast
from collections.abc import Iterable

from harness.intake.stand_ins.script import Script, last_name, variable_of

# These hand on what they are given.
_PASSING = {"list", "tuple", "reversed", "min", "max", "ravel", "iter", "next"}
_CONTAINERS = (ast.List, ast.ListComp, ast.Tuple, ast.Dict, ast.keyword, ast.Starred)


def only_draws(script: Script, sources: Iterable[ast.AST], sinks: Iterable[ast.expr] = ()) -> bool:
    """Whether nothing that comes of these expressions reaches the rest of the script.

    `sinks` are other functions that ignore their arguments. When in doubt, the answer is no.
    """
    flow = _Flow(script, sources)
    while flow.waiting:
        node = flow.waiting.pop()
        if not flow.follow(node):
            return False
    harmless = {*flow.reached, *sinks}
    return all(call.func in harmless for call in flow.receivers)


class _Flow:
    """The expressions whose values come from a plotting library. Variables go by name alone."""

    def __init__(self, script: Script, sources: Iterable[ast.AST]) -> None:
        self.script = script
        self.waiting: list[ast.AST] = list(sources)
        self.reached = set(self.waiting)
        # The calls that are given such a value.
        self.receivers: list[ast.Call] = []
        self._variables: set[str] = set()

    def follow(self, node: ast.AST) -> bool:
        """Reach whatever takes this value next. Returns False if that computes with it."""
        match parent := self.script.parents[node]:
            case ast.Attribute() | ast.Subscript() if parent.value is node:
                if isinstance(parent.ctx, ast.Load):
                    self._reach(parent)
                return not isinstance(self.script.parents[parent], ast.AugAssign)
            case ast.Call() if parent.func is node:
                self._reach(parent)
            case ast.Call():
                return self._pass(node, parent)
            case ast.keyword() if isinstance(call := self.script.parents[parent], ast.Call):
                return self._pass(parent, call)
            case ast.Assign():
                return all(self._assign(target, node) for target in parent.targets)
            case ast.For() | ast.comprehension() if parent.iter is node:
                return self._assign(parent.target, node)
            case ast.withitem():
                return not parent.optional_vars or self._assign(parent.optional_vars, node)
            case ast.Return() if function := self.script.function_around(parent):
                # The callers of a method cannot all be found.
                self._name(function.name)
                return not isinstance(self.script.parents[function], ast.ClassDef)
            case _ if isinstance(parent, _CONTAINERS):
                self._reach(parent)
            case _:
                return isinstance(parent, ast.Expr | ast.arg)
        return True

    def _pass(self, given: ast.AST, call: ast.Call) -> bool:
        """Follow a value into a call of which it is an argument."""
        name = last_name(call.func)
        loop = self.script.parents[call]
        if name in ("zip", "enumerate") and isinstance(loop, ast.For | ast.comprehension):
            places = [None, *call.args[:1]] if name == "enumerate" else call.args
            targets = getattr(loop.target, "elts", [])
            pairs = zip(places, targets, strict=False)
            return len(places) == len(targets) and all(
                self._assign(target, given) for place, target in pairs if place is given
            )
        if name in _PASSING and len(call.args) == 1:
            self._reach(call)
        elif parameter := self.script.parameter_for(call, given):
            self._name(parameter)
        else:
            self.receivers.append(call)
        return True

    def _assign(self, target: ast.expr, value: ast.AST) -> bool:
        if isinstance(target, ast.Tuple | ast.List):
            has_length = len(target.elts) == 1 or _has_true_length(value)
            return has_length and all(self._assign(part, value) for part in target.elts)
        if variable := variable_of(target):
            self._name(variable)
        elif isinstance(target, ast.Subscript) and last_name(target.value) == "rcParams":
            return True
        return bool(variable)

    def _name(self, variable: str) -> None:
        if variable not in self._variables:
            self._variables.add(variable)
            for reader in self.script.readers(variable):
                self._reach(reader)

    def _reach(self, node: ast.AST) -> None:
        if node not in self.reached:
            self.reached.add(node)
            self.waiting.append(node)


def _has_true_length(value: ast.AST) -> bool:
    """Whether this is what `subplots` returns, or its axes. Only those can be unpacked."""
    if isinstance(value, ast.Call):
        return last_name(value.func) in ("subplots", "ravel", "flatten")
    return last_name(value) in ("flat", "ax", "axs", "axes", "axarr", "row")
