"""A log as events: framework messages, Python warnings, tracebacks and progress bars."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from harness.judge.signature import normalise
from harness.text import plain

Kind = Literal["native", "logging", "warning", "traceback", "progress"]

MAX_MESSAGE = 2000

_LEVELS = {"D": "debug", "I": "info", "W": "warning", "E": "error", "F": "fatal", "C": "fatal"}

# Every repeat is bounded, or is tried from one place only, so that time stays linear.
_FRAMEWORK = re.compile(
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{1,9}: (?P<old>[IWEF]) (?P<path>[^\s\]]{1,300}:\d{1,7})\] ?"
    r"|(?P<absl>[IWEF])\d{4} \d\d:\d\d:\d{1,12}\.\d{1,9} {1,20}-?\d{1,20} "
    r"(?P<file>[^\s\]]{1,300}:\d{1,7})\] ?"
    r"|(?P<level>DEBUG|INFO|WARNING|ERROR|CRITICAL):"
    r"(?:[\d-]{10} [\d:,]{12}:)?(?P<logger>[A-Za-z_][\w.]{0,100}):"
    r"|WARNING: (?=All log messages before absl|Logging before flag parsing)"
)
_WARNING = re.compile(r"(?:(?P<place>.{1,500}?:\d{1,7}): )?(?P<type>\w{0,80}Warning): ")
_TRACEBACK = "Traceback (most recent call last):"
_FRAME = re.compile(r'\s+File "([^"]{1,500})", line (\d{1,7})')
_BAR = re.compile(r" *(\d{1,12})/(?:(\d{1,12}) (?:\[[=>.]+\]|━+|(?=- \d))|Unknown\b)")
_PACE = re.compile(r" (\d{1,12}(?:\.\d{1,12})?)(s|ms|us|µs)/step")
_MILLISECONDS = {"s": 1000, "ms": 1, "us": 0.001, "µs": 0.001}
_VALUE = re.compile(r" - ([\w/.@]{1,100}): (-?(?:\d{1,30}(?:\.\d{1,30})?(?:e[-+]?\d+)?|nan|inf))")

_normalise = lru_cache(maxsize=1024)(normalise)


@dataclass(frozen=True)
class Progress:
    step: int
    # None while Keras does not know the length of the data.
    total: int | None
    ms_per_step: float | None = None
    values: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Event:
    kind: Kind
    level: str
    # A file and line, or a logger's name.
    source: str
    message: str
    # Where it starts, from 1. A bar that is redrawn in place stays on one line.
    line: int
    progress: Progress | None = None

    @property
    def normalised(self) -> str:
        """The same for two events that differ only in paths, addresses, times and ids."""
        if self.progress:
            return " ".join(["progress", *self.progress.values])
        return _normalise(self.message)


def parse_events(log: str) -> Iterator[Event]:
    """In the order in which they end. Lines of no known form give no event."""
    opened, frame = 0, ""
    for number, text in _lines(log):
        mark = _FRAMEWORK.search(text)
        if opened and not (mark and mark.start() == 0) and text != _TRACEBACK:
            if not text[0].isspace():
                yield Event("traceback", "error", frame, text[:MAX_MESSAGE], opened)
                opened = 0
            elif place := _FRAME.match(text):
                frame = f"{place[1]}:{place[2]}"
            continue
        # Whatever interrupts a progress bar is written straight after it.
        starts_traceback = text.endswith(_TRACEBACK) and (
            text == _TRACEBACK or bool(_BAR.match(text))
        )
        before = text.removesuffix(_TRACEBACK) if starts_traceback else text
        if _BAR.match(before):
            yield from _bar(before[: mark.start()] if mark else before, number)
        elif (warning := _warning(text, number)) and not (mark and mark.start() == 0):
            yield warning
            continue
        if mark:
            yield _framework(mark, text, number)
        elif starts_traceback:
            if opened:
                yield Event("traceback", "error", frame, _TRACEBACK, opened)
            opened, frame = number, ""
    if opened:
        yield Event("traceback", "error", frame, _TRACEBACK, opened)


def _lines(log: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(log.split("\n"), 1):
        for drawing in line.replace("\b", "").split("\r"):
            if text := plain(drawing).rstrip():
                yield number, text


def _framework(mark: re.Match[str], text: str, number: int) -> Event:
    source = mark["path"] or mark["file"] or mark["logger"] or "absl"
    letter = (mark["old"] or mark["absl"] or mark["level"] or "W")[0]
    native = bool(mark["path"] or mark["file"]) and ".py:" not in source
    message = text[mark.end() :].strip()[:MAX_MESSAGE]
    return Event("native" if native else "logging", _LEVELS[letter], source, message, number)


def _warning(text: str, number: int) -> Event | None:
    if "Warning: " not in text or not (match := _WARNING.match(text)):
        return None
    message = text[match.start("type") :][:MAX_MESSAGE]
    return Event("warning", "warning", (match["place"] or "").strip(), message, number)


def _bar(text: str, number: int) -> Iterator[Event]:
    start = _BAR.match(text)
    if start is None:
        return
    warning = None
    # A warning starts with its file, whose path has been replaced by a name such as <env>.
    if (split := text.find("<")) > 0 and (warning := _warning(text[split:], number)):
        text = text[:split]
    pace = _PACE.search(text)
    progress = Progress(
        step=int(start[1]),
        total=int(start[2]) if start[2] else None,
        ms_per_step=float(pace[1]) * _MILLISECONDS[pace[2]] if pace else None,
        values={name: float(value) for name, value in _VALUE.findall(text) if name != "ETA"},
    )
    yield Event("progress", "info", "keras", text.strip()[:MAX_MESSAGE], number, progress)
    if warning:
        yield warning
