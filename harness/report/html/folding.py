"""A log made readable: each progress bar drawn once, and routine messages folded away."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, groupby
from pathlib import Path
from typing import Literal

from harness.judge.events import Event, parse_events
from harness.report.model.logs import redraws
from harness.report.privacy import scrub
from harness.text import decode, printable

Kind = Literal["plain", "matched", "noise", "cut"]

# Most of a long log is redrawn progress bars, so this many times more is read than is shown.
READ_AHEAD = 8

_COUNTER = re.compile(r" *\d+/")
_TIMESTAMP = re.compile(r"(?:\d{4}-\d\d-\d\d|[IWEF]\d{4}) [\d:.]{8,30} (?: {0,9}\d{1,20} )?")
_ZEROS = str.maketrans("123456789", "0" * 9)
_ROUTINE = {("native", "info"), ("native", "warning"), ("logging", "info"), ("logging", "debug")}

_scrub = lru_cache(maxsize=4096)(scrub)


@dataclass(frozen=True)
class Block:
    """Neighbouring lines of a log that are shown in the same way."""

    kind: Kind
    # Printable and scrubbed.
    lines: list[str]


def folded_log(path: Path, limit: int, matched: Sequence[str]) -> list[Block]:
    """A log in about `limit` characters, with the lines in `matched` marked.

    A longer log loses its middle. More of the end is kept, since that is where a failure shows.
    """
    room = limit * READ_AHEAD // 2
    with path.open("rb") as log:
        size = os.fstat(log.fileno()).st_size
        parts = [log.read(size if size <= 2 * room else room)]
        if size > 2 * room:
            log.seek(size - room)
            parts.append(log.read(room))
    lines = [line for part in parts for line in _with_bars_drawn_once(decode(part))]
    if len(parts) == 1 and sum(map(len, lines)) <= limit:
        return _blocks([_scrubbed(line) for line in lines], matched)
    # Scrubbed before a line is shortened, since half a secret would not be recognised.
    start, end = limit // 3, limit - limit // 3
    head = _fitting(lines[: max(1, len(lines) // 2)], start)
    tail = _fitting((lines[len(head) :] or lines)[::-1], end)[::-1]
    return [
        *_blocks([_scrubbed(line)[:start] for line in head], matched),
        Block("cut", [f"[cut here: the whole log has {size:,} bytes]"]),
        *_blocks([_scrubbed(line)[-end:] for line in tail], matched),
    ]


def _fitting(lines: list[str], room: int) -> list[str]:
    """The first lines that fit, and at least one."""
    ends = accumulate(len(line) + 1 for line in lines)
    return lines[: max(1, sum(end <= room for end in ends))]


def _with_bars_drawn_once(log: str) -> list[str]:
    lines: list[str] = []
    last = None
    for text in printable(log).split("\n"):
        if not text.strip():
            continue
        bar = _only_event(text) if _COUNTER.match(text) else None
        if last and bar and redraws(last, bar):
            lines.pop()
        lines.append(text)
        last = bar
    return lines


def _blocks(lines: list[str], matched: Sequence[str]) -> list[Block]:
    blocks = []
    for kind, run in groupby(lines, lambda line: _kind(line, matched)):
        texts = list(run)
        blocks.append(Block("plain" if kind == "noise" and len(texts) == 1 else kind, texts))
    return blocks


def _kind(line: str, matched: Sequence[str]) -> Kind:
    """How a line is shown. Errors, and warnings from Python code, are never folded away."""
    if any(part in line for part in matched if part):
        return "matched"
    return "noise" if _is_routine(undated(line)) else "plain"


def undated(line: str) -> str:
    """A line with its timestamp zeroed. Most lines then recur in every cell, and hit the caches."""
    stamp = _timestamp(line)
    return stamp.translate(_ZEROS) + line[len(stamp) :]


def _timestamp(line: str) -> str:
    return match[0] if (match := _TIMESTAMP.match(line)) else ""


def _scrubbed(line: str) -> str:
    stamp = _timestamp(line)
    return stamp + _scrub(line[len(stamp) :])


@lru_cache(maxsize=4096)
def _is_routine(line: str) -> bool:
    event = _only_event(line)
    return event is not None and (event.kind, event.level) in _ROUTINE


def _only_event(line: str) -> Event | None:
    events = list(parse_events(line))
    return events[0] if len(events) == 1 else None
