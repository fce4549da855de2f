"""The lines of a log that count as evidence, and the metrics in a log."""

import re
from functools import lru_cache

from harness.run.observation import METRIC_LINE, OUR_LINE
from harness.spec.repro import Repro
from harness.text import plain

_CARETS = re.compile(r"[\s^~]+|\s*\.\.\.<\d+ lines>\.\.\.")


@lru_cache(maxsize=64)
def _script_patterns(filename: str, source: str) -> tuple[re.Pattern[str], frozenset[str]]:
    """A pattern for places in the script, and the script's own lines."""
    path = rf"(?:<work>/[^\s\"':]+\.py|(?:<work>/|(?<![\w./-])){re.escape(filename)})"
    place = rf'File "{path}", line \d+.*|{path}:\d+(?: \S+  \*+$|:)?|<work>/{re.escape(filename)}'
    return re.compile(place), frozenset(map(_without_margin, source.split("\n"))) - {""}


def _without_margin(line: str) -> str:
    """A line without its indent, or the bars that an exception group draws before it."""
    return line.lstrip(" \t|").rstrip()


def _is_neighbour(place: str, filename: str) -> bool:
    """Whether a traceback's place is in a file beside the script, whose source is not at hand."""
    return "<work>/" in place and f"<work>/{filename}" not in place


def evidence_lines(log: str, repro: Repro) -> list[str]:
    """A log's lines, less what merely quotes the script: its path, its functions and its source.

    Otherwise a crash on the line that would print the symptom would read as the symptom.
    """
    places, source = _script_patterns(repro.filename, repro.source)
    lines = []
    # A traceback or warning gives a place in the script and then quotes that line, though a
    # warning's many-line message may stand between the two.
    quote_due = quoting = in_neighbour = False
    for line in plain(log).split("\n"):
        if line.startswith(OUR_LINE):
            continue
        may_be_place = "<work>" in line or repro.filename in line
        if not (quote_due or may_be_place):
            lines.append(line)
            continue
        indented, text = line[:1] in (" ", "\t"), _without_margin(line)
        is_code = text in source or in_neighbour or _CARETS.fullmatch(line)
        if quote_due and indented and is_code and not text.startswith('File "'):
            quoting, in_neighbour = True, False
            continue
        if quoting:
            quote_due = quoting = False
        in_neighbour = False
        if may_be_place and (place := places.search(line)):
            quote_due, in_neighbour = True, _is_neighbour(place[0], repro.filename)
            line = places.sub("", line)
        lines.append(line)
    return lines


def metrics_in(stdout: str, stderr: str) -> dict[str, float]:
    """The last value of each `METRIC name=number`. stdout wins over stderr."""
    metrics = {}
    for log in (stderr, stdout):
        for name, value in METRIC_LINE.findall(plain(log)) if "METRIC" in log else ():
            try:
                metrics[name] = float(value)
            except ValueError:
                continue
    return metrics
