"""What else may be wrong with a run in which the symptom is gone, so that it is no fix."""

from collections import Counter
from collections.abc import Callable

from harness.intake.complaint.complaint import Complaint
from harness.intake.complaint.messages import key_words
from harness.judge.signature import headline
from harness.run.observation import Observation, RaisedException
from harness.triage.recognise.comparing import (
    Comparer,
    are_alike,
    is_chance,
    is_input,
    is_reference,
    results_of,
)
from harness.triage.recognise.raised import cause_of
from harness.triage.recognise.run import Run, run_of
from harness.triage.recognise.verdicts import own_verdict
from harness.triage.sighting import Sighting


def faults_after(
    complaint: Complaint, run: Run, sighting: Sighting
) -> Callable[[Observation], str]:
    """The sighting's own `fault_in`, with the checks that every kind of symptom needs."""
    symptom = sighting.symptom
    was_failure = symptom.exception or symptom.signal or symptom.timeout
    # If the error was caught, and is still, the symptom went only by the other side's result.
    known = [] if symptom.exception and symptom.stdout else list(run.caught)

    def fault_in(observation: Observation) -> str:
        fault = _new_error(known, observation) or sighting.fault_in(observation)
        if fault or not was_failure:
            return fault
        later = run_of(run.reading, observation)
        return (
            _bad_verdict(complaint, run, later)
            or _unexpected_value(complaint, run, later)
            or _accepted(complaint, later) * bool(symptom.exception)
        )

    return fault_in


def _new_error(known: list[RaisedException], later: Observation) -> str:
    """An error that the script caught, and had not met before."""
    left = Counter(tuple(key_words(cause_of(error))) for error in known)
    for error in later.seen.printed:
        left[words := tuple(key_words(cause_of(error)))] -= 1
        if left[words] < 0:
            return headline(error)
    return ""


def _bad_verdict(complaint: Complaint, run: Run, later: Run) -> str:
    """A line in which the script, now that it gets that far, says that its result is wrong."""
    verdict = own_verdict(complaint, later)
    return verdict.words if verdict and all(v.text != verdict.words for v in run.printed) else ""


def _unexpected_value(complaint: Complaint, run: Run, later: Run) -> str:
    """A result of the kind that the report expects, if none of them is the expected one."""
    comparer = Comparer(complaint)
    # A lone number in a sentence is too often no result.
    rights = [right for right in comparer.expected if right.label or len(right.scalars) > 1]
    before = {value.text for value in run.printed}
    results = [
        value
        for value in results_of(later)
        if value.text not in before
        if not (is_input(value) or is_reference(value) or is_chance(value, later))
        if value.has_value
        and any(are_alike(value, right) and right.label in ("", value.label) for right in rights)
    ]
    is_right = any(comparer.agree(value, right) for value in results for right in rights)
    return results[-1].text if results and not is_right else ""


def _accepted(complaint: Complaint, later: Run) -> str:
    """Words for a run with no error at all, where the report asks for a better one."""
    wants_error = complaint.says("error-wished") and not complaint.says("error-or-result")
    awaits_it = later.caught or later.is_suite or "raises" in later.reading.code.lower()
    return "no error is raised" if wants_error and not awaits_it else ""
