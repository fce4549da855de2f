"""The distinct events of a stored log, limited in number."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.judge.events import Event, parse_events
from harness.text import decode

# When a log has too many events, lower ranks are kept first. Any other kind has rank 1.
_RANK = {"traceback": 0, "progress": 2}


@dataclass
class Repeated:
    """An event that stands for all like it in a log: a first message, or a bar's last state."""

    event: Event
    count: int = 1


def distinct_events(path: Path, limit: int) -> tuple[list[Repeated], int]:
    """At most `limit` distinct events in the log's order, and how many events did not fit."""
    messages: dict[tuple[str, ...], Repeated] = {}
    bars: list[Repeated] = []
    left_out, last = 0, None
    for event in parse_events(decode(path.read_bytes())):
        if event.progress:
            if last and redraws(last.event, event):
                last.event, last.count = event, last.count + 1
            elif len(bars) < limit:
                bars.append(last := Repeated(event))
            else:
                left_out, last = left_out + 1, None
        elif (key := (event.kind, event.level, event.source, event.normalised)) in messages:
            messages[key].count += 1
        elif len(messages) < limit or (event.kind == "traceback" and len(messages) < 2 * limit):
            messages[key] = Repeated(event)
        else:
            left_out += 1
    ranked = sorted([*messages.values(), *bars], key=lambda row: _RANK.get(row.event.kind, 1))
    kept = sorted(ranked[:limit], key=lambda row: row.event.line)
    return kept, left_out + _total(ranked[limit:])


def _total(rows: Iterable[Repeated]) -> int:
    return sum(row.count for row in rows)


def redraws(earlier: Event, later: Event) -> bool:
    """Whether `later` redraws the progress bar of `earlier`, and does not start a new one."""
    before, after = earlier.progress, later.progress
    if not (before and after) or before.total not in (None, after.total):
        return False
    return before.step < after.step or before.step == after.step != before.total
