"""Which packages make the difference between two environments."""

from collections.abc import Iterator, Sequence

from harness.bisect.blame.condition import second_condition
from harness.bisect.blame.pins import PYTHON, Mix
from harness.bisect.blame.swaps import MOST_SWAPS, Swaps
from harness.bisect.ddmin import Cause
from harness.bisect.trials import Trials
from harness.frameworks.names import proper_name
from harness.frameworks.packages import FOLLOWERS, HEADLINE, family
from harness.judge.result import Result
from harness.store.answer import Blame, Swap

LIKELY = (*HEADLINE, "numpy", PYTHON)
MOST_NAMED = 3


def blame(trials: Trials, before: Result, after: Result, suspect: str | None) -> Blame:
    """The two sides have different outcomes. The suspect is tried first."""
    swaps = Swaps(trials, before, after)
    suspects = [family(suspect)] if suspect else []
    cause = swaps.cause([*suspects, *LIKELY])
    if reason := why_no_blame(swaps, cause):
        return Blame(summary=reason)
    return told(swaps, cause, swaps.before, swaps.after, suspects)


def why_no_blame(swaps: Swaps, cause: Cause) -> str:
    if not cause.blamed:
        return "Both sides have the same Python and packages, so none of them is the cause"
    if swaps.gave_up:
        left = _names(sorted(cause.changes))
        return f"Not found in {MOST_SWAPS} swaps, which left {left}"
    return ""


def told(swaps: Swaps, cause: Cause, before: Mix, after: Mix, suspects: Sequence[str]) -> Blame:
    """`before` and `after` hold the blamed releases, which may be closer than the two sides'."""
    summary = " together with ".join(_move(name, before, after) for name in cause.blamed)
    summary += _condition(swaps, cause)
    return Blame(
        swaps=tuple(
            Swap(package=name, before=before.version(name), after=after.version(name))
            for name in cause.blamed
        ),
        summary="; ".join([summary, *_about_the_rest(swaps, cause, suspects)]),
    )


def _condition(swaps: Swaps, cause: Cause) -> str:
    for clean, bad in ((swaps.start, swaps.end), (swaps.end, swaps.start)):
        if swaps.trials.outcome(clean) == "clean":
            return second_condition(swaps.trials, bad, cause.blamed)
    return ""


def _move(name: str, before: Mix, after: Mix) -> str:
    old, new, title = before.version(name), after.version(name), proper_name(name)
    if old is None or new is None:
        return f"{'adding' if new else 'removing'} {title} {new or old}"
    if old == new:
        sides = ("+".join(twin for twin, _ in side.pins[name]) for side in (before, after))
        return f"{' → '.join(sides)} {new}"
    follower = FOLLOWERS.get(name)
    along = f" (with {follower})" if follower in before.differences(after) else ""
    return f"{title} {old} → {new}{along}"


def _about_the_rest(swaps: Swaps, cause: Cause, suspects: Sequence[str]) -> Iterator[str]:
    rest = [name for name in swaps.changes if name not in cause.blamed]
    if len(cause.blamed) > 1 and not cause.carried:
        alone = [swaps.flips(cause.changes - {name}) for name in cause.blamed]
        yield "they could not be tested apart" if None in alone else "it takes all of these"
    if "keras" in swaps.before.pins and "keras" not in swaps.changes:
        yield f"Keras makes no difference ({swaps.before.version('keras')} on both sides)"
    if rest:
        telling = [name for name in dict.fromkeys((*suspects, *LIKELY)) if name in rest]
        names = _names([*telling, *(name for name in rest if name not in telling)], len(telling))
        flipped = swaps.flips(frozenset(rest))
        if flipped is None:
            yield f"{names} could not be tested without that"
        elif flipped:
            yield f"changing only {names} has the same effect"
        else:
            yield f"{names} {'make' if rest[1:] else 'makes'} no difference"
    if cause.carried and list(cause.carried) != rest:
        yield f"it could be tested only with {_names(cause.carried)} changed too"
    elif cause.carried:
        yield f"it could be tested only with {'those' if rest[1:] else 'that'} changed too"


def _names(names: Sequence[str], telling: int = MOST_NAMED) -> str:
    """A long list is cut after the telling names at its start."""
    words = [proper_name(name) for name in names]
    if len(words) > max(MOST_NAMED, telling + 1):
        words[telling:] = [f"{len(words) - telling} other packages"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
