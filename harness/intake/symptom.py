"""A symptom proposed from a pasted log."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.frameworks.logs import START_UP_NOISE
from harness.judge.events import parse_events
from harness.judge.signature import headline
from harness.run.observation import RaisedException
from harness.spec.patterns import escaped, found

# A pattern takes at most this many words of a message.
ENOUGH_WORDS = 14

_RAISED = re.compile(r"[\s>`]{0,20}(?:E +)?(?:\w+\.){0,9}([A-Z]\w*(?:Error|Exception)) ?: *(.*)")
_NUMBERS_AND_PATHS = (
    r"<[^<>]*>+|\[[^\[\]]*\]+|\{[^{}]*\}+|\([^()]*(?:\d|None)[^()]*\)+"
    r"|[^\s(]*[/\\]\S*|(?<![\w.-])(?!(?:b?float|u?int)\d+\b|[A-Z][a-z]\w+\dD\b)[\w.-]*\d[\w.-]*"
)
_VARIES = re.compile(rf"""(?<!\w)'[^']*'|"[^"]*"|{_NUMBERS_AND_PATHS}""")
_VARIES_BUT_NAMES = re.compile(_NUMBERS_AND_PATHS)
# These errors keep their quoted name, or else any typo or broken install would match.
_NAMES_AN_API = re.compile(r"^(?:Import|ModuleNotFound|Attribute|Name|Key)Error|keyword argument")
# As a symptom, this would let an environment that lacks a package read as reproduced.
_NOT_INSTALLED = re.compile(r"No module named '?\w+'?$")
_SIGNALS = {
    "SIGSEGV": r"Segmentation fault",
    "SIGABRT": r"Aborted \(core dumped\)|Fatal Python error: Aborted",
    "SIGFPE": r"Floating point exception",
}


@dataclass(frozen=True)
class Proposal:
    """A possible symptom, and the pasted line that suggests it."""

    # The key in [tool.repro.symptom], and its value.
    key: str
    value: str
    line: str


def proposals(text: str, title: str, code: str) -> list[Proposal]:
    """The symptoms that a post's text suggests, best first.

    First comes how the script ended, then a warning that the title quotes, then the other warnings
    from the last to the first.
    """
    own = set(code.split("\n"))
    lines = [line[:2000] for line in text.split("\n") if not line.strip() or line not in own]
    logged = [p for p in _warnings(lines) if not any(found(p.value, line) for line in own)]
    logged.sort(key=lambda p: fits_title(p, title))
    crashes = [
        Proposal("signal", name, line)
        for name, pattern in _SIGNALS.items()
        for line in lines
        if re.search(rf"(?:^|: |\d )\s*(?:{pattern})(?: \(core dumped\)|\s*$|  )", line)
    ]
    unique: dict[str, Proposal] = {}
    for proposal in (*_exceptions(lines), *crashes, *reversed(logged)):
        unique.setdefault(proposal.value, proposal)
    return list(unique.values())


def fits_title(proposal: Proposal, title: str) -> bool:
    """Whether a symptom has at least three long words in common with the issue's title."""
    return len(_words(title) & _words(proposal.value)) >= 3


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{5,}", text.lower()))


def _exceptions(lines: list[str]) -> Iterator[Proposal]:
    for number, line in enumerate(lines):
        if not (match := _RAISED.match(line)):
            continue
        following = [text for text in lines[number + 1 : number + 200] if text.strip()]
        # Of chained exceptions, only the last ends the script.
        rest = "\n".join(following).partition("Traceback (most recent")[0].partition("```")[0]
        if re.search(r"During handling of the above|was the direct cause", rest):
            continue
        kind, message = match[1], match[2].strip("` ")
        whole = f"{message}\n{rest}" if message else ""
        cause = headline(RaisedException(type=kind, message=whole)).removeprefix(kind).lstrip(": ")
        keeps_names = _NAMES_AN_API.search(f"{kind}: {cause}")
        pattern = _stable_pattern(cause, _VARIES_BUT_NAMES if keeps_names else _VARIES)
        if pattern and not _NOT_INSTALLED.match(cause):
            yield Proposal("exception", rf"{kind}: [\s\S]*{pattern}", f"{kind}: {cause}")


def _warnings(lines: list[str]) -> Iterator[Proposal]:
    for event in parse_events("\n".join(line.strip("` ") for line in lines)):
        if event.level in ("debug", "info") or event.kind == "traceback":
            continue
        message = re.sub(r"^\w*Warning: ", "", event.message)
        pattern = _stable_pattern(message, _VARIES)
        if len(pattern.split()) >= 3 and not START_UP_NOISE.search(message):
            yield Proposal("output", pattern, event.message)


def _stable_pattern(message: str, varies: re.Pattern[str]) -> str:
    """A pattern for the start of a message, with a gap for each name, number and path."""
    words: list[str] = []
    for word in varies.sub("\0", message).split():
        words.append(word)
        if len(words) >= ENOUGH_WORDS or (word.endswith(".") and len(words) >= 5):
            break
    pieces = [piece.strip(" ,.:;=") for piece in " ".join(words).split("\0")]
    literal = [piece for piece in pieces if re.search(r"[A-Za-z]{2}|'\w'", piece)]
    return ".*".join(map(escaped, literal))
