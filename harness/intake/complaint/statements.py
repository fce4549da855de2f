"""The output that a report pastes and the values that it names, as actual or expected."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.frameworks.reprs import DTYPE, FRAMEWORK_NAME, REFERENCE_LIBRARY
from harness.intake.complaint.passages import Passage, Role, is_sentence, role_of
from harness.intake.complaint.printed import SCALAR, Printed, parse_printed, printed_in

MOST_STATEMENTS = 200
# A value that is further from its cue belongs to another part of the sentence.
MOST_WORDS_BETWEEN = 6

_CUE = re.compile(
    r"(?i)(?:\b|(?=,))(?:(?P<right>expect(?:ed|s|ing)?|should|instead of|rather than|supposed to"
    r"|ought to|want|correct(?:ly)?|desired|, not)"
    r"|(?P<wrong>actual(?:ly)?|observed|got|wrong(?:ly)?|incorrect(?:ly)?|but (?:it )?(?:is|was))"
    r"|returns?|returned|returning|giv(?:es?|ing)|gets?|outputs?|prints?|printed|produc(?:es?|ing)"
    r"|yields?|becomes?|results?|reports?|shows?|evaluates to|comes? (?:back|out) as)\b|->|=>|→"
)
_WISH = re.compile(r"(?i)\b(?:expect|should|supposed|ought|want)")
_CONTRAST = re.compile(r"(?i)instead of|rather than|, not")
_OF_A_REFERENCE = re.compile(
    rf"(?i)(?<![\w.])(?:{REFERENCE_LIBRARY})\b\S{{0,30}} (?:\w{{1,12}} )?$"
)
_BRACKETS = r"[\[(](?:[-+\d\s.,\[\]()ej?]|None|True|False|(?i:nan|inf)){0,600}[\])]"
_LITERAL = re.compile(
    rf"`(?P<code>[^`]{{1,600}})`|(?<![\w\])]){_BRACKETS}|(?:{SCALAR.pattern})(?![-%]|\.\d)"
    rf"|\b{DTYPE}\b|\b(?P<zero>zero)\b(?!-)"
)
# A number after these is no result.
_NAMES_A_SETTING = re.compile(
    r"(?i)(?:=|#|\b(?:axis|index|rank|version|line|epoch|step|for|with|when|if|at|on|in|than|since"
    rf"|not|range|interval|between|within|{FRAMEWORK_NAME})(?: an?| of)? )$"
)
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?;]) |(?<=\d[.;]) (?=[A-Z])")
_BUT = re.compile(r"(?i)\b(?:but|however|currently|instead)\b(?:[^.]|\.\d){0,40}$")
_RIGHT_LABEL = re.compile(
    rf"(?i)\W{{0,4}}(?:expected|should be|correct|desired"
    rf"|{REFERENCE_LIBRARY}:? (?:gives|returns))\b"
)


@dataclass(frozen=True)
class Statement:
    """Some output as it was pasted, or one value that a sentence or a comment names."""

    role: Role
    values: tuple[Printed, ...]
    is_pasted: bool


def statements_in(passages: list[Passage]) -> list[Statement]:
    """All that these passages say was printed, or should have been."""
    found: list[Statement] = []
    for passage in passages:
        if passage.kind != "comment":
            found += _pasted(passage)
        for line in passage.lines[:MOST_STATEMENTS]:
            if passage.kind != "log" or _RIGHT_LABEL.match(line):
                found += _named(line.replace("**", ""), passage)
            if len(found) > MOST_STATEMENTS:
                return found
    return found


def _pasted(passage: Passage) -> Iterator[Statement]:
    """The lines that may be output, parted where one of them says that what follows is expected."""
    lines = [line.strip("` ").removeprefix("=> ") for line in passage.lines]
    if passage.kind == "output":
        lines = [line for line in lines if not (_CUE.search(line) or role_of(line))]
    elif passage.kind == "text":
        lines = [line for line in lines if not is_sentence(line) or re.search(r"[:=] |:$", line)]
        lines = [line for line in lines if not re.search(r"`|\*\*|^[-*] |^\|", line)]
    role, values = passage.role, list[Printed]()
    for value in printed_in(lines):
        is_heading = value.text.endswith(":")
        if is_heading and (new := role_of(value.text) or passage.role) != role:
            yield from [Statement(role, tuple(values), is_pasted=True)] if values else []
            role, values = new, []
        if not is_heading:
            values.append(value)
    yield from [Statement(role, tuple(values), is_pasted=True)] if values else []


def _named(line: str, passage: Passage) -> Iterator[Statement]:
    """The value after each cue in a line, as in "returns 3 instead of 4"."""
    for sentence in _SENTENCE_END.split(line)[:20]:
        cues = list(_CUE.finditer(sentence))[:20]
        ends = [*(cue.start() for cue in cues), len(sentence)]
        opening = sentence[: ends[0]]
        # After a value that is wished for, "instead of" names the wrong one.
        was_wished = False
        if passage.kind == "output" or passage.role != "shown":
            # Under a heading such as "Expected", a value needs no cue of its own.
            is_item = passage.role == "right" or ": " in opening
            reach = 2 * MOST_WORDS_BETWEEN if passage.kind == "text" and is_item else 0
            if value := _first_value(opening, reach):
                opening_role = _role_of_opening(sentence, passage)
                was_wished = opening_role == "right" and not _BUT.search(opening)
                yield Statement(opening_role, (value,), is_pasted=False)
        # A cue with no value passes its role on, as in "should return 4".
        carried: Role | None = None
        for cue, end in zip(cues, ends[1:], strict=True):
            role: Role = "right" if passage.role == "right" else "shown"
            if was_wished and _CONTRAST.fullmatch(cue[0]):
                role = "wrong"
            elif cue["right"] or _OF_A_REFERENCE.search(sentence[: cue.start()][-60:]):
                role = "right"
            elif cue["wrong"] or (passage.role == "right" and _BUT.search(sentence[: cue.start()])):
                role = "wrong"
            elif carried:
                role = carried
            clause = sentence[cue.end() : end]
            value = _first_value(clause, MOST_WORDS_BETWEEN)
            carried = None if value or len(clause.split()) > 3 or "," in clause else role
            if value:
                is_contrasted = role == "shown" and sentence[end:].startswith(("instead", "rather"))
                was_wished = role == "right" and bool(_WISH.search(sentence[: cue.end()]))
                yield Statement("wrong" if is_contrasted else role, (value,), is_pasted=False)


def _role_of_opening(sentence: str, passage: Passage) -> Role:
    """The role of a value that stands before any cue, as in `# 3, should be 4` or `# 3 (wrong)`."""
    cue = _CUE.search(sentence)
    if cue and passage.role == "right" and _CONTRAST.fullmatch(cue[0]):
        return "wrong" if _BUT.search(sentence[: cue.start()]) else "right"
    if cue and cue["right"] and _first_value(sentence[cue.end() :], MOST_WORDS_BETWEEN):
        return "wrong"
    if passage.kind == "output":
        # After a value, "actual" is as often the true one as the wrong one.
        return role_of(re.sub(r"(?i)\bactual\b", "", sentence)) or "shown"
    return passage.role


def _first_value(clause: str, reach: int) -> Printed | None:
    """The first value in a clause, if at most `reach` words stand before it."""
    for match in _LITERAL.finditer(clause):
        before = clause[: match.start()]
        if len(re.findall(r"\w[\w.]*", before)) > reach:
            break
        value = parse_printed(["0" if match["zero"] else match["code"] or match[0]])
        is_call = len(value.scalars) < len(value.items) or re.search(r"\w=\w|\w\(\)", match[0])
        is_tensor = value.shape is not None or value.dtype
        if (
            value.has_value
            and (is_tensor or not is_call)
            and not _NAMES_A_SETTING.search(before[-20:])
        ):
            return value
    return None
