"""What one run of a script printed, as lines of tokens, less what is known to say nothing of it.

That is versions, times, paths, addresses, the pace of progress bars, and the frameworks' logging.
Noise of any other kind is found by `output_change`, which compares several runs.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from harness.frameworks.logs import BAR_START, BAR_VALUE, MESSAGE_PREFIX
from harness.judge.costs import metric_kind
from harness.run.observation import OUR_LINE
from harness.text import plain

# Of a longer stream, half this many lines are read at each end.
MOST_LINES = 20_000
# A bracket or a warning that is still open after so many lines is taken to have ended.
MOST_CONTINUED = 50

NUMBER = re.compile(r"[-+]?(?:\d++(?:\.\d*+)?|\.\d++)(?:[eE][-+]?\d++)?")

_TOKEN = re.compile(rf"<\w+>|(?<![\w.]){NUMBER.pattern}(?=j\b|(?!\.?\w))|-inf\b|\w+|[^\s\w]")
_DAY = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_KNOWN_NOISE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # The rest of `sys.version`.
        (r"(?:\| packaged by .{1,40} \| )?\((?:main|default|tags/)[^()]{1,80}\) +\[.{1,80}\]", ""),
        (r"\b\d{4}-\d\d-\d\d[ T](?=\d\d:\d\d)", ""),
        (r"\b20\d\d-[01]\d-[0-3]\d\b", "<time>"),
        (rf"\b{_DAY} {_MONTH} +\d+ \d\d:\d\d:\d\d \d{{4}}", "<time>"),
        (r"\b\d{1,2}:\d\d:\d\d(?:[.,]\d+)?", "<time>"),
        (r"(?<![\w.])\d+(?:\.\d+)?(?:e-\d+)? ?(?:[mµun]?s|secs?|seconds?|it/s)\b(?!=)", "<time>"),
        # A path has two parts or more, which a device such as /gpu:0 has not.
        (r"(?:<\w+>|(?<![\w/>:)\]])(?=/[A-Za-z_.][\w.-]*+/))(?:/[\w.+@=~-]+)+(?::\d+)?", "<path>"),
        (r"(?<=\bat )0x[0-9a-fA-F]+|\b0x[0-9a-f]{12}\b", "<address>"),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<id>"),
        (r"(?i)\b(p?pid|tid|port|(?:process|thread) id)\W{1,3}\d+", r"\1 <id>"),
        (r"(?<![\w.])v?\d+\.\d+(?:\.\d+|\.?(?:a|b|rc|dev|post)\d+)[\w.+-]*", "<version>"),
        (r"(?<![\w.])v\d+\.\d+\b", "<version>"),
        (
            r"(?i)(?<![a-z])(version\w{0,5}\W{0,4}?)(?:\([^()]{1,99}\)|v?\d[\w.+-]*)",
            r"\1<version>",
        ),
        # Keras numbers its layers as they are made. The number of a class or an output is a value.
        (r"(?<=[a-z\d])(?<!class)(?<!label)(?<!output)_\d+\b(?![.=])", ""),
        # NumPy 2 prints a scalar with its type.
        (r"\bnp\.(?:(?:u?int|float|str_)\d*\(([^()]{1,200})\)|(True|False)_)", r"\1\2"),
    )
]
_SET = re.compile(r"\{([^{}:]*)\}")
_LABELLED = re.compile(
    rf"(?<!\w)((?:[A-Za-z_]\w{{0,60}} ){{0,2}}[A-Za-z_]\w{{0,60}})[ :=]{{1,9}}{NUMBER.pattern}"
)
# What follows the number in "took 3 steps", where it is a count and no duration.
_COUNTED = re.compile(r" (?:step|iteration|epoch|batch|tr(?:y|ies|ace)|attempt|sample|call)")
_OTHER_BAR = re.compile(r"\d%\||\[\d\d:\d\d(?:<|, )")
# A line of the `warnings` module. One that names no place is the script's own.
_WARNING = re.compile(r"(?P<source>\.py)?:\d+: \w*Warning: ")
# The names under which a script's own `logging` calls show.
_OWN_LOGGERS = ("root", "__main__")


class Line(NamedTuple):
    """One printed line, or several if a bracket spans them, as an array's does."""

    text: str
    tokens: tuple[str, ...]


class Stream(NamedTuple):
    """The lines of stdout or stderr."""

    lines: tuple[Line, ...]
    # Whether lines may be missing, or may be a library's, so that only their values count.
    values_only: bool


class Printed(NamedTuple):
    """What one run printed."""

    stdout: Stream
    stderr: Stream


def printed(stdout: str, stderr: str = "") -> Printed:
    """The two logs of a run, ready to be compared."""
    return Printed(_stream(stdout, values_only=False), _stream(stderr, values_only=True))


def _stream(log: str, *, values_only: bool) -> Stream:
    texts = log.replace("\r\n", "\n").split("\n")
    values_only = values_only or len(texts) > MOST_LINES or OUR_LINE in log
    if len(texts) > MOST_LINES:
        texts = texts[: MOST_LINES // 2] + texts[-MOST_LINES // 2 :]
    # A terminal shows only the last drawing of a line.
    shown = [plain(text.rstrip("\r").rpartition("\r")[2]).rstrip() for text in texts]
    own = _with_final_bars(_without_messages([text for text in shown if text]))
    return Stream(tuple(map(_line, _with_brackets_closed(own))), values_only)


def _without_messages(texts: list[str]) -> Iterator[str]:
    """The lines that are no library's log message, no warning and no frame of a traceback."""
    resume = 0
    for number, text in enumerate(texts):
        if number < resume or text.startswith(OUR_LINE) or _OTHER_BAR.search(text):
            continue
        if "Warning: " in text and (warning := _WARNING.search(text)):
            # A warning from a file ends with the line of source that it quotes.
            if warning["source"]:
                following = enumerate(texts[number + 1 : number + MOST_CONTINUED], number + 2)
                resume = next((after for after, line in following if line.startswith("  ")), 0)
        elif text == "Traceback (most recent call last):":
            frames = enumerate(texts[number + 1 :], number + 1)
            resume = next((last for last, line in frames if line[0] != " "), len(texts))
        elif not (prefix := MESSAGE_PREFIX.search(text)) or prefix["logger"] in _OWN_LOGGERS:
            yield text
        elif prefix.start():
            yield text[: prefix.start()]


def _with_final_bars(texts: Iterator[str]) -> list[str]:
    """The lines, with each Keras progress bar reduced to the values that it ended on."""
    kept: list[str] = []
    # Whether the last kept line is a bar that has not reached its end, and will be drawn again.
    unfinished = False
    for text in texts:
        if not (bar := BAR_START.match(text)):
            kept.append(text)
            unfinished = False
        elif values := BAR_VALUE.findall(text):
            kept[len(kept) - unfinished :] = [" - ".join(map(": ".join, sorted(values)))]
            step, total = bar.groups()
            unfinished = step != total
    return kept


def _with_brackets_closed(texts: list[str]) -> Iterator[str]:
    """The lines, with those of one array joined, since NumPy wraps them by their digits."""
    start = 0
    while start < len(texts):
        depth, end = 0, start + 1
        for number in range(start, min(start + MOST_CONTINUED, len(texts))):
            depth += texts[number].count("[") - texts[number].count("]")
            if depth <= 0:
                end = number + 1
                break
        yield "\n".join(texts[start:end])
        start = end


@lru_cache(maxsize=MOST_LINES)
def _line(text: str) -> Line:
    masked = text
    for pattern, replacement in _KNOWN_NOISE:
        masked = pattern.sub(replacement, masked)
    masked = _SET.sub(_in_order, _LABELLED.sub(_without_cost, masked))
    return Line(text, tuple(_TOKEN.findall(masked)))


def _in_order(items: re.Match[str]) -> str:
    return "{" + ", ".join(sorted(items[1].split(", "))) + "}"


def _without_cost(labelled: re.Match[str]) -> str:
    """A number with the words before it, less the number if they say that it is time or memory."""
    words = labelled[1].split()
    took = "took" in map(str.lower, words) and not _COUNTED.match(labelled.string, labelled.end())
    is_cost = took or metric_kind("_".join(words))
    return f"{labelled[1]} <cost>" if is_cost else labelled[0]
