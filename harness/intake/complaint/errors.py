"""The errors that a report quotes: in a traceback, a test's log, a comment or a sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.intake.complaint.messages import causes_in, words_of
from harness.intake.complaint.passages import Passage

MOST_ERRORS = 50
FEWEST_QUOTED = 4

# `MeanSquaredError` and its like are losses.
CLASS = re.compile(
    r"\b(?!(?:Root)?Mean)"
    r"(?:[A-Z]\w{0,60}(?:Error|Exception)|Exception(?=:)|StopIteration|UnexpectedTracer\w{0,9})\b"
)
_WITH_MESSAGE = re.compile(rf"({CLASS.pattern})(?:[`*]{{0,2}} ?:| \(see above for traceback\):)")
_PYTEST_MARGIN = re.compile(r"^E {2,}")
_FAILED_ASSERT = re.compile(r"E {2,}(assert .*|Failed: .*)")
_STARTS_LINE = re.compile(r"[\s`*]{0,40}(?:E +)?[\w.]{0,200}")
# Where a sentence that has quoted an error with no marks goes on in the reporter's own words.
_SENTENCE_GOES_ON = re.compile(
    r"(?:,| -|—) ?(?:while|whereas|but(?! got| received| found)"
    r"|which|although|though|so|and|when)\b"
    r"| even though | instead of "
)
_CHAINED = ("During handling of the above", "The above exception was the direct cause")


@dataclass(frozen=True)
class PastedError:
    """An exception as a report gives it."""

    type: str
    # The line of its message that says what is wrong. Empty if only a wrapper was pasted.
    cause: str

    def __str__(self) -> str:
        return f"{self.type}: {self.cause}" if self.cause else self.type


def errors_in(passages: Sequence[Passage]) -> list[PastedError]:
    """The errors that are quoted with a message, but for those that only led to others."""
    found: dict[PastedError, None] = {}
    for number, passage in enumerate(passages):
        # Outside a fence, a blank line parts a wrapper from its cause.
        following = [line for p in passages[number + 1 : number + 9] for line in p.lines[:50]]
        for error in _errors(passage, following if passage.kind == "text" else []):
            if words_of(error.cause) or (error.cause and error.type == "KeyError"):
                found[error] = None
            if len(found) >= MOST_ERRORS:
                return list(found)
    return list(found)


def _errors(passage: Passage, following: list[str]) -> Iterator[PastedError]:
    lines = passage.lines
    marked = [n for n, line in enumerate(lines) if _WITH_MESSAGE.search(line) or line[:2] == "E "]
    for number in marked[:MOST_ERRORS]:
        line = lines[number]
        if failed := _FAILED_ASSERT.match(line):
            yield PastedError("AssertionError", failed[1])
        if not (match := _WITH_MESSAGE.search(line)) or re.search(r"\bexcept\b", line[:40]):
            continue
        rest = [_PYTEST_MARGIN.sub("", text) for text in lines[number + 1 : number + 300]]
        if any(text.startswith(_CHAINED) for text in rest[:4]):
            continue
        message = line[match.end() :].lstrip("*")
        # In a sentence, the quotation ends where its mark is closed.
        if (quotation := _quotation(line[: match.start()], message)) is not None:
            message, rest = quotation, []
        elif not (passage.kind == "log" or _STARTS_LINE.fullmatch(line, 0, match.start())):
            message, rest = _before_own_words(message), []
        elif passage.kind == "text":
            rest += following
            # A sentence straight after the wrapper of a graph's error is the reporter's own.
            if rest and message.rstrip(" :.").endswith("error") and causes_in(rest[0]):
                rest = []
        causes = causes_in("\n".join([message, *rest]))
        yield PastedError(match[1], causes[0].strip("` ") if causes else "")


def _before_own_words(message: str) -> str:
    """A message that a sentence quotes with no marks. A short start would fit other errors too."""
    starts = (message[: turn.start()] for turn in _SENTENCE_GOES_ON.finditer(message))
    return next((start for start in starts if len(words_of(start)) >= FEWEST_QUOTED), message)


def _quotation(before: str, message: str) -> str | None:
    """A message up to the mark that closes the one before it. None if it is not in marks."""
    if (fence := re.search(r"(``+)[^`]{0,200}$", before)) and fence[1] in message:
        return message.partition(fence[1])[0]
    for mark in (m for m in '`"' if before.count(m) % 2 and m in message):
        # The message may have names in the same marks, and each of those opens after a space.
        # Not `(...)*+`, which the Python 3.11.2 of Debian 12 matches wrongly.
        inside = rf"(?>(?:[^{mark}]|(?<=[\s(=]){mark}[^{mark}]*+{mark})*)"
        closed = re.match(f"({inside}){mark}", message)
        return closed[1] if closed else message.rpartition(mark)[0]
    return None
