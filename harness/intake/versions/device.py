"""Whether a report ties its bug to a GPU or another accelerator, and by which words."""

import re
from collections.abc import Iterator, Sequence

from harness.frameworks.accelerators import (
    ABSENT_IN_LOG,
    ACCELERATOR,
    ACCELERATOR_FIELD,
    FAILED_IN_LOG,
    HARDWARE,
    HIDDEN_IN_CODE,
    PRESENT_IN_LOG,
    USED_IN_CODE,
)
from harness.frameworks.logs import MESSAGE_PREFIX, START_UP_NOISE
from harness.intake.versions.passages import Kind, Passage
from harness.intake.versions.stances import Stance, stances
from harness.text import shortened

MAX_WORDS = 100

_DEVICE = re.compile(rf"{ACCELERATOR.pattern}|(?P<cpu>(?<![\w.-])CPUs?\b)")
_NO_ANSWER = re.compile(
    r"(?i)\W*(?:$|n/?a\b|no(?:ne|t|pe)?\b|nil|null|unknown|cpu|irrelevant|intel|colab\W*$|x\W*$)"
)
_WITHOUT = re.compile(
    r"(?i)\b(?:no|without|not? (?:us|hav)\w+|n't (?:use|have)|disabl\w+)(?: \w+)? $"
)
_DIFFER = re.compile(
    r"(?i)differ|inconsisten|mismatch|discrepan|disagree|diverge|\bvs\b|between|than"
)
_EITHER = re.compile(
    r"(?i)\b(?:both|also|too|as well|regardless|either|same|only)\b|CPU (?:and|or) GPU"
)
_ON = re.compile(r"(?i)\b(?:on|with|using|in|under|for)(?: \w+){0,2} $|\[$")


def device_in(passages: Sequence[Passage]) -> tuple[str, bool]:
    """The words that tie a report to an accelerator, and whether they only list one."""
    said = [(p, on_cpu, stance) for p in passages for on_cpu, stance in _said_in(p)]
    compared = [p.text for p in passages if _compares_devices(p)]
    if compared:
        return shortened(compared[0], MAX_WORDS), False
    if any(on_cpu and stance is Stance.FAILS for _, on_cpu, stance in said):
        return "", False
    signs = [
        passage.text
        for passage, on_cpu, stance in said
        if stance is (Stance.WORKS if on_cpu else Stance.FAILS)
    ]
    if not signs and any(not on_cpu and stance is Stance.WORKS for _, on_cpu, stance in said):
        return "", False
    code = [p.text for p in passages if p.kind in (Kind.CODE, Kind.SHELL)]
    if not signs and any(map(HIDDEN_IN_CODE.search, code)):
        return "", False
    signs += [
        used[0] for line in code if (used := USED_IN_CODE.search(line)) and " if " not in line
    ]
    signs += [p.text for p in passages if _failed_on_one(p)]
    if signs:
        return shortened(signs[0], MAX_WORDS), False
    listed = next(filter(None, map(_listed_in, passages)), "")
    return shortened(listed, MAX_WORDS), bool(listed)


def _is_sentence(passage: Passage) -> bool:
    text = passage.text
    is_noise = START_UP_NOISE.search(text) or ABSENT_IN_LOG.search(text)
    is_field = ACCELERATOR_FIELD.match(passage.label)
    return passage.kind in (Kind.TITLE, Kind.PROSE) and not is_noise and not is_field


def _compares_devices(passage: Passage) -> bool:
    """Whether a sentence says that the CPU and an accelerator give different results."""
    kinds = {bool(match["cpu"]) for match in _DEVICE.finditer(passage.text)}
    if len(kinds) < 2 or not _is_sentence(passage):
        return False
    is_alike = re.search(r"(?i)\b(?:both|regardless|as well|no differ)", passage.text)
    return bool(_DIFFER.search(passage.text)) and not is_alike


def _said_in(passage: Passage) -> Iterator[tuple[bool, Stance]]:
    """For each device in a sentence: whether it is the CPU, and what is said of it."""
    text = passage.text
    matches = list(_DEVICE.finditer(text))
    if not matches or not _is_sentence(passage):
        return
    for match, stance in zip(matches, stances(text, [m.span() for m in matches]), strict=True):
        before, after = text[: match.start()], text[match.end() :]
        if re.match(
            r"(?i)(?: version)?[ :=v]{0,3}\d+\.\d|(?<=CPU) (?:usage|memory|load|util)", after
        ):
            continue
        if _WITHOUT.search(before):
            continue
        is_placed = passage.kind is Kind.TITLE or _ON.search(before)
        if stance is Stance.NAMED and is_placed and (not match["cpu"] or _EITHER.search(text)):
            is_claim = match["cpu"] or passage.kind is Kind.TITLE or "only" in text.lower()
            stance = Stance.FAILS if is_claim else stance
        yield bool(match["cpu"]), stance


def _failed_on_one(passage: Passage) -> bool:
    """Whether a line is an error or a warning that only an accelerator gives."""
    text = passage.text
    if passage.kind is not Kind.LOG or not FAILED_IN_LOG.search(text):
        return False
    prefix = MESSAGE_PREFIX.match(text)
    is_news = (prefix and "I" in (prefix["old"], prefix["absl"])) or text.startswith(("INFO", "I "))
    is_noise = any(p.search(text) for p in (START_UP_NOISE, ABSENT_IN_LOG, PRESENT_IN_LOG))
    return not is_news and not is_noise


def _listed_in(passage: Passage) -> str:
    """The words of a passage that show the reporter's machine to have an accelerator."""
    text = passage.text
    if ACCELERATOR_FIELD.match(passage.label):
        is_answer = not _NO_ANSWER.match(text) and (HARDWARE.search(text) or re.search(r"\d", text))
        return f"{passage.label}: {text}" if is_answer else ""
    if present := PRESENT_IN_LOG.search(text):
        return present[0]
    if not _is_sentence(passage) or re.match(r"(?i)nvidia[-_]", text):
        return ""
    placed = (m for m in ACCELERATOR.finditer(text) if _ON.search(text[: m.start()]))
    is_used = any(not _WITHOUT.search(text[: match.start()]) for match in placed)
    return text if is_used or HARDWARE.search(text) else ""
