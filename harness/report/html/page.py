"""The report: one page that opens offline and reads without JavaScript."""

from collections import Counter
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from harness.files import human_size
from harness.frameworks.packages import HEADLINE
from harness.history.ledger import read_ledger
from harness.report.formats.answers import (
    boundary_headline,
    by_boundary,
    failure_detail,
    failure_headline,
    side_outcomes,
    tests_reason,
)
from harness.report.formats.commits import commit_details, commit_headline
from harness.report.frames import Frames
from harness.report.html.contents import Contents, records_of
from harness.report.html.evidence import Evidence
from harness.report.html.leads import headline_of
from harness.report.html.rendering import anchor, inline_script, safe_templates
from harness.report.html.suites import filter_words, row_cells, state_class, view_of
from harness.report.model.marks import MARKS
from harness.report.model.places import id_within_repro
from harness.report.model.suites.states import STATE_MARKS
from harness.report.model.suites.summary import summaries_of
from harness.report.model.suites.table import many
from harness.report.privacy import scrubbed_start, without_folders
from harness.store.results import Results
from harness.store.store import Store


def render_page(results: Results, frames: Frames, out: Path) -> str:
    """The text of index.html. `out` is the absolute output folder, which holds logs and history."""
    trials = Frames(Results(results.trials, []))
    records = [*records_of(frames.cells), *records_of(trials.cells)]
    cells = {cell["id"]: cell | {"command": without_folders(cell["command"])} for cell in records}
    # Damaged files were reported when the results were read.
    moments = read_ledger(Store(out, lambda _: None)).moments
    contents = Contents(results, frames, moments)
    sections = contents.sections()
    grids = [section["grid"] for section in sections if section["kind"] == "script"]
    return (
        page_templates()
        .get_template("page.html")
        .render(
            page_headline=headline_of([section["lead"] for section in sections]),
            sections=sections,
            # What was asked of tests, beyond running them, is answered above their long table.
            findings_lead=any(section["kind"] != "script" for section in sections),
            suites=list(map(view_of, summaries_of(contents.cells))),
            suite_histories=contents.suite_histories(),
            cells=cells,
            anchor_if_shown=lambda cell_id: _cell_anchor(cell_id) if cell_id in cells else None,
            counts=Counter(result.verdict for grid in grids for result in grid.results),
            evidence=Evidence([*results.cells, *results.trials], out),
            **inline_script("suite.js", "panel.js", "compare.js", "page.js"),
        )
    )


def page_templates() -> jinja2.Environment:
    """The page's templates, with the filters that they use."""
    templates = safe_templates()
    templates.globals.update(marks=MARKS, headline=HEADLINE, cell_anchor=cache(_cell_anchor))
    templates.filters.update(anchor=anchor, size=human_size)
    templates.filters.update(boundary_headline=boundary_headline, within_repro=id_within_repro)
    templates.filters.update(failure_headline=failure_headline, failure_detail=failure_detail)
    templates.filters.update(side_outcomes=side_outcomes, by_boundary=by_boundary)
    templates.filters.update(state_class=state_class, filter_words=filter_words)
    templates.filters.update(row_cells=row_cells, many=many, shortened=scrubbed_start)
    templates.globals.update(state_marks=STATE_MARKS)
    templates.filters.update(tests_reason=tests_reason)
    templates.filters.update(commit_headline=commit_headline, commit_details=commit_details)
    return templates


def _cell_anchor(cell_id: str) -> Markup:
    return Markup("cell/") + anchor(cell_id)
