"""What changed between two runs, as text, Markdown and JSON, and as a repro's history."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from harness.files import write_atomically
from harness.history.compare import Diff, Moment
from harness.history.known import CellChange, Kind
from harness.plan.cell import CellId
from harness.report.formats.json import FORMAT
from harness.report.formats.markup import escaped
from harness.report.privacy import scrub, scrubbed
from harness.text import counted, one_line, shortened, some_of

MAX_MOVED, MAX_METRICS, MAX_CELLS, MAX_TESTS, MAX_REASON_LENGTH = 8, 8, 50, 5, 400

TITLES: dict[Kind, str] = {
    "reproduced": "Newly reproduced",
    "fixed": "Newly fixed",
    "failing": "Failing in a new way",
    "recovered": "No longer failing",
    "metric": "A metric changed",
    "edited": "The script, its symptom or the rules changed",
}


def headline(diff: Diff) -> str:
    """The first line of a diff: how many changes were confirmed, and since when."""
    if diff.since is None:
        return "This is the first complete run of these cells, so there is nothing to compare."
    count = counted(len(diff.changes), "confirmed change")
    return f"{count if diff.changes else 'No confirmed change'} since {_minute(diff.since)}."


def diff_text(diff: Diff) -> str:
    """What changed between runs, for a terminal."""
    lines = [headline(diff)]
    for title, changes in _groups(diff):
        lines += ["", title, *_bullets(changes, "  ", lambda text: scrub(one_line(text)))]
    return "\n".join(lines)


def diff_markdown(diff: Diff) -> str:
    """What changed between runs, for a CI summary or an issue."""
    lines = ["## Changes", "", headline(diff)]
    for title, changes in _groups(diff):
        lines += ["", f"### {title}", "", *_bullets(changes, "- ", escaped)]
    return "\n".join(lines) + "\n"


def write_changes(diff: Diff, out: Path) -> None:
    """Write changes.md in the output folder."""
    write_atomically(out / "changes.md", diff_markdown(diff))


def diff_json(diff: Diff, *, unfinished: bool = False) -> dict[str, Any]:
    """What `diff --json` and `nightly --json` print."""
    lists = ("changes", "unconfirmed", "flaky", "missing", "edited")
    found = {name: [_change_json(change) for change in getattr(diff, name)] for name in lists}
    runs = {"run": diff.run, "since": diff.since}
    return {"format": FORMAT, **runs, **found, "unfinished": unfinished}


def history_of(moments: Sequence[Moment], repro: str) -> list[dict[str, Any]]:
    """The rows of a repro's History on the page. Cells that changed alike in one run share one."""
    rows: dict[object, dict[str, Any]] = {}
    for moment in moments:
        change = moment.change
        if CellId.parse(change.id).repro == repro:
            row = {"day": moment.started[:10], "title": TITLES[change.kind], "cells": []}
            row["detail"] = detail = _detail(change)
            rows.setdefault((moment.run, change.kind, detail), row)["cells"].append(change.id)
    return list(rows.values())


def _groups(diff: Diff) -> Iterator[tuple[str, list[CellChange]]]:
    groups = {title: [c for c in diff.changes if c.kind == kind] for kind, title in TITLES.items()}
    groups |= {
        TITLES["edited"]: diff.edited,
        "Not confirmed by a rerun": diff.unconfirmed,
        "Flaky": diff.flaky,
        "No evidence": [c for c in diff.missing if not c.no_wheel],
        "Ran before, and now has no wheel for this platform": [
            c for c in diff.missing if c.no_wheel == "lost"
        ],
        "Left out, with no wheel for this platform": [
            c for c in diff.missing if c.no_wheel == "lacking"
        ],
    }
    return ((f"{title} ({len(found)})", found) for title, found in groups.items() if found)


def _bullets(changes: list[CellChange], bullet: str, escape: Callable[[str], str]) -> Iterator[str]:
    by_column = changes[0].no_wheel is not None
    lines = _columns(changes) if by_column else [f"{c.id}: {_detail(c)}" for c in changes]
    for line in lines[:MAX_CELLS]:
        yield bullet + escape(line)
    if len(lines) > MAX_CELLS:
        yield f"{bullet}and {len(lines) - MAX_CELLS} more, which --json lists"


def _columns(changes: list[CellChange]) -> list[str]:
    """A line for each environment and reason, since a missing wheel costs a whole column."""
    counts = Counter((CellId.parse(change.id).environment, change.reason) for change in changes)
    return [
        f"{environment}, {counted(count, 'cell')}: {shortened(reason, MAX_REASON_LENGTH)}"
        for (environment, reason), count in counts.items()
    ]


def _detail(change: CellChange) -> str:
    """How a cell changed, why, and which packages moved to another version meanwhile."""
    verdicts = " → ".join(filter(None, (change.before, change.after)))
    if change.tests:
        verdicts = f"{some_of(change.tests, MAX_TESTS)}: {verdicts}"
    parts = [] if change.kind == "metric" else [verdicts]
    text = ", ".join([*parts, *map(str, change.metrics[:MAX_METRICS])])
    if len(change.metrics) > MAX_METRICS:
        text += f" and {len(change.metrics) - MAX_METRICS} more"
    if change.reason:
        text += f" ({shortened(change.reason, MAX_REASON_LENGTH)})"
    if change.moved:
        text += f"; moved: {', '.join(map(str, change.moved[:MAX_MOVED]))}"
    if len(change.moved) > MAX_MOVED:
        text += f" and {len(change.moved) - MAX_MOVED} more"
    return text


def _change_json(change: CellChange) -> dict[str, Any]:
    return {
        "id": change.id,
        "from": change.before,
        "to": change.after,
        "kind": change.kind,
        "reason": scrubbed(change.reason),
        "moved": {m.name: {"from": m.before, "to": m.after} for m in change.moved},
        "metrics": {
            m.name: {"from": _finite(m.before), "to": _finite(m.after)} for m in change.metrics
        },
        "no_wheel": change.no_wheel,
        "tests": scrubbed(list(change.tests)),
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _minute(started: str) -> str:
    return f"{started[:16].replace('T', ' ')} UTC"
