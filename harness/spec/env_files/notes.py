"""The sentences that tell what became of a file's packages."""

from collections.abc import Sequence

from harness.spec.requirements import Requirement
from harness.text import counted, listed

# Reasons for leaving something out.
NOT_ON_AN_INDEX = "local, or from a URL"
OTHER_INDEX = "from another index"
PART_OF_THE_PROJECT = "see --project"


def some_of(names: Sequence[str], limit: int = 12) -> str:
    """Names as a list in a sentence, of which a long one is cut short."""
    distinct = list(dict.fromkeys(names))
    if len(distinct) <= limit + 1:
        return listed(distinct)
    return listed([*distinct[:limit], counted(len(distinct) - limit, "other")])


def left_out_note(names: Sequence[str], reason: str) -> str:
    return f"left out ({reason}): {some_of(names)}"


def other_build_note(pin: Requirement) -> str:
    build = "own build" if pin == pin.public else f"build, {pin.exact}"
    return f"the index's {pin.name} {pin.public.exact} stands in for the file's {build}"
