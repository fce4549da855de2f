"""From an environment that works and one that does not, to the release that broke it."""

from harness.bisect.blame.explain import LIKELY, told, why_no_blame
from harness.bisect.blame.repair import repair
from harness.bisect.blame.swaps import Swaps, with_followers
from harness.bisect.ends import on_shared_python, rebuilt
from harness.bisect.narrowing import Narrowing
from harness.bisect.trials import Trials
from harness.judge.result import Result
from harness.spec.environment import Environment
from harness.store.answer import Answer


def explain_upgrade(trials: Trials, good: Environment, bad: Environment) -> Answer:
    question = f"from {good.name} to {bad.name}"
    answer = Answer(repro=trials.cell.repro.name, question=question, command="")
    environments = on_shared_python(trials, [good, bad])
    ends = trials.run(environments)
    if all(map(trials.outcome, ends)):
        ends = trials.confirm(ends)
    notes = []
    if noisy := [end for end in ends if trials.is_noisy(end)]:
        notes.append(trials.match_the_rate(noisy[0]))
        ends = trials.run(environments)
    if obstacles := _why_not_comparable(trials, ends):
        return answer.replace(notes=(*notes, *obstacles))
    copies = []
    for end in ends:
        copy, missing = rebuilt(trials, end)
        name = end.cell.environment.name
        if missing:
            notes.append(f"The copy of {name} lacks what the index does: {', '.join(missing)}.")
        if trials.outcome(copy) != trials.outcome(end):
            differs = (
                f"{name} is {_state(end)}, but its packages, installed afresh, are {_state(copy)}. "
                "Look for what versions do not show: an edited, local or damaged package."
            )
            return answer.replace(notes=(*notes, differs))
        copies.append(copy)
    return _explained(Swaps(trials, copies[0], copies[1]), answer, notes)


def _state(result: Result) -> str:
    reason = result.judgement.reason
    return result.verdict + (f" ({reason})" if reason else "")


def _why_not_comparable(trials: Trials, ends: list[Result]) -> list[str]:
    outcomes = [trials.outcome(end) for end in ends]
    if outcomes[0] and outcomes[0] == outcomes[1]:
        return [f"No change: both environments give the same outcome, {outcomes[0]}."]
    return [
        f"The {side} environment, {end.cell.environment.name}, is untestable: {_state(end)}."
        for side, end, outcome in zip(("good", "bad"), ends, outcomes, strict=True)
        if outcome is None
    ]


def _explained(swaps: Swaps, answer: Answer, notes: list[str]) -> Answer:
    cause = swaps.cause(LIKELY)
    if reason := why_no_blame(swaps, cause):
        return answer.replace(notes=(*notes, f"{reason}."))
    flipped, last_good = swaps.with_changes(cause.changes), swaps.before
    narrowings = []
    for name in cause.blamed:
        narrowings.append(narrowing := Narrowing(swaps, flipped, name))
        flipped = narrowing.first_bad
        last_good = last_good.taking(with_followers([name]), narrowing.last_good)
    lead = narrowings[0]
    change = lead.confirmed()
    if change is None:
        doubt = f"Swaps pointed to {cause.blamed[0]}, but a second run disagreed. Try --repeat."
        return answer.replace(notes=(*notes, doubt))
    blame = told(swaps, cause, last_good, flipped, ())
    if change.outcome_before == "clean":
        pins, seen = repair(swaps, [*cause.blamed, *LIKELY], change, last_good)
        blame = blame.replace(repair=pins)
        notes.append(seen)
    else:
        notes.append("There is no repair, since the good environment is not clean itself.")
    return answer.replace(
        changes=(change.replace(blame=blame),),
        not_run=lead.not_run,
        untestable=lead.untestable,
        notes=tuple(notes),
    )
