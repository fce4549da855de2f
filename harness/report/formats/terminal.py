"""The results in a terminal: a grid and a finding for each repro."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console
from rich.text import Text

from harness.judge.claims import CheckedClaim
from harness.judge.result import Result
from harness.judge.timings import is_timed
from harness.report.formats.answers import printed_lines
from harness.report.formats.suites.terminal import suite_lines
from harness.report.model.caveats import caveat_sentences
from harness.report.model.comparisons import Comparison, comparisons_of
from harness.report.model.findings import finding_of, paragraph
from harness.report.model.grid import Grid, Row, grids_of
from harness.report.model.marks import CLAIM_STATUSES, MARKS
from harness.report.model.outputs import changed_outputs
from harness.report.model.places import Column
from harness.report.model.problems import problems_of
from harness.report.model.status import conclusion_of
from harness.report.model.suites.summary import summaries_of
from harness.report.model.writers import without_writers, writer_grids_of
from harness.spec.verdicts import Verdict
from harness.store.results import Results
from harness.text import counted, one_line, printable

MAX_REASONS = 8
MAX_HEADING_WIDTH = 12
# For what an environment adds to its release, so that `+TF_USE_LEGACY_KERAS=1` stays whole.
MAX_ADDITION_WIDTH = 28
GAP = "  "
# Where a release's version starts in an environment's name.
_BEFORE_A_VERSION = re.compile(r"-(?=\d|latest|nightly)")


def print_results(console: Console, results: Results) -> None:
    """Print each script's grid, reasons and finding, a count of each verdict, and the suites."""
    width, ascii_only = console.width, console.options.ascii_only
    summaries = summaries_of(results.cells)
    scripts = replace(results, cells=[r for r in results.cells if not r.cell.repro.suite])
    if scripts.cells or not summaries:
        _print(console, _lines(scripts, width, ascii_only))
    for summary in summaries:
        # The terminal wraps these, so that pins and ids are copied whole.
        _print(console, suite_lines(summary, width, ascii_only), soft_wrap=True)


def _print(console: Console, lines: Iterable[Text], *, soft_wrap: bool = False) -> None:
    kept = list(lines)
    for line in kept:
        line.rstrip()
    console.print(*kept, sep="\n", soft_wrap=soft_wrap)


def _lines(results: Results, width: int, ascii_only: bool) -> Iterator[Text]:
    marks = {
        verdict: Text(mark.letter if ascii_only else mark.symbol, mark.terminal_style)
        for verdict, mark in MARKS.items()
    }
    for grid in grids_of(results.cells):
        name, title = one_line(grid.repro.name), one_line(grid.repro.title)
        yield Text()
        yield Text.assemble((name, "bold"), f": {title}" if title and title != name else "")
        is_timed_grid = all(is_timed(result.cell) for result in grid.results)
        yield from (_timed_lines if is_timed_grid else _grid_lines)(grid, width, marks)
        if claims := [claim for claim in results.claims if claim.repro == grid.repro.name]:
            yield _claims(claims)
    counts = Counter(result.verdict for result in results.cells)
    yield Text()
    yield Text(GAP).join(Text.assemble(marks[v], f" {counts[v]} {v}") for v in MARKS if counts[v])


def _grid_lines(grid: Grid, width: int, marks: dict[Verdict, Text]) -> Iterator[Text]:
    """A script's grid, what its marks leave unsaid, its finding and its status."""
    if (plain := without_writers(grid)).rows:
        rows = {one_line(grid.row_label(variant)): row for variant, row in plain.rows.items()}
        yield from _table(rows, plain.columns, width, marks)
    for writers in writer_grids_of(grid):
        variant = f"{one_line(grid.row_label(writers.variant))}: " * (len(grid.rows) > 1)
        yield Text(f"{GAP}{variant}written by (rows), read by (columns)", "dim")
        rows = {one_line(writer): row for writer, row in writers.rows.items()}
        yield from _table(rows, writers.readers, width, marks)
    compared = [one for one in comparisons_of(grid) if one.same is not None or one.speeds]
    yield from _comparisons(compared[:MAX_REASONS], width, marks)
    if rest := compared[MAX_REASONS:]:
        yield Text(f"{GAP}and {counted(len(rest), 'more comparison')} in the report")
    yield from _reasons(grid.results, marks)
    yield from _changed_outputs(grid)
    found = conclusion_of(grid)
    # The finding says why a bug is untested, and what to do about it.
    if found.status == "untested":
        yield Text(f"{found.status}: {finding_of(grid)}", "bold")
    else:
        yield from (Text(finding_of(grid)), Text(found.line, "bold"))


def _timed_lines(grid: Grid, width: int, marks: dict[Verdict, Text]) -> Iterator[Text]:
    """A script's answers under --slower. A grid or a finding would only repeat them."""
    yield from _comparisons(comparisons_of(grid), width, marks)
    if caveats := caveat_sentences(grid):
        yield Text(paragraph(caveats))


def _table(
    rows: dict[str, Row],
    columns: list[Column],
    width: int,
    marks: dict[Verdict, Text],
) -> Iterator[Text]:
    """A grid's lines. Columns that do not fit the width continue in another block below.

    `rich.table` takes three times as long, which shows in a run with nothing new.
    """
    label_width = min(max(map(cell_len, rows)), width // 2)
    headings = {column: _heading(column) for column in columns}
    widths = {column: max(map(cell_len, lines)) for column, lines in headings.items()}
    for number, block in enumerate(_blocks(widths, width - label_width - len(GAP))):
        if number:
            yield Text()
        for depth in range(max(len(headings[column]) for column in block)):
            words = [
                set_cell_size("".join(headings[c][depth : depth + 1]), widths[c]) for c in block
            ]
            yield Text(GAP + GAP.join([" " * label_width, *words]), "dim")
        for label, row in rows.items():
            if not any(column in row for column in block):
                continue
            *above, last = chop_cells(label, label_width)
            yield from (Text(GAP + part) for part in above)
            line = Text(GAP + set_cell_size(last, label_width))
            for column in block:
                line.append(GAP).append(marks[row[column].verdict] if column in row else " ")
                line.append(" " * (widths[column] - 1))
            yield line


def _heading(column: Column) -> list[str]:
    """The lines of a column's heading, kept narrow: `keras-3.6` takes two."""
    first, *added = one_line(column.environment).split("+")
    pieces = [(word, MAX_HEADING_WIDTH) for part in first.split(" ") for word in _halves(part)]
    for addition in added:
        words = [addition] if "=" in addition else _BEFORE_A_VERSION.split(addition, maxsplit=1)
        pieces += [(word, MAX_ADDITION_WIDTH) for word in (f"+{words[0]}", *words[1:])]
    pieces += [(word, MAX_HEADING_WIDTH) for word in column.lane.unusual]
    return [line for word, most in pieces for line in chop_cells(word, most) if line] or ["?"]


def _halves(name: str) -> list[str]:
    """A name, split before its version or else at its first hyphen."""
    halves = _BEFORE_A_VERSION.split(name, maxsplit=1)
    return halves if halves[1:] and len(halves[0]) <= MAX_HEADING_WIDTH else name.split("-", 1)


def _blocks(widths: dict[Column, int], room: int) -> list[list[Column]]:
    """The columns, split into blocks that each fit in `room` characters."""
    blocks: list[list[Column]] = []
    left = 0
    for column, width in widths.items():
        if width + len(GAP) > left:
            blocks.append([])
            left = room
        blocks[-1].append(column)
        left -= width + len(GAP)
    return blocks


def _comparisons(
    comparisons: Sequence[Comparison], width: int, marks: dict[Verdict, Text]
) -> Iterator[Text]:
    """Under each reference, its cells with their predictions and any timings."""
    for reference in dict.fromkeys(one.reference for one in comparisons):
        yield Text(GAP + one_line(f"Against {reference}:"))
        for one in (one for one in comparisons if one.reference == reference):
            yield Text.assemble(GAP, marks[one.result.verdict], " ", (one_line(one.name), "bold"))
            yield from _indented(one.predictions, width)
            for speed in one.result.judgement.speeds:
                yield from _indented(speed.in_brief, width)
                yield from _indented(speed.figures, width, "dim")


def _indented(text: str, width: int, style: str = "") -> Iterator[Text]:
    """A cell's detail, wrapped so that it stays under the cell's name."""
    lines = textwrap.wrap(
        one_line(text),
        width,
        initial_indent=2 * GAP,
        subsequent_indent=3 * GAP,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return (Text(line, style) for line in lines)


def _changed_outputs(grid: Grid) -> Iterator[Text]:
    """Both sides of each change of output."""
    changes = changed_outputs(grid)
    for change in changes[:MAX_REASONS]:
        yield Text(GAP + one_line(f"The output changes {change.place}:"))
        for name, _, lines in change.sides:
            yield Text(2 * GAP + one_line(name), "dim")
            yield from (Text(printable(line)) for line in printed_lines(lines, 3 * GAP))
    if len(changes) > MAX_REASONS:
        yield Text(f"{GAP}and {counted(len(changes) - MAX_REASONS, 'more change')} in the report")


def _reasons(results: Sequence[Result], marks: dict[Verdict, Text]) -> Iterator[Text]:
    """A line for each reason why cells failed or were unavailable."""
    groups = problems_of(results)
    for (verdict, _), group in list(groups.items())[:MAX_REASONS]:
        names = list(dict.fromkeys(result.cell.environment.name for result in group))
        where = ", ".join(names) if len(names) <= 3 else counted(len(names), "environment")
        if len(group) > 1:
            where = f"{counted(len(group), 'cell')} on {where}"
        yield Text.assemble(
            GAP, marks[verdict], " ", one_line(f"{where}: {group[0].judgement.reason}")
        )
    if len(groups) > MAX_REASONS:
        yield Text(f"{GAP}and {counted(len(groups) - MAX_REASONS, 'more reason')} in the report")


def _claims(claims: Sequence[CheckedClaim]) -> Text:
    counts: Counter[str] = Counter(claim.status for claim in claims)
    return Text("Claims: " + ", ".join(f"{counts[s]} {s}" for s in CLAIM_STATUSES if counts[s]))
