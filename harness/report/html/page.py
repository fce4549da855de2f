"""The report: one page that opens offline and reads without JavaScript."""

from base64 import b64encode
from collections import Counter
from collections.abc import Hashable
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import pandas as pd
from markupsafe import Markup

from harness.files import human_size
from harness.frameworks.packages import HEADLINE
from harness.history.ledger import read_ledger
from harness.report.formats.answers import shared_answer
from harness.report.formats.changes import history_of
from harness.report.frames import Frames
from harness.report.html.charts import charts_for
from harness.report.html.evidence import Evidence
from harness.report.html.layout import layout_of, outcomes_of
from harness.report.html.messages import messages_for
from harness.report.model.findings import finding_of
from harness.report.model.grid import Grid, grid_of, grids_of
from harness.report.model.marks import MARKS
from harness.report.model.writers import crossings_of, without_crossings
from harness.report.privacy import scrub, without_folders
from harness.spec.repro import DEFAULT_VARIANT
from harness.store.results import Results
from harness.store.store import Store
from harness.text import counted, printable

Record = dict[Hashable, Any]


def render_page(results: Results, frames: Frames, out: Path) -> str:
    """The text of index.html. `out` is the absolute output folder, which holds logs and history."""
    grids = sorted(grids_of(results.cells), key=_shows_nothing)
    searched = {result.cell.repro.name: result.cell.repro for result in results.trials}
    grids += [grid_of(searched[name], []) for name in sorted(searched.keys() - results.repros)]
    trials = Frames(Results(results.trials, []))
    records = [*_records(frames.cells), *_records(trials.cells)]
    cells = {cell["id"]: cell | {"command": without_folders(cell["command"])} for cell in records}
    script = files("harness.report.html").joinpath("templates/page.js").read_text("utf-8")
    template = _templates().get_template("page.html")
    # Whoever read the results has already told of any damaged file.
    moments = read_ledger(Store(out, lambda _: None)).moments
    return template.render(
        sections=[
            _section(grid, results, frames) | {"history": history_of(moments, grid.repro.name)}
            for grid in grids
        ],
        cells=cells,
        anchor_if_shown=lambda cell_id: _cell_anchor(cell_id) if cell_id in cells else None,
        counts=Counter(result.verdict for result in results.cells),
        evidence=Evidence([*results.cells, *results.trials], out),
        script=Markup(script),
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )


def _shows_nothing(grid: Grid) -> bool:
    """Bugs that were seen come first."""
    row = grid.rows.get(DEFAULT_VARIANT, {})
    return not any(result.verdict in ("reproduced", "flaky") for result in row.values())


def _section(grid: Grid, results: Results, frames: Frames) -> dict[str, Any]:
    name = grid.repro.name
    layout = layout_of(without_crossings(grid))
    claims = _records(frames.claims[frames.claims["repro"] == name])
    return {
        "grid": grid,
        "finding": finding_of(grid) if grid.rows else "Only a search was run.",
        "layout": layout,
        "outcomes": outcomes_of(layout),
        "crossings": crossings_of(grid),
        "claims": claims,
        "statuses": Counter(claim["status"] for claim in claims),
        "charts": charts_for(frames, name),
        "messages": messages_for(frames, name),
        "answers": [shared_answer(answer) for answer in results.answers if answer.repro == name],
    }


def _templates() -> jinja2.Environment:
    harmless = cache(lambda text: scrub(printable(text)))

    def finalize(value: object) -> object:
        is_text = isinstance(value, str) and not isinstance(value, Markup)
        return harmless(value) if is_text else value

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report.html"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(marks=MARKS, headline=HEADLINE, cell_anchor=_cell_anchor)
    templates.filters.update(anchor=_anchor, size=human_size, counted=counted, number=_number)
    return templates


def _anchor(name: str) -> Markup:
    return Markup(quote(scrub(name), safe="/+@", errors="replace"))


def _cell_anchor(cell_id: str) -> Markup:
    return Markup("cell/") + _anchor(cell_id)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 and abs(value) < 1e15 else f"{value:.4g}"


def _records(frame: pd.DataFrame) -> list[Record]:
    """With None for what is missing, where pandas has NaN."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
