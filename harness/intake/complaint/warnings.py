"""The warnings and log messages that a report is about, and not those that it merely pastes."""

import re
from collections.abc import Sequence

from harness.frameworks.logs import START_UP_NOISE
from harness.intake.complaint.claims import Claim
from harness.intake.complaint.messages import key_words, quotes_part, telling, words_of
from harness.intake.complaint.passages import Passage, is_sentence
from harness.judge.events import parse_events

MOST_WARNINGS = 50

_CATEGORY = re.compile(r"\w{0,80}Warning: ")
_IN_QUOTES = re.compile(r'["“`]([^"“”`]{15,400})["”`]')
# If the title claims one of these, a warning that it does not quote is a side matter.
_OTHER_TROUBLE = frozenset[Claim]({"killed", "crash", "hang", "raises", "wrong", "differ", "nan"})


def logged_in(log: str) -> list[str]:
    """The message of each warning and logged line in a log, once."""
    events = (event for event in parse_events(log) if event.kind not in ("traceback", "progress"))
    return list(dict.fromkeys(_CATEGORY.sub("", event.message, count=1) for event in events))


def warnings_in(
    title: str, passages: Sequence[Passage], claims: frozenset[Claim], in_title: frozenset[Claim]
) -> list[str]:
    """The messages that the title quotes, or else the pasted ones if the prose is about a warning.

    Of those, the last comes first, since the earlier ones lead up to it.
    """
    lines = [line.strip("` ") for passage in passages for line in passage.lines]
    pasted = [m for m in logged_in("\n".join(lines))[-MOST_WARNINGS:] if len(key_words(m)) >= 3]
    title_words = words_of(title)
    about = [line for line in lines if re.search(r"(?i)warning|log message", line)]
    quoted = [text for line in (title, *about[:MOST_WARNINGS]) for text in _IN_QUOTES.findall(line)]
    quoted = [text for text in quoted if is_sentence(text) and len(key_words(text)) >= 4]
    candidates = [*pasted, *(quoted if "warning" in claims else ())]
    if titled := [m for m in candidates if quotes_part(title_words, words_of(m), length=4)]:
        return titled
    if "warning" not in in_title and ("warning" not in claims or in_title & _OTHER_TROUBLE):
        return []
    found = [m for m in reversed(pasted) if not START_UP_NOISE.search(m)]
    # One word in common with the title may be chance.
    found.sort(key=lambda m: -(len(telling(key_words(m)) & set(title_words)) // 2))
    return [*found, *quoted] or ([title] if "warning" in in_title else [])
