"""A suite's summary as Markdown, for report.md and the summary of a CI job."""

import shlex
from collections.abc import Iterator

from harness.report.formats.markup import code_block, code_span, escaped, table
from harness.report.model.suites.pins import Pins
from harness.report.model.suites.sections import Section, folded_sections, open_sections
from harness.report.model.suites.states import STATE_MARKS
from harness.report.model.suites.summary import SuiteSummary
from harness.report.model.suites.table import count_of, many
from harness.report.privacy import scrubbed_start, shareable

# For each section, and for each reason, so that the text fits in a comment.
MAX_REASONS, MAX_ROWS = 12, 8
MAX_REASON = 400


def suite_blocks(summary: SuiteSummary) -> Iterator[str]:
    """The summary's paragraphs and tables, the most important first."""
    yield f"## {escaped(summary.title)}"
    first, *rest = map(escaped, summary.headline)
    yield f"**{first}**"
    if rest:
        yield "\n".join(f"- {sentence}" for sentence in rest)
    for pins in summary.pins:
        yield from _pins(pins)
    yield _counts(summary)
    headings = ["Test", *(" ".join(column.heading) for column in summary.columns)]
    for section in open_sections(summary):
        yield from _section(section, headings)
    if folded := folded_sections(summary):
        yield " ".join(f"{escaped(section.title)}." for section in folded)


def _pins(pins: Pins) -> Iterator[str]:
    yield escaped(f"{pins.title}:")
    settings = [f"# export {name}={shlex.quote(value)}" for name, value in pins.variables.items()]
    yield code_block(shareable("\n".join([*pins.requirements, *settings])), "text")
    if pins.warning:
        yield escaped(pins.warning)


def _counts(summary: SuiteSummary) -> str:
    standings = summary.standings
    rows = [
        [one.column.label, *(f"{one.counts[state]:,}" for state in summary.states)]
        for one in standings
    ]
    headings = [f"{STATE_MARKS[state].symbol} {state}" for state in summary.states]
    return table(["Environment", *headings], rows)


def _section(section: Section, headings: list[str]) -> Iterator[str]:
    yield f"### {escaped(section.title)}"
    for reason, where, rows in section.blocks[:MAX_REASONS]:
        place = f" at {escaped(where)}" if where else ""
        yield code_span(scrubbed_start(reason, MAX_REASON)) + place
        yield table(
            headings,
            (
                [row.id, *(STATE_MARKS[e.state].symbol for e in row.entries)]
                for row in rows[:MAX_ROWS]
            ),
        )
        if rest := rows[MAX_ROWS:]:
            yield f"And {count_of(rest)} more, in tests.csv."
    if blocks := section.blocks[MAX_REASONS:]:
        yield f"And {many(len(blocks), 'more reason')}, in tests.csv."
