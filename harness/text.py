"""Text from scripts and logs, made harmless to show."""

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
    return _UNPRINTABLE.sub("", plain(text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def number(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e6 else f"{value:.{digits}g}"
