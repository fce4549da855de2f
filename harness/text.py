"""Small helpers for text: decoding logs, making them harmless to show, and wording sentences."""

import re
from collections.abc import Sequence

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Control codes but tab and newline, marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str:
    """A log or a program's output as text. Bytes that are not UTF-8 become U+FFFD."""
    return data.decode(errors="replace")


def plain(text: str) -> str:
    """Text without colour codes, and with each redraw of a progress bar on a line of its own."""
    if "\x1b" in text:
        text = _TERMINAL_CODES.sub("", text)
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\b", "")


def printable(text: str) -> str:
    """`plain` text, also without the control codes and marks that could mislead a terminal."""
    return _UNPRINTABLE.sub("", plain(text))


def one_line(text: str) -> str:
    """`printable` text, with each run of spaces and newlines as one space."""
    return " ".join(printable(text).split())


def listed(words: Sequence[str], conjunction: str = "and") -> str:
    """Words as a list in a sentence: `a, b and c`."""
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def some_of(words: Sequence[str], most: int = 3) -> str:
    """`listed` words, of which only the first few are named: `a, b, c and 4 more`."""
    rest = len(words) - most
    return listed([*words[:most], f"{rest} more"] if rest > 1 else words)


def counted(count: int, noun: str) -> str:
    """A count with its noun: `1 cell`, `2 cells`."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, limit: int) -> str:
    """Text of at most `limit` characters, which ends in an ellipsis if it was cut."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def number(value: float, digits: int = 4) -> str:
    """A number to about `digits` significant digits. Thousands get commas, not an exponent."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e6 else f"{value:.{digits}g}"


def percent(share: float) -> str:
    """A share as a percentage, with all of its digits: `12.5%` for 0.125."""
    return f"{share * 100:.10g}%"
