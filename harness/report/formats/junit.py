"""junit.xml: a case for each cell of a script, and for each test and column. It reads no log."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from xml.etree.ElementTree import Element, SubElement, tostring

from harness.judge.outcome import SHOWS_SYMPTOM
from harness.judge.result import Result
from harness.report.formats.suites.junit import suite_elements
from harness.report.model.places import id_within_repro
from harness.report.model.suites.summary import summaries_of
from harness.report.privacy import scrub
from harness.store.results import Results
from harness.text import printable, shortened

MAX_LINES, MAX_LINE = 5, 1000

_TAGS = dict.fromkeys(SHOWS_SYMPTOM, "failure") | {"failed": "error", "unavailable": "skipped"}
# XML forbids these two, besides what `printable` removes.
_NOT_CHARACTERS = re.compile("[\ufffe\uffff]")


def junit_xml(results: Results) -> str:
    """JUnit XML, with a suite for each script, and for each file of tests in each column."""
    by_repro: dict[str, list[Result]] = defaultdict(list)
    for result in results.cells:
        if not result.cell.repro.suite:
            by_repro[result.cell.repro.name].append(result)
    safe = cache(_safe)
    root = Element("testsuites", name="repro-matrix")
    for summary in summaries_of(results.cells):
        root.extend(list(suite_elements(summary, safe)))
    for name, own in by_repro.items():
        suite = SubElement(root, "testsuite", _totals(own), name=safe(name))
        suite.extend([_case(result, safe) for result in own])
    # Jenkins's xUnit plugin rejects the whole file if the root has `skipped`.
    for total in ("tests", "failures", "errors"):
        root.set(total, str(sum(int(suite.attrib[total]) for suite in root)))
    root.set("time", f"{sum(float(suite.attrib['time']) for suite in root):.3f}")
    text = _NOT_CHARACTERS.sub("", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _safe(text: str) -> str:
    return shortened(scrub(_NOT_CHARACTERS.sub("", printable(text))), MAX_LINE)


def _seconds(result: Result) -> float:
    return result.observation.wall_seconds if result.observation else 0.0


def _totals(results: Sequence[Result]) -> dict[str, str]:
    counts = Counter(_TAGS.get(result.verdict) for result in results)
    return {
        "tests": str(len(results)),
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
        "time": f"{sum(map(_seconds, results)):.3f}",
    }


def _case(result: Result, safe: Callable[[str], str]) -> Element:
    cell, judgement = result.cell, result.judgement
    case = Element(
        "testcase",
        classname=safe(cell.repro.name),
        name=safe(id_within_repro(cell.id)),
        time=f"{_seconds(result):.3f}",
    )
    if tag := _TAGS.get(result.verdict):
        seen = f"reproduced in {judgement.reproduced} of {judgement.attempts} attempts"
        message = seen if tag == "failure" else judgement.reason
        outcome = SubElement(case, tag, message=safe(message))
        if tag != "skipped":
            outcome.set("type", result.verdict)
            outcome.text = "\n".join(map(safe, judgement.matched[:MAX_LINES] or [message]))
    return case
