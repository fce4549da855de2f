"""The table as it is shown: titled sections, in which rows stand under their reason."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from harness.report.model.suites.groups import KIND_TITLES, Group
from harness.report.model.suites.headline import names_of
from harness.report.model.suites.states import FAILING
from harness.report.model.suites.summary import SuiteSummary
from harness.report.model.suites.table import Row, count_of, many, where_tried
from harness.text import listed, one_line

MAX_PLACES = 3


class Block(NamedTuple):
    """Rows with one reason. A block of passing tests has none."""

    reason: str
    # Where in the user's code, in words: `src/model.py:12 and 3 more places`. It may be empty.
    where: str
    rows: list[Row]


class Section(NamedTuple):
    """Blocks of one kind."""

    title: str
    blocks: list[Block]


def open_sections(summary: SuiteSummary) -> list[Section]:
    """The rows that need a look: those that fail, and those that only some columns run."""
    sections = []
    for kind, own in groupby(summary.groups, lambda group: group.kind):
        groups = list(own)
        rows = {row.id: row for group in groups for row in group.rows}
        blocks = [Block(_reason(g, summary), _where(g.places), g.rows) for g in groups]
        title = KIND_TITLES[kind].replace("everywhere", where_tried(list(rows.values())))
        sections.append(Section(f"{title}: {count_of(rows.values())}", blocks))
    if rows_left_out := summary.uneven:
        title = f"Skipped or not collected in places: {count_of(rows_left_out)}"
        sections.append(Section(title, _by_reason(rows_left_out)))
    return sections


def folded_sections(summary: SuiteSummary) -> list[Section]:
    """The rows that are the same everywhere, so that a count says enough."""
    sections = []
    if steady := summary.steady:
        where = f" {where_tried(steady)}" * (len(summary.columns) > 1)
        title = f"{count_of(steady)} {'pass' if steady[1:] else 'passes'}{where}"
        sections.append(Section(title, [Block("", "", steady)]))
    if rows := summary.never_ran:
        skipped = all("skipped" in row.states for row in rows)
        how = f"{'is' if len(rows) == 1 else 'are'} skipped" if skipped else "did not run"
        where = (" everywhere" if skipped else " anywhere") * (len(summary.columns) > 1)
        sections.append(Section(f"{count_of(rows)} {how}{where}", _by_reason(rows)))
    return sections


def _reason(group: Group, summary: SuiteSummary) -> str:
    """The group's reason, with its columns if some of its rows' failures have another."""
    entries = (pair for row in group.rows for pair in enumerate(row.entries))
    if all(index in group.columns for index, entry in entries if entry.state in FAILING):
        return one_line(group.reason)
    columns = names_of([summary.standings[index] for index in sorted(group.columns)])
    return one_line(f"On {columns}: {group.reason}")


def _where(places: Sequence[str]) -> str:
    rest = [many(len(places) - MAX_PLACES, "more place")] * (len(places) > MAX_PLACES)
    return one_line(listed([*places[:MAX_PLACES], *rest]))


def _by_reason(rows: Sequence[Row]) -> list[Block]:
    """Rows under the reason why they did not run. The suite's own reason is the one to give."""
    blocks: dict[str, list[Row]] = {}
    for row in rows:
        entries = [entry for entry in row.entries if entry.state != "passed"]
        entry = min(entries, key=lambda entry: entry.state == "not run")
        blocks.setdefault(one_line(entry.case.reason) or entry.state, []).append(row)
    return [Block(reason, "", own) for reason, own in blocks.items()]
