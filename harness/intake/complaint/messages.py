"""An error's or a warning's message as words, less the names and numbers that vary."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from harness.frameworks.logs import ERROR_WRAPPER
from harness.frameworks.reprs import AFTER_CAUSE, BEFORE_CAUSE, ERROR_ARGUMENTS, ERROR_PLACE

MAX_LINE = 2000
# So many words tell one message from another. What follows is mostly advice, which gets reworded.
MOST_WORDS = 14
# A sentence with fewer words is read together with the next.
FEWEST_WORDS = 3

_VARIES = re.compile(
    r"""(?<!\w)b?'[^'\s]{0,200}'|"[^"\s]{0,200}"|\{\{[^{}]{0,300}\}\}"""
    r"|<(?=\w)(?:[^<>]|<[^<>]{0,99}>){0,300}+>|\[[^\[\]]{0,200}\]|\{[^{}]{0,300}\}"
    r"|\((?=[^()]{0,200}(?:\d|None))[^()]{0,200}\)"
    r"|(?<![^\s(])[^\s(/\\]{0,200}+[/\\]\S{0,300}|(?<![\w.-])(?=[\w.-]{0,200}\d)[\w.-]{0,200}\w"
)
_WORD = re.compile(r"[A-Za-z_]{2,}")
_SENTENCE_END = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?](?=\s|$)|(?= Received:|, (?:but )?got )"
)
_FRAME = re.compile(r'\s*File "|\s*\S{1,300}\.py:\d+ ')
_PLAIN_WORDS = frozenset(
    "the of to is in be not and or for an it with that this when on as are but was has have no "  # noqa: SIM905
    "can from by at if does".split()
)


def masked(text: str) -> str:
    """Text with a NUL in place of each quoted name, number, shape and path."""
    return _VARIES.sub("\0", text[:MAX_LINE].replace("\\_", "_"))


def words_of(text: str) -> list[str]:
    """The words of a line that stay the same wherever its message is raised."""
    return _WORD.findall(masked(unicodedata.normalize("NFC", text[:MAX_LINE])).lower())


def telling(words: Iterable[str]) -> set[str]:
    """Words, less those that any sentence has."""
    return set(words) - _PLAIN_WORDS


def first_sentence(text: str) -> str:
    """The start of a message, up to the end of its first sentence that has enough words."""
    text = text[:MAX_LINE]
    ends = [end.start() for end in _SENTENCE_END.finditer(text)][:4]
    return next((text[:n] for n in ends if len(words_of(text[:n])) >= FEWEST_WORDS), text)


def key_words(text: str) -> list[str]:
    """The words by which a message is known."""
    return words_of(first_sentence(text))[:MOST_WORDS]


def causes_in(message: str) -> list[str]:
    """The lines of an error's message that say what is wrong, without the framework's wrappers."""
    causes = []
    for line in _outside_frames(message.split("\n")[:400]):
        if ERROR_ARGUMENTS.match(line):
            break
        while prefix := BEFORE_CAUSE.match(line):
            line = line[prefix.end() :]
        if line.strip() and not (ERROR_WRAPPER.search(line) or ERROR_PLACE.match(line)):
            causes.append(AFTER_CAUSE.sub("", line).strip())
    return causes


def _outside_frames(lines: Iterable[str]) -> Iterator[str]:
    frame_indent = None
    for line in lines:
        indent = len(line) - len(line.lstrip())
        if _FRAME.match(line):
            frame_indent = indent
        elif line.strip() and (frame_indent is None or indent <= frame_indent):
            frame_indent = None
            yield line[:MAX_LINE]


def shared_share(ours: Sequence[str], theirs: Sequence[str]) -> float:
    """How much of the shorter of two rows of words is also in the other, in the same order."""
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) / max(1, min(len(ours), len(theirs)))


def holds_run(text: Sequence[str], words: Sequence[str]) -> bool:
    """Whether these words stand side by side in a text."""
    return bool(words) and f" {' '.join(words)} " in f" {' '.join(text)} "


def quotes_part(text: Sequence[str], words: Sequence[str], length: int = 5) -> bool:
    """Whether a text has a stretch of a message that is too long to be there by chance."""
    runs = (words[n : n + length] for n in range(min(len(words), 60) - length + 1))
    return any(len(telling(run)) >= 3 and holds_run(text, run) for run in runs)
