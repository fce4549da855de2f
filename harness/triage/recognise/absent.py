"""Whether a run with no sighting shows that the bug is absent, or just does not show either way."""

import ast
import re

from harness.frameworks.logs import START_UP_NOISE
from harness.frameworks.reprs import ASSERTING_CALL
from harness.intake.complaint.complaint import Complaint
from harness.intake.complaint.messages import holds_run, key_words
from harness.intake.complaint.warnings import logged_in
from harness.intake.readings.reading import Reading
from harness.run.observation import Observation
from harness.triage.recognise.agreement import pairs_in
from harness.triage.recognise.comparing import (
    Comparer,
    are_alike,
    is_chance,
    is_input,
    results_of,
)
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
    if prints_a_wrong_value(complaint, run) or _logs_what_was_pasted(complaint, run):
        return False
    if complaint.warnings or complaint.is_hang or complaint.says("killed"):
        return True
    if complaint.says("no-error") and (
        not complaint.errors or "no-error" in complaint.title_claims
    ):
        return run.is_suite or _each_try_caught(run)
    is_about_values = complaint.says("wrong", "differ", "nan")
    in_title = complaint.title_claims
    says_it_raises = (in_title & {"raises", "crash"} and not in_title & {"wrong", "nan"}) or (
        complaint.says("raises", "crash") and not is_about_values
    )
    if complaint.errors or says_it_raises or (complaint.classes and not is_about_values):
        return not run.caught and not _may_hide_an_error(run)
    if complaint.says("same") or _is_about_late_digits(complaint):
        return False
    return _passes_its_checks(complaint, run) or (
        is_about_values and _prints_otherwise(complaint, run)
    )


def prints_a_wrong_value(complaint: Complaint, run: Run) -> bool:
    """Whether a run prints a value that the report calls wrong, or sets against a right one."""
    comparer = Comparer(complaint)
    wrong = [s.values[0] for s in complaint.statements if s.role == "wrong" and not s.is_pasted]
    values = [value for value in results_of(run) if not is_input(value)][:200]
    return any(
        comparer.is_said_wrong(value) or any(comparer.is_meant(value, said) for said in wrong)
        for value in values
    )


def _logs_what_was_pasted(complaint: Complaint, run: Run) -> bool:
    """Whether it logs one of the report's messages, where that has no traceback or crash."""
    if complaint.errors or complaint.says("killed"):
        return False
    logged = (m for m in logged_in(run.stderr)[:500] if not START_UP_NOISE.search(m))
    return any(
        len(words := key_words(m)) >= 4 and holds_run(complaint.quoted, words) for m in logged
    )


def _handlers(run: Run) -> list[ast.ExceptHandler]:
    """The script's `except` clauses, but for those around an import."""
    nodes = (node for node in run.nodes if isinstance(node, ast.ExceptHandler))
    return [n for n in nodes if not (n.type and re.search("Import|Module", ast.unparse(n.type)))]


def _may_hide_an_error(run: Run) -> bool:
    """Whether a handler could have run with nothing to show for it."""
    return any(
        not re.search(
            rf"\b(?:raise|{handler.name or 'raise'})\b|traceback|exit\(",
            "\n".join(map(ast.unparse, handler.body)),
        )
        for handler in _handlers(run)
    )


def _each_try_caught(run: Run) -> bool:
    """Whether every case raised. One that did may be only the case that was right all along."""
    tries = [node for node in run.nodes if isinstance(node, ast.Try) and node.handlers]
    repeats = (n for n in run.nodes if isinstance(n, ast.For | ast.While | ast.FunctionDef))
    is_repeated = any(isinstance(part, ast.Try) for node in repeats for part in ast.walk(node))
    return bool(tries) and len(run.caught) >= len(tries) and not is_repeated


def _is_about_late_digits(complaint: Complaint) -> bool:
    """Whether the reported difference is one that would be taken for rounding."""
    actual = (v for s in complaint.statements if s.role != "right" for v in s.values)
    differences = [v for v in actual if is_small_difference(v) and float(v.items[0])]
    return complaint.says("precision") or bool(differences)


def _passes_its_checks(complaint: Complaint, run: Run) -> bool:
    verdicts = {verdict_of(value) for value in run.printed}
    has_assert = any(isinstance(node, ast.Assert) for node in run.nodes)
    asserts = has_assert or ASSERTING_CALL.search(run.reading.code)
    # Beside printed values, an assertion may be about something else.
    is_the_test = complaint.says("assert-fails") or not any(v.has_value for v in run.printed)
    has_check = (asserts and is_the_test) or conditional_phrases(run)
    is_good = "good" in verdicts or any(map(is_small_difference, run.printed))
    return bool(has_check or is_good) and "bad" not in verdicts


def _prints_otherwise(complaint: Complaint, run: Run) -> bool:
    """Whether it prints values that agree, or others in the place of the report's."""
    comparer = Comparer(complaint)
    values = [value for value in results_of(run) if value.has_value][:200]
    if pairs := pairs_in(complaint, run):
        return all(comparer.agree(one, other) for one, other in pairs)
    if "nan" in complaint.title_claims and not run.reading.stand_ins:
        has_floats = any("." in "".join(v.scalars) for v in values if not is_input(v))
        has_nan = re.search(r"(?i)(?<![a-z])(?:nan|inf)s?(?![a-z])", run.stdout)
        return (has_floats or "loss" in run.stdout) and not has_nan
    actual = [v for s in complaint.statements if s.role != "right" for v in s.values[:20]]
    steady = [v for v in actual if v.has_value and not is_chance(v, run)][:200]
    comparable = [said for said in steady if any(are_alike(said, value) for value in values)]
    if not comparable:
        # Of two values that both pass for the expected one, one may be the wrong one.
        rights = [right for right in comparer.expected if right.has_value]
        prints_all = all(any(comparer.is_meant(v, right) for v in values) for right in rights)
        return bool(values) and prints_all and all(map(comparer.is_expected, values))
    return any(not any(comparer.is_meant(v, said) for v in values) for said in comparable) and any(
        map(comparer.is_expected, values)
    )
