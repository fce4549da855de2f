"""report.md, report.json and junit.xml. None reads a log, so they add little to a run."""

import json
from pathlib import Path

from harness.files import write_atomically
from harness.report.formats.answers import report_json
from harness.report.formats.junit import junit_xml
from harness.report.formats.markdown import report_markdown
from harness.store.results import Results


def json_text(results: Results) -> str:
    return json.dumps(report_json(results), allow_nan=False) + "\n"


def write_exports(results: Results, out: Path) -> None:
    write_atomically(out / "report.md", report_markdown(results))
    write_atomically(out / "report.json", json_text(results))
    write_atomically(out / "junit.xml", junit_xml(results))
