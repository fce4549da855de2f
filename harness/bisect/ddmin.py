"""Which of many changes flip an outcome, found by trying them in parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

Changes = frozenset[str]
# Whether the outcome flips with just these changes made. None if that is untestable.
Flips = Callable[[Changes], bool | None]


@dataclass(frozen=True)
class Cause:
    # Seen to flip the outcome, when made together with `carried`.
    blamed: tuple[str, ...]
    # Changes without which the blamed ones could not be tested.
    carried: tuple[str, ...] = ()

    @property
    def changes(self) -> Changes:
        return frozenset(self.blamed + self.carried)


def find_cause(
    changes: Sequence[str], flips: Flips, likely: Sequence[str] = (), tied: Sequence[str] = ()
) -> Cause:
    """All the changes are known to flip it, and none not to.

    The `likely` ones are tried first, each alone, and then together with those `tied` to them.
    """
    ask = _asking_once(changes, flips)
    for change in (change for change in likely if change in changes):
        alone, rest = ask(frozenset({change})), tuple(c for c in changes if c != change)
        if alone:
            return Cause((change,))
        # What cannot be added to the one side may yet be taken back from the other.
        if alone is None and ask(frozenset(rest)) is False:
            return Cause((change,), rest)
    kept = smallest(changes, ask, likely, tied)
    needed = tuple(change for change in kept if ask(frozenset(kept) - {change}) is False)
    return Cause(needed, tuple(c for c in kept if c not in needed)) if needed else Cause(kept)


def smallest(
    changes: Sequence[str], flips: Flips, likely: Sequence[str] = (), tied: Sequence[str] = ()
) -> tuple[str, ...]:
    """Changes that flip it, of which no single one can be left out: delta debugging."""
    ask = _asking_once(changes, flips)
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


def _asking_once(changes: Sequence[str], flips: Flips) -> Flips:
    known: dict[Changes, bool | None] = {frozenset(): False, frozenset(changes): True}

    def ask(made: Changes) -> bool | None:
        if made not in known:
            known[made] = flips(made)
        return known[made]

    return ask
