"""The sighting in one run: each kind of symptom is asked in turn, the surest first."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pydantic import ValidationError

from harness.intake.complaint.complaint import Complaint
from harness.intake.readings.reading import Reading
from harness.judge.metrics import last_values
from harness.judge.signature import MAX_FAILURE_LENGTH
from harness.judge.symptom import evidence_of
from harness.run.observation import Observation
from harness.spec.comparison import Undecided
from harness.spec.patterns import PatternTooSlow
from harness.spec.repro import Repro
from harness.spec.source import UNPARSABLE, parse
from harness.text import one_line, shortened
from harness.triage.recognise.agreement import disagreement
from harness.triage.recognise.assertions import failed_assertion, passed_assertion
from harness.triage.recognise.endings import crash, hang, missing_error
from harness.triage.recognise.faults import faults_after
from harness.triage.recognise.logged import warning
from harness.triage.recognise.nonfinite import non_finite
from harness.triage.recognise.raised import quoted_error, unquoted_error
from harness.triage.recognise.run import Run, run_of
from harness.triage.recognise.values import wrong_value
from harness.triage.recognise.verdicts import large_difference, own_verdict
from harness.triage.sighting import Sighting

Kind = Callable[[Complaint, Run], Sighting | None]

_FROM_WHAT_WAS_SHOWN = (crash, hang, warning, wrong_value, failed_assertion, own_verdict)


def sighting_in(
    complaint: Complaint, reading: Reading, observation: Observation
) -> Sighting | None:
    """The reported bug in a run that had no symptom, or None if that run does not show it."""
    if reading.is_control:
        return None
    run = run_of(reading, observation)
    for kind in _kinds(complaint, run):
        try:
            sighting = kind(complaint, run)
        except (ValidationError, PatternTooSlow):
            # Output from which no usable pattern can be made.
            continue
        if sighting and _holds(sighting, run):
            return replace(
                sighting,
                is_inferred=kind not in _FROM_WHAT_WAS_SHOWN
                and not (kind is quoted_error and complaint.errors),
                words=_short(sighting.words),
                expected=_short(sighting.expected),
                fault_in=_shortened(faults_after(complaint, run, sighting)),
            )
    return None


def _kinds(complaint: Complaint, run: Run) -> Iterator[Kind]:
    yield from (crash, hang, quoted_error, failed_assertion, warning)
    if _is_about_output(complaint, run):
        yield from (own_verdict, large_difference, wrong_value, passed_assertion)
        yield from (non_finite, disagreement)
    yield from (missing_error, unquoted_error)


def _is_about_output(complaint: Complaint, run: Run) -> bool:
    """Whether the bug may be in what is printed.

    A script that is said to stop prints its first lines on a right release too.
    """
    if (
        complaint.title_claims & {"speed", "memory", "quality"}
        or run.observation.seen.broken_import
    ):
        return False
    in_title = complaint.title_claims & {"raises", "crash", "warning"}
    stops = complaint.errors or complaint.is_hang or complaint.says("killed") or in_title
    about_values = complaint.title_claims & {"wrong", "differ", "nan", "no-error"}
    return not stops or bool(about_values) or (complaint.says("no-error") and bool(run.caught))


def _holds(sighting: Sighting, run: Run) -> bool:
    """Whether the engine finds the symptom in this very run. A changed script must run first."""
    if sighting.code:
        try:
            return bool(parse(sighting.code))
        except UNPARSABLE:
            return False
    name, source = "script.py", run.reading.code
    repro = Repro(
        name=name, filename=name, path=name, source=source, digest="", title="", variants={}
    )
    values = last_values(run.stdout, run.stderr)
    observation = run.observation.replace(cut_after_searching=None)
    try:
        return evidence_of(sighting.symptom, repro, observation, values) is not None
    except Undecided:
        return False


def _shortened(fault_in: Callable[[Observation], str]) -> Callable[[Observation], str]:
    return lambda later: _short(fault_in(later))


def _short(text: str) -> str:
    return shortened(one_line(text), MAX_FAILURE_LENGTH)
