"""Printed lines as labels and values, read alike from a real run and from a report."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness.frameworks.logs import BAR_START, MESSAGE_PREFIX
from harness.frameworks.reprs import (
    AROUND_VALUES,
    DTYPE,
    ELEMENTS_FOLLOW,
    PRINTED_DTYPE,
    PRINTED_SHAPE,
    UNKNOWN_SHAPE,
)
from harness.intake.complaint.messages import MAX_LINE
from harness.judge.printed import NUMBER

MOST_LINES = 2000
# A bracket that is still open after so many lines is taken to have ended.
MOST_CONTINUED = 60

SCALAR = re.compile(
    rf"(?<![\w.])(?:{NUMBER.pattern}(?=j\b|(?!\.?\w))|[-+]?(?i:nan|inf(?:inity)?)(?=j?\b)"
    r"|(?:True|False|None)(?=_?\b))"
)
_ITEM = re.compile(rf"{SCALAR.pattern}|[A-Za-z]\w*|\?")
_LABEL = re.compile(
    r"((?:[^:=\[({<]|\([^()]{0,80}\)|\[[^\[\]]{0,40}\]|=(?=\w)){1,120}?)(?::|=+>?|->|→)\s"
)
_OPENING = re.compile(rf"[\[({{<]|\b(?:{DTYPE}|shape=|dtype=)")
_NOTEBOOK_MARK = re.compile(r"^Out ?\[\d*\]: ?")
# Lines that tell of the machine or of time, and never of the bug.
_NOISE = re.compile(
    r"(?i)version|(?<![\w.])v?\d+\.\d+\.\d+"
    r"|^\W{0,9}(?:\w{1,12} ){0,2}(?:backend|python|platform)\W{1,3}\w+\W*$"
    r"|^using \w+ backend|^epoch \d+/\d+$|\d ?(?:[mµun]?s|secs?|seconds)\b(?!=)|\belapsed"
    r"|\btime\b\W"
    r"|PhysicalDevice|\bgpus? available|^METRIC |^Downloading |^\[repro-matrix"
)


@dataclass(frozen=True)
class Printed:
    """One printed value: a line, or the lines of one array."""

    lines: tuple[str, ...]
    # The words before the value, in lower case.
    label: str
    # Its numbers, truth values and words, as they were printed.
    items: tuple[str, ...]
    # What a tensor's repr says beside its elements.
    shape: tuple[str, ...] | None = None
    dtype: str = ""
    # The line above, if that only announces this one.
    heading: str = ""

    @property
    def text(self) -> str:
        return " ".join(" ".join(self.lines).split())

    @property
    def scalars(self) -> list[str]:
        """Its items that are numbers, truth values or None."""
        return [item for item in self.items if SCALAR.fullmatch(item)]

    @property
    def has_value(self) -> bool:
        """Whether it is more than words."""
        is_empty = not self.items and self.text.endswith(("()", "[]", "{}"))
        is_empty = is_empty or self.text.endswith(UNKNOWN_SHAPE)
        return bool(self.scalars or self.dtype or self.shape is not None or is_empty)


def printed_in(lines: Sequence[str]) -> list[Printed]:
    """The values in some output, without versions, timings, progress bars and log messages."""
    half = MOST_LINES // 2
    ends = lines if len(lines) <= MOST_LINES else [*lines[:half], *lines[-half:]]
    own = [_NOTEBOOK_MARK.sub("", line[:MAX_LINE].strip()) for line in ends]
    values: list[Printed] = []
    heading = ""
    for group in _with_brackets_closed([line for line in own if not _is_noise(line)]):
        value = parse_printed(group, heading)
        heading = "" if value.has_value else value.text.lower()
        if value.items or value.has_value or value.label:
            values.append(value)
    return values


def parse_printed(lines: Iterable[str], heading: str = "") -> Printed:
    """The label and the value in a line, or in the lines of one array."""
    lines = tuple(lines)
    text = " ".join(lines)[: 4 * MAX_LINE]
    label = label_in(text)
    rest = text[len(label) :]
    shape, dtype = PRINTED_SHAPE.search(rest), PRINTED_DTYPE.search(rest)
    rest = AROUND_VALUES.sub(" ", PRINTED_DTYPE.sub(" ", PRINTED_SHAPE.sub(" ", rest)))
    return Printed(
        lines,
        " ".join(re.findall(r"-?[^\W_]+", _unnumbered(label).lower())),
        tuple(_unnumbered(item) for item in _ITEM.findall(rest) if item != "j"),
        tuple(_ITEM.findall(shape[1])) if shape else None,
        dtype[dtype.lastindex or 0] if dtype else "",
        heading,
    )


def label_in(text: str) -> str:
    """The start of a line that names its value. That is all of it, if it is a phrase."""
    if (match := _LABEL.match(text)) and re.search("[A-Za-z]", match[1]):
        return match[0]
    starts = (pattern.search(text) for pattern in (SCALAR, _OPENING, PRINTED_DTYPE))
    start = min((match.start() for match in starts if match), default=None)
    if start is None:
        return text if " " in text or text.endswith(":") else ""
    # The name of a repr, such as `array`, belongs to the value.
    name = re.search(r"[\w.]{1,40}$", text[max(0, start - 40) : start])
    return text[: start - len(name[0])] if name and text[start] == "(" else text[:start]


def _unnumbered(text: str) -> str:
    # Layers are numbered as they are made.
    return re.sub(r"(?<=[a-z])(?<!class)(?<!output)_\d+\b", "", text)


def _is_noise(line: str) -> bool:
    return not line or bool(
        _NOISE.search(line) or BAR_START.match(line) or MESSAGE_PREFIX.match(line)
    )


def _with_brackets_closed(lines: list[str]) -> Iterator[list[str]]:
    depths = [sum(map(line.count, "[(")) - sum(map(line.count, "])")) for line in lines]
    start = 0
    while start < len(lines):
        depth, end = 0, start + 1
        for number in range(start, min(start + MOST_CONTINUED, len(lines))):
            depth += depths[number]
            if depth <= 0 and not lines[number].endswith(ELEMENTS_FOLLOW):
                end = number + 1
                break
        yield lines[start:end]
        start = end


def as_number(item: str) -> float | None:
    """The number that an item is, if it is one."""
    try:
        return float(item)
    except ValueError:
        return None


def digits_of(item: str) -> int:
    """How many significant digits a decimal was printed with. Zero for anything else."""
    mantissa = item.lower().partition("e")[0]
    if "." not in mantissa or as_number(item) is None:
        return 0
    return len(re.sub(r"\D", "", mantissa).strip("0")) if mantissa.rstrip("0")[-1] != "." else 0


def same_items(ours: Sequence[str], theirs: Sequence[str], tolerance: float) -> bool:
    """Whether two rows of items are equal, though one may be rounded or printed another way."""
    pairs = zip(ours, theirs, strict=False)
    return len(ours) == len(theirs) and all(_same_item(a, b, tolerance) for a, b in pairs)


def _same_item(ours: str, theirs: str, tolerance: float) -> bool:
    a, b = as_number(ours), as_number(theirs)
    if a is None or b is None:
        return ours.lower().replace("?", "none") == theirs.lower().replace("?", "none")
    if math.isnan(a) or math.isnan(b):
        return math.isnan(a) and math.isnan(b)
    if a == b:
        return math.copysign(1, a) == math.copysign(1, b)
    digits = [count for count in (digits_of(ours), digits_of(theirs)) if count]
    if not (digits and tolerance):
        return False
    # 0.333 may be a rounded 0.33333334, but 0.5 is no rounded 0.54.
    is_rounded = (
        len(digits) == 2 and min(digits) >= 3 and f"{a:.{min(digits)}g}" == f"{b:.{min(digits)}g}"
    )
    return is_rounded or math.isclose(a, b, rel_tol=tolerance)
