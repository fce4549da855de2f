"""Answers `bisect --good --bad`: which release of which package broke an environment."""

from harness.bisect.blame.explain import LIKELY_CULPRITS, describe_blame, why_no_blame
from harness.bisect.blame.pins import with_followers
from harness.bisect.blame.repair import find_repair
from harness.bisect.blame.swaps import Swaps
from harness.bisect.ends import on_shared_python, run_in_a_copy
from harness.bisect.narrowing import Narrowing
from harness.bisect.trials import CLEAN, Trials
from harness.bisect.variables import with_equal_variables
from harness.judge.result import Result
from harness.spec.environment import Environment
from harness.store.answer import Answer


def explain_upgrade(trials: Trials, good: Environment, bad: Environment) -> Answer:
    """Find the package that makes two environments differ, then its release, then a repair.

    If that cannot be done, the answer's notes say why. The caller fills in its `command`.
    """
    question = f"from {good.name} to {bad.name}"
    answer = Answer(repro=trials.cell.repro.name, question=question, command="")
    environments = on_shared_python(trials, [good, bad])
    ends = trials.run(environments)
    if all(map(trials.outcome, ends)):
        ends = trials.tell_from_noise(*trials.confirm(ends))
    if flaky := next(filter(trials.is_flaky, ends), None):
        answer = _with_notes(answer, trials.adapt_to_flakiness(flaky))
        ends = trials.run(environments)
    if obstacles := _why_not_comparable(trials, ends):
        return _with_notes(answer, *obstacles)
    trials.scale_timeout(ends)
    if good.variables != bad.variables:
        trials, ends, note = with_equal_variables(trials, *ends)
        answer = _with_notes(answer, note)
        if not ends:
            return answer
    copies = []
    for end in ends:
        copy, missing = run_in_a_copy(trials, end)
        name = end.cell.environment.name
        if missing:
            packages = ", ".join(f"{pin.distribution} {pin.version}" for pin in missing)
            note = f"The copy of {name} lacks what the index does not have: {packages}."
            answer = _with_notes(answer, note)
        if not trials.ends_alike(copy, end):
            return _with_notes(
                answer,
                f"{name} is {_state(end)}, but its packages, installed afresh, are {_state(copy)}. "
                "Look for what versions do not show: an edited, local or damaged package.",
            )
        copies.append(copy)
    copies = trials.tell_from_noise(*copies)
    if trials.alike(copies[0], copies[1]):
        return _with_notes(
            answer,
            "The two print different things, but their packages, installed afresh, do not. "
            "Look for what versions do not show: an edited, local or damaged package.",
        )
    return _with_change(answer, Swaps(trials, copies[0], copies[1]))


def _with_notes(answer: Answer, *notes: str) -> Answer:
    return answer.replace(notes=(*answer.notes, *notes))


def _state(result: Result) -> str:
    reason = result.judgement.reason
    return result.verdict + (f" ({reason})" if reason else "")


def _why_not_comparable(trials: Trials, ends: list[Result]) -> list[str]:
    """Notes that say that the two ends agree, or that one is untestable. Empty if they differ."""
    outcomes = [trials.outcome(end) for end in ends]
    if outcomes[0] and trials.alike(ends[0], ends[1]):
        return [f"No change: both environments give the same outcome, {outcomes[0]}."]
    return [
        f"The {side} environment, {end.cell.environment.name}, is untestable: {_state(end)}."
        for side, end, outcome in zip(("good", "bad"), ends, outcomes, strict=True)
        if outcome is None
    ]


def _with_change(answer: Answer, swaps: Swaps) -> Answer:
    """The answer, with the change that swapping finds, or with a note on why it found none."""
    culprits = swaps.culprits(LIKELY_CULPRITS)
    if reason := why_no_blame(swaps, culprits):
        return _with_notes(answer, f"{reason}.")
    last_good, first_bad = swaps.before, swaps.with_changes(culprits.changes)
    narrowings = []
    for package in culprits.blamed:
        narrowings.append(narrowing := Narrowing(swaps, first_bad, package))
        good, first_bad = narrowing.search()
        last_good = last_good.with_versions_of(good, with_followers([package]))
    # The answer's change is that of the first blamed package. The blame names all of them.
    narrowing = narrowings[0]
    boundary = narrowing.confirm()
    if boundary is None:
        doubt = f"Swaps pointed to {culprits.blamed[0]}, but a second run disagreed. Try --repeat."
        return _with_notes(answer, doubt)
    blame = describe_blame(swaps, culprits, last_good, first_bad)
    note = "There is no repair, since the good environment is not clean itself."
    if swaps.trials.outcome(boundary.before) == CLEAN:
        likely = [*culprits.blamed, *LIKELY_CULPRITS]
        repair = find_repair(swaps, likely, boundary.change, last_good, first_bad)
        blame, note = blame.replace(repair=repair.instructions), repair.note
    return _with_notes(answer, note).replace(
        changes=(boundary.change.replace(blame=blame),),
        not_run=narrowing.not_run,
        untestable=narrowing.untestable,
    )
