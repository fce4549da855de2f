"""The report: one page that opens offline and reads without JavaScript."""

from collections import Counter
from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import pandas as pd
from markupsafe import Markup

from harness.files import human_size
from harness.frameworks.packages import HEADLINE
from harness.history.ledger import read_ledger
from harness.judge.outcome import SHOWS_SYMPTOM
from harness.report.formats.answers import (
    boundary_headline,
    by_boundary,
    failure_detail,
    failure_headline,
    shared_answer,
    side_outcomes,
    tests_reason,
)
from harness.report.formats.changes import history_of
from harness.report.frames import Frames
from harness.report.html.charts import charts_for
from harness.report.html.evidence import Evidence
from harness.report.html.layout import layout_of, outcome_groups_of
from harness.report.html.messages import messages_for
from harness.report.html.rendering import inline_script, safe_templates
from harness.report.html.suites import filter_words, row_cells, state_class, view_of
from harness.report.model.comparisons import comparisons_of
from harness.report.model.findings import finding_of
from harness.report.model.grid import Grid, grid_of, script_grids_of
from harness.report.model.marks import MARKS
from harness.report.model.outputs import changed_outputs
from harness.report.model.places import id_within_repro
from harness.report.model.suites.states import STATE_MARKS
from harness.report.model.suites.summary import summaries_of
from harness.report.model.suites.table import many
from harness.report.model.writers import without_writers, writer_grids_of
from harness.report.privacy import scrub, without_folders
from harness.spec.repro import DEFAULT_VARIANT
from harness.store.answer import Answer
from harness.store.results import Results
from harness.store.store import Store
from harness.text import shortened

Record = dict[Hashable, Any]


def render_page(results: Results, frames: Frames, out: Path) -> str:
    """The text of index.html. `out` is the absolute output folder, which holds logs and history."""
    grids = sorted(script_grids_of(results.cells), key=_never_reproduced)
    searched = {result.cell.repro.name: result.cell.repro for result in results.trials}
    only_searched = (searched[name] for name in sorted(searched.keys() - results.repros))
    grids += [grid_of(repro, []) for repro in only_searched if not repro.suite]
    trials = Frames(Results(results.trials, []))
    records = [*_records(frames.cells), *_records(trials.cells)]
    cells = {cell["id"]: cell | {"command": without_folders(cell["command"])} for cell in records}
    template = page_templates().get_template("page.html")
    # Damaged files were reported when the results were read.
    moments = read_ledger(Store(out, lambda _: None)).moments
    suite_files = [
        {"repro": repro, "answers": _answers(results, name), "history": history_of(moments, name)}
        for name, repro in sorted((searched | results.repros).items())
        if repro.suite
    ]
    return template.render(
        suites=list(map(view_of, summaries_of(results.cells))),
        searched_suites=[one for one in suite_files if one["answers"] or one["history"]],
        sections=[
            _section(grid, results, frames) | {"history": history_of(moments, grid.repro.name)}
            for grid in grids
        ],
        cells=cells,
        anchor_if_shown=lambda cell_id: _cell_anchor(cell_id) if cell_id in cells else None,
        counts=Counter(result.verdict for grid in grids for result in grid.results),
        evidence=Evidence([*results.cells, *results.trials], out),
        **inline_script("harness.report.html", "suite.js", "page.js"),
    )


def _never_reproduced(grid: Grid) -> bool:
    """Whether the default variant never showed the symptom. Such repros go last on the page."""
    row = grid.rows.get(DEFAULT_VARIANT, {})
    return not any(result.verdict in SHOWS_SYMPTOM for result in row.values())


def _section(grid: Grid, results: Results, frames: Frames) -> dict[str, Any]:
    """What the templates need for one repro's section."""
    name = grid.repro.name
    layout = layout_of(without_writers(grid))
    claims = _records(frames.claims[frames.claims["repro"] == name])
    return {
        "grid": grid,
        "finding": finding_of(grid) if grid.rows else "Only a bisect was run.",
        "layout": layout,
        "outcome_groups": outcome_groups_of(layout),
        "writer_grids": writer_grids_of(grid),
        "comparisons": comparisons_of(grid),
        "changed_outputs": changed_outputs(grid),
        "claims": claims,
        "statuses": Counter(claim["status"] for claim in claims),
        "charts": charts_for(frames, name),
        "messages": messages_for(frames, name),
        "answers": _answers(results, name),
    }


def _answers(results: Results, repro_name: str) -> list[Answer]:
    return [shared_answer(answer) for answer in results.answers if answer.repro == repro_name]


def page_templates() -> jinja2.Environment:
    """The page's templates, with the filters that they use."""
    templates = safe_templates()
    templates.globals.update(marks=MARKS, headline=HEADLINE, cell_anchor=cache(_cell_anchor))
    templates.filters.update(anchor=_anchor, size=human_size)
    templates.filters.update(boundary_headline=boundary_headline, within_repro=id_within_repro)
    templates.filters.update(failure_headline=failure_headline, failure_detail=failure_detail)
    templates.filters.update(side_outcomes=side_outcomes, by_boundary=by_boundary)
    templates.filters.update(state_class=state_class, filter_words=filter_words)
    templates.filters.update(row_cells=row_cells, many=many, shortened=_shortened)
    templates.globals.update(state_marks=STATE_MARKS)
    templates.filters.update(tests_reason=tests_reason)
    return templates


def _shortened(text: str, limit: int) -> str:
    """Text that is scrubbed before it is cut, since half a secret would not be recognised."""
    return shortened(scrub(text), limit)


def _anchor(name: str) -> Markup:
    return Markup(quote(scrub(name), safe="/+@", errors="replace"))


def _cell_anchor(cell_id: str) -> Markup:
    return Markup("cell/") + _anchor(cell_id)


def _records(frame: pd.DataFrame) -> list[Record]:
    """A frame's rows as dicts, with None in place of pandas' NaN."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
