"""The search for a smaller script: tries edits, big cuts first, while the bug still shows."""

import ast
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness.shrink import edits
from harness.shrink.checks import Checks
from harness.shrink.clues import Clues
from harness.shrink.edits import Edit
from harness.shrink.flow import statements, unneeded
from harness.spec.source import parse, quiet_filename

# A group of edits that loses the bug is split into so many pieces. Halving would waste runs where
# most of the parts are needed.
PIECES = 4


@dataclass(frozen=True)
class Reproducer:
    """A script that was seen to show the bug."""

    source: str
    # The lines that the bug's traceback names, outermost first. Empty if there is no traceback.
    traceback_lines: tuple[int, ...] = ()


class Reducer:
    """Makes a script smaller, and keeps the smallest that shows the bug in `best`.

    `render` turns bare code into a script. `test` runs up to `width` scripts, and gives None for
    each that lacks the bug; it may raise to end the search. `on_gain` is told of each new best.
    """

    def __init__(
        self,
        original: Reproducer,
        clues: Clues,
        render: Callable[[str], str],
        test: Callable[[Sequence[str]], Sequence[Reproducer | None]],
        on_gain: Callable[[Reproducer], None],
        width: int = 1,
    ) -> None:
        self.best = original
        self._clues, self._render, self._test, self._on_gain = clues, render, test, on_gain
        self._width = width
        self._tested: dict[str, Reproducer | None] = {}
        self._failed_check = self._analyse(original)[1].failed_check

    def run(self) -> None:
        """Repeat all the passes until none of them makes the script smaller."""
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
                tree, checks = self._analyse(self.best)
                allowed = [edit for edit in find(tree, checks) if _is_allowed(edit, checks)]
                self._reduce(tree, checks, allowed)

    def _analyse(self, script: Reproducer) -> tuple[ast.Module, Checks]:
        tree = parse(script.source)
        return tree, Checks(tree, script.traceback_lines, self._clues)

    def _slice(self) -> None:
        """Cut all that the failing statement does not depend on, or else a cautious part of it."""
        tree, checks = self._analyse(self.best)
        if not checks.anchors:
            return
        cuts: list[Edit] = [
            {s: [] for s in unneeded(tree.body, checks.anchors, cautious=cautious)}
            for cautious in (False, True)
        ]
        sources = [source for cut in cuts if (source := self._candidate(tree, checks, cut))]
        for start in range(0, len(sources), self._width):
            results = self._try(sources[start : start + self._width])
            if smaller := next(filter(None, results), None):
                self._accept(smaller)
                return

    def _reduce(self, tree: ast.Module, checks: Checks, possible: list[Edit]) -> None:
        """Try the edits in groups, on top of those already made. A group that fails is split."""
        made: Edit = {}
        queue = deque(_split([edit for edit in possible if _keeps_required(tree, checks, edit)]))
        while queue:
            batch: list[tuple[list[Edit], str]] = []
            while queue and len(batch) < self._width:
                group = queue.popleft()
                if source := self._candidate(tree, checks, _merged([*group, made])):
                    batch.append((group, source))
                elif len(group) > 1:
                    queue.extendleft(reversed(list(_split(group))))
            results = self._try([source for _, source in batch])
            passed = []
            for (group, _), script in zip(batch, results, strict=True):
                if script:
                    passed.append((group, script))
                elif len(group) > 1:
                    queue.extend(_split(group))
            if passed:
                passed.sort(key=lambda pair: len(pair[1].source))
                made = _merged([*passed[0][0], made])
                self._accept(passed[0][1])
                # Each of the others passed alone, and must be tried again beside the first.
                if others := [edit for group, _ in passed[1:] for edit in group]:
                    queue.appendleft(others)

    def _candidate(self, tree: ast.Module, checks: Checks, edit: Edit) -> str | None:
        """The script with an edit made, or None if that is not worth a run."""
        smaller = edits.apply(tree, edit)
        if not (smaller.body and _has_required(smaller, checks)):
            return None
        code = ast.unparse(ast.fix_missing_locations(smaller))
        if not _compiles(code):
            return None
        source = self._render(code)
        return None if source == self.best.source else source

    def _try(self, sources: list[str]) -> list[Reproducer | None]:
        """Test the sources, each at most once in the whole search."""
        if new := [source for source in dict.fromkeys(sources) if source not in self._tested]:
            for source, script in zip(new, self._test(new), strict=True):
                self._tested[source] = script if script and self._fails_alike(script) else None
        return [self._tested[source] for source in sources]

    def _fails_alike(self, script: Reproducer) -> bool:
        """Whether a script stops at the same check of its own as the original.

        The signature cannot tell, since all bare assertions have the same one.
        """
        return self._analyse(script)[1].failed_check == self._failed_check

    def _accept(self, script: Reproducer) -> None:
        self.best = script
        self._on_gain(script)


def _compiles(code: str) -> bool:
    """Whether code is valid Python. Parsing alone would accept a `break` whose loop is gone."""
    try:
        compile(code, quiet_filename(), "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return True


def _is_allowed(edit: Edit, checks: Checks) -> bool:
    """Whether an edit leaves the fixed nodes unaltered. It may delete a whole fixed statement."""
    return all(
        node not in checks.fixed or (isinstance(node, ast.stmt) and not new)
        for node, new in edit.items()
    )


def _keeps_required(tree: ast.Module, checks: Checks, edit: Edit) -> bool:
    return _has_required(edits.apply(tree, edit), checks)


def _has_required(tree: ast.Module, checks: Checks) -> bool:
    return set(map(_position, checks.required)) <= set(map(_position, statements(tree)))


def _position(statement: ast.stmt) -> tuple[int, int]:
    """Where a statement starts, which identifies it in an edited copy. A new one has (0, 0)."""
    return getattr(statement, "lineno", 0), getattr(statement, "col_offset", 0)


def _merged(group: Iterable[Edit]) -> Edit:
    return {node: new for edit in group for node, new in edit.items()}


def _split(group: list[Edit]) -> Iterator[list[Edit]]:
    size = 1 if len(group) < 2 * PIECES else -(-len(group) // PIECES)
    return (group[start : start + size] for start in range(0, len(group), size))
