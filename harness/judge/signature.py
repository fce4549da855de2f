"""A failure in one line, and its signature: that line without what differs between runs."""

import re
from collections.abc import Callable

from harness.files import digest, human_size
from harness.frameworks.logs import ERROR_WRAPPER, FATAL_LINE
from harness.judge.side_failures import side_failures
from harness.judge.suites import TestReport, report_of
from harness.run.observation import OUR_LINE, Observation, RaisedException, SideFailure
from harness.text import counted, decode, plain, shortened

# The most characters in a signature, or in a failure that a reason quotes.
MAX_FAILURE_LENGTH = 200

_VARYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?:? ?", ""),
        (r"\b([IWEF])\d{4} \d\d:\d\d:\d+\.\d+ +\d+ ", r"\1 "),
        (r"\b\d\d:\d\d:\d\d(?:\.\d+)?", "<time>"),
        (r"\b0x[0-9a-fA-F]+", "<address>"),
        (r"\b[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}\b", "<id>"),
        (r"\b(?=[a-f]{0,64}\d)[0-9a-f]{12,}\b", "<id>"),
        (r"(?:<\w+>|(?<![\w/>:]))(?:/[\w.+@=~-]+)+(?::\d+)?", "<path>"),
        (r"(?<![\w./-])(?:[\w.-]+/)*([\w-]+\.(?:cc|h|py)):\d+", r"\1"),
        # Keras numbers its layers, and TensorFlow its functions, as they are made.
        (r"(?<=[A-Za-z])(?:_\d+)+(?![A-Za-z0-9])", ""),
        (r"\b(pid|PID|id|thread|port|line)([ =:]+)\d+", r"\1\2<n>"),
        (r"\b\d+(?:\.\d+)? ?(?:[mun]?s|seconds?)\b", "<time>"),
        (r"(?<![\w.])\d+\.\d{3,}(?:e[-+]?\d+)?|\b\d{6,}\b", "<n>"),
        (r"[ \t]+", " "),
    )
]

_ARTICLES = {"main thread": "the", "exit handler": "an"}

_FRAME = re.compile(r'\s*File "|\s*\S+\.py:\d+ ')


def normalise(text: str) -> str:
    """Text without the paths, addresses, times and ids that differ between runs."""
    text = text[:2000]
    for pattern, replacement in _VARYING:
        text = pattern.sub(replacement, text)
    return text.strip()


def headline(error: RaisedException) -> str:
    """An exception's type, and the line of its message that gives the cause."""
    frame_indent = None
    for line in plain(error.message).split("\n"):
        indent = len(line) - len(line.lstrip())
        if _FRAME.match(line):
            frame_indent = indent
        elif frame_indent is not None and indent > frame_indent:
            continue
        elif line.strip() and not ERROR_WRAPPER.search(line):
            return f"{error.type}: {line.strip().removeprefix(error.type + ': ')}"
    return " ".join(str(error).split())


def failure(observation: Observation) -> str:
    """How a step went wrong, in one line. Empty if it exited 0 and nothing beside it failed."""
    ending = observation.ending
    if ending.how == "timeout":
        return "timed out"
    if ending.how == "memory":
        return "out of memory"
    if ending.how == "exit" and (tests := report_of(observation)).failed:
        return _failed_tests(tests)
    if ending.status == 0:
        # Threads may fail in any order, and the same script must give the same line.
        return min(map(_side_failure, side_failures(observation)), default="")
    if observation.seen.exception and ending.how == "exit":
        return headline(observation.seen.exception)
    last = [
        line.strip()
        for line in plain(decode(observation.stderr[-20_000:])).split("\n")
        if line.strip() and not line.startswith(OUR_LINE)
    ][-10:]
    if ending.how == "signal":
        # Only a line that announces the crash is quoted. Any other is just what was logged last.
        fatal = [line for line in last if FATAL_LINE.search(line)]
        return f"killed by {ending.signal}" + (f": {fatal[-1]}" if fatal else "")
    return f"exit status {ending.status}" + (f": {last[-1]}" if last else "")


def failure_with_limit(observation: Observation) -> str:
    """How a step went wrong, with the limit that it hit, if any. Empty if nothing did."""
    if observation.ending.how == "timeout":
        return f"timed out after {observation.timeout_seconds:g} s"
    if observation.ending.how == "memory":
        return f"out of memory (the cap is {human_size(observation.memory_cap_bytes)})"
    return shortened(failure(observation), MAX_FAILURE_LENGTH)


def signature(observation: Observation) -> str:
    """A step's failure in a form that is equal for two runs which failed in the same way."""
    if observation.ending.how == "exit" and (tests := report_of(observation)).failed:
        return cut_with_checksum(_failed_tests(tests, normalise), sorted(tests.failures))
    return shortened(normalise(failure(observation)), MAX_FAILURE_LENGTH)


def cut_with_checksum(whole: str, identity: object) -> str:
    """A signature within the limit. A checksum of `identity` stands for what is cut off."""
    if len(whole) <= MAX_FAILURE_LENGTH:
        return whole
    checksum = f" #{digest(identity)[:6]}"
    return shortened(whole, MAX_FAILURE_LENGTH - len(checksum)) + checksum


def _failed_tests(tests: TestReport, tidy: Callable[[str], str] = str) -> str:
    """The tests that failed, and then their errors: `2 tests failed: a, b: KeyError: 'x'`."""
    names = sorted(tests.failures)
    if not names:
        return "the test runner reported a failure"
    errors = dict.fromkeys(tidy(headline(error)) for n in names if (error := tests.failures[n]))
    parts = [f"{counted(len(names), 'test')} failed", ", ".join(names), "; ".join(errors)]
    return ": ".join(filter(None, parts))


def _side_failure(side: SideFailure) -> str:
    place = f"{_ARTICLES.get(side.where, 'a')} {side.where}"
    if side.error:
        return f"{headline(side.error)} (in {place})"
    if side.ending and side.ending.signal:
        return f"{place} was killed by {side.ending.signal}"
    if side.ending:
        return f"{place} exited with status {side.ending.status}, which the script does not test"
    return f"an uncaught error in {place}"
