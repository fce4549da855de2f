"""The lines of a log that count as evidence: what the program said, and not the source it quotes.

Otherwise a crash on the line that would print the symptom would read as the symptom.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import regex

from harness.run.observation import OUR_LINE
from harness.spec.repro import Repro
from harness.text import plain

# What is left of a line of source. `_without_the_script` takes it for the quote that was due.
_BLANKED = " "
_CARETS = re.compile(r"[\s^~]+|\s*\.\.\.<\d+ lines>\.\.\.")
# A frame of a traceback, or of AutoGraph's. Its source follows, indented more deeply.
_FRAME = re.compile(r'([^"\']{0,80}?)(?:File "[^"]+", line \d+|(?<!\S)\S+\.py:\d+ \S+(?:  \*+)?$)')
# A compiler's message about a place in Python code. Its source and a caret follow.
_DIAGNOSTIC = re.compile(r"\.py:\d+:\d+: (?:error|note|warning|remark): ")
_WARNING = re.compile(r"( *+).*?\.py:\d+: \w*Warning: ")
_CODE = re.compile(r"[\w.]+\(|[\w.,\[\] ]+ = |@|(?:return|from|import|with|if|for|class|def) ")
# Quotes within one line: a traceback in a `repr`, and a command, which may be a whole program.
_LONGEST_QUOTE = 20_000
_WITHIN_A_LINE = re.compile(
    r"(?<=\\n)  File .{1,500}?, line \d+(?:, in [\w<>]+)?\\n    (?:(?!\\n).){1,500}"
    r"|(?<=Command ').{1,5000}(?=' (?:returned non-zero|died with|timed out))"
    r"|(?<=CompletedProcess\(args=).{1,5000}?(?=, returncode=)"
)

_PYTEST_SECTION = re.compile(r"=+ (.+) =+$")
_PYTEST_HEADING = re.compile(r"_+ [^_ ].* _+$|_{2,} .+ _+$")
_PYTEST_PLAIN_TEXT = re.compile(r"-+ Captured .+ -+$|Traceback \(most recent call last\):")
# Source, the failing line, an argument's value, and a line of a doctest.
_PYTEST_LISTING = re.compile(r"\s|>|\w+ += |\d{3} ")
# The name of a test that has passed or been skipped, as pytest, unittest and absl list it.
_NAME_OF_PASSED = re.compile(
    r"^[^\s:]+::\S.* (?=PASSED|SKIPPED)|(?<=^PASSED) .*|^\S.*(?= \.\.\. (?:ok$|skipped '))"
    r"|(?:(?<=^\[ RUN      \])|(?<=^\[       OK \])|(?<=^\[  SKIPPED \])) .*"
)
_UNITTEST_HEADING = re.compile(r"(?:FAIL|ERROR): \w+ \(|\w+ \([\w.]+\)$")
_DOCTEST_QUOTES = ("Failed example:", "Expected:", "Trying:", "Expecting:")
# In the line of a failed test, the part that comes from its source: what it expected, or its name.
_FROM_THE_TEST = re.compile(
    r"DID NOT RAISE (.*)|(\w+) not (?:raised|triggered)|(?:Expected regex|Regex): (.*)"
    r"|(?:Error: |Regex pattern )(['\"].*?['\"]) (?:does not match|not found in) "
    r"|assert (['\"].*?['\"]) in "
    r"|^_+ (.+) _+$|^(?:FAILED|ERROR) (\S+\.py::.*?)(?= - |$)|^(\S+\.py::.*) (?:FAILED|ERROR)"
    r"|^(?:(?:FAIL|ERROR): )?(test\w* \([\w.]+\))"
)


def is_quotation(match: regex.Match[str]) -> bool:
    """Whether a match lies within what a failed test expected to see, or within its name.

    `ValueError not raised` shows no ValueError, and `test_no_retracing` no retracing. A pattern
    that takes in more of the line, or that names a test from its start, means just that line.
    """
    start = match.string.rfind("\n", 0, match.start()) + 1
    line = match.string[start : start + 1000].partition("\n")[0]
    spans = (part.span(part.lastindex or 0) for part in _FROM_THE_TEST.finditer(line))
    within = any(a <= match.start() - start and match.end() - start <= b for a, b in spans)
    return within and not match[0].startswith("test_")


def evidence_lines(log: str, repro: Repro) -> list[str]:
    """A log's lines, less ours and less all that merely quotes source code."""
    text = plain(log)
    lines: Iterable[str] = text.split("\n")
    # A log may have a million lines, so each pass is made only where it can find something.
    if OUR_LINE in text:
        lines = (line for line in lines if not line.startswith(OUR_LINE))
    if " FAILURES =" in text or " ERRORS =" in text:
        lines = _without_pytest_listings(lines)
    if "PASSED" in text or "SKIPPED" in text or "\nRan " in text or "[ RUN " in text:
        lines = (_NAME_OF_PASSED.sub("", line) for line in lines)
    if "\nRan " in text or "Failed example:" in text or "Trying:\n" in text:
        lines = _without_docstrings(lines, repro.source)
    if "Command '" in text or "CompletedProcess(" in text or '\\n  File "' in text:
        lines = map(_without_quotes_within, lines)
    if 'File "' in text or ".py:" in text:
        lines = _without_source_of_warnings(_without_source_of_frames(lines))
    if "<work>" in text or repro.filename in text:
        lines = _without_the_script(lines, repro)
    return list(lines)


def _without_source_of_frames(lines: Iterable[str]) -> Iterator[str]:
    """Lines less the source under each frame, in whatever file."""
    # What stands before the last frame, such as its indent or pytest's `E`.
    margin: str | None = None
    for line in lines:
        is_below = margin is not None and line.startswith(margin + " ")
        if is_below and not _FRAME.match(line):
            yield _BLANKED
            continue
        margin = None
        if 'File "' in line or ".py:" in line:
            if (frame := _FRAME.match(line)) and frame[1].endswith(" "):
                margin = frame[1]
            elif _DIAGNOSTIC.search(line):
                margin = ""
        yield line


def _without_source_of_warnings(lines: Iterable[str]) -> Iterator[str]:
    """Lines less the source that ends a warning. A message of several lines may stand before it."""
    indent: str | None = None
    for line in lines:
        if "Warning: " in line and (warning := _WARNING.match(line[:2000])):
            indent = warning[1] + "  "
        elif indent and line.startswith(indent):
            is_source, indent = _CODE.match(line, len(indent)), None
            line = _BLANKED if is_source else line
        yield line


def _without_quotes_within(line: str) -> str:
    quotes = "Command '" in line or "CompletedProcess(" in line or '\\n  File "' in line
    return _WITHIN_A_LINE.sub("", line[:_LONGEST_QUOTE]) + line[_LONGEST_QUOTE:] if quotes else line


def _without_pytest_listings(lines: Iterable[str]) -> Iterator[str]:
    """Lines less the source that pytest lists around a failure. Its `E` lines stay."""
    in_failures = listing = False
    for line in lines:
        if section := _PYTEST_SECTION.match(line):
            in_failures, listing = section[1] in ("FAILURES", "ERRORS", "XFAILURES"), False
        elif in_failures and _PYTEST_HEADING.match(line):
            listing = True
        elif _PYTEST_PLAIN_TEXT.match(line):
            listing = False
        elif listing and _PYTEST_LISTING.match(line):
            continue
        yield line


def _without_docstrings(lines: Iterable[str], source: str) -> Iterator[str]:
    """Lines less the docstrings that unittest puts under a test's name, and doctest's examples."""
    before, in_example = "", False
    for line in lines:
        in_example = line in _DOCTEST_QUOTES or (in_example and line.startswith("    "))
        text, dots, status = line.partition(" ... ")
        if _UNITTEST_HEADING.match(before) and text.strip() and text in source:
            yield dots + status
        elif not in_example:
            yield line
        before = line


@lru_cache(maxsize=64)
def _script_patterns(filename: str, source: str) -> tuple[re.Pattern[str], frozenset[str]]:
    """A pattern for places in the script, and the script's own lines."""
    path = rf"(?:<work>/[^\s\"':<]{{1,300}}\.py|(?:<work>/|(?<![\w./-])){re.escape(filename)})"
    place = rf'File "{path}", line \d+.*|{path}:\d+(?: \S+  \*+$|:)?|<work>/{re.escape(filename)}'
    return re.compile(place), frozenset(map(_without_margin, source.split("\n"))) - {""}


def _without_margin(line: str) -> str:
    """A line without its indent, or the bars that an exception group draws before it."""
    return line.lstrip(" \t|").rstrip()


def _is_neighbour(place: str, filename: str) -> bool:
    """Whether a traceback's place is in a file beside the script, whose source is not at hand."""
    return "<work>/" in place and f"<work>/{filename}" not in place


def _without_the_script(lines: Iterable[str], repro: Repro) -> Iterator[str]:
    """Lines less the script's path, its functions' names and its source after a place in it."""
    places, source = _script_patterns(repro.filename, repro.source)
    # A traceback or warning gives a place in the script and then quotes that line, though a
    # warning's many-line message, or another thread's output, may stand between the two.
    quote_due = quoting = in_neighbour = False
    for line in lines:
        may_be_place = "<work>" in line or repro.filename in line
        if not (quote_due or may_be_place):
            yield line
            continue
        indented, text = line[:1] in (" ", "\t"), _without_margin(line)
        is_code = text in source or in_neighbour or _CARETS.fullmatch(line)
        if quote_due and indented and is_code and not text.startswith('File "'):
            quoting, in_neighbour = True, False
            continue
        if quoting:
            quote_due = quoting = False
        in_neighbour = False
        if may_be_place and (place := places.search(line)):
            quote_due, in_neighbour = True, _is_neighbour(place[0], repro.filename)
            line = places.sub("", line)
        yield line
