"""Reads what stored attempts printed, and compares that between two results."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path

from harness.judge.output_change import Sample, changed_lines
from harness.judge.printed import Printed, printed
from harness.judge.result import Result
from harness.store.answer import OutputChange
from harness.store.attempts import read_attempt
from harness.store.format import Damaged
from harness.text import decode, shortened

# Further attempts of a cell are not read.
MOST_READ = 20
# How many lines of each side an `OutputChange` keeps, and how long each may be.
MAX_LINES, MAX_LINE = 12, 400

_GAP = re.compile(r"[\s,]")


def output_change(
    before: Result, after: Result, others: Iterable[Result] = ()
) -> OutputChange | None:
    """How the output of two clean results differs, as far as their attempts show.

    It does not if all that differs also varies between the attempts of one of the `others`.
    """
    change = _compared(before, after, None)
    repeated = [result for result in others if result.verdict == "clean" and result.attempts[1:]]
    best = sorted(repeated, key=lambda result: len(result.attempts))[-2:]
    return change if change and all(_compared(before, after, one) for one in best) else None


def output_varies(result: Result) -> bool:
    """Whether a result's attempts print different things, beyond the noise that is known."""
    return _sample(result).varies


@lru_cache(maxsize=256)
def _compared(before: Result, after: Result, other: Result | None) -> OutputChange | None:
    old, new = _sample(before), _sample(after)
    if not (old.runs and new.runs):
        return None
    noise = [sample for sample in map(_sample, filter(None, [other])) if sample.runs]
    lines = changed_lines(old, new, after.cell.settings.tolerance, noise)
    if lines is None:
        return None
    ours, theirs = ([line for text in side for line in text.split("\n")] for side in lines)
    return OutputChange(before=_excerpt(ours, theirs), after=_excerpt(theirs, ours))


def _sample(result: Result) -> Sample:
    runs = filter(None, map(_printed_in, result.attempts[:MOST_READ]))
    return Sample(list(runs), result.versions | {"python": result.python or ""})


# An attempt's folder never changes.
@lru_cache(maxsize=3 * MOST_READ)
def _printed_in(folder: Path) -> Printed | None:
    try:
        step = read_attempt(folder)[-1]
    except Damaged:
        return None
    return printed(decode(step.stdout), decode(step.stderr))


def _excerpt(lines: list[str], others: list[str]) -> tuple[str, ...]:
    """The lines in few enough characters to show. What both sides have is the first to go."""
    if max(len(lines), len(others)) > MAX_LINES:
        shared = set(others)
        lines = [line for line in lines if line not in shared] or lines
        others = []
    kept = []
    for line, other in zip_longest(lines[:MAX_LINES], others[: len(lines)], fillvalue=""):
        differing = (n for n, (a, b) in enumerate(zip_longest(line, other)) if a != b)
        start = _start_before(line, next(differing, 0)) if len(line) > MAX_LINE else 0
        kept.append("…" * bool(start) + shortened(line[start:], MAX_LINE))
    return (*kept, *[f"[and {len(lines) - MAX_LINES} more]"] * (len(lines) > MAX_LINES))


def _start_before(line: str, position: int) -> int:
    """Where an excerpt that shows this position starts.

    Between two words if it can, since a report does not recognise the tail of a secret.
    """
    start = position - MAX_LINE // 2
    gap = _GAP.search(line, start, position) if start > 0 else None
    return gap.end() if gap else max(0, start)
