"""Users' patterns, searched a line at a time and within a time limit.

A pattern matches as a regular expression, and also letter for letter, since people paste messages
with their brackets.
"""

import math
import re
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Annotated

import regex
from pydantic import AfterValidator

SECONDS_PER_SEARCH = 5.0
MAX_REPEAT = 10_000

_BLOCK_LINES = 1000
# With these constructs, a pattern that matches a line alone may fail to match it among others.
_SEES_OTHER_LINES = re.compile(r"\\[AZzGB]|\(\?(?:<?!|>|\(|\w*-)|[*+?}]\+|\(\*")
_COUNTED_REPEAT = re.compile(r"(\)\s*)?(?<!\\)\{(\d+)")
_ESCAPE_SET_OR_NEWLINE = re.compile(r"\\.|\[(?:\\.|[^]\\])+\]|\n")


class PatternTooSlow(Exception):
    """A search ran past its time limit, so nothing is known about a match."""

    def __init__(self, pattern: str) -> None:
        super().__init__(f"the pattern {pattern!r} took over {SECONDS_PER_SEARCH:g} s to search")


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.MULTILINE)


def _unrolled_size(pattern: str) -> float:
    """An upper bound on the product of a pattern's counted repeats.

    The regex package unrolls them, so nested ones fill the memory.
    """
    repeats = [(group, max(1.0, float(count))) for group, count in _COUNTED_REPEAT.findall(pattern)]
    longest = max((count for group, count in repeats if not group), default=1.0)
    return longest * math.prod(count for group, count in repeats if group)


def parse_pattern(pattern: str) -> str:
    """The pattern itself, if it is valid for one line of a log. Otherwise raises ValueError.

    One that spans lines could never match, and would read as "no symptom" for ever.
    """
    if {"\n", r"\n"} & set(_ESCAPE_SET_OR_NEWLINE.findall(pattern)):
        raise ValueError(
            f"bad pattern {pattern!r}: output is searched a line at a time, so give one line"
        )
    return _parse_message_pattern(pattern)


def _parse_message_pattern(pattern: str) -> str:
    if _unrolled_size(pattern) > MAX_REPEAT:
        raise ValueError(f"bad pattern {pattern!r}: it passes the limit of {MAX_REPEAT:,} repeats")
    try:
        matches_nothing = _compiled(pattern).search("") and _compiled(pattern).search("\0")
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"bad pattern {pattern!r}: {error}. Escape ( [ * ? with a \\") from None
    if matches_nothing:
        raise ValueError(f"bad pattern {pattern!r}: it matches every line")
    return pattern


def is_pattern(text: str) -> bool:
    """Whether a text is a regular expression that does not match every line."""
    try:
        return bool(_parse_message_pattern(text))
    except ValueError:
        return False


def is_plain_text(text: str) -> bool:
    """Whether pasted text cannot have been meant as a regular expression."""
    try:
        if _unrolled_size(text) <= MAX_REPEAT:
            _compiled(text)
    except (regex.error, RecursionError, OverflowError):
        return True
    # As a regular expression, the `||` of a failed check in C++ would match every line.
    return " || " in text


def _parse_pasted(text: str) -> str:
    """A pattern for text from the command line, which need not be a regular expression at all."""
    text = text.strip("\r\n")
    return parse_pattern(escaped(text) if is_plain_text(text) else text)


def escaped(text: str) -> str:
    """A pattern that matches just this text. Unlike `re.escape` it leaves spaces readable."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


Pattern = Annotated[str, AfterValidator(parse_pattern)]
PastedPattern = Annotated[str, AfterValidator(_parse_pasted)]
# A pattern for an exception's message, which is searched whole and so may span lines.
MessagePattern = Annotated[str, AfterValidator(_parse_message_pattern)]


def search(pattern: str, lines: Iterable[str]) -> Iterator[tuple[int, regex.Match[str]]]:
    """The number and the match of each line that matches."""
    compiled = _compiled(pattern)
    # CPU time, as in regex's own limit, so that a busy machine changes no verdict.
    deadline = time.thread_time() + SECONDS_PER_SEARCH
    rest, first = iter(lines), 0
    while block := list(islice(rest, _BLOCK_LINES)):
        worth_it = len(block) == 1 or may_match(pattern, "\n".join(block))
        for offset, line in enumerate(block if worth_it else ()):
            try:
                match = compiled.search(line, timeout=SECONDS_PER_SEARCH)
                if not match and pattern in line:
                    match = _compiled(regex.escape(pattern)).search(line)
            except TimeoutError:
                raise PatternTooSlow(pattern) from None
            if match:
                yield first + offset, match
            elif time.thread_time() > deadline:
                raise PatternTooSlow(pattern)
        if time.thread_time() > deadline:
            raise PatternTooSlow(pattern)
        first += len(block)


def may_match(pattern: str, text: str) -> bool:
    """False only if no line of the text matches.

    One search of a block is far cheaper than a search of each line, which would spend the time
    limit on a million short ones.
    """
    if pattern in text or _SEES_OTHER_LINES.search(pattern):
        return True
    try:
        return _compiled(pattern).search(text, timeout=0.05) is not None
    except TimeoutError:
        return True


def found(pattern: str, text: str) -> bool:
    """Whether the pattern matches anywhere in the text. Raises PatternTooSlow."""
    return next(search(pattern, [text]), None) is not None
