"""Where a bisect looks first: at the ends, at stored results, and where guesses point."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from harness.bisect.axis import Axis
from harness.bisect.guesses import Guesser, can_guess_at, guess_sides, wrong_guess
from harness.bisect.search import Outcomes, bisect
from harness.bisect.trials import LEAST_PATIENCE_SECONDS, Trials
from harness.frameworks.names import proper_name
from harness.judge.result import Result
from harness.spec.environment import Environment
from harness.store.differences import is_compared


class HeadStart(NamedTuple):
    """What is settled before the search proper. Points go by their index."""

    # These have run in their own environments.
    points: tuple[int, ...] = ()
    # The search may leave out the points before this one, where guesses saw no change.
    since: int = 0
    notes: tuple[str, ...] = ()


def will_guess(trials: Trials, axis: Axis[Environment]) -> bool:
    """Whether a search along this axis starts with guesses. Among four points they spare none."""
    is_long = len(axis.points) > 4
    return is_long and trials.may_guess and can_guess_at(axis.package, axis.points[-1].label)


def head_start(
    trials: Trials,
    axis: Axis[Environment],
    run: Callable[[Sequence[int]], dict[int, Result]],
    width: int,
) -> HeadStart:
    """Run the points that most likely settle the search. If they do not, it goes on from them.

    `run` is the search's own way to run points, in their own environments.
    """
    points, last = axis.points, len(axis.points) - 1
    cells = [trials.cell_in(point.environment) for point in points]
    stored = [index for index in range(last) if trials.session.has_result(cells[index])]
    oldest = (
        _guess_at_oldest(trials, axis) if 0 not in stored and will_guess(trials, axis) else None
    )
    results = run([last] if oldest else [0, last])
    results |= run([index for index in stored if index])
    guessed = _guess_sides(trials, axis, results, width)
    # These need two fresh attempts to be confirmed, so a fork first would be one run too many.
    trials.run([points[index].environment for index in guessed], 2)
    results |= run(list(guessed))
    for index, guess in guessed.items():
        if guess and guess.verdict != results[index].outcome.without_flakiness.verdict:
            point = f"{proper_name(axis.package)} {points[index].label}"
            note = wrong_guess(point, guess.verdict, results[index].verdict)
            return HeadStart(tuple(results), notes=(note,))
    lowest = min(results)
    spares_oldest = oldest and trials.ends_alike(oldest, results[lowest])
    return HeadStart(tuple(results), lowest if spares_oldest else 0)


def _guess_at_oldest(trials: Trials, axis: Axis[Environment]) -> Result | None:
    """Run the newest point, and meanwhile guess at the oldest in its environment.

    Returns the guess if it shows that there is a change to find. Otherwise the oldest must run in
    its own environment, since its backend may make the difference.
    """
    session, oldest, newest = trials.session, axis.points[0], axis.points[-1]
    if not can_guess_at(axis.package, oldest.label):
        return None
    holds = session.resolve([trials.cell_in(newest.environment)])
    # No time-out has been scaled yet, and a guess is not worth the whole one.
    guesser = Guesser(session, LEAST_PATIENCE_SECONDS)
    swap = session.swap_for_release(axis.package, oldest.label)
    calls: list[Callable[[], Result | None]] = [
        partial(trials.run_one, newest.environment),
        partial(guesser.guess, holds, swap, lambda result: result),
    ]
    real, guess = session.in_parallel(calls, session.cells_at_once)
    if not (real and guess and trials.outcome(real) and trials.outcome(guess)):
        return None
    # With no symptom, what a clean release prints may be a change of its own.
    may_print_otherwise = is_compared(guess) and guess.verdict == "clean"
    if guess.timed_out or may_print_otherwise or trials.ends_alike(real, guess):
        return None
    trials.scale_timeout([real, guess])
    return guess


def _guess_sides(
    trials: Trials, axis: Axis[Environment], results: dict[int, Result], width: int
) -> Outcomes:
    tested = [result for _, result in sorted(results.items()) if trials.outcome(result)]
    # A guess tells how a script ends, and not how its output differs from another's.
    by_output = any(
        trials.ends_alike(one, other) and not trials.alike(one, other)
        for one, other in pairwise(tested)
    )
    if by_output or not will_guess(trials, axis):
        return {}
    labels = [point.label for point in axis.points]
    search = partial(bisect, len(labels), width=width, first=list(results))
    guesser = Guesser(trials.session, trials.patience)
    return guess_sides(
        guesser,
        axis.package,
        labels,
        results,
        trials.outcome,
        search,
        lambda index: trials.cell_in(axis.points[index].environment),
    )
