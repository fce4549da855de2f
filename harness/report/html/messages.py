"""Which log messages came and went across releases, declared as a symptom or not."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal

from harness.judge.result import Result
from harness.plan.cell import Lane
from harness.report.frames import Frames
from harness.report.privacy import scrub
from harness.text import listed, one_line, shortened

MAX_CHANGING, MAX_STEADY, MAX_SPANS, MAX_TEXT = 12, 5, 12, 220

# Lower ranks are listed first. Any other level has rank 1.
_RANK = {"fatal": 0, "error": 0, "warning": 0}

State = Literal["seen", "absent", "unknown"]


@dataclass(frozen=True)
class Span:
    """Neighbouring releases that agree about a message."""

    state: State
    releases: str
    # A cell whose log shows it.
    cell: str | None


@dataclass(frozen=True)
class Message:
    """One log message, and the releases that do and do not print it."""

    text: str
    level: str
    in_symptom: bool
    variants: str
    spans: list[Span]
    more_spans: int


@dataclass(frozen=True)
class Messages:
    """A repro's messages: those that came or went, and those with no change seen."""

    changing: list[Message]
    steady: list[Message]
    left_out: int


def messages_for(frames: Frames, repro_name: str) -> Messages | None:
    """The messages in one repro's logs. None if there are none."""
    grid, events = frames.grids[repro_name], frames.events
    own = events[(events["repro"] == repro_name) & (events["kind"] != "progress")]
    results = {r.cell.id: r for r in grid.results if r.verdict != "unavailable"}
    # A message counts as absent only from a whole log of a script that did not fail.
    partial = set(own["id"][own["kind"] == "cut"])
    complete: dict[tuple[str, Lane], set[str]] = {}
    for result in results.values():
        if result.verdict != "failed" and result.cell.id not in partial:
            complete.setdefault(_series(result), set()).add(result.cell.environment.name)
    groups: dict[str, list[Any]] = {}
    for row in own[["id", "kind", "level", "message", "normalised"]].itertuples():
        if row.kind != "cut" and row.id in results:
            groups.setdefault(_gist(str(row.normalised)), []).append(row)
    labels = frames.releases(repro_name)
    changing: list[tuple[Any, list[Result], set[str]]] = []
    steady: list[tuple[Any, list[Result], set[str]]] = []
    for rows in sorted(groups.values(), key=lambda r: (_RANK.get(r[0].level, 1), -len(r))):
        showing = [results[row.id] for row in rows]
        tried = set[str]().union(*(complete.get(one, ()) for one in set(map(_series, showing))))
        gone = tried - {result.cell.environment.name for result in showing}
        (changing if gone else steady).append((rows[0], showing, tried))
    if not groups:
        return None
    kept = changing[:MAX_CHANGING], steady[:MAX_STEADY]
    first, second = ([_message(*found, labels) for found in part] for part in kept)
    return Messages(first, second, len(groups) - len(first) - len(second))


@lru_cache(maxsize=1024)
def _gist(message: str) -> str:
    """The key that groups messages. It ignores counts, and a long tail that may be reworded."""
    return re.sub(r"\b\d+\b", "0", message)[:MAX_TEXT]


def _series(result: Result) -> tuple[str, Lane]:
    """A cell's variant and lane. A message is missed only in a series that prints it elsewhere."""
    return result.cell.variant, result.cell.lane


def _message(event: Any, showing: list[Result], tried: set[str], labels: dict[str, str]) -> Message:
    """One message. `showing` printed it, and `tried` names the environments that could have."""
    cells = {result.cell.environment.name: result.cell.id for result in reversed(showing)}

    def state(name: str) -> State:
        return "seen" if name in cells else "absent" if name in tried else "unknown"

    spans = []
    for found, run in groupby(labels, state):
        names = list(run)
        ends = [labels[name] for name in names]
        releases = f"{ends[0]} to {ends[-1]}" if len(ends) > 2 else listed(ends)
        spans.append(Span(found, releases, cells.get(names[0])))
    variants = list(dict.fromkeys(result.cell.variant for result in showing))
    start = event.message.strip()[:60]
    return Message(
        text=shortened(scrub(one_line(event.message)), MAX_TEXT),
        level=event.level,
        in_symptom=bool(start) and any(start in m for r in showing for m in r.judgement.matched),
        variants=listed(variants) if len(variants) <= 3 else f"{len(variants)} variants",
        spans=spans[:MAX_SPANS],
        more_spans=len(spans[MAX_SPANS:]),
    )
