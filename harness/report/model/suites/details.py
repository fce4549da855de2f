"""A failing test's report, cut to a length and safe to share."""

from harness.report.privacy import shareable
from harness.text import shortened

# No report is cut below or kept above these, in characters, however many share the room.
LEAST_ROOM, MOST_ROOM = 600, 30_000

# pytest starts each line of an error so. The test's own output comes after them.
_ERROR = "E  "


def room_for_each(room: int, count: int) -> int:
    """The characters for each of `count` reports that share `room`."""
    return min(max(room // max(1, count), LEAST_ROOM), MOST_ROOM)


def excerpt(details: str, limit: int) -> str:
    """A report in about `limit` characters, scrubbed. A longer one keeps its error."""
    text = details.strip("\n")
    if len(text) <= limit:
        return shareable(text)
    lines = text.split("\n")
    # The first line of the last error, or else the last line.
    error = text.count("\n", 0, text.rfind(f"\n{_ERROR}") + 1 or len(text))
    while error and lines[error - 1].startswith(_ERROR):
        error -= 1
    head = _fitting(lines[:error], limit // 4)
    before = _fitting(lines[len(head) : error][::-1], limit // 4)[::-1]
    after = _fitting(lines[error:], limit // 2) or [lines[error]]
    gaps = error - len(head) - len(before), len(lines) - error - len(after)
    first_cut, second_cut = ([f"[{gap:,} lines cut]"] * bool(gap) for gap in gaps)
    # Scrubbed before it is shortened, since half a secret would not be recognised.
    kept = shareable("\n".join([*head, *first_cut, *before, *after, *second_cut]))
    return shortened(kept, 2 * limit)


def _fitting(lines: list[str], room: int) -> list[str]:
    """The first lines that fit."""
    for count, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return lines[:count]
    return lines
