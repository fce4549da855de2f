"""The "Expected behavior" of a draft: the symptom, said as what should not happen."""

import ast
from collections.abc import Mapping

from harness.draft.case import Case
from harness.draft.paragraphs import message_noun, metric_values
from harness.frameworks.names import proper_name
from harness.report.formats.markup import code_span, escaped
from harness.report.model.versions import version_order
from harness.text import listed

_OPPOSITES: dict[type, str] = {
    ast.Lt: "should not be less than",
    ast.LtE: "should be greater than",
    ast.Gt: "should not be greater than",
    ast.GtE: "should be less than",
    ast.Eq: "should not equal",
    ast.NotEq: "should equal",
}


def expected_behavior(case: Case, package: str) -> str:
    """Markdown sentences, which name the newest release of `package` that behaves so, if any."""
    symptom = case.example.cell.settings.symptom
    text = "The script should finish"
    if symptom and symptom.nan_loss:
        text += " with a finite loss"
    elif symptom and symptom.patterns and not symptom.exception:
        text += f" without this {message_noun(case)}"
    elif not symptom or symptom.exception:
        text += " without this error"
    if symptom and symptom.differs:
        text += ", with the same results as the reference"
    if symptom and symptom.metric:
        text += f", and {_opposite(symptom.metric, case.quoted.judgement.metrics)}"
    bad = {r.packages.get(package) for r in case.comparable if case.shows(r)} | {None}
    good = [
        r for r in case.comparable if r.verdict == "clean" and r.packages.get(package) not in bad
    ]
    if not good:
        return f"{text}."
    newest = max(good, key=lambda result: version_order(result.packages[package]))
    release = escaped(f"{proper_name(package)} {newest.packages[package]}")
    values = metric_values(symptom, newest) if symptom else ""
    return f"{text}. That is what it does on {release}{f', with {values}' * bool(values)}."


def _opposite(comparisons: tuple[str, ...], metrics: Mapping[str, float]) -> str:
    """Words for the opposite of a symptom's comparisons, which must all hold to show the bug."""
    if len(comparisons) > 1:
        return f"{listed([code_span(text) for text in comparisons])} should not hold together"
    match ast.parse(comparisons[0].strip(), mode="eval").body:
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            subject, bound = ast.unparse(left), ast.unparse(right)
            value = f" ({metrics[bound]:.6g})" if bound in metrics else ""
            limit = bound if isinstance(right, ast.Constant) else code_span(bound)
            return f"{code_span(subject)} {_OPPOSITES[type(operator)]} {limit}{value}"
    return f"{code_span(comparisons[0])} should be false"
