"""Finds out whether the variables of a good and a bad environment are what makes them differ."""

from typing import NamedTuple

from harness.bisect.blame.pins import PinSet
from harness.bisect.trials import Trials
from harness.judge.result import Result


class Equalised(NamedTuple):
    """Two ends that have the same variables, so that packages can be swapped between them."""

    # Their trials get those variables.
    trials: Trials
    # Empty if there are no such ends, in which case the note is the whole answer.
    ends: list[Result]
    note: str


def with_equal_variables(trials: Trials, good: Result, bad: Result) -> Equalised:
    """Run one end's packages with the other's variables, and keep that if its outcome stays."""
    is_one_place = good.cell.environment.location == bad.cell.environment.location
    if is_one_place and good.lock and bad.lock and good.lock.digest == bad.lock.digest:
        note = "The variables alone make the difference: the two have the same packages."
        return Equalised(trials, [], note)
    for own, other in ((good, bad), (bad, good)):
        name, theirs = own.cell.environment.name, other.cell.environment
        crossed = trials.with_variables_of(theirs)
        [result] = crossed.confirm([crossed.run_one(PinSet.of(own).environment(f"as-{name}"))])
        if not crossed.outcome(result):
            continue
        variables = theirs.variables_in_words or "no variables"
        if crossed.alike(result, other):
            note = (
                f"The variables alone make the difference: with {variables}, the packages of "
                f"{name} are {result.verdict}, as {theirs.name} is."
            )
            return Equalised(trials, [], note)
        if crossed.alike(result, own):
            note = (
                f"{name} keeps its outcome with {variables}, so packages were swapped under that."
            )
            return Equalised(crossed, [result, bad] if own is good else [good, result], note)
    note = (
        "The two differ in their variables, and neither's packages could be judged with the "
        "other's. Give --good and --bad the same variables."
    )
    return Equalised(trials, [], note)
