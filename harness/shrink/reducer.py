"""Makes a script smaller while a callback still sees the bug. Big cuts go first."""

import ast
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness.shrink import edits
from harness.shrink.checks import Checks, Clues
from harness.shrink.edits import Edit
from harness.shrink.flow import statements, unneeded
from harness.spec.source import parse

# A failed cut is split into so many. Halving wastes runs where most of the parts are needed.
PIECES = 4


@dataclass(frozen=True)
class Script:
    """One that shows the bug."""

    source: str
    # The lines that its traceback names, outermost first.
    lines: tuple[int, ...] = ()


class OutOfTime(Exception):
    """Raised by the callback, to end a shrink."""


class Shrinker:
    """`render` turns bare code into a script. `test` gives None for those without the bug."""

    def __init__(
        self,
        original: Script,
        clues: Clues,
        render: Callable[[str], str],
        test: Callable[[Sequence[str]], Sequence[Script | None]],
        gained: Callable[[Script], None],
        jobs: int = 1,
    ) -> None:
        self.best = original
        self._clues, self._render, self._test, self._gained = clues, render, test, gained
        self._jobs = jobs
        self._tested: dict[str, Script | None] = {}
        self._failed_check = self._read(original)[1].failed_check

    def run(self) -> None:
        """Until no pass gains anything."""
        passes: list[Callable[[ast.Module, Checks], Iterable[Edit]]] = [
            lambda tree, _: edits.deletions(tree),
            lambda tree, _: edits.unused_imports(tree),
            lambda tree, _: edits.layers(tree),
            lambda tree, _: edits.unwrappings(tree),
            lambda tree, _: edits.arguments(tree),
            lambda tree, checks: edits.sizes(tree, checks.fixed, None),
            lambda tree, checks: edits.sizes(tree, checks.fixed, 8),
            lambda tree, checks: edits.sizes(tree, checks.fixed, 2),
            lambda tree, _: edits.items(tree),
        ]
        before = None
        while before != self.best:
            before = self.best
            self._slice()
            for find in passes:
                tree, checks = self._read(self.best)
                self._reduce(tree, checks, [e for e in find(tree, checks) if _allowed(e, checks)])

    def _read(self, script: Script) -> tuple[ast.Module, Checks]:
        tree = parse(script.source)
        return tree, Checks(tree, script.lines, self._clues)

    def _slice(self) -> None:
        """Cut all that the failing statement does not depend on, boldly and then warily."""
        tree, checks = self._read(self.best)
        if not checks.anchors:
            return
        cuts: list[Edit] = [
            {s: [] for s in unneeded(tree.body, checks.anchors, wary=wary)}
            for wary in (False, True)
        ]
        sources = [source for cut in cuts if (source := self._candidate(tree, checks, cut))]
        for start in range(0, len(sources), self._jobs):
            if found := next(filter(None, self._try(sources[start : start + self._jobs])), None):
                self._accept(found)
                return

    def _reduce(self, tree: ast.Module, checks: Checks, found: list[Edit]) -> None:
        """Try the edits in groups, on top of those that held. A group that fails is split."""
        made: Edit = {}
        queue = deque(_pieces([edit for edit in found if _keeps_required(tree, checks, edit)]))
        while queue:
            batch: list[tuple[list[Edit], str]] = []
            while queue and len(batch) < self._jobs:
                group = queue.popleft()
                if source := self._candidate(tree, checks, _merged([*group, made])):
                    batch.append((group, source))
                elif len(group) > 1:
                    queue.extendleft(reversed(list(_pieces(group))))
            results = self._try([source for _, source in batch])
            held = []
            for (group, _), script in zip(batch, results, strict=True):
                if script:
                    held.append((group, script))
                elif len(group) > 1:
                    queue.extend(_pieces(group))
            if held:
                held.sort(key=lambda pair: len(pair[1].source))
                made = _merged([*held[0][0], made])
                self._accept(held[0][1])
                # Each of the others held alone, and may not hold beside the first.
                if others := [edit for group, _ in held[1:] for edit in group]:
                    queue.appendleft(others)

    def _candidate(self, tree: ast.Module, checks: Checks, edit: Edit) -> str | None:
        """None if it is not worth a run."""
        smaller = edits.applied(tree, edit)
        if not (smaller.body and _holds_required(smaller, checks)):
            return None
        code = ast.unparse(ast.fix_missing_locations(smaller))
        try:
            # Only the compiler refuses a `break` whose loop is gone.
            compile(parse(code), "<candidate>", "exec", dont_inherit=True)
        except SyntaxError:
            return None
        source = self._render(code)
        return None if source == self.best.source else source

    def _try(self, sources: list[str]) -> list[Script | None]:
        if new := [source for source in dict.fromkeys(sources) if source not in self._tested]:
            for source, script in zip(new, self._test(new), strict=True):
                self._tested[source] = script if script and self._fails_alike(script) else None
        return [self._tested[source] for source in sources]

    def _fails_alike(self, script: Script) -> bool:
        """Two bare assertions have one signature."""
        return self._read(script)[1].failed_check == self._failed_check

    def _accept(self, script: Script) -> None:
        self.best = script
        self._gained(script)


def _allowed(edit: Edit, checks: Checks) -> bool:
    return all(
        node not in checks.fixed or (isinstance(node, ast.stmt) and not new)
        for node, new in edit.items()
    )


def _keeps_required(tree: ast.Module, checks: Checks, edit: Edit) -> bool:
    return _holds_required(edits.applied(tree, edit), checks)


def _holds_required(tree: ast.Module, checks: Checks) -> bool:
    return set(map(_place, checks.required)) <= set(map(_place, statements(tree)))


def _place(statement: ast.stmt) -> tuple[int, int]:
    """A copy keeps its position, and a new statement has none."""
    return getattr(statement, "lineno", 0), getattr(statement, "col_offset", 0)


def _merged(group: Iterable[Edit]) -> Edit:
    return {node: new for edit in group for node, new in edit.items()}


def _pieces(group: list[Edit]) -> Iterator[list[Edit]]:
    size = 1 if len(group) < 2 * PIECES else -(-len(group) // PIECES)
    return (group[start : start + size] for start in range(0, len(group), size))
