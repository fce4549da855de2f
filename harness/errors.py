"""The two ways in which the harness says no."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Something that the user wrote is wrong. The message names the place and the cause."""


class Unavailable(Exception):
    """A cell cannot be tried as asked. The message is its one-line reason."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence to follow an error: the closest choice, or else all of them."""
    known = sorted(set(choices))
    by_lower_case = {choice.lower(): choice for choice in known}
    if close := get_close_matches(word.lower(), by_lower_case, n=1):
        return f" Did you mean {by_lower_case[close[0]]!r}?"
    return f" Choose from: {', '.join(known)}." if 0 < len(known) <= 20 else ""
