"""Finds the packages to blame for a change, and sums the evidence up in a sentence."""

from collections.abc import Iterator, Sequence

from packaging.version import Version

from harness.bisect.blame.condition import Factor, SecondCondition, find_second_condition
from harness.bisect.blame.pins import PYTHON, PinSet
from harness.bisect.blame.swaps import MOST_SWAPS, Swaps
from harness.bisect.ddmin import Culprits
from harness.bisect.metric import higher_is_worse
from harness.bisect.trials import CLEAN, Trials
from harness.frameworks.names import proper_name
from harness.frameworks.packages import FOLLOWERS
from harness.frameworks.suspects import FRONT_END, LIKELY_CAUSES
from harness.judge.result import Result
from harness.store.answer import Blame, Swap
from harness.text import listed

LIKELY_CULPRITS = (*LIKELY_CAUSES, PYTHON)
# A longer list of packages is cut short, and the rest are counted.
MOST_NAMED = 3


def find_blame(trials: Trials, before: Result, after: Result, suspect: str) -> Blame:
    """The blame for the different outcomes of two results. The suspect package is tried first."""
    swaps = Swaps(trials, before, after)
    swaps.run_ahead(suspect)
    culprits = swaps.culprits([suspect, *LIKELY_CULPRITS])
    if reason := why_no_blame(swaps, culprits):
        return Blame(summary=reason)
    return describe_blame(swaps, culprits, swaps.before, swaps.after, [suspect])


def why_no_blame(swaps: Swaps, culprits: Culprits) -> str:
    """The reason that the culprits cannot be blamed, or "" if they can."""
    if not culprits.blamed:
        return "Both sides have the same Python and packages, so none of them is the cause"
    if swaps.gave_up:
        left = _package_list(sorted(culprits.changes))
        return f"Not found in {MOST_SWAPS} swaps, which left {left}"
    return ""


def describe_blame(
    swaps: Swaps, culprits: Culprits, before: PinSet, after: PinSet, suspects: Sequence[str] = ()
) -> Blame:
    """The blame as it is stored. Its summary takes a few more runs, for what it says of the rest.

    `before` and `after` hold the blamed releases, which may be closer than those of the two sides.
    """
    summary = " together with ".join(_move_words(name, before, after) for name in culprits.blamed)
    if condition := _second_condition(swaps, culprits):
        summary += f", {condition_words(condition)}"
    return Blame(
        swaps=tuple(
            Swap(package=name, before=before.version(name), after=after.version(name))
            for name in culprits.blamed
        ),
        summary="; ".join([summary, *_clauses_on_the_rest(swaps, culprits, suspects)]),
    )


def condition_words(condition: SecondCondition) -> str:
    """A second condition as a clause, such as `only with NumPy 1.26 (clean with 2.1)`."""
    factors = [_factor_words(factor) for factor in condition.factors]
    if not factors:
        return f"but not in {condition.clean_in}"
    if condition.all_needed:
        return f"only {' and '.join(factors)}"
    return f"only {' or '.join(factors)}, which could not be tested apart"


def _second_condition(swaps: Swaps, culprits: Culprits) -> SecondCondition | None:
    """The second condition of the side that has the bug, if the other side is clean."""
    trials = swaps.trials
    if trials.metric and not higher_is_worse(trials.metric, trials.cell.repro.units):
        return None
    for clean, bad in ((swaps.start, swaps.end), (swaps.end, swaps.start)):
        if trials.outcome(clean) == CLEAN and trials.outcome(bad) != CLEAN:
            return find_second_condition(trials, bad, culprits.blamed)
    return None


def _factor_words(factor: Factor) -> str:
    title, bad, clean = proper_name(factor.package), factor.bad, factor.clean
    if bad is None:
        return f"without {title}"
    if clean is None:
        return f"with {title} installed"
    if factor.whole_major:
        return f"with {title} {Version(bad).major}.x (seen with {bad}, clean with {clean})"
    return f"with {title} {bad} (clean with {clean})"


def _move_words(name: str, before: PinSet, after: PinSet) -> str:
    """How one package changes between the two, such as `Keras 3.6.0 → 3.7.0`."""
    old, new, title = before.version(name), after.version(name), proper_name(name)
    if old is None or new is None:
        return f"{'adding' if new else 'removing'} {title} {new or old}"
    if old == new:
        sides = ("+".join(pin.distribution for pin in s.by_name[name]) for s in (before, after))
        return f"{' → '.join(sides)} {new}"
    follower = FOLLOWERS.get(name)
    along = f" (with {follower})" if follower in before.differences(after) else ""
    return f"{title} {old} → {new}{along}"


def _clauses_on_the_rest(
    swaps: Swaps, culprits: Culprits, suspects: Sequence[str]
) -> Iterator[str]:
    """Clauses on whether every blamed package is needed, and on the packages not blamed."""
    rest = [name for name in swaps.changes if name not in culprits.blamed]
    if len(culprits.blamed) > 1 and not culprits.carried:
        without_each = [swaps.flips(culprits.changes - {name}) for name in culprits.blamed]
        yield "they could not be tested apart" if None in without_each else "it takes all of these"
    if FRONT_END in swaps.before and FRONT_END not in swaps.changes:
        version = swaps.before.version(FRONT_END)
        yield f"{proper_name(FRONT_END)} makes no difference ({version} on both sides)"
    if rest:
        notable = [name for name in dict.fromkeys((*suspects, *LIKELY_CULPRITS)) if name in rest]
        names = _package_list([*notable, *(n for n in rest if n not in notable)], len(notable))
        flipped = swaps.flips(frozenset(rest))
        if flipped is None:
            yield f"{names} could not be tested without that"
        elif flipped:
            yield f"changing only {names} has the same effect"
        else:
            yield f"{names} {'make' if rest[1:] else 'makes'} no difference"
    if culprits.carried and list(culprits.carried) != rest:
        yield f"it could be tested only with {_package_list(culprits.carried)} changed too"
    elif culprits.carried:
        yield f"it could be tested only with {'those' if rest[1:] else 'that'} changed too"


def _package_list(names: Sequence[str], named: int = MOST_NAMED) -> str:
    """The packages in words. A long list names its first `named`, and counts the others."""
    words = [proper_name(name) for name in names]
    if len(words) > max(MOST_NAMED, named + 1):
        words[named:] = [f"{len(words) - named} other packages"]
    return listed(words)
