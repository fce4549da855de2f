"""The metrics in a log: the lines `METRIC name=value`, as scripts really print them."""

import re
from collections.abc import Mapping
from contextlib import suppress

from harness.run.observation import METRIC_LINE
from harness.text import plain

# One value as its `repr` has it: `[0.9]`, `float32(nan)` or `Array([0.9], dtype=float32)`.
_WRAPPED = re.compile(
    r"(?P<call>[\w.]*\()?(?P<open>\[*) *(?P<value>[-+.\w]+) *(?P<close>\]*)"
    r"(?(call)(?:,?\)|, *\w+=)|(?:>|[,;]?$|[,;]? +(?![-+.\d])))"
)
# The value of a tensor or variable that is printed as `<Class: shape=…, numpy=0.9>`.
_INSIDE_REPR = re.compile(r"<.*? (?:numpy|value)=")
_TRUTH = {"True": 1.0, "False": 0.0}


def last_values(stdout: str, stderr: str) -> dict[str, float | str]:
    """The last value of each metric, or its text if that is not one number. stdout wins."""
    texts: dict[str, str] = {}
    for log in (stderr, stdout):
        texts.update(METRIC_LINE.findall(plain(log)) if "METRIC" in log else ())
    return {name: _read(text) for name, text in texts.items()}


def metrics_in(stdout: str, stderr: str) -> dict[str, float]:
    """The metrics whose last value is a number. An earlier value never stands in for the last."""
    return numbers_among(last_values(stdout, stderr))


def numbers_among(values: Mapping[str, float | str]) -> dict[str, float]:
    return {name: value for name, value in values.items() if not isinstance(value, str)}


def with_plain_numbers(line: str) -> str:
    """A line with the value of each metric in it as a bare number, where it can be read."""
    return METRIC_LINE.sub(lambda match: f"METRIC {match[1]}={_read(match[2])} ", line).rstrip()


def _read(text: str) -> float | str:
    text = text.strip()
    with suppress(ValueError, IndexError):
        return float(text.split()[0])
    inner = _INSIDE_REPR.match(text)
    match = _WRAPPED.match(text, inner.end() if inner else 0)
    if match and len(match["open"]) == len(match["close"]):
        with suppress(ValueError):
            return float(_TRUTH.get(match["value"], match["value"]))
    return text
