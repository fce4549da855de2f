"""Whether a report ties its bug to a GPU or another accelerator, and by which words."""

import re
from collections.abc import Iterator, Sequence

from harness.frameworks.accelerators import (
    ABSENT_IN_LOG,
    ACCELERATOR,
    ACCELERATOR_FIELD,
    CPU_IN_CODE,
    FAILED_IN_LOG,
    HARDWARE,
    HIDDEN_IN_CODE,
    PRESENT_IN_LOG,
    USED_IN_CODE,
)
from harness.frameworks.logs import MESSAGE_PREFIX, START_UP_NOISE
from harness.intake.versions.cues import Stance
from harness.intake.versions.passages import Kind, Passage
from harness.intake.versions.stances import stances
from harness.text import shortened

MAX_LENGTH = 100

# Doing without an accelerator is the same as using the CPU.
_DEVICE = re.compile(
    rf"(?i)(?P<cpu>(?<![\w.-])CPUs?\b(?! (?:usage|memory|load|util|RAM))|{HIDDEN_IN_CODE.pattern}"
    r"|(?:\b(?:no|without|disabl\w+|unrelated to|independent of|nothing to do with)"
    r"|(?:\bnot|n't) (?:us(?:e|ing)|have|need|require|(?:related|specific) to))(?: \w+)? GPUs?\b"
    r"|(?:\bnot|n't)(?: an?)? GPU(?:[ -](?:specific|related|only)|(?= (?:issue|problem|bug))))"
    rf"|{ACCELERATOR.pattern}(?!(?: version)?[ :=v]{{0,3}}\d+\.\d)"
)
_NO_ANSWER = re.compile(r"(?i)\W*(?:n/?a\b|no(?:ne|t|pe)?\b|cpu|intel|0\W*$)")
_AN_ANSWER = re.compile(r"(?i)^\W*v?\d|\d ?[GM]i?B?\b|\b[GT]PU\b(?! model)|\bM[1-4]\b")
_DIFFER = re.compile(
    r"(?i)differ|inconsisten|mismatch|discrepan|disagree|diverge|\bvs\b|between|than"
)
_ALIKE = re.compile(r"(?i)\b(?:both|also|too|as well|regardless|either|same (?:on|with)|no differ)")
_RESULT = re.compile(
    r"(?i)(?:\w+ ){0,2}([CG])PU(?: \w+)?: ?[\[( -]*(?:\d+\.\d+(?! ?G)|nan|inf|tf\.)"
)
_ON = re.compile(r"(?i)\b(?:on|with|using|in|under|for)(?: \w+){0,2} $")


def device_in(passages: Sequence[Passage]) -> tuple[str, bool]:
    """The words that tie a report to an accelerator, and whether they only show that it has one."""
    code = [p.text for p in passages if p.kind in (Kind.CODE, Kind.SHELL)]
    used = [m[0] for line in code if (m := USED_IN_CODE.search(line)) and " if " not in line]
    uses_cpu = any(map(CPU_IN_CODE.search, code))
    if compared := [*_comparisons(passages), *(used if uses_cpu else [])]:
        return shortened(compared[0], MAX_LENGTH), False
    said: dict[tuple[bool, Stance], str] = {}
    for passage in passages:
        for key in _said_in(passage):
            said.setdefault(key, passage.text)
    if (True, Stance.FAILS) in said:
        return "", False
    if words := said.get((False, Stance.FAILS)) or said.get((True, Stance.WORKS)):
        return shortened(words, MAX_LENGTH), False
    if failure := next(_failures(passages), ""):
        return shortened(failure, MAX_LENGTH), False
    if (False, Stance.WORKS) in said or uses_cpu or any(map(HIDDEN_IN_CODE.search, code)):
        return "", False
    if used:
        return used[0], False
    listed = next(filter(None, map(_listed_in, passages)), "")
    return shortened(listed, MAX_LENGTH), bool(listed)


def _is_noise(text: str) -> bool:
    return any(pattern.search(text) for pattern in (START_UP_NOISE, ABSENT_IN_LOG, PRESENT_IN_LOG))


def _is_sentence(passage: Passage) -> bool:
    is_field = ACCELERATOR_FIELD.match(passage.label)
    return passage.is_words and not is_field and not _is_noise(passage.text)


def _comparisons(passages: Sequence[Passage]) -> Iterator[str]:
    """The words that set a result on the CPU against one on an accelerator."""
    results = {}
    for passage in passages:
        text = passage.text
        line = f"{passage.label}: {text}" if ACCELERATOR_FIELD.match(passage.label) else text
        if result := _RESULT.match(line):
            results[result[1].upper()] = line
        is_of_both = len({bool(match["cpu"]) for match in _DEVICE.finditer(text)}) == 2
        if (
            is_of_both
            and _is_sentence(passage)
            and _DIFFER.search(text)
            and not _ALIKE.search(text)
        ):
            yield text
    if len(results) == 2:
        yield ", ".join(results.values())


def _said_in(passage: Passage) -> Iterator[tuple[bool, Stance]]:
    """For each device in a sentence: whether it is the CPU, and what is said of it."""
    text = passage.text
    matches = list(_DEVICE.finditer(text))
    if not matches or not _is_sentence(passage):
        return
    is_title = passage.kind is Kind.TITLE
    for match, stance in zip(matches, stances(text, [m.span() for m in matches]), strict=True):
        is_placed = _ON.search(text[: match.start()])
        is_stressed = "only" in text.lower() or (match["cpu"] and _ALIKE.search(text))
        if stance is Stance.NAMED and (is_title or (is_placed and is_stressed)):
            stance = Stance.FAILS
        yield bool(match["cpu"]), stance


def _failures(passages: Sequence[Passage]) -> Iterator[str]:
    """The errors and warnings that only an accelerator gives."""
    previous = Kind.PROSE
    for passage in passages:
        text = passage.text
        # A message may go on in lines that look like prose.
        is_logged = passage.kind is Kind.LOG or (previous is Kind.LOG and " I " not in f" {text}")
        if (
            passage.kind is not Kind.PROSE
            or passage.label
            or not text.startswith(("<", "Detected"))
        ):
            previous = passage.kind
        if is_logged and not passage.label and FAILED_IN_LOG.search(text) and not _is_noise(text):
            prefix = MESSAGE_PREFIX.match(text)
            is_news = prefix and "I" in (prefix["old"], prefix["absl"])
            if not is_news and not text.startswith(("INFO", "I ", "File ")):
                yield text


def _listed_in(passage: Passage) -> str:
    """The words of a passage that show the reporter's machine to have an accelerator."""
    text = passage.text
    if ACCELERATOR_FIELD.match(passage.label):
        is_answer = not _NO_ANSWER.match(text) and (
            HARDWARE.search(text) or _AN_ANSWER.search(text)
        )
        return f"{passage.label}: {text}" if is_answer else ""
    if present := PRESENT_IN_LOG.search(text):
        return present[0]
    if not _is_sentence(passage) or re.match(r"(?i)nvidia[-_]", text):
        return ""
    is_used = any(not m["cpu"] and _ON.search(text[: m.start()]) for m in _DEVICE.finditer(text))
    return text if is_used or HARDWARE.search(text) else ""
