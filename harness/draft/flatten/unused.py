"""The rule that removes what only dropped code had a use for: variables, definitions, imports."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from harness.draft.flatten.effects import effects_of, kept_effects
from harness.draft.flatten.script import Edit, Script
from harness.draft.flatten.variables import assignments, bound_name, variables_of
from harness.shrink.flow import Definition, Import, called_name

_ADD_OR_CLEAR = ("append", "extend", "add", "update", "clear")

# A variable, or with no scope an attribute of that name on any object.
_State = tuple[ast.AST | None, str]


@dataclass(frozen=True, eq=False)
class _Write:
    """A statement, or a part of one, whose only job is to set or change some state."""

    state: _State
    statement: ast.stmt
    # The nodes that it is made of. For an assignment they are its target and its value.
    parts: tuple[ast.AST, ...]
    # Those among them whose effects outlast it.
    values: tuple[ast.AST, ...] = ()


def unused(script: Script, bold: bool) -> Iterator[list[Edit]]:
    """Edits, to be made together, that remove the writes of all state that has lost its readers.

    What the original did not read either is there for its own sake, and stays.
    """
    dead = _dead_writes(script, bold, spared=_never_read(script.original))
    statements = dict.fromkeys(write.statement for write in dead)
    if statements:
        yield [
            script.rewrite(s, _what_remains(script, s, [w for w in dead if w.statement is s], bold))
            for s in statements
        ]


@lru_cache(maxsize=2)
def _never_read(original: Script) -> set[str]:
    return {write.state[1] for write in _dead_writes(original, bold=False, spared=set())}


def _what_remains(script: Script, statement: ast.stmt, dead: list[_Write], bold: bool) -> list[str]:
    """The statements that take the place of one when some of its writes are gone."""
    gone = {part for write in dead for part in write.parts}
    effects = [e for write in dead for value in write.values for e in kept_effects(value, bold)]
    if isinstance(statement, Import) and (names := [n for n in statement.names if n not in gone]):
        module = ast.unparse(statement).partition("import ")[0]
        return [f"{module}import {', '.join(map(ast.unparse, names))}"]
    if pairs := [pair for pair in assignments(statement) if pair[0] not in gone]:
        if effects:
            return [script.source(statement)]
        return [
            " = ".join(", ".join(map(script.source, side)) for side in zip(*pairs, strict=True))
        ]
    return list(map(script.as_statement, effects))


def _dead_writes(script: Script, bold: bool, spared: set[str]) -> list[_Write]:
    """The writes of state that nothing reads, other than to write more such state.

    State whose name is `spared` counts as read.
    """
    writes = list(_writes(script))
    owners: dict[ast.AST, list[_State]] = {}
    for write in writes:
        effects = (effect for value in write.values for effect in kept_effects(value, bold))
        lasting = {node for effect in effects for node in ast.walk(effect)}
        for node in (node for part in write.parts for node in ast.walk(part)):
            if node not in lasting:
                owners.setdefault(node, []).append(write.state)
    reads = [(state, owners.get(node, [])) for node, state in _reads(script)]
    live = {write.state for write in writes if write.state[1] in spared}
    while more := {state for state, within in reads if live.issuperset(within)} - live:
        live |= more
    return [write for write in writes if write.state not in live]


def _reads(script: Script) -> Iterator[tuple[ast.AST, _State]]:
    variables = variables_of(script)
    # `args.trainable` is no use of `self.trainable`, which the framework may read.
    options = {
        ast.unparse(target)
        for statement in script.nodes(ast.Assign)
        for target, value in assignments(statement)
        if called_name(value) == "parse_args"
    }
    for node in script.nodes(ast.expr):
        is_read = not isinstance(getattr(node, "ctx", None), ast.Store)
        is_updated = isinstance(script.parent[node], ast.AugAssign)
        if isinstance(node, ast.Name) and (is_read or is_updated):
            yield node, variables.of(node)
        elif isinstance(node, ast.Attribute) and (is_read or is_updated):
            is_option = getattr(node.value, "id", "") in options
            yield node, (None, "" if is_option else node.attr)


def _state_of(script: Script, node: ast.AST) -> _State | None:
    """The state that a name or `self.NAME` stands for. A class's own names are its interface."""
    match node:
        case ast.Attribute(ast.Name("self"), name):
            return None, name
        case ast.Name(name):
            pass
        case _:
            name = bound_name(node)
    variable = variables_of(script).named(node, name)
    return variable if name and not isinstance(variable[0], ast.ClassDef) else None


def _writes(script: Script) -> Iterator[_Write]:
    # State that may be someone else's object, so that a change to it may be seen elsewhere.
    shared = {_state_of(script, node) for node in script.nodes(ast.AST) if _borrows(script, node)}
    assigned = {_state_of(script, t) for s in script.nodes(ast.Assign) for t, _ in assignments(s)}
    for statement in script.nodes(ast.stmt):
        for target, value in assignments(statement):
            # An object may keep track of what is assigned to it, as a model does of its layers.
            may_be_tracked = isinstance(target, ast.Attribute) and effects_of(value)
            if not may_be_tracked and (state := _state_of(script, target)):
                yield _Write(state, statement, (target, value), (value,))
        for named in statement.names if isinstance(statement, Import) else [statement]:
            if isinstance(named, ast.alias | Definition) and (state := _state_of(script, named)):
                yield _Write(state, statement, (named,))
        owner, values = _change(statement)
        if owner and (state := _state_of(script, owner)) and state in assigned - shared:
            yield _Write(state, statement, (statement,), values)


def _borrows(script: Script, node: ast.AST) -> bool:
    """Whether a node binds some state to anything but a new list, dict, set or number."""
    if not (bound_name(node) or isinstance(getattr(node, "ctx", None), ast.Store)):
        return False
    statement = script.statement_of(node) if isinstance(node, ast.expr) else node
    value = dict(assignments(statement)).get(node) if isinstance(node, ast.expr) else None
    is_own = isinstance(value, ast.List | ast.Dict | ast.Set | ast.Constant)
    return not (is_own or isinstance(statement, ast.AugAssign))


def _change(statement: ast.stmt) -> tuple[ast.expr | None, tuple[ast.AST, ...]]:
    """What a statement changes in place, if that is all it does, and the values that it uses."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(owner, method), values, [])) if (
            method in _ADD_OR_CLEAR
        ):
            return owner, tuple(values)
        case ast.Assign([ast.Subscript(owner, index)], value):
            return owner, (value, index)
        case ast.Delete([ast.Subscript(owner, index)]):
            return owner, (index,)
        case ast.AugAssign(owner, _, value):
            return owner, (value,)
    return None, ()
