"""Two printed values that should agree as the bug, where the report's own numbers are no help."""

import ast
import re
from collections import defaultdict

from harness.frameworks.reprs import WAY_TO_RUN
from harness.intake.complaint.complaint import Complaint
from harness.intake.complaint.printed import Printed, label_in
from harness.spec.repro import Symptom
from harness.triage.recognise.comparing import (
    Comparer,
    are_alike,
    is_chance,
    is_input,
    is_reference,
    largest_gap,
    results_of,
)
from harness.triage.recognise.earned import check_of, reference_for
from harness.triage.recognise.patterns import value_patterns
from harness.triage.recognise.run import Run
from harness.triage.recognise.source import (
    print_calls,
    strings_in,
    text_of,
    with_helper,
    with_replaced,
)
from harness.triage.sighting import Sighting

# Two ways to compute one thing differ by less than this on a right release.
CLEAR_GAP = 1e-3
MOST_VALUES = 40

_ONE_SIDE = re.compile(
    rf"\b(?:{WAY_TO_RUN}|before|after|original|loaded|reloaded|restored|saved|direct|predict|call"
    r"|with|without|first|second|actual|got|plain|static|dynamic|runtime|\w*[12])\b"
)
_HELPER = '''
_values = []


def _compared(value):
    """Pass a value on. With the second one, print whether the two differ."""
    import numpy

    _values.append(numpy.array(value, dtype="complex128"))
    if len(_values) == 2:
        a, b = _values
        same = a.size == b.size and numpy.allclose(
            a.ravel(), b.ravel(), rtol=5e-4, atol=5e-4, equal_nan=True
        )
        print("METRIC values_differ=%d" % (not same))
    return value

'''


def disagreement(complaint: Complaint, run: Run) -> Sighting | None:
    """A value that differs from the one that it is printed to be compared with."""
    comparer, pairs = Comparer(complaint), pairs_in(complaint, run)
    apart = [(a, b) for a, b in pairs if not comparer.agree(a, b) and _clearly_differ(a, b)]
    if not apart or _agreed_for_the_reporter(complaint, comparer, *apart[0]):
        return None
    one, other = apart[0]
    is_one_right = comparer.is_expected(one) or comparer.is_expected(other)
    if is_one_right and _lacks_an_actual_value(complaint, comparer, run, one):
        return None
    words = f"{one.text}, against {other.text}"
    if not (is_chance(one, run) or is_chance(other, run)):
        has_reference = is_reference(other)
        shown = [a for a, _ in apart] if has_reference else [one, other]
        if any(sum(v.text == value.text for v in run.printed) > 1 for value in shown):
            return None
        patterns = dict.fromkeys(p for v in shown for p in value_patterns(v, exact=False))
        check = check_of(run, comparer, shown * has_reference, shown * (not has_reference))
        return Sighting(Symptom(stdout=tuple(patterns)), words, check, other.text * has_reference)
    code = _with_comparison(run, one, other)
    if not code:
        return None
    edit = "Added a line that prints whether the two printed values differ."
    symptom = Symptom(metric=("values_differ == 1",))
    return Sighting(symptom, words, expected="equal values", code=code, edits=(edit,))


def pairs_in(complaint: Complaint, run: Run) -> list[tuple[Printed, Printed]]:
    """The values that are printed to be compared. A reference is the second of its pair."""
    values = [v for v in results_of(run) if v.has_value and not is_input(v)]
    is_about_values = complaint.says("differ", "wrong", "nan") and not complaint.says("same")
    if not is_about_values or len(values) > MOST_VALUES:
        return []
    pairs = [(v, right) for v in values if (right := reference_for(v, run.printed))]
    return pairs or (_pairs(values) if complaint.says("differ") else [])


def _pairs(values: list[Printed]) -> list[tuple[Printed, Printed]]:
    """The values that come in twos, with labels that differ only in naming the side."""
    groups: dict[str, list[Printed]] = defaultdict(list)
    for value in values:
        rest = _ONE_SIDE.sub("", value.label or re.sub(r"\W", " ", value.heading))
        groups[" ".join(rest.split())].append(value)
    pairs = [(group[0], group[1]) for group in groups.values() if len(group) == 2]
    if not pairs and len(values) == 2 and all(_ONE_SIDE.search(v.label) for v in values):
        pairs = [(values[0], values[1])]
    return [(a, b) for a, b in pairs if are_alike(a, b)]


def _clearly_differ(one: Printed, other: Printed) -> bool:
    if len(one.scalars) < len(one.items) or len(other.scalars) < len(other.items):
        return False
    # Another library's result may well have another type.
    if one.items and one.items == other.items and one.shape == other.shape:
        return False
    return (
        len(one.items) != len(other.items)
        or "None" in (*one.items, *other.items)
        or largest_gap(one, other) >= CLEAR_GAP
    )


def _agreed_for_the_reporter(
    complaint: Complaint, comparer: Comparer, one: Printed, other: Printed
) -> bool:
    """Whether the report shows these two lines as equal, or gives these very values as right."""
    if comparer.is_expected(one) and comparer.is_expected(other):
        return True
    for statement in complaint.statements:
        said = {value.label: value for value in statement.values}
        if (
            statement.role != "right"
            and one.label != other.label
            and {one.label, other.label} <= set(said)
        ):
            return comparer.same(said[one.label], said[other.label])
    return False


def _lacks_an_actual_value(
    complaint: Complaint, comparer: Comparer, run: Run, like: Printed
) -> bool:
    """Whether the report's output has a value of this kind that the run did not print."""
    actual = [v for s in complaint.statements if s.role != "right" for v in s.values[:MOST_VALUES]]
    return any(
        not any(comparer.is_meant(value, said) for value in run.printed)
        for said in actual
        if said.has_value and are_alike(said, like) and not is_chance(said, run)
    )


def _with_comparison(run: Run, one: Printed, other: Printed) -> str:
    """The script with the two printed expressions passed through a helper. Empty if not found."""
    code = run.reading.code
    calls = [call for call in print_calls(run.nodes) if _shown_by(call) is not None]
    chosen: list[ast.Call] = []
    for value in (one, other):
        label = label_in(value.lines[0] + " ").strip()
        fitting = [c for c in calls if label and any(label in text for text in strings_in(c))]
        chosen += [call for call in fitting[:2] if call not in chosen]
    if not chosen:
        chosen = [call for call in calls if "version" not in ast.unparse(call)]
    twins = [v for v in run.printed if v.has_value and v.label in (one.label, other.label)]
    shown = [expression for call in chosen if (expression := _shown_by(call)) is not None]
    if len(shown) not in (1, 2) or len(twins) != 2 or run.is_suite:
        return ""
    changes = [(node, f"_compared({text_of(code, node)})") for node in shown]
    return with_helper(with_replaced(code, changes), _HELPER)


def _shown_by(call: ast.Call) -> ast.expr | None:
    """The expression whose value a call of `print` ends with."""
    match call.args[-1:]:
        case [ast.JoinedStr(values=parts)]:
            fields = [part.value for part in parts if isinstance(part, ast.FormattedValue)]
            return fields[-1] if fields else None
        case [ast.Call(func=ast.Attribute(value=ast.Constant(), attr="format"), args=[*_, last])]:
            return last
        case [ast.BinOp(left=ast.Constant(value=str()), op=ast.Mod(), right=right)]:
            return right.elts[-1] if isinstance(right, ast.Tuple) and right.elts else right
        case [ast.Constant() | ast.Starred() | ast.BinOp(left=ast.Constant(value=str()))] | []:
            return None
    return call.args[-1]
