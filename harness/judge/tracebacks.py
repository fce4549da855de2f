"""The tracebacks in a log, each with its exception and the lines that introduce it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from harness.frameworks.logs import ERROR_WRAPPER, MESSAGE_PREFIX
from harness.run.observation import Observation, RaisedException
from harness.text import decode, plain

MAX_TRACEBACKS = 200
MAX_MESSAGE_LINES = 300
# A heading is at most so many lines above its traceback.
HEADING_LINES = 5

_START = "Traceback (most recent call last):"
_FILE_AND_FUNCTION = re.compile(r'\s+File "([^"]+)", line \d+(?:, in (.+))?')
_RAISED = re.compile(r"(?:([\w.<>]+)\.)?([A-Za-z_]\w*)(?:: ?(.*))?")
_CHAINS = ("During handling of the above exception", "The above exception was the direct cause")
_AFTER_MESSAGE = re.compile(
    r"[-=_]{20}|Exception (?:in|ignored) |Process \S+:$|" + "|".join(_CHAINS)
)
_GROUP_MARGIN = re.compile(r"(?m)^ +[|+] ")


@dataclass(frozen=True)
class Traceback:
    """A traceback that was printed. Of a chain of them, it is the last."""

    # The lines just before it, such as `Exception in thread Thread-1:`.
    heading: tuple[str, ...]
    # The file and function of each frame, from the one that caught it to the one that raised it.
    frames: tuple[tuple[str, str], ...]
    error: RaisedException

    @property
    def reached_script(self) -> bool:
        """Whether it got as far as the script's own code, so that no library dealt with it."""
        return bool(self.frames) and _is_own(self.frames[0][0])

    @property
    def raised_by_script(self) -> bool:
        return bool(self.frames) and _is_own(self.frames[-1][0])

    @property
    def passes_through_script(self) -> bool:
        return any(_is_own(file) for file, _ in self.frames)


def _is_own(file: str) -> bool:
    # Before Python 3.9 a script's path is relative. `<string>` is the program of `python -c`.
    return file.startswith("<work>/") or file == "<string>" or not file.startswith(("/", "<"))


def tracebacks_of(observation: Observation) -> tuple[Traceback, ...]:
    """The tracebacks in both of a step's logs, those of stderr last."""
    return tracebacks_in(observation.stdout) + tracebacks_in(observation.stderr)


def tracebacks_in(log: bytes) -> tuple[Traceback, ...]:
    return _parse(log) if _START.encode() in log else ()


@lru_cache(maxsize=4)
def _parse(log: bytes) -> tuple[Traceback, ...]:
    text = plain(decode(log))
    if "Exception Group Traceback" in text:
        text = _GROUP_MARGIN.sub("", text)
    lines = text.split("\n")
    starts = [n for n, line in enumerate(lines) if line.endswith(_START) and line[0] != " "]
    found: list[Traceback] = []
    previous_end = 0
    for start, stop in list(zip(starts, [*starts[1:], len(lines)], strict=False))[-MAX_TRACEBACKS:]:
        before = [*lines[previous_end:start], lines[start].removesuffix(_START)]
        heading = tuple(line for line in before if line.strip())[-HEADING_LINES:]
        # Another thread may have logged a line in the middle of it.
        ends = (n for n in range(start + 1, stop) if _RAISED.fullmatch(lines[n]))
        end = next((n for n in ends if not MESSAGE_PREFIX.match(lines[n])), None)
        if end is None:
            continue
        if found and heading and heading[-1].startswith(_CHAINS):
            heading = found.pop().heading
        frames = filter(None, map(_FILE_AND_FUNCTION.match, lines[start:end]))
        error = parse_error([lines[end], *_rest_of_message(lines[end], lines[end + 1 : stop])])
        found.append(Traceback(heading, tuple((f[1], f[2] or "") for f in frames), error))
        previous_end = end + 1
    return tuple(found)


def _rest_of_message(first: str, following: Sequence[str]) -> list[str]:
    """The further lines of a message. Nothing marks its end, so it stops at a blank line.

    A framework's wrapper has blank lines of its own, with the cause below them.
    """
    is_open = first.rstrip().endswith(":") or bool(ERROR_WRAPPER.search(first))

    def goes_on(line: str) -> bool:
        other = _AFTER_MESSAGE.match(line) or MESSAGE_PREFIX.match(line)
        return not other and (is_open or bool(line.strip()))

    return list(takewhile(goes_on, following[:MAX_MESSAGE_LINES]))


def parse_error(lines: Sequence[str]) -> RaisedException:
    """The exception that these lines print. If they name no class, they are a failed `assert`."""
    if not (match := _RAISED.fullmatch(lines[0])):
        return RaisedException(type="AssertionError", message="\n".join(lines).strip())
    message = "\n".join([match[3] or "", *lines[1:]]).rstrip()
    return RaisedException(type=match[2], message=message, module=match[1] or "")
