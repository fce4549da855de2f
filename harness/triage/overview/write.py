"""Writes the overview of all reports: a page that needs no JavaScript, and a CSV file."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from harness.files import write_atomically
from harness.report.write import PAGE
from harness.triage.assessment import Assessment
from harness.triage.overview.order import sections_of
from harness.triage.overview.pages import relative_link, triage_template
from harness.triage.overview.spreadsheet import issues_csv

SPREADSHEET = "issues.csv"


def write_overview(assessments: Sequence[Assessment], folder: Path) -> Path:
    """Write index.html and issues.csv into a folder. Returns the page's path."""
    sections = sections_of(assessments)
    page = triage_template("overview.html").render(
        sections=sections,
        total=len(assessments),
        link_to=partial(relative_link, folder=folder),
        spreadsheet=SPREADSHEET,
    )
    write_atomically(folder / SPREADSHEET, issues_csv(sections, folder))
    write_atomically(folder / PAGE, page)
    return folder / PAGE
