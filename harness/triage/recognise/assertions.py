"""The script's own assertion as the bug: one that fails, or one that holds of the wrong value."""

import ast
import re

from harness.frameworks.reprs import ASSERTING_CALL
from harness.intake.complaint.complaint import Complaint
from harness.intake.complaint.messages import key_words
from harness.intake.complaint.printed import Printed, parse_printed
from harness.judge.tracebacks import tracebacks_of
from harness.run.observation import Observation, RaisedException
from harness.spec.repro import Symptom
from harness.triage.recognise.comparing import Comparer
from harness.triage.recognise.patterns import message_pattern
from harness.triage.recognise.raised import cause_of
from harness.triage.recognise.run import Run, run_of
from harness.triage.recognise.source import text_of, with_replaced
from harness.triage.sighting import Sighting

_ASSERTIONS = ("AssertionError", "Failed")
_TESTING_FILE = re.compile(r"testing|unittest|test_util|absltest|contextlib")
# An assertion about the machine or the release is no test of the bug.
_PRECONDITION = re.compile(r"(?i)version|\b[gt]pus?\b|cuda|devices|backend\(\)|exists\(")
_HOLDS_WRONGLY = re.compile(
    r"(?i)should(?: not|n't) (?:pass|hold)|should fail|(?:pass|hold|succeed)e?s?\b.{0,30}"
    r"\b(?:but|bug|wrong)|(?:confirms|demonstrates|shows|asserts|proves) the bug"
)
_MARK = "the reported check fails"
_SHOWN = "asserted value:"


def failed_assertion(complaint: Complaint, run: Run) -> Sighting | None:
    """A check of the script's own that fails, where the report gives no other error."""
    error = next((e for e in (*run.uncaught, *run.caught) if e.type in _ASSERTIONS), None)
    if error is None or not _is_own(error, run) or _holding_wrongly(complaint, run):
        return None
    if complaint.errors or complaint.classes:
        if "AssertionError" not in {*complaint.classes, *(e.type for e in complaint.errors)}:
            return None
    elif complaint.says("killed") or complaint.is_hang or complaint.warnings:
        return None
    asserts = [node for node in run.nodes if isinstance(node, ast.Assert)]
    quoted = {line.strip() for line in run.stderr[-20_000:].split("\n")}
    lines = run.reading.code.split("\n")
    failed = [node for node in asserts if lines[node.lineno - 1].strip() in quoted]
    check = text_of(run.reading.code, failed[0].test) if failed else ""
    if _PRECONDITION.search(check or error.message[:200]):
        return None
    cause = cause_of(error)
    if cause.startswith("assert ") or (cause and not key_words(cause)):
        return Sighting(Symptom(exception=rf"\b{error.type}: "), f"{error.type}: {cause}")
    if cause:
        pattern = rf"{error.type}: [\s\S]*{message_pattern(cause)}"
        return Sighting(Symptom(exception=pattern), f"{error.type}: {cause}")
    words = f"`assert {check}` fails" if check else error.type
    if len(failed) != 1 or sum(node.msg is None for node in asserts) == 1:
        return Sighting(Symptom(exception=rf"\b{error.type}$"), words)
    # Without a message, the failure of another assertion would read as this one.
    marked = f'assert ({check}), "{_MARK}"' if "\n" in check else f'assert {check}, "{_MARK}"'
    return Sighting(
        Symptom(exception=f"AssertionError: {_MARK}"),
        words,
        code=with_replaced(run.reading.code, [(failed[0], marked)]),
        edits=("Gave the assertion that fails a message, to tell it from the others.",),
    )


def _is_own(error: RaisedException, run: Run) -> bool:
    """Whether the script made this assertion, and not the library."""
    for traceback in tracebacks_of(run.observation)[-1:]:
        if traceback.error.type == error.type and traceback.frames:
            return traceback.raised_by_script or bool(_TESTING_FILE.search(traceback.frames[-1][0]))
    has_assert = any(isinstance(node, ast.Assert) for node in run.nodes)
    return has_assert or bool(ASSERTING_CALL.search(run.reading.code))


def passed_assertion(complaint: Complaint, run: Run) -> Sighting | None:
    """An assertion of the wrong value, which holds for as long as the bug is there."""
    node = _holding_wrongly(complaint, run)
    if node is None or not run.ended_well or run.is_suite:
        return None
    code, comparer = run.reading.code, Comparer(complaint)
    check = text_of(code, node.test)
    shown = f'print("METRIC bug_is_asserted=%d" % bool({check}))'
    if _asserted_value(node):
        assert isinstance(node.test, ast.Compare)
        shown += f'; print("{_SHOWN}", {text_of(code, node.test.left)})'
    # The opposite of "these two differ" is right. The opposite of "it is 3" may be any value.
    is_negative = re.match(r"not\b", check) or (" != " in check and " == " not in check)

    def fault_in(later: Observation) -> str:
        values = [v for v in run_of(run.reading, later).printed if v.text.startswith(_SHOWN)]
        if is_negative or (values and all(map(comparer.is_expected, values))):
            return ""
        return values[0].text if values else f"`{check}` no longer holds"

    return Sighting(
        Symptom(metric=("bug_is_asserted == 1",)),
        f"`assert {check}` holds",
        fault_in,
        expected=comparer.expected[0].text if comparer.expected else "",
        code=with_replaced(code, [(node, shown)]),
        edits=("The assertion of the wrong value now prints whether it holds.",),
    )


def _holding_wrongly(complaint: Complaint, run: Run) -> ast.Assert | None:
    """The assertion that the report says holds because of the bug."""
    if "AssertionError" in complaint.classes:
        return None
    asserts = sorted((n for n in run.nodes if isinstance(n, ast.Assert)), key=lambda n: n.lineno)
    lines, comparer = ["", *run.reading.code.split("\n")], Comparer(complaint)
    for node in reversed(asserts):
        above = lines[node.lineno - 1].strip()
        comments = [above * above.startswith("#"), lines[node.end_lineno or 0].partition("#")[2]]
        if any(map(_HOLDS_WRONGLY.search, comments)):
            return node
        value = _asserted_value(node)
        if value and comparer.is_said_wrong(value) and not complaint.says("assert-fails"):
            return node
    return asserts[-1] if len(asserts) == 1 and complaint.says("assert-passes") else None


def _asserted_value(node: ast.Assert) -> Printed | None:
    """The literal in an assertion of the form `x == literal`."""
    match node.test:
        case ast.Compare(
            ops=[ast.Eq() | ast.Is()],
            comparators=[ast.Constant() | ast.Tuple() | ast.List() | ast.UnaryOp() as literal],
        ):
            return parse_printed([ast.unparse(literal)])
    return None
