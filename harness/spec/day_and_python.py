"""The cut-off day and the Python version of an environment, as people type them."""

import re
from datetime import date
from typing import Annotated

from pydantic import AfterValidator

TODAY = "today"


def parse_as_of(text: str) -> str:
    """A cut-off day as YYYY-MM-DD, or `today`. Raises ValueError."""
    if text.strip().lower() == TODAY:
        return TODAY
    try:
        return date.fromisoformat(text.strip()).isoformat()
    except ValueError:
        raise ValueError(f"{text!r} is not a date: write YYYY-MM-DD or today") from None


def parse_python(text: str) -> str:
    """A Python version such as `3.11`, also from `py3.11`. Raises ValueError."""
    match = re.fullmatch(r"(?:python|py|v)?\s*(3\.(\d+)(?:\.\d+)?)", text.strip().lower())
    if not match or int(match[2]) < 6:
        raise ValueError(f"{text!r} is not a Python version from 3.6 up, such as 3.11")
    return match[1]


AsOf = Annotated[str, AfterValidator(parse_as_of)]
Python = Annotated[str, AfterValidator(parse_python)]
