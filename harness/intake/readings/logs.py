"""Tracebacks, warnings and test runners' logs, which quote code that is no part of the script."""

import re
from collections.abc import Sequence

from harness.intake.statements import statement_in

_FRAME = re.compile(
    r"\s*+(?:Traceback \(most recent|File [\"“<~/]|File \S+:\d|Cell In ?\[|Input In \["
    r"|\[?<ipython-input|\[/\S+\.py\]\(|-+> *\d+ |\S+\.py(?: in |:\d+ )|[\w.]+ +Traceback \(most)"
)
_ERROR = re.compile(r"\s*+[\w.]*(?:Error|Exception)(?::(?! *$)|$)|E {3,}+(?!=)|> {3}")
_WARNING = re.compile(r"\s*+(?:\S+:\d+: (?:\w*Warning:|in \w)|\w+Warning: )")
_TEST_LOG = re.compile(r"_{3,}+ \S+ _{3}|={3,}+ (?:FAILURES|ERRORS|test session starts)")
_RESUMES = re.compile(r"import |from |def |class |[a-z_][\w., ]*+(?:= ?[\w.]++)?\(")


def is_error(line: str) -> bool:
    """Whether a line is the start of a traceback, or an exception with its message."""
    return bool(_FRAME.match(line) or _ERROR.match(line) or _TEST_LOG.match(line))


def is_listed_by_pytest(line: str) -> bool:
    """Whether this is the marked line of a failed test, so that the code above is a quotation."""
    return line.startswith((">   ", "E   "))


def end_of_log(lines: Sequence[str], start: int, *, is_fenced: bool) -> int:
    """The index of the line after the log that starts here. It is `start` if none does."""
    if _WARNING.match(lines[start]):
        return start + 1 + "".join(lines[start + 1 : start + 2]).startswith(" ")
    if not is_error(lines[start]):
        return start
    if is_fenced and _TEST_LOG.match(lines[start]):
        return len(lines)
    for at in range(start + 1, len(lines)):
        line, above = lines[at], lines[at - 1]
        if not line or line.startswith(" ") or is_error(line) or _FRAME.match(above):
            continue
        # A message may go on for lines, some of which look like assignments.
        is_code = _RESUMES.match(line) and statement_in(line)
        if not above or is_code or line.startswith(("#", ">>> ", "In [")):
            return at
    return len(lines)
