"""A log as events: framework messages, Python warnings, tracebacks and progress bars."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from harness.frameworks.logs import BAR_PACE, BAR_SOURCE, BAR_START, BAR_VALUE, MESSAGE_PREFIX
from harness.judge.signature import normalise
from harness.text import plain

Kind = Literal["native", "logging", "warning", "traceback", "progress"]

MAX_MESSAGE = 2000

_LEVELS = {"D": "debug", "I": "info", "W": "warning", "E": "error", "F": "fatal", "C": "fatal"}

# Every repeat is bounded, or is tried from one place only, so that time stays linear.
_WARNING = re.compile(r"(?:(?P<place>.{1,500}?:\d{1,7}): )?(?P<type>\w{0,80}Warning): ")
_TRACEBACK = "Traceback (most recent call last):"
_FRAME = re.compile(r'\s+File "([^"]{1,500})", line (\d{1,7})')
_MILLISECONDS = {"s": 1000, "ms": 1, "us": 0.001, "µs": 0.001}

_normalise = lru_cache(maxsize=1024)(normalise)


@dataclass(frozen=True)
class Progress:
    """One drawing of a Keras progress bar."""

    step: int
    # None while Keras does not know the length of the data.
    total: int | None
    ms_per_step: float | None = None
    values: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Event:
    """One message, warning, traceback or drawing of a progress bar in a log."""

    kind: Kind
    level: str
    # A file and line, or a logger's name.
    source: str
    message: str
    # The line on which it starts, from 1. A bar that is redrawn in place stays on one line.
    line: int
    progress: Progress | None = None

    @property
    def normalised(self) -> str:
        """Its message, less the paths, addresses, times and ids that differ between runs."""
        if self.progress:
            return " ".join(["progress", *self.progress.values])
        return _normalise(self.message)


def parse_events(log: str) -> Iterator[Event]:
    """A log's events, in the order in which they end. A line of no known form gives none."""
    # Where the traceback that is being read began, or 0 outside one, and its last frame so far.
    traceback_line, frame = 0, ""
    for number, text in _lines(log):
        prefix = MESSAGE_PREFIX.search(text)
        if traceback_line and not (prefix and prefix.start() == 0) and text != _TRACEBACK:
            if not text[0].isspace():
                yield Event("traceback", "error", frame, text[:MAX_MESSAGE], traceback_line)
                traceback_line = 0
            elif place := _FRAME.match(text):
                frame = f"{place[1]}:{place[2]}"
            continue
        # Whatever interrupts a progress bar is written straight after it.
        starts_traceback = text.endswith(_TRACEBACK) and (
            text == _TRACEBACK or bool(BAR_START.match(text))
        )
        before = text.removesuffix(_TRACEBACK) if starts_traceback else text
        if BAR_START.match(before):
            yield from _bar(before[: prefix.start()] if prefix else before, number)
        elif (warning := _warning(text, number)) and not (prefix and prefix.start() == 0):
            yield warning
            continue
        if prefix:
            yield _logged_message(prefix, text, number)
        elif starts_traceback:
            if traceback_line:
                yield Event("traceback", "error", frame, _TRACEBACK, traceback_line)
            traceback_line, frame = number, ""
    if traceback_line:
        yield Event("traceback", "error", frame, _TRACEBACK, traceback_line)


def _lines(log: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number. Redraws of one line share that number."""
    for number, line in enumerate(log.split("\n"), 1):
        for drawing in line.replace("\b", "").split("\r"):
            if text := plain(drawing).rstrip():
                yield number, text


def _logged_message(prefix: re.Match[str], text: str, number: int) -> Event:
    source = prefix["path"] or prefix["file"] or prefix["logger"] or "absl"
    letter = (prefix["old"] or prefix["absl"] or prefix["level"] or "W")[0]
    native = bool(prefix["path"] or prefix["file"]) and ".py:" not in source
    message = text[prefix.end() :].strip()[:MAX_MESSAGE]
    return Event("native" if native else "logging", _LEVELS[letter], source, message, number)


def _warning(text: str, number: int) -> Event | None:
    if "Warning: " not in text or not (match := _WARNING.match(text)):
        return None
    message = text[match.start("type") :][:MAX_MESSAGE]
    return Event("warning", "warning", (match["place"] or "").strip(), message, number)


def _bar(text: str, number: int) -> Iterator[Event]:
    """The event of a progress bar, and that of a warning which interrupted it."""
    start = BAR_START.match(text)
    if start is None:
        return
    warning = None
    # A warning starts with its file, whose path has been replaced by a name such as <env>.
    if (split := text.find("<")) > 0 and (warning := _warning(text[split:], number)):
        text = text[:split]
    pace = BAR_PACE.search(text)
    progress = Progress(
        step=int(start[1]),
        total=int(start[2]) if start[2] else None,
        ms_per_step=float(pace[1]) * _MILLISECONDS[pace[2]] if pace else None,
        values={name: float(value) for name, value in BAR_VALUE.findall(text)},
    )
    yield Event("progress", "info", BAR_SOURCE, text.strip()[:MAX_MESSAGE], number, progress)
    if warning:
        yield warning
