"""Whether a run with no sighting shows that the bug is absent, or just does not show either way."""

import ast
import re

from harness.frameworks.reprs import ASSERTING_CALL
from harness.intake.complaint.complaint import Complaint
from harness.intake.readings.reading import Reading
from harness.run.observation import Observation
from harness.triage.recognise.agreement import pairs_in
from harness.triage.recognise.comparing import Comparer, are_alike, is_chance, results_of
from harness.triage.recognise.run import Run, run_of
from harness.triage.recognise.verdicts import (
    conditional_phrases,
    is_small_difference,
    verdict_of,
)


def shows_absence(complaint: Complaint, reading: Reading, observation: Observation) -> bool:
    """Whether a clean run with no sighting is evidence against the bug.

    An error that did not come is. Output is only if it can be told from the reported output.
    """
    run = run_of(reading, observation)
    if complaint.errors or complaint.warnings or complaint.is_hang or complaint.says("killed"):
        return True
    if complaint.says("no-error"):
        return bool(run.caught) or run.is_suite
    says_it_fails = complaint.classes or complaint.title_claims & {"raises", "crash"}
    if says_it_fails or not complaint.says("wrong", "differ", "nan"):
        return not run.caught
    return _passes_its_checks(run) or _prints_otherwise(complaint, run)


def _passes_its_checks(run: Run) -> bool:
    verdicts = {verdict_of(value) for value in run.printed}
    has_assert = any(isinstance(node, ast.Assert) for node in run.nodes)
    has_check = has_assert or ASSERTING_CALL.search(run.reading.code) or conditional_phrases(run)
    is_good = "good" in verdicts or any(map(is_small_difference, run.printed))
    return bool(has_check or is_good) and "bad" not in verdicts


def _prints_otherwise(complaint: Complaint, run: Run) -> bool:
    """Whether it prints values that agree, or others in the place of the report's."""
    comparer = Comparer(complaint)
    values = [value for value in results_of(run) if value.has_value][:200]
    if pairs := pairs_in(complaint, run):
        return all(comparer.agree(one, other) for one, other in pairs)
    if "nan" in complaint.title_claims and not run.reading.stand_ins:
        return (bool(values) or "loss" in run.stdout) and not re.search(
            r"\b(?:nan|inf)\b", run.stdout
        )
    actual = [v for s in complaint.statements if s.role != "right" for v in s.values[:20]]
    steady = [v for v in actual if v.has_value and not is_chance(v, run)][:200]
    comparable = [said for said in steady if any(are_alike(said, value) for value in values)]
    if not comparable:
        return bool(values) and all(map(comparer.is_expected, values))
    return any(not any(comparer.is_meant(v, said) for v in values) for said in comparable) and any(
        map(comparer.is_expected, values)
    )
