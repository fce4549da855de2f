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
    SUBJECTS,
)
from harness.frameworks.variables import BACKEND_VARIABLE
from harness.intake.versions.cues import Stance
from harness.intake.versions.passages import Kind, Passage
from harness.intake.versions.stances import stances


class Sign(IntEnum):
    """A kind of evidence that the bug shows on a backend, strongest first."""

    SAID = auto()
    TRACEBACK = auto()
    SET = auto()
    LABEL = auto()
    NAMED = auto()
    # As one of `all backends`.
    INCLUDED = auto()
    # A path or a type of its framework's is in a log. It counts only if there is nothing else.
    TRACE = auto()


_ALL, _OTHERS = "all", "others"

_ONE = "|".join(BACKEND_NAMES)
_BACKEND = re.compile(
    rf"(?ai)(?<![\w.-])(?P<name>{_ONE})(?!\w|\.\w|-(?!backend|only|specific)|[ _]keras| ?lite)"
    r"|\b(?:(?P<others>(?:all |the )?other)|all|every|any|each)"
    r"(?: (?:the|of|three|two|3|four|keras|supported)){0,3} back-?ends?\b"
)
_SETTING = re.compile(
    rf"""(?ai)(?:{BACKEND_VARIABLE}|set_backend|["']backend["'])[\]"' ]{{0,3}}[=,:( ]"""
    rf"""[ "']{{0,3}}({_ONE})\b"""
)
_LABEL = re.compile(rf"(?ai)(?:backend[:/ -]{{0,2}})?({_ONE})(?:[ -]backend)?")
_NO_BACKEND_AFTER = re.compile(
    r"(?i)(?: from| to)?(?: version)?[ :=(<>v]{0,4}\d|[ -]nightly| (?:tensors?|doc|dataset|version)"
)
_PLACE = re.compile(r"""(?i)(?:\b(?:on|in|with|under|using|for)(?: the)? |\[)["']?$""")
# `PyTorch raises, but Keras does not` is of the framework by itself.
_UNLIKE_KERAS = re.compile(
    rf"(?i)\b(?:but|while|whereas) (?:in )?{SUBJECTS[0]}\b(?![.']| ?v?\d| (?:on|with|using)\b)"
)
# What lies between a name and the word `backend`, in a list such as `jax and numpy backends`.
_LIST = rf"""(?:[ ,/"':=()\d.-]|and|or|is|to|{_ONE}){{0,60}}"""
_BACKEND_BEFORE = re.compile(rf"(?ai)backends?{_LIST}$")
_BACKEND_AFTER = re.compile(rf"(?ai){_LIST}(?:as (?:the |a |my )?)?backend")


def backends_in(
    passages: Sequence[Passage], labels: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The backends that have the bug, likeliest first, and those that do not."""
    labelled = filter(None, map(_LABEL.fullmatch, labels))
    signs = [(False, Sign.LABEL, BACKEND_NAMES[label[1].lower()]) for label in labelled]
    working: dict[str, None] = {}
    others = None
    for passage in passages:
        signs += [(passage.later, sign, name) for sign, name in _shown_by(passage)]
        for name, stance in _said_in(passage):
            if name == _OTHERS:
                others = others or stance
            elif stance is Stance.WORKS and name != _ALL:
                working[name] = None
            elif stance in (Stance.FAILS, Stance.NAMED):
                signs += [(passage.later, *sign) for sign in _signs_of(name, stance, passage)]
    # Where a backend both works and fails, what works is another script.
    firm = [sign for sign in signs if sign[1] <= Sign.TRACEBACK or sign[2] not in working]
    signs = firm or [sign for sign in signs if sign[1] is Sign.SET and others is not Stance.FAILS]
    signs = [sign for sign in signs if sign[1] < Sign.TRACE] or signs
    failing = dict.fromkeys(name for *_, name in sorted(signs, key=lambda sign: sign[:2]))
    if others is Stance.FAILS:
        failing |= {name: None for name in FRAMEWORK_BACKENDS if name not in working}
    elif others is Stance.WORKS and failing:
        working |= dict.fromkeys(FRAMEWORK_BACKENDS)
    return tuple(failing), tuple(name for name in working if name not in failing)


def _signs_of(name: str, stance: Stance, passage: Passage) -> list[tuple[Sign, str]]:
    if name == _ALL:
        return [(Sign.INCLUDED, one) for one in FRAMEWORK_BACKENDS]
    is_said = stance is Stance.FAILS or passage.kind is Kind.TITLE
    return [(Sign.SAID if is_said else Sign.NAMED, name)]


def _shown_by(passage: Passage) -> Iterator[tuple[Sign, str]]:
    """The backends that a line of code, a command or a log shows to have been in use."""
    text = passage.text
    if passage.kind in (Kind.CODE, Kind.SHELL) or text.startswith(('"', "{")):
        yield from ((Sign.SET, BACKEND_NAMES[name.lower()]) for name in _SETTING.findall(text))
    elif passage.kind is Kind.LOG:
        yield from ((Sign.TRACEBACK, name) for name in BACKEND_PATH.findall(text))
        yield from ((Sign.TRACE, name) for name, t in BACKEND_TRACES.items() if t.search(text))
    else:
        yield from ((Sign.TRACE, name) for name in BACKEND_PATH.findall(text))


def _said_in(passage: Passage) -> Iterator[tuple[str, Stance]]:
    """Each backend in a sentence, or all or the others, with what is said of it."""
    if not passage.is_words:
        return
    text = passage.text
    matches = [match for match in _BACKEND.finditer(text) if _is_a_backend(match, passage)]
    for match, stance in zip(matches, stances(text, [m.span() for m in matches]), strict=True):
        if not match["name"]:
            yield _OTHERS if match["others"] else _ALL, stance
        elif (
            stance is not Stance.NAMED
            or _is_called_a_backend(match, passage)
            or _PLACE.search(text, 0, match.start())
        ):
            yield BACKEND_NAMES[match["name"].lower()], passage.or_leads(stance)


def _is_a_backend(match: re.Match[str], passage: Passage) -> bool:
    """Whether a name stands for a backend, and not for a release or for the right answer."""
    if not match["name"] or _is_called_a_backend(match, passage):
        return True
    is_reference = match["name"].lower() == REFERENCE_BACKEND or bool(
        _UNLIKE_KERAS.search(passage.text, match.end())
    )
    is_a_path = "/backend/" in passage.text
    return not (is_reference or is_a_path or _NO_BACKEND_AFTER.match(passage.text, match.end()))


def _is_called_a_backend(match: re.Match[str], passage: Passage) -> bool:
    text = passage.text
    return "/backend/" not in text and bool(
        "backend" in passage.label.lower()
        or _BACKEND_BEFORE.search(text, 0, match.start())
        or _BACKEND_AFTER.match(text, match.end())
    )
