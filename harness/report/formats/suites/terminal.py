"""A suite's summary in a terminal: the answer, the pins, and the tests that need a look."""

import shlex
from collections.abc import Iterator, Sequence
from textwrap import TextWrapper

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from harness.report.model.suites.pins import Pins
from harness.report.model.suites.sections import Section, folded_sections, open_sections
from harness.report.model.suites.states import STATE_MARKS, State
from harness.report.model.suites.summary import SuiteSummary
from harness.report.model.suites.table import Row, count_of, many
from harness.text import one_line, shortened

# For each section, and for each reason. The report has the rest.
MAX_REASONS, MAX_ROWS = 8, 5
MAX_REASON = 300
GAP = "  "


def suite_lines(summary: SuiteSummary, width: int, ascii_only: bool) -> Iterator[Text]:
    """The summary's lines, for a terminal of this width."""
    marks = {
        state: Text(mark.letter if ascii_only else mark.symbol, mark.terminal_style)
        for state, mark in STATE_MARKS.items()
    }
    yield Text()
    yield Text(one_line(summary.title), "bold")
    yield from (Text(sentence, "" if i else "bold") for i, sentence in enumerate(summary.headline))
    for pins in summary.pins:
        yield from _pins(pins)
    sections = open_sections(summary)
    table = _Table(summary, sections, marks, width)
    yield Text()
    yield from _counts(summary, marks, numbered=table.is_numbered and bool(sections))
    for section in sections:
        yield from table.lines(section, with_headings=section is sections[0])
    if sections and (folded := folded_sections(summary)):
        yield Text()
        yield Text(" ".join(f"{section.title}." for section in folded))


def _pins(pins: Pins) -> Iterator[Text]:
    yield Text()
    yield Text(one_line(f"{pins.title}:"))
    yield Text(GAP + one_line(" ".join(pins.requirements)))
    for name, value in pins.variables.items():
        yield Text(GAP + one_line(f"export {name}={shlex.quote(value)}"))
    if pins.warning:
        yield Text(GAP + pins.warning, "dim")


def _counts(summary: SuiteSummary, marks: dict[State, Text], *, numbered: bool) -> Iterator[Text]:
    """A line for each column. It is also the key to the marks, and to the columns' numbers."""
    present = summary.states
    widths = {s: max(len(f"{one.counts[s]:,}") for one in summary.standings) for s in present}
    for number, standing in enumerate(summary.standings, 1):
        line = Text(GAP + f"{number:>2}{GAP}" * numbered)
        for state in present:
            count = standing.counts[state]
            words = f" {count:>{widths[state]},} {state}{GAP}"
            line.append(marks[state] + words if count else " " * (1 + len(words)))
        yield line.append(one_line(standing.column.label))


class _Table:
    """Draws rows as an id and a mark for each column, under the columns' releases or numbers."""

    def __init__(
        self,
        summary: SuiteSummary,
        sections: Sequence[Section],
        marks: dict[State, Text],
        width: int,
    ) -> None:
        self._marks = marks
        self._wrapper = TextWrapper(width, GAP, GAP, break_long_words=False, break_on_hyphens=False)
        self._headings = [list(map(one_line, column.heading)) for column in summary.columns]
        self.is_numbered = sum(map(_heading_width, self._headings)) > width // 2
        if self.is_numbered:
            self._headings = [[str(number + 1)] for number in range(len(summary.columns))]
        self._widths = list(map(_heading_width, self._headings))
        blocks = (block for section in sections for block in section.blocks[:MAX_REASONS])
        ids = [2 * GAP + one_line(row.id) for block in blocks for row in _first_rows(block.rows)]
        longest = max(map(cell_len, [*ids, *(one.title for one in sections[:1])]), default=0)
        self._left = max(min(longest, width - sum(self._widths)), 2 * len(GAP))

    def lines(self, section: Section, *, with_headings: bool) -> Iterator[Text]:
        yield Text()
        if not with_headings:
            yield Text(section.title, "bold")
        for depth in range(max(map(len, self._headings)) * with_headings):
            words = [Text("".join(lines[depth : depth + 1]), "dim") for lines in self._headings]
            yield from self._line(Text(section.title * (depth == 0), "bold"), words)
        for reason, where, rows in section.blocks[:MAX_REASONS]:
            yield from map(Text, self._wrapper.wrap(shortened(reason, MAX_REASON)))
            if where:
                yield Text(f"{GAP}at {where}", "dim")
            shown = _first_rows(rows)
            for row in shown:
                yield from self._row(row)
            if rest := rows[len(shown) :]:
                yield Text(f"{2 * GAP}and {count_of(rest)} more", "dim")
        if blocks := section.blocks[MAX_REASONS:]:
            yield Text(f"{GAP}and {many(len(blocks), 'more reason')} in the report", "dim")

    def _row(self, row: Row) -> Iterator[Text]:
        marks = [self._marks[entry.state] for entry in row.entries]
        return self._line(Text(2 * GAP + one_line(row.id)), marks)

    def _line(self, start: Text, fields: list[Text]) -> Iterator[Text]:
        """A line of the table. A start that is too long stays whole, on a line of its own."""
        if start.cell_len > self._left:
            yield start
            start = Text()
        line = Text.assemble(start, " " * (self._left - start.cell_len))
        for field, width in zip(fields, self._widths, strict=True):
            line.append(GAP).append(field).append(
                set_cell_size("", width - len(GAP) - field.cell_len)
            )
        yield line


def _first_rows(rows: list[Row]) -> list[Row]:
    """A line that counts the rest is no shorter than one more row."""
    return rows if len(rows) <= MAX_ROWS + 1 else rows[:MAX_ROWS]


def _heading_width(lines: list[str]) -> int:
    return len(GAP) + max(map(cell_len, lines))
