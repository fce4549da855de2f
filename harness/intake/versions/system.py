"""The operating system or processor that a report says its bug is particular to."""

import re
from collections.abc import Sequence

from harness.intake.versions.cues import Stance
from harness.intake.versions.passages import Kind, Passage
from harness.intake.versions.stances import stances

# Cells run on the last of these.
_SYSTEMS = {
    "Windows": r"(?<!sliding )(?-i:Windows)|(?<=on )windows|win(?:10|11|32|64)",
    "macOS": r"mac ?os(?: ?x)?|os ?x|mac(?:book)?s?|apple silicon"
    r"|(?-i:M[1-4])(?= (?:mac|chip|pro|max))",
    "ARM": r"aarch64|arm64|raspberry pi|graviton",
    "Android": r"android",
    "iOS": r"ios",
    "Linux": r"linux|ubuntu|debian|colab|wsl2?|x86(?:[-_]64)?",
}
_GROUPS = "|".join(f"(?P<{name}>{words})" for name, words in _SYSTEMS.items())
_SYSTEM = re.compile(rf"(?i)(?<![\w./\\-])(?:{_GROUPS})\b")
_OURS = "Linux"
_ONLY = re.compile(r"(?i)(?<!not )(?<!n't )\b(?:only|specific(?:ally)?|particular)(?: \w+){0,2} $")
_ONLY_AFTER = re.compile(r"(?i)(?: \d\d)?[ -](?:only|specific)\b")
_IN_LOG = {
    "Windows": re.compile(r"\[WinError \d|DLL load failed|Windows fatal exception|'charmap' codec"),
    "macOS": re.compile(
        r"Library not loaded: |\bmach-o file|\bMPSGraph|NSInvalidArgumentException"
    ),
}


def system_in(passages: Sequence[Passage]) -> str:
    """The system that the bug is particular to. Empty if the report only names its own."""
    particular, seen_on = [], []
    works_on_ours = False
    for passage in passages:
        text = passage.text
        if passage.kind is Kind.LOG:
            particular += [name for name, sign in _IN_LOG.items() if sign.search(text)]
        matches = list(_SYSTEM.finditer(text)) if passage.is_words else []
        said = stances(text, [match.span() for match in matches])
        for match, stance in zip(matches, said, strict=True):
            name = match.lastgroup or ""
            if name == _OURS:
                if stance is Stance.FAILS:
                    return ""
                works_on_ours |= stance is Stance.WORKS
            elif stance in (Stance.FAILS, Stance.NAMED):
                seen_on.append(name)
                only = _ONLY.search(text[: match.start()]) or _ONLY_AFTER.match(text, match.end())
                if only or passage.kind is Kind.TITLE:
                    particular.append(name)
    return next(iter(particular + (seen_on if works_on_ours else [])), "")
