"""A script that prints its own verdict: "BUG REPRODUCED", `match: False`, or a large difference."""

import ast
import re
from typing import Literal

from harness.intake.complaint.complaint import Complaint
from harness.intake.complaint.printed import Printed, as_number
from harness.run.observation import Observation
from harness.spec.patterns import escaped
from harness.spec.repro import Symptom
from harness.triage.recognise.comparing import counterpart, is_chance, results_of, sides_agree
from harness.triage.recognise.patterns import label_pattern, value_patterns
from harness.triage.recognise.run import Run, run_of
from harness.triage.recognise.source import print_calls, strings_in
from harness.triage.sighting import Sighting

MOST_VERDICTS = 6
# A difference below the first is rounding, and one from the second on is none.
SMALL, LARGE = 1e-4, 1e-3

_BAD = re.compile(
    r"(?i)\bbug|reproduced|mismatch|\bfail|\bwrong|incorrect|inconsisten|\bdiffer(?:s|ent)?\b"
    r"|diverge"
    r"|not (?:equal|match|close|the same)|n't match|\bbroken|unexpected|\bno (?:error|exception)"
    r"|(?:not|n't) raise|should have (?:raised|failed)|❌|✗"
)
_DENIED = re.compile(
    r"(?i)\b(?:not|no|n't|never) (?:\w+ )?(?:bug|reproduc|mismatch|differ|fail)|fixed"
)
_GOOD_IF_TRUE = re.compile(
    r"equal|match|close|same|consistent|correct|\bok\b|identical|agree|finite|pass|preserv"
)
_BAD_IF_TRUE = re.compile(
    r"bug|reproduc|mismatch|differ|inconsistent|incorrect|nan\b|wrong|not equal"
)
_OWN_REFERENCE = re.compile(r"(?i)\b(?:expected|should be)\b")
_COMPARISON = re.compile(r"allclose|array_equal|isclose| == ")
_DIFFERENCE = re.compile(r"\b(?:diff|difference|discrepancy|deviation|(?:abs|max|rel\w*) err\w*)\b")
_LARGE_NUMBER = (
    r"(?:[1-9]\d*(?:\.\d*)?(?![\d.e])|0\.0{0,2}[1-9]|[1-9](?:\.\d*)?e(?:\+|-0[1-3])|nan|inf)"
)


def verdict_of(value: Printed) -> Literal["good", "bad"] | None:
    """What a line says of itself: by a truth value's label, or by the value that it expects."""
    if _OWN_REFERENCE.search(value.text) and (agree := sides_agree(value)) is not None:
        return "good" if agree else "bad"
    if value.items not in (("True",), ("False",)):
        return None
    is_true = value.items == ("True",)
    if _BAD_IF_TRUE.search(value.label):
        return "bad" if is_true else "good"
    if _GOOD_IF_TRUE.search(value.label):
        return "good" if is_true else "bad"
    return None


def is_small_difference(value: Printed) -> bool:
    size = _difference(value)
    return size is not None and size < SMALL


def _difference(value: Printed) -> float | None:
    is_one = len(value.items) == 1 and _DIFFERENCE.search(value.label)
    number = as_number(value.items[0]) if is_one else None
    return None if number is None else abs(number)


def own_verdict(complaint: Complaint, run: Run) -> Sighting | None:
    """The lines in which a script says that the bug is there."""
    found: dict[str, Printed] = {}
    phrases = conditional_phrases(run)
    for value in results_of(run):
        if phrase := next((p for p in phrases if p in value.text), None):
            # A loop prints one phrase for many cases, which the words before it tell apart.
            before = value.text.partition(phrase)[0]
            start = "" if re.search(r"\d\.\d", before) else before
            found.setdefault(r"\s+".join(map(escaped, (start + phrase).split())), value)
        elif _is_bad(value, run) and not _is_wished_for(complaint, value):
            found.setdefault(value_patterns(value, exact=False)[0], value)
    if not found or (complaint.says("same") and phrases) or _pasted_another_verdict(complaint, run):
        return None
    lines = list(found.values())

    def fault_in(later: Observation) -> str:
        after = run_of(run.reading, later)
        for value in after.printed:
            is_bad = _is_bad(value, after) and not _is_wished_for(complaint, value)
            if is_bad or any(phrase in value.text for phrase in phrases):
                return value.text
        if run.printed and not after.printed:
            return "it prints nothing"
        gone = (
            v for v in lines if verdict_of(v) and not counterpart(v, run.printed, after.printed)
        )
        return next((f"it no longer prints a line like `{v.text}`" for v in gone), "")

    patterns = tuple(found)[-MOST_VERDICTS:]
    return Sighting(Symptom(stdout=patterns), lines[-1].text, fault_in)


def large_difference(complaint: Complaint, run: Run) -> Sighting | None:
    """A printed difference between two results that should agree, whatever its size this time."""
    sizes = [(v, size) for v in results_of(run) if (size := _difference(v)) is not None]
    large = [value for value, size in sizes if not size < LARGE]
    if (
        not large
        or not complaint.says("differ", "wrong")
        or complaint.says("same")
        or _pasted_another_verdict(complaint, run)
    ):
        return None

    def fault_in(later: Observation) -> str:
        now = run_of(run.reading, later).printed
        for value in large:
            new = counterpart(value, run.printed, now)
            if new is None or not is_small_difference(new):
                return new.text if new else f"it no longer prints a line like `{value.text}`"
        return ""

    patterns = (rf"{label_pattern(v)}\s*(?:[\w.]+\()?-?{_LARGE_NUMBER}" for v in large)
    symptom = Symptom(stdout=tuple(dict.fromkeys(patterns))[:MOST_VERDICTS])
    return Sighting(symptom, large[0].text, fault_in, expected="no difference")


def conditional_phrases(run: Run) -> list[str]:
    """The script's words for a bad outcome. One that it prints whatever happens is a heading."""
    branches: list[ast.AST] = []
    for node in run.nodes:
        if isinstance(node, ast.IfExp):
            branches += [node.body, node.orelse]
        elif isinstance(node, ast.If) and "__name__" not in ast.unparse(node.test):
            branches += [*node.body, *node.orelse]
        elif isinstance(node, ast.Try):
            # What comes after the call that should have raised. A handler reports any error alike.
            after = [*node.body[1:], *node.orelse]
            branches += [
                part
                for part in after
                if re.search(r"(?i)rais|error|bug|exce", str(strings_in(part)))
            ]
    simple = (b for b in branches if isinstance(b, ast.expr | ast.Expr | ast.Assign | ast.Return))
    texts = (re.split(r"[{%\n]", text.strip())[0] for b in simple for text in strings_in(b))
    phrases = (" ".join(text.split()) for text in texts)
    return [p for p in dict.fromkeys(phrases) if _BAD.search(p) and not _DENIED.search(p)]


def _is_bad(value: Printed, run: Run) -> bool:
    # A library's error may say "expected 2, got 3" too.
    is_error = any(error.message[:40] in value.text for error in run.caught if error.message)
    is_bad = verdict_of(value) == "bad" and not (is_error or is_chance(value, run))
    return is_bad or _is_failed_comparison(value, run)


def _is_wished_for(complaint: Complaint, value: Printed) -> bool:
    """Whether the report wants this truth value, as `same mask: False` of a dropout layer."""
    if value.items not in (("True",), ("False",)):
        return False
    said = [(s.role, v) for s in complaint.statements for v in s.values if v.label == value.label]
    if any(role == "right" and v.items == value.items for role, v in said):
        return True
    actual = {v.items for role, v in said if role != "right" and v.label}
    return complaint.says("same") or actual == {("False",) if "True" in value.items else ("True",)}


def _is_failed_comparison(value: Printed, run: Run) -> bool:
    """Whether a bare `False` comes from a script whose only bare truth values are comparisons."""
    if value.label or value.items != ("False",):
        return False
    bare = [ast.unparse(call) for call in print_calls(run.nodes) if len(call.args) == 1]
    truths = [v for v in run.printed if not v.label and v.items in (("True",), ("False",))]
    is_alone = sum(v.items == ("False",) for v in truths) == 1
    return is_alone and sum(bool(_COMPARISON.search(text)) for text in bare) == len(truths)


def _pasted_another_verdict(complaint: Complaint, run: Run) -> bool:
    """Whether a check that went badly for the reporter went well here, so that ours is another."""
    pasted = (v for s in complaint.statements if s.role != "right" for v in s.values)
    for said in pasted:
        ours = [value for value in run.printed if value.label == said.label != ""]
        if ours and verdict_of(said) == "bad" and all(verdict_of(v) == "good" for v in ours):
            return True
        if ours and (_difference(said) or 0) >= LARGE and all(map(is_small_difference, ours)):
            return True
    return False
