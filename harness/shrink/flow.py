"""Works out which statements of a script depend on which.

The answers are guesses from names alone. That is safe, since every cut is then tried in a run.
"""

import ast
from collections.abc import Collection, Iterator, Sequence

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
_Scope = Function | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Jump = ast.Return | ast.Break | ast.Continue | ast.Yield | ast.Global | ast.Nonlocal


def statements(node: ast.AST) -> list[ast.stmt]:
    """Every statement in a node at any depth, itself included, outer ones first."""
    return [inner for inner in ast.walk(node) if isinstance(inner, ast.stmt)]


def blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """The lists of statements directly inside a node: its body, its `else`, its handlers."""
    for name in ("body", "orelse", "finalbody"):
        if isinstance(block := getattr(node, name, None), list):
            yield block
    for branch in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        yield branch.body


def called_name(node: ast.AST) -> str:
    """The name that a call or a call statement calls: `fit` for `model.fit()`. Else empty."""
    match node.value if isinstance(node, ast.Expr) else node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return ""


def alias_name(alias: ast.alias) -> str:
    """The name that an import binds: `os` for `import os.path`."""
    return alias.asname or alias.name.partition(".")[0]


def binds(node: ast.AST) -> set[str]:
    """The names that a node gives a value in the scope where it stands."""
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            return {name}
        case ast.alias():
            return {alias_name(node)}
    name = getattr(node, "name", None) or getattr(node, "rest", None) or ""
    own = {name} if name and isinstance(name, str) else set()
    if isinstance(node, Definition):
        return own.union(*(s.names for s in ast.walk(node) if isinstance(s, ast.Global)))
    return own if isinstance(node, _Scope) else own | binds_inside(node)


def binds_inside(node: ast.AST) -> set[str]:
    """The names that a node's children bind, such as the locals of a function."""
    return set().union(*map(binds, ast.iter_child_nodes(node)))


def reads(node: ast.AST) -> set[str]:
    """The names that a node takes from the scope where it stands."""
    match node:
        case ast.Name(id=name, ctx=ast.Load() | ast.Del()):
            return {name}
        case ast.AugAssign(target=ast.Name(id=name)):
            return {name} | reads(node.value)
    names: set[str] = set().union(*map(reads, ast.iter_child_nodes(node)))
    if not isinstance(node, _Scope):
        return names
    outer = [s.names for s in ast.walk(node) if isinstance(s, ast.Global | ast.Nonlocal)]
    return (names - binds_inside(node)).union(*outer)


def _inputs_of(statement: ast.stmt) -> set[str]:
    """The names that a statement reads, less those that its own block assigns first."""
    if not isinstance(statement, ast.If | ast.With | ast.For | ast.While):
        return reads(statement)
    names = _read_at_once(statement)
    for block in blocks(statement):
        assigned = binds(statement.target) if isinstance(statement, ast.For) else set()
        for inner in block:
            names |= _inputs_of(inner) - assigned
            assigned |= binds(inner) if isinstance(inner, ast.Assign) else set()
    return names


def _measurements(statement: ast.stmt) -> set[str]:
    """A statement's calls such as `time.time()`, whose value depends on all that ran before."""
    calls = [] if isinstance(statement, Definition) else ast.walk(statement)
    return {
        ast.dump(call)
        for call in calls
        if isinstance(call, ast.Call) and called_name(call).islower()
        if not (call.args or call.keywords)
        or "usage" in called_name(call)
        or "memory" in called_name(call)
    }


def _mutates(statement: ast.stmt) -> set[str]:
    """The names whose objects a statement may change: by a method, an item or a bare call."""
    if isinstance(statement, Definition):
        # A decorator may register the definition, to be found later by a string.
        return set().union(*map(reads, statement.decorator_list))
    names: set[str] = set()
    for node in ast.walk(statement):
        match node:
            case ast.Call(func=ast.Attribute(value=owner)):
                names |= reads(owner)
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store()):
                names |= reads(node.value)
            case ast.Expr(value=ast.Call(func=function)) if called_name(node) != "print":
                names |= reads(function if isinstance(function, ast.Attribute) else node)
    return names


def _may_leave(statement: ast.stmt) -> bool:
    """Whether a statement may decide if later statements run, or what a caller gets."""
    return not isinstance(statement, Definition) and any(
        isinstance(node, _Jump) or called_name(node) in ("exit", "_exit", "quit")
        for node in ast.walk(statement)
    )


class _Flow:
    """The dependencies among the statements of one block, which are known by their index."""

    def __init__(self, block: Sequence[ast.stmt]) -> None:
        self.block = block
        self._binds = [binds(statement) for statement in block]
        self._measurements = [_measurements(statement) for statement in block]
        self._inputs = [
            self.definers(n, _inputs_of(statement)) for n, statement in enumerate(block)
        ]

    def definers(self, number: int, names: Collection[str]) -> set[int]:
        """The statements that may have defined these names, as statement `number` sees them."""
        # A function looks its names up when it is called, which may be anywhere.
        late = isinstance(self.block[number], Definition)
        found = set()
        for name in names:
            for other in reversed(range(len(self.block) if late else number)):
                if self._binds[other] & {name, "*"}:
                    found.add(other)
                    if not late and isinstance(self.block[other], ast.Assign | Definition):
                        break
        return found

    def with_dependencies(self, numbers: Collection[int]) -> set[int]:
        """These statements, and all that they take names from, directly or not."""
        found, queue = set(numbers), list(numbers)
        while queue:
            new = self._inputs[queue.pop()] - found
            found |= new
            queue += new
        return found

    def defining_objects(self, numbers: Collection[int]) -> set[int]:
        """These statements, less imports and plain numbers, which unrelated code shares."""
        return {n for n in numbers if not _is_import_or_number(self.block[n])}

    def may_affect(self, number: int, needed: set[int], cautious: bool) -> bool:
        """Whether a statement may bear on the needed ones other than by defining a name."""
        statement = self.block[number]
        changed = self.defining_objects(
            self.definers(number, _mutates(statement) & _inputs_of(statement))
        )
        if self._is_measured(number, needed):
            return True
        if not cautious:
            return bool(changed & needed)
        if _may_leave(statement):
            return True
        if isinstance(statement, Import) or (isinstance(statement, Definition) and not changed):
            return bool(getattr(statement, "decorator_list", ()))
        inputs = self.defining_objects(self.with_dependencies([number]) - {number})
        if inputs & needed or self._shares_a_file(number, needed):
            return called_name(statement) != "print" or bool(changed)
        # A global setting, such as a seed, a policy or an environment variable.
        is_setting = not (inputs or self._binds[number]) and called_name(statement) != "print"
        return is_setting and any(isinstance(n, ast.Call | ast.Assign) for n in ast.walk(statement))

    def _is_measured(self, number: int, needed: set[int]) -> bool:
        """Whether a statement stands between two readings of one clock or gauge."""
        before = {call for other in needed if other < number for call in self._measurements[other]}
        return any(before & self._measurements[other] for other in needed if other > number)

    def _shares_a_file(self, number: int, needed: set[int]) -> bool:
        paths = _paths(self.block[number])
        return bool(paths) and any(paths & _paths(self.block[other]) for other in needed)


def _paths(statement: ast.stmt) -> set[str]:
    """The strings that a statement passes to calls that seem to use files."""
    files = [
        call
        for call in ast.walk(statement)
        if any(
            word in called_name(call).lower() for word in ("save", "load", "open", "export", "path")
        )
    ]
    return {text for call in files for text in strings(call) if len(text) > 2}


def strings(node: ast.AST) -> list[str]:
    """Every string literal in a node."""
    constants = (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def _is_import_or_number(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Assign(value=ast.Constant(int() | float())):
            return True
    return False


def unneeded(
    block: Sequence[ast.stmt],
    anchors: Collection[ast.stmt],
    *,
    cautious: bool,
    nested: bool = False,
) -> list[ast.stmt]:
    """The statements that the anchors do not depend on.

    `cautious` also keeps whatever shares an object or a file with them, and global settings.
    """
    flow = _Flow(block)
    holders = {n for n, s in enumerate(block) if any(inner in anchors for inner in statements(s))}
    definitions = {n for n in holders if isinstance(block[n], Definition)}
    callers = {n for n in range(len(block)) if flow.with_dependencies([n]) & definitions}
    # The end of a function comes before whatever follows its call.
    last = len(block) if cautious and nested else max(holders | callers, default=-1)
    needed = flow.with_dependencies(
        holders | callers | {n for n, s in enumerate(block) if _jumps(s)}
    )
    while more := [
        n for n in range(last) if n not in needed and flow.may_affect(n, needed, cautious)
    ]:
        needed = flow.with_dependencies({*needed, *more})
    droppable = [s for n, s in enumerate(block) if n not in needed or _is_imported_again(block, n)]
    for number in holders:
        holder = block[number]
        # What a block defines may be read after it, unless nothing that matters comes after it.
        is_last = isinstance(holder, ast.If | ast.With) and number == max(needed)
        is_plain = holder not in anchors and not getattr(holder, "orelse", ())
        if is_plain and (is_last or isinstance(holder, Function)):
            droppable += unneeded(next(blocks(holder)), anchors, cautious=cautious, nested=True)
    return droppable


def _is_imported_again(block: Sequence[ast.stmt], number: int) -> bool:
    statement = block[number]
    return isinstance(statement, Import) and ast.dump(statement) in map(ast.dump, block[:number])


def _jumps(statement: ast.stmt) -> bool:
    """Whether a statement holds a `return`, a `break`, a `global` or the like."""
    jumps = (isinstance(node, _Jump) for node in ast.walk(statement))
    return not isinstance(statement, Definition) and any(jumps)


def drop_orphans(tree: ast.Module, names: set[str]) -> None:
    """Remove, in place, each statement that reads one of these names where it is not defined."""
    while _drop_orphans(tree.body, set(names), names - binds_inside(tree)):
        pass


def _drop_orphans(block: list[ast.stmt], missing: set[str], never: set[str]) -> bool:
    """Make one sweep over a block, and return whether it removed a statement.

    The names in `missing` are not defined yet. Those in `never` are still undefined by the time
    that a function is called.
    """
    dropped = False
    for statement in list(block):
        inner = list(blocks(statement))
        if _read_at_once(statement) & missing:
            block.remove(statement)
            dropped = True
            continue
        if isinstance(statement, Function):
            local = binds_inside(statement)
            dropped |= _drop_orphans(statement.body, never - binds(statement.args), never - local)
        else:
            for body in inner:
                dropped |= _drop_orphans(body, missing - binds_inside(statement), never)
        missing = missing - binds(statement)
    return dropped


def _read_at_once(node: ast.AST) -> set[str]:
    """The names that a node reads as soon as it is reached, before any block inside it runs."""
    if isinstance(node, ast.Lambda):
        return set()
    if isinstance(node, ast.AugAssign) or not isinstance(node, ast.stmt | ast.ExceptHandler):
        return reads(node) - (set() if isinstance(node, ast.stmt) else binds(node))
    parts = [part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.stmt)]
    names: set[str] = set().union(*map(_read_at_once, parts))
    return names - binds(node) if isinstance(node, ast.With | ast.Match) else names
