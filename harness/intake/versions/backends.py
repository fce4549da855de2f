"""Which of Keras's backends a report says have the bug, and which do not."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto

from harness.frameworks.packages import FRAMEWORK_BACKENDS
from harness.frameworks.reported import (
    BACKEND_NAMES,
    BACKEND_PATH,
    BACKEND_TRACES,
    REFERENCE_BACKEND,
)
from harness.frameworks.variables import BACKEND_VARIABLE
from harness.intake.versions.passages import Kind, Passage
from harness.intake.versions.stances import Stance, stances


class Sign(IntEnum):
    """A kind of evidence that the bug shows on a backend, strongest first."""

    SAID = auto()
    TRACEBACK = auto()
    SET = auto()
    LABEL = auto()
    NAMED = auto()
    # As one of `all backends`.
    INCLUDED = auto()
    TRACE = auto()


_ONE = "|".join(BACKEND_NAMES)
_BACKEND = re.compile(
    rf"(?ai)(?<![\w.-])(?P<name>{_ONE})(?![\w]|\.\w|-(?!backend|only|specific)|[ _]keras| ?lite)"
    r"|\b(?:(?P<rest>(?:all |the )?other|the rest of the)|all|every|any|each)"
    r"(?: (?:the|of|three|two|3|four|keras|supported)){0,3} back-?ends?\b"
)
_SETTING = re.compile(
    rf"""(?ai)(?:{BACKEND_VARIABLE}|set_backend|["']backend["'])[\]"' ]{{0,3}}[=,:( ]"""
    rf"""[ "']{{0,3}}({_ONE})\b"""
)
_LABEL = re.compile(rf"(?ai)(?:backend[:/ -]{{0,2}})?({_ONE})(?:[ -]backend)?")
_VERSION_AFTER = re.compile(r"(?i)(?: version)?[ :=(>v]{0,4}\d")
_PLACE = re.compile(
    r"""(?i)(?:\b(?:on|in|with|under|using|for|and|or)(?: the)? |[\[(/,] ?)["']?$"""
)


def backends_in(
    passages: Sequence[Passage], labels: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The backends that have the bug, likeliest first, and those that do not."""
    signs: list[tuple[Sign, str]] = []
    working: list[str] = []
    others: Stance | None = None
    for passage in passages:
        signs += _shown_by(passage)
        for name, stance in _said_in(passage):
            if not name:
                others = others or stance
            elif name == "all":
                is_failing = stance in (Stance.FAILS, Stance.NAMED)
                signs += [(Sign.INCLUDED, one) for one in FRAMEWORK_BACKENDS if is_failing]
            elif stance is Stance.WORKS:
                working.append(name)
            elif stance is not Stance.UNTRIED:
                is_said = stance is Stance.FAILS or passage.kind is Kind.TITLE
                signs.append((Sign.SAID if is_said else Sign.NAMED, name))
    labelled = filter(None, map(_LABEL.fullmatch, labels))
    signs += [(Sign.LABEL, BACKEND_NAMES[label[1].lower()]) for label in labelled]
    signs.sort(key=lambda sign: sign[0])
    failing = [name for sign, name in signs if sign is Sign.SAID or name not in working]
    if any(sign < Sign.TRACE and name in failing for sign, name in signs):
        failing = [
            name for name in failing if any(s < Sign.TRACE and n == name for s, n in set(signs))
        ]
    if others is Stance.FAILS:
        failing += [name for name in FRAMEWORK_BACKENDS if name not in working]
    elif others is Stance.WORKS and failing:
        working += FRAMEWORK_BACKENDS
    return tuple(dict.fromkeys(failing)), tuple(
        n for n in dict.fromkeys(working) if n not in failing
    )


def _shown_by(passage: Passage) -> Iterator[tuple[Sign, str]]:
    """The backends that a line of code, a command or a log shows to have been in use."""
    text = passage.text
    if passage.kind is Kind.LINK:
        yield from ((Sign.TRACE, name) for name in BACKEND_PATH.findall(text))
        return
    if passage.kind in (Kind.CODE, Kind.SHELL) or text.startswith(('"', "{", BACKEND_VARIABLE)):
        yield from ((Sign.SET, BACKEND_NAMES[name.lower()]) for name in _SETTING.findall(text))
    if passage.kind is Kind.LOG:
        yield from ((Sign.TRACEBACK, name) for name in BACKEND_PATH.findall(text))
        yield from ((Sign.TRACE, name) for name, t in BACKEND_TRACES.items() if t.search(text))


def _said_in(passage: Passage) -> Iterator[tuple[str, Stance]]:
    """Each backend in a sentence, and its stance. `all` is each, and "" the others."""
    text = passage.text
    if passage.kind not in (Kind.TITLE, Kind.PROSE) or (
        _SETTING.search(text) and "environ" in text
    ):
        return
    is_about_backends = "backend" in f"{passage.label} {text}".lower()
    matches = [m for m in _BACKEND.finditer(text) if _is_a_backend(m, is_about_backends)]
    said = stances(text, [match.span() for match in matches]) if matches else []
    for match, stance in zip(matches, said, strict=True):
        if not match["name"]:
            yield "" if match["rest"] else "all", stance
        elif is_about_backends or stance is not Stance.NAMED or _is_a_place(match):
            yield BACKEND_NAMES[match["name"].lower()], stance


def _is_a_backend(match: re.Match[str], is_about_backends: bool) -> bool:
    """Whether a name stands for a backend, and not for a release or for the right answer."""
    if not match["name"]:
        return True
    after = match.string[match.end() :]
    if match["name"].lower() == REFERENCE_BACKEND:
        listed = rf"(?i)(?:[ ,/\"']|and|or|{_ONE})*backend"
        before = re.search(r"(?i)backends?\W{0,4}$", match.string[: match.start()])
        return is_about_backends and bool(
            before or re.match(listed, after) or (not match.start() and not after)
        )
    return (
        is_about_backends
        and "backend" in match.string[max(0, match.start() - 12) : match.end() + 20].lower()
    ) or not _VERSION_AFTER.match(after)


def _is_a_place(match: re.Match[str]) -> bool:
    return bool(_PLACE.search(match.string[: match.start()]))
