"""A log as a person wants to read it: bars drawn once, and routine messages folded away."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal

from harness.judge.events import Event, parse_events
from harness.report.logs import continues
from harness.report.privacy import scrub
from harness.report.text import printable

Kind = Literal["plain", "matched", "noise", "cut"]

# Most of a long log is bars, so more is read than can be shown.
READ_AHEAD = 8
FEWEST_FOLDED = 2


@dataclass(frozen=True)
class Block:
    kind: Kind
    lines: list[str]


def folded_log(path: Path, limit: int, matched: Sequence[str]) -> list[Block]:
    """About `limit` characters at most. The end gets more, since that is where a failure is."""
    room = limit * READ_AHEAD // 2
    with path.open("rb") as log:
        size = os.fstat(log.fileno()).st_size
        parts = [log.read(size if size <= 2 * room else room)]
        if size > 2 * room:
            log.seek(size - room)
            parts.append(log.read(room))
    lines = [line for part in parts for line in _lines(part, matched)]
    if len(parts) > 1 or sum(len(text) for _, text in lines) > limit:
        head = _first(lines[: max(1, len(lines) // 2)], limit // 3)
        backwards = [(kind, text[::-1]) for kind, text in reversed(lines[len(head) :] or lines)]
        tail = [(kind, text[::-1]) for kind, text in _first(backwards, limit * 2 // 3)]
        lines = [*head, ("cut", f"[cut here: the whole log has {size:,} bytes]"), *tail[::-1]]
    blocks = []
    for kind, run in groupby(lines, lambda line: line[0]):
        texts = [text for _, text in run]
        too_few = kind == "noise" and len(texts) < FEWEST_FOLDED
        blocks.append(Block("plain" if too_few else kind, texts))
    return blocks


def _first(lines: Sequence[tuple[Kind, str]], room: int) -> list[tuple[Kind, str]]:
    kept: list[tuple[Kind, str]] = []
    for kind, text in lines:
        if len(text) > room:
            return kept or [(kind, text[:room])]
        kept.append((kind, text))
        room -= len(text) + 1
    return kept


def _lines(data: bytes, matched: Sequence[str]) -> Iterator[tuple[Kind, str]]:
    bar: Event | None = None
    drawing = ""
    for text in scrub(printable(data.decode(errors="replace").replace("\r", "\n"))).split("\n"):
        if not text.strip():
            continue
        is_matched = any(part in text for part in matched if part)
        events = [] if is_matched else list(parse_events(text.encode()))
        event = events[0] if len(events) == 1 else None
        if bar and not (event and continues(bar, event)):
            yield "plain", drawing
        bar, drawing = event if event and event.progress else None, text
        if not bar:
            yield "matched" if is_matched else "noise" if _is_routine(event) else "plain", text
    if bar:
        yield "plain", drawing


def _is_routine(event: Event | None) -> bool:
    """Errors, and warnings from Python code, stay in sight."""
    if event is None:
        return False
    return event.level in ("debug", "info") or (event.kind, event.level) == ("native", "warning")
