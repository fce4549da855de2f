"""The "Expected behavior" of a draft: the symptom, said as what should not happen."""

import ast
from collections.abc import Mapping

from harness.draft.case import Case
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
    if symptom and symptom.patterns and not symptom.exception:
        text += " without this message"
    if symptom and symptom.differs:
        text += ", with the same results as the reference"
    if symptom and symptom.metric:
        text += f", and {_opposite(symptom.metric, case.example.judgement.metrics)}"
    good = {v for r in case.comparable if r.verdict == "clean" and (v := r.packages.get(package))}
    if good := good - {r.packages.get(package) for r in case.comparable if case.shows(r)}:
        release = f"{proper_name(package)} {max(good, key=version_order)}"
        return f"{text}. {escaped(f'The bug is not seen on {release}.')}"
    return f"{text}."


def _opposite(comparisons: tuple[str, ...], metrics: Mapping[str, float]) -> str:
    """Words for the opposite of a symptom's comparisons, which must all hold to show the bug."""
    if len(comparisons) > 1:
        return f"{listed([code_span(text) for text in comparisons])} should not hold together"
    match ast.parse(comparisons[0].strip(), mode="eval").body:
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            subject, bound = ast.unparse(left), ast.unparse(right)
            value = f" ({metrics[bound]:.6g})" if bound in metrics else ""
            return f"{code_span(subject)} {_OPPOSITES[type(operator)]} {code_span(bound)}{value}"
    return f"{code_span(comparisons[0])} should be false"
