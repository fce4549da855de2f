"""The report: one page that opens offline and reads without JavaScript."""

from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import pandas as pd
from markupsafe import Markup

from harness.files import human_size, write_atomically
from harness.frameworks.packages import HEADLINE
from harness.report.crossing import crossings_of, without_crossings
from harness.report.findings import finding_of
from harness.report.frames import Frames, frames_of
from harness.report.grid import Column, Grid, grids_of, proper_name
from harness.report.logs import excerpt
from harness.report.marks import MARKS
from harness.report.text import counted, printable
from harness.store.results import Results

# All logs share the first number of bytes, and each gets a share between the other two.
LOG_BYTES, FEWEST_LOG_BYTES, MOST_LOG_BYTES = 3_000_000, 600, 60_000

Record = dict[Hashable, Any]


def write_report(results: Results, out: Path) -> Path:
    frames = frames_of(results)
    page = out / "index.html"
    write_atomically(page, _render(grids_of(results.cells), frames, out.absolute()))
    frames.to_csv(out)
    return page


def _render(grids: list[Grid], frames: Frames, out: Path) -> str:
    cells = {cell["id"]: cell for cell in _records(frames.cells)}
    limit = min(max(LOG_BYTES // max(1, 2 * len(cells)), FEWEST_LOG_BYTES), MOST_LOG_BYTES)
    metrics: dict[str, dict[str, dict[str, Record]]] = {}
    for metric in frames.metrics.to_dict("records"):
        by_name = metrics.setdefault(metric["repro"], {})
        by_name.setdefault(metric["metric"], {})[metric["id"]] = metric
    claims = _records(frames.claims)
    sections = [
        {
            "grid": grid,
            "plain": without_crossings(grid),
            "crossings": crossings_of(grid),
            "finding": finding_of(grid),
            "headings": {column: _versions(grid, column) for column in grid.columns},
            "claims": [claim for claim in claims if claim["repro"] == grid.repro.name],
            "metrics": metrics.get(grid.repro.name, {}),
        }
        for grid in grids
    ]
    template = _templates().get_template("page.html")
    return template.render(
        sections=sections,
        cells=cells,
        counts=Counter(cell["verdict"] for cell in cells.values()),
        read_log=lambda path: _log(Path(path), out, limit),
    )


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_without_control_codes,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(marks=MARKS, headline=HEADLINE)
    templates.filters.update(anchor=_anchor, size=human_size, counted=counted, number=_number)
    return templates


def _without_control_codes(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _anchor(name: str) -> str:
    return quote(name, safe="/+@", errors="replace")


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 and abs(value) < 1e15 else f"{value:.4g}"


def _records(frame: pd.DataFrame) -> list[Record]:
    """With None for what is missing, where pandas has NaN."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _versions(grid: Grid, column: Column) -> list[str]:
    packages = next(row[column] for row in grid.rows.values() if column in row).packages
    names = dict.fromkeys([*grid.subjects[:1], "keras", column.backend])
    return [f"{proper_name(name)} {packages[name]}" for name in names if name in packages]


def _log(path: Path, out: Path, limit: int) -> dict[str, Any]:
    link = quote(path.relative_to(out).as_posix()) if path.is_relative_to(out) else None
    try:
        return {"excerpt": excerpt(path, limit), "link": link, "error": None}
    except OSError as error:
        return {"excerpt": None, "link": None, "error": error.strerror}
