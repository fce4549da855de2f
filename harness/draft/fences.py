"""Code in Markdown, exactly as it is given: the caller has scrubbed it."""

import re


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", text))])


def block(text: str, language: str) -> str:
    fence = _longer_than_any_in(text, 3)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def inline(text: str) -> str:
    fence, space = _longer_than_any_in(text, 1), " " * ("`" in text)
    return f"{fence}{space}{' '.join(text.splitlines())}{space}{fence}"
