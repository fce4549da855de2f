"""The search for a commit in a history that has merges and untestable commits. Pure.

As in `git bisect`, each step halves the commits that may be the first to behave in the new way.
Unlike there, no commit beside the answer is taken on trust: a branch may have left the main line
before the old behaviour began, and then looks new for no reason of its own.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

# Which end of the search a commit behaves like. None if it is untestable.
Side = Literal["old", "new"] | None
# The parents of each commit. A commit comes before its parents.
Graph = Mapping[str, Sequence[str]]

# After so many untestable commits, those between them are left untried, and stay candidates.
MOST_UNTESTABLE = 24


class Found(NamedTuple):
    """Where the behaviour changes."""

    # Newest first. That one was seen to be new, and untestable commits keep the others in.
    candidates: list[str]
    # The commits just before the candidates. Each was seen to be old.
    before: list[str]

    @property
    def sides(self) -> dict[str, Side]:
        """The commits that it rests on, the new one first, and how each behaves."""
        return {self.candidates[0]: "new", **dict.fromkeys(self.before, "old")}


def find_change(graph: Graph, old: str, new: str, test: Callable[[str], Side]) -> Found | None:
    """Where the history of `new` stops behaving as `old` does. None if it never did.

    That may be so if `old` is on another branch. No commit is tested twice.
    """
    return _Search(graph, test, {old: "old", new: "new"}).between(old, new)


def ancestors(graph: Graph, *commits: str) -> set[str]:
    """These commits, and all that are in their history."""
    found, waiting = set(commits), list(commits)
    while waiting:
        unseen = [parent for parent in graph[waiting.pop()] if parent not in found]
        found.update(unseen)
        waiting += unseen
    return found


def _descendants(graph: Graph, commit: str) -> set[str]:
    found = {commit}
    for child in reversed(list(graph)):
        if not found.isdisjoint(graph[child]):
            found.add(child)
    return found


class _Search:
    def __init__(self, graph: Graph, test: Callable[[str], Side], seen: dict[str, Side]) -> None:
        self._graph, self._test, self._seen = graph, test, seen

    def between(self, old: str, new: str) -> Found | None:
        history = allowed = ancestors(self._graph, new)
        while True:
            tip, suspects = self._narrow(new, allowed - ancestors(self._graph, old))
            found, misleading = self._surroundings(tip, suspects, allowed)
            if misleading is None:
                return self._on_merged_branch(found, allowed)
            # The old behaviour began after that commit, so only what comes later can have ended it.
            later = _descendants(self._graph, misleading) & allowed
            olds = [one for one in self._graph if one in later and self._seen.get(one) == "old"]
            olds = olds or ([old] if old in history and allowed == history else [])
            if not olds:
                return None
            old = olds[-1]
            allowed = _descendants(self._graph, old) & history

    def _side(self, commit: str) -> Side:
        if commit not in self._seen:
            self._seen[commit] = self._test(commit)
        return self._seen[commit]

    @property
    def _has_given_up(self) -> bool:
        return sum(side is None for side in self._seen.values()) >= MOST_UNTESTABLE

    def _narrow(self, tip: str, suspects: set[str]) -> tuple[str, set[str]]:
        """The earliest commit that is found to be new, and the suspects that are left with it."""
        while not self._has_given_up:
            untestable = {one for one, side in self._seen.items() if side is None}
            if not (commit := _next_to_test(self._graph, suspects, tip, untestable)):
                break
            if (side := self._side(commit)) == "new":
                tip, suspects = commit, suspects & ancestors(self._graph, commit)
            elif side == "old":
                suspects = suspects - ancestors(self._graph, commit)
        return tip, suspects

    def _surroundings(
        self, tip: str, suspects: Collection[str], allowed: Collection[str]
    ) -> tuple[Found, str | None]:
        """The tip's nearest testable ancestors, or else one that shows the tip to prove nothing.

        That is an ancestor which is new as well or, if none can be tested, the earliest of them.
        """
        candidates, before, waiting = {tip}, set[str](), [tip]
        while waiting:
            for parent in self._graph[waiting.pop()]:
                if parent not in allowed or parent in candidates:
                    continue
                side = None if parent in suspects else self._side(parent)
                if side == "new":
                    return Found([], []), parent
                (before if side else candidates).add(parent)
                if side is None and (parent in suspects or not self._has_given_up):
                    waiting.append(parent)
        found = Found(self._in_order(candidates), self._in_order(before))
        return found, None if before else found.candidates[-1]

    def _on_merged_branch(self, found: Found, allowed: Collection[str]) -> Found:
        """If the answer merged a branch that was left out, the change on that branch, if any."""
        candidates, earlier = set(found.candidates), ancestors(self._graph, *found.before)
        merged = (p for one in found.candidates for p in self._graph[one] if p not in allowed)
        for parent in dict.fromkeys(merged):
            if (side := self._side(parent)) == "old":
                continue
            branch = ancestors(self._graph, parent)
            forks = self._newest_of(branch & earlier)
            starts = [fork for fork, behaves in forks.items() if behaves == "old"]
            if side == "new" and starts:
                return self.between(starts[0], parent) or found
            # A branch that never had the old behaviour cannot have ended it.
            if set(forks.values()) - {"new"}:
                candidates |= branch - earlier
        return Found(self._in_order(candidates), found.before)

    def _newest_of(self, commits: set[str]) -> dict[str, Side]:
        """The side of each of these commits that is not in the history of another of them."""
        parents = {parent for commit in commits for parent in self._graph[commit]}
        return {commit: self._side(commit) for commit in self._in_order(commits - parents)}

    def _in_order(self, commits: Collection[str]) -> list[str]:
        return [commit for commit in self._graph if commit in commits]


def _next_to_test(
    graph: Graph, suspects: Collection[str], tip: str, untestable: Collection[str]
) -> str | None:
    """The suspect that best halves the others, or else that lies far from untestable ones."""
    weights = _weights(graph, suspects)
    row = sorted((one for one in weights if one != tip), key=weights.__getitem__)
    gaps: list[list[str]] = [[]]
    for commit in row:
        if commit in untestable:
            gaps.append([])
        else:
            gaps[-1].append(commit)
    if len(gaps) == 1:
        return min(row, key=lambda one: abs(2 * weights[one] - len(weights)), default=None)
    # Broken commits come in runs, so the ends of a run are sought before its inside.
    widest = max(gaps[0], gaps[-1], key=len) or max(gaps, key=len)
    return widest[len(widest) // 2] if widest else None


def _weights(graph: Graph, suspects: Collection[str]) -> dict[str, int]:
    """For each suspect, oldest first, how many suspects it has in its history, itself included."""
    bits: dict[str, int] = {}
    for commit in (one for one in reversed(list(graph)) if one in suspects):
        bits[commit] = _union([1 << len(bits), *(bits.get(one, 0) for one in graph[commit])])
    return {commit: mask.bit_count() for commit, mask in bits.items()}


def _union(masks: Iterable[int]) -> int:
    union = 0
    for mask in masks:
        union |= mask
    return union
