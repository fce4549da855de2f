"""What varies between the attempts of one cell, such as a random number in an error message.

`signature.normalise` removes what is known to vary. The rest is found by comparing attempts.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import reduce

ANY_NUMBER = "<n>"
ANY_TEXT = "<varies>"

_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_TOKEN = re.compile(rf"<\w+>|(?<![\w.]){_NUMBER}(?!\w)|\w+|\s+|.")
# Below this share of common words, two messages are different failures and not one with noise.
_LEAST_IN_COMMON = 0.5


def steady_form(signatures: Sequence[str]) -> str | None:
    """One signature for several attempts, with a wildcard wherever they differ.

    None if they are different failures: of another type, or with little in common.
    """
    if not all(_same_but_for_noise(signatures[0], other) for other in signatures[1:]):
        return None
    return "".join(reduce(_masked, (_TOKEN.findall(text) for text in dict.fromkeys(signatures))))


def alike(one: str, other: str) -> bool:
    """Whether two signatures are of one failure: equal, but for the wildcards in either."""
    if one == other:
        return True
    ours, theirs = _TOKEN.findall(one), _TOKEN.findall(other)
    # The positions in `theirs` up to which the tokens read so far can match.
    reached = {0}
    for token in ours:
        following: set[int] = set()
        for position in reached:
            if token == ANY_TEXT:
                following.update(range(position, len(theirs) + 1))
                continue
            # Their wildcard may stand for none of our tokens, or for several.
            while theirs[position : position + 1] == [ANY_TEXT]:
                following.add(position)
                position += 1
            if position < len(theirs) and _fits(token, theirs[position]):
                following.add(position + 1)
        reached = following
    return any(set(theirs[position:]) <= {ANY_TEXT} for position in reached)


def _is_number(token: str) -> bool:
    return token == ANY_NUMBER or re.fullmatch(_NUMBER, token) is not None


def _fits(one: str, other: str) -> bool:
    return one == other or (ANY_NUMBER in (one, other) and _is_number(one) and _is_number(other))


def _same_but_for_noise(one: str, other: str) -> bool:
    if one.partition(": ")[0] != other.partition(": ")[0]:
        return False
    ours, theirs = (re.findall(r"[\w.<>]+", text) for text in (one, other))
    return _lined_up(ours, theirs).ratio() >= _LEAST_IN_COMMON


def _lined_up(ours: list[str], theirs: list[str]) -> SequenceMatcher[str]:
    """Two rows of tokens, matched as if all numbers were equal."""
    one, other = ([ANY_NUMBER if _is_number(t) else t for t in side] for side in (ours, theirs))
    return SequenceMatcher(None, one, other, autojunk=False)


def _masked(ours: list[str], theirs: list[str]) -> list[str]:
    """The tokens that both have, with a wildcard for each stretch in which they differ."""
    masked: list[str] = []
    for step, start, end, other, _ in _lined_up(ours, theirs).get_opcodes():
        if step == "equal":
            pairs = zip(ours[start:end], theirs[other:], strict=False)
            masked += [token if token == twin else ANY_NUMBER for token, twin in pairs]
        elif masked[-1:] != [ANY_TEXT]:
            masked.append(ANY_TEXT)
    return masked
