"""The step summary for GitHub Actions. It is cut to fit, or GitHub would drop all of it."""

from collections import Counter
from collections.abc import Iterator

from harness.report.formats.markdown import grid_table
from harness.report.formats.markup import escaped
from harness.report.formats.suites.markdown import suite_blocks
from harness.report.model.findings import finding_of
from harness.report.model.grid import script_grids_of
from harness.report.model.marks import MARKS
from harness.report.model.status import conclusion_of
from harness.report.model.suites.summary import summaries_of
from harness.store.results import Results

LIMIT_BYTES = 1024 * 1024
CUT = "\n\n**Cut here, to fit GitHub's limit.** The rest is in index.html and changes.md.\n"


def step_summary(results: Results, changes: str = "", room: int = LIMIT_BYTES) -> bytes:
    """The summary in at most `room` bytes: the Markdown in `changes`, findings and grids."""
    kept, left = [], room - len(CUT)
    for section in _sections(results, changes):
        data = section.encode(errors="replace")
        left -= len(data)
        if left < 0:
            kept.append(CUT.encode() if room >= len(CUT) else b"")
            break
        kept.append(data)
    return b"".join(kept)


def _sections(results: Results, changes: str) -> Iterator[str]:
    # A line at a time, so that a very long list of changes keeps its start.
    yield from (f"{line}\n" for line in changes.split("\n"))
    for summary in summaries_of(results.cells):
        yield from (f"\n{block}\n" for block in suite_blocks(summary))
    if not (grids := script_grids_of(results.cells)):
        return
    counts = Counter[str](result.verdict for grid in grids for result in grid.results)
    totals = [f"{mark.symbol} {counts[v]} {v}" for v, mark in MARKS.items() if counts[v]]
    yield f"\n## Findings\n\n{', '.join(totals)}\n\n"
    for grid in grids:
        yield f"- **{escaped(grid.repro.title)}**, {escaped(conclusion_of(grid).line)}\n"
    for grid in grids:
        title, finding = escaped(grid.repro.title), escaped(finding_of(grid))
        yield f"\n## {title}\n\n{finding}\n\n{grid_table(grid)}\n"
