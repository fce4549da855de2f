"""Delta debugging: which of many changes flip an outcome, found by trying subsets of them.

A change is known here only by its name.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

# Whether the outcome flips with just these changes made. None if that subset is untestable.
Flips = Callable[[frozenset[str]], bool | None]


@dataclass(frozen=True)
class Culprits:
    """The changes that flip an outcome."""

    # These were seen to flip the outcome, when made together with `carried`.
    blamed: tuple[str, ...]
    # Changes without which the blamed ones could not be tested.
    carried: tuple[str, ...] = ()

    @property
    def changes(self) -> frozenset[str]:
        """The whole subset that was seen to flip the outcome."""
        return frozenset(self.blamed + self.carried)


def find_culprits(
    changes: Sequence[str], flips: Flips, likely: Sequence[str] = (), tied: Sequence[str] = ()
) -> Culprits:
    """The changes to blame, given that making all of them flips the outcome.

    The `likely` ones are tried first, each alone, and then together with those `tied` to them.
    """
    ask = _memoised(changes, flips)
    for change in (change for change in likely if change in changes):
        alone, rest = ask(frozenset({change})), tuple(c for c in changes if c != change)
        if alone:
            return Culprits((change,))
        # A change that is untestable alone is still the cause if all the others do not flip it.
        if alone is None and ask(frozenset(rest)) is False:
            return Culprits((change,), rest)
    kept = minimal_subset(changes, ask, likely, tied)
    needed = tuple(change for change in kept if ask(frozenset(kept) - {change}) is False)
    return Culprits(needed, tuple(c for c in kept if c not in needed)) if needed else Culprits(kept)


def minimal_subset(
    changes: Sequence[str], flips: Flips, likely: Sequence[str] = (), tied: Sequence[str] = ()
) -> tuple[str, ...]:
    """A subset of the changes that flips the outcome, and from which no single one can be left out.

    `likely` and `tied` are as for `find_culprits`.
    """
    ask = _memoised(changes, flips)
    suspects = [change for change in dict.fromkeys(likely) if change in changes]
    together = [change for change in changes if change in (*likely, *tied)]
    guesses = [*([change] for change in suspects), together, list(changes)]
    kept = next(guess for guess in guesses if ask(frozenset(guess)))
    # The unlikely ones come first, so that they are dropped in large parts.
    kept = sorted(kept, key=lambda change: change in suspects)
    size = (len(kept) + 1) // 2
    while len(kept) > 1:
        without = (kept[:start] + kept[start + size :] for start in range(0, len(kept), size))
        if fewer := next((rest for rest in without if ask(frozenset(rest))), None):
            kept, size = fewer, min(size, (len(fewer) + 1) // 2)
        elif size == 1:
            break
        else:
            size = (size + 1) // 2
    return tuple(change for change in changes if change in kept)


def _memoised(changes: Sequence[str], flips: Flips) -> Flips:
    """`flips`, asked at most once for each subset, and never for the empty or the whole one."""
    known: dict[frozenset[str], bool | None] = {frozenset(): False, frozenset(changes): True}

    def ask(subset: frozenset[str]) -> bool | None:
        if subset not in known:
            known[subset] = flips(subset)
        return known[subset]

    return ask
