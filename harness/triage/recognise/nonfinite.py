"""A NaN or an infinity as the bug, where the report's other numbers are no help."""

import re

from harness.frameworks.logs import NAN_LOSS
from harness.intake.complaint.complaint import Complaint
from harness.intake.complaint.printed import Printed
from harness.run.observation import Observation
from harness.spec.repro import Symptom
from harness.triage.recognise.comparing import (
    Comparer,
    are_alike,
    counterpart,
    is_input,
    is_reference,
    results_of,
)
from harness.triage.recognise.earned import reference_for
from harness.triage.recognise.patterns import label_pattern
from harness.triage.recognise.run import Run, run_of
from harness.triage.sighting import Sighting


def non_finite(complaint: Complaint, run: Run) -> Sighting | None:
    """A NaN or an infinity that the report complains of, and that the script did not put in."""
    if not complaint.says("nan"):
        return None
    comparer = Comparer(complaint)
    said = {
        "inf" if word.startswith("inf") else "nan"
        for word in complaint.prose
        if re.fullmatch(r"nans?|inf|infinity", word)
    }
    if "nan" in said and not run.reading.stand_ins and re.search(NAN_LOSS, run.stdout):
        return Sighting(Symptom(nan_loss=True), "the loss is not finite", expected="a finite loss")
    for word in sorted(said, reverse=True):
        is_put_in = re.search(rf"""(?i)\.{word}\b|['"]-?{word}['"]""", run.reading.code)
        if is_put_in or any(_has(right, word) for right in comparer.expected):
            continue
        having = [value for value in results_of(run) if _has(value, word)]
        if having and not any(is_reference(v) or is_input(v) for v in having):
            return _sighting(run, comparer, having[0], word)
    return None


def _has(value: Printed, word: str) -> bool:
    return any(item.lower().lstrip("+-") == word for item in value.items)


def _sighting(run: Run, comparer: Comparer, value: Printed, word: str) -> Sighting | None:
    # The word in a label, as in "has nan: False", is printed on a right release too.
    in_label = any(re.search(rf"\b{word}\b", other.label) for other in run.printed)
    if in_label and (not value.label or len(value.lines) > 1):
        return None
    rights = [right for right in comparer.expected if are_alike(right, value)]

    def fault_in(later: Observation) -> str:
        now = run_of(run.reading, later).printed
        new = counterpart(value, run.printed, now)
        if new is None:
            return f"it no longer prints a line like `{value.text}`"
        if reference := reference_for(new, now):
            return "" if comparer.same(new, reference) else new.text
        is_finite = not (_has(new, "nan") or _has(new, "inf")) and are_alike(new, value)
        is_right = comparer.is_expected(new) if rights else is_finite and "None" not in new.items
        return "" if is_right else new.text

    start = label_pattern(value) + ".*" if len(value.lines) == 1 else ""
    expected = rights[0].text if rights else "a finite value"
    return Sighting(Symptom(stdout=(rf"{start}\b{word}\b",)), value.text, fault_in, expected)
