"""A report that is waiting for triage, and has not been read yet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.intake.thread import Thread
from harness.spec.user_files import MAX_FILE_BYTES

# Of a report's text and code together.
MAX_CHARACTERS = MAX_FILE_BYTES


class Unreadable(InputError):
    """The report is at fault, and not we or the network. The message names no local path."""


@dataclass(frozen=True)
class Report:
    """Where one report is, and how to read it."""

    # The path or URL as given.
    source: str
    # The same for one report however it is named, in this run and in later ones.
    identity: str
    # What its folder should be called, if that is safe and free.
    stem: str
    # Takes its folder. Raises Unreadable, or another ReproMatrixError if the fault is not its own.
    read: Callable[[Path], Thread]


@dataclass(frozen=True)
class Group:
    """Reports that became known together: all that were named, or one page of a tracker."""

    reports: list[Report]
    more_follow: bool = False


Groups = Iterator[Group]


def check_size(thread: Thread) -> None:
    """Raise Unreadable if there is nothing in a thread, or too much."""
    texts = [
        thread.title,
        *(text for post in thread.posts for text in (post.text, post.code or "")),
    ]
    if sum(map(len, texts)) > MAX_CHARACTERS:
        raise Unreadable(f"its text is over the limit of {MAX_CHARACTERS:,} characters")
    if not any(text.strip() for text in texts):
        raise Unreadable("it is empty")
