"""A failing test's report, cut to a length and safe to share."""

from functools import lru_cache
from itertools import accumulate

from harness.report.privacy import scrub
from harness.text import printable, shortened

# No report is cut below or kept above these, in characters, however many share the room.
LEAST_ROOM, MOST_ROOM = 600, 30_000


def room_for_each(room: int, count: int) -> int:
    """The characters for each of `count` reports that share `room`."""
    return min(max(room // max(1, count), LEAST_ROOM), MOST_ROOM)


# The same report mostly recurs on every release after the one that broke the test.
@lru_cache(maxsize=2048)
def excerpt(details: str, limit: int) -> str:
    """A report in about `limit` characters, scrubbed. A longer one keeps its error."""
    text = printable(details).strip("\n")
    if len(text) <= limit:
        return scrub(text)
    lines = text.split("\n")
    # pytest marks the error's lines with an E. The test's own output comes after them.
    errors = [number for number, line in enumerate(lines) if line.startswith("E  ")]
    last = errors[-1] if errors else len(lines) - 1
    while last - 1 in errors:
        last -= 1
    head = _fitting(lines[:last], limit // 4)
    before = _fitting(lines[len(head) : last][::-1], limit // 4)[::-1]
    after = _fitting(lines[last:], limit // 2) or lines[last : last + 1]
    gaps = last - len(head) - len(before), len(lines) - last - len(after)
    first_cut, second_cut = ([f"[{gap:,} lines cut]"] * bool(gap) for gap in gaps)
    # Scrubbed before a line is shortened, since half a secret would not be recognised.
    kept = scrub("\n".join([*head, *first_cut, *before, *after, *second_cut]))
    return "\n".join(shortened(line, limit) for line in kept.split("\n"))


def _fitting(lines: list[str], room: int) -> list[str]:
    """The first lines that fit."""
    ends = accumulate(len(line) + 1 for line in lines)
    return lines[: sum(end <= room for end in ends)]
