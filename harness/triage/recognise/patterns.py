"""Patterns made from real output, which match it again on another release with the same bug."""

import re
from collections.abc import Collection

from harness.frameworks.reprs import SCALAR_WRAPPER
from harness.intake.complaint.messages import MOST_WORDS, first_sentence, masked
from harness.intake.complaint.printed import SCALAR, Printed, digits_of, label_in
from harness.spec.patterns import escaped

# Each gap multiplies the time that a search may take.
MOST_GAPS = 5
# Later digits change with the order in which a release adds things up.
STEADY_DIGITS = 4
MOST_ROWS = 12
MAX_ROW_LENGTH = 400

_PIECE = re.compile(
    rf"(?:{SCALAR_WRAPPER}(?P<wrapped>[^()]{{1,40}})\)|np\.(?P<truth>True|False)_"
    rf"|(?P<bare>{SCALAR.pattern}))"
    r"|(?P<rest>,? (?:name|path|sparse|ragged)=.*)|(?P<number>(?<=[a-z])_\d+\b)|(?P<space>\s+)"
    r"|(?P<address>\b0x[0-9a-f]+|(?<=\bid=)\d+)|."
)


def message_pattern(message: str, known: Collection[str] = (), most: int = MOST_WORDS) -> str:
    """A pattern for the start of a message, with a gap for each name, number and path.

    A word that is not among the `known` ones is a gap too, unless too few would be left.
    """
    text = masked(first_sentence(message))
    words = list(re.finditer(r"[A-Za-z_]{2,}", text))[:most]
    shared = [word for word in words if word[0].lower() in known]
    kept = shared if len(shared) >= max(4, len(words) * 2 // 3) else words
    pieces: list[str] = []
    end = None
    for word in kept:
        between = text[end : word.start()]
        if end is None or re.search(r"\0|[A-Za-z_]{2}", between):
            pieces.append(word[0])
        else:
            # Releases add and drop the backticks and commas around a name.
            is_plain = re.fullmatch(r"(?: [A-Za-z])? |[-.']", between)
            pieces[-1] += (escaped(between) if is_plain else ".{1,9}") + word[0]
        end = word.end()
    return ".*".join(pieces[: MOST_GAPS + 1])


def label_pattern(value: Printed) -> str:
    """A pattern for the start of a line, up to its value."""
    words = label_in(value.lines[0] + " ").split()
    return r"^\s*" + r"\s+".join(re.sub(r"_\d+\b", r"(?:_\\d+)?", escaped(w)) for w in words)


def value_patterns(value: Printed, *, exact: bool) -> list[str]:
    """A pattern for each line of a value, whatever its spacing and NumPy's way to print scalars."""
    half = MOST_ROWS // 2
    rows = value.lines
    rows = rows if len(rows) <= MOST_ROWS else (*rows[:half], *rows[-half:])
    # The elements of an array are never wrapped.
    may_wrap = len(rows) == 1 and not re.search(r"(?i)array\(|tensor|\d +-?\d", rows[0])
    return [_row_pattern(row, exact=exact, may_wrap=may_wrap) for row in rows]


def _row_pattern(row: str, *, exact: bool, may_wrap: bool) -> str:
    parts = [r"^\s*"]
    for piece in _PIECE.finditer(row):
        if piece.start() > MAX_ROW_LENGTH or piece["rest"]:
            return "".join(parts)
        if scalar := piece["wrapped"] or piece["truth"] or piece["bare"]:
            is_inside = re.search(r"[\[({]", row[: piece.start()]) or piece[0] == row
            wraps = not piece["bare"] or (may_wrap and bool(is_inside) and scalar != "None")
            parts.append(_scalar_pattern(scalar, exact=exact, wraps=wraps))
        elif piece["number"]:
            parts.append(r"(?:_\d+)?")
        elif piece["address"]:
            parts.append(r"\w+")
        else:
            parts.append(r"\s+" if piece["space"] else escaped(piece[0]))
    return "".join(parts) + r"\s*$"


def _scalar_pattern(scalar: str, *, exact: bool, wraps: bool) -> str:
    if scalar in ("True", "False"):
        return rf"(?:np\.)?{scalar}_?" if wraps else scalar
    pattern = escaped(scalar)
    if not exact and (extra := digits_of(scalar) - STEADY_DIGITS) > 0:
        mantissa, e, exponent = scalar.partition("e")
        whole, _, decimals = mantissa.rstrip("0").partition(".")
        pattern = escaped(f"{whole}.{decimals[:-extra]}") + r"\d*" + escaped(e + exponent)
    return rf"(?:{SCALAR_WRAPPER})?{pattern}\)?" if wraps else pattern
