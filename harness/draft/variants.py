"""What a draft says of a script's other variants: workarounds, and other cases of the bug."""

import shlex

from harness.draft.case import Case
from harness.draft.paragraphs import MAX_ITEMS
from harness.draft.standalone import code_of, takes_arguments, written_code
from harness.draft.timeline import versions_of
from harness.frameworks.names import proper_name
from harness.judge.result import Result
from harness.report.formats.markup import code_span, escaped
from harness.report.model.places import column_of
from harness.report.privacy import scrub
from harness.spec.repro import DEFAULT_VARIANT
from harness.text import one_line, shortened

MAX_ABOUT = 300


def working_workarounds(case: Case) -> dict[str, list[Result]]:
    """Each workaround that was clean wherever it ran beside a sure reproduction, with its cells."""
    bad = {column_of(r) for r in case.row if case.shows(r) and r.verdict != "flaky"}
    tried = {
        name: [r for r in case.cells if r.cell.variant == name and column_of(r) in bad]
        for name, variant in case.repro.variants.items()
        if variant.role == "workaround"
    }
    return {name: cells for name, cells in tried.items() if {r.verdict for r in cells} == {"clean"}}


def workarounds(case: Case, package: str) -> list[str]:
    """A line for each workaround that works."""
    return [
        f"{_described(case, name)}. Checked on {_releases_of(cells, package)}."
        for name, cells in working_workarounds(case).items()
    ][:MAX_ITEMS]


def related_variants(case: Case, package: str) -> list[str]:
    """A line for each other variant that shows the same symptom on further releases."""
    known = {result.packages.get(package) for result in case.row if case.shows(result)}
    symptom = case.example.cell.settings.symptom
    items = []
    for name, variant in case.repro.variants.items():
        seen = [r for r in case.cells if r.cell.variant == name and r.verdict == "reproduced"]
        more = [result for result in seen if result.packages.get(package) not in known]
        if more and variant.role == "repro" and variant.symptom == symptom:
            where = _releases_of(more, package)
            items.append(f"A variation also shows it on {where}: {_described(case, name)}.")
    return items[:MAX_ITEMS]


def _described(case: Case, name: str) -> str:
    """What a variant does, and how to get it from the offered script if that can still be done."""
    variant = case.repro.variants[name]
    code, written = code_of(case), written_code(case)
    # A variable that has been written into the script no longer has any effect.
    # A comment may still name it, so it counts only if every mention is left.
    words = [f"{n}={v}" for n, v in variant.env.items() if code.count(n) >= written.count(n)]
    is_whole = len(words) == len(variant.env) and (takes_arguments(case) or not variant.args)
    how = shlex.join([*words, *variant.args]) if is_whole else ""
    how = how and code_span(shortened(one_line(scrub(how)), MAX_ABOUT))
    if variant.about:
        about = escaped(shortened(one_line(scrub(variant.about)), MAX_ABOUT).rstrip("."))
        return f"{about} ({how})" if how else about
    if how:
        return f"Run it with {how}"
    return (
        "The script as first written"
        if name == DEFAULT_VARIANT
        else escaped(name.replace("_", " "))
    )


def _releases_of(results: list[Result], package: str) -> str:
    return escaped(f"{proper_name(package)} {versions_of(results, package)}")
