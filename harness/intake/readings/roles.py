"""What a reporter says that some code is: the bug, a case that works, a fix or a quotation."""

import re
from typing import Literal

from harness.frameworks.idioms import PLACE, SOURCE_PATH

Role = Literal["fails", "works", "works elsewhere", "fix", "source", ""]

_TROUBLE = r"(?:errors?|exceptions?|issues?|problems?|warnings?|bugs?|crash\w*|fail\w*)"
_NOT = r"(?:\bnot|n['’]t|\b(?:does|do|did|is|wo|ca)nt|\bnever|\bno longer|\bunable to|\bcannot)"
_NO_TROUBLE = re.compile(
    rf"\b(?:no|without) (?:\w+ ){{0,2}}{_TROUBLE}|{_TROUBLE} (?:goes away|disappears|is gone)"
    rf"|{_TROUBLE} \w+ ?{_NOT} (?:occur|happen|appear)\w*"
    rf"|{_NOT} (?:able to )?(?:fail|crash|reproduce)\b"
)
_NO_SUCCESS = re.compile(
    rf"(?:{_NOT}|\bshould|\bexpect\w*|\bused to|\bstop\w*)(?: \w+){{0,3}}? "
    r"(?:work\w*|fine|ok|correct\w*|pass\w*|succe\w+|as expected|run|load|help|fix\w*)\b"
)
_FAILS = re.compile(
    r"\b(?:fail|crash|rais|throw|repro|break|broke|wrong|incorrect|hang|abort|segfault|bug|trigger"
    r"|mwe|mre|unexpected|problematic|boom|traceback)|error|exception|❌"
)
_WORKS = re.compile(
    r"\b(?:works?|worked|working|fine|ok|okay|passes|succeeds?|successful(?:ly)?|as expected"
    r"|correctly|good case)\b|✅"
)
_ELSEWHERE = re.compile(
    rf"\b(?:on|in|with|under|using|for|until|before) (?:\w+ ){{0,2}}?[\"'`*]*{PLACE}\b(?![.(]\w)"
)
_FIX = re.compile(
    r"work[ -]?around|\b(?:propos|suggest|possibl|potential|temporar|quick|simple|my|the|a)\w* "
    r"(?:fix|solution|patch)\b|^\W*(?:fix|solution|patch)\W*$|\b(?:fixed|solved|resolved) "
    r"(?:it|this|by|with)\b|\bto (?:fix|avoid|solve|circumvent) (?:it|this|the)\b"
    r"|\b(?:fixes|solves|resolves|avoids) (?:it|this|the)\b|should be (?:changed|replaced)"
    r"|\b(?:get|got|getting|work(?:ed|ing)) around (?:it|this|the)\b|\bstop-?gap"
)
_SEEKS_FIX = re.compile(rf"\?|{_NOT}\b|\b(?:no|any|how|tried|trying)\b")
_SOURCE = re.compile(
    rf"{SOURCE_PATH}|\broot cause|\b(?:current|its|their) implementation|\bin the source\b"
    r"|\bis implemented|\blines \d+ to \d+ in\b|\bculprit|\boffending"
)
_POINTS_AHEAD = re.compile(r"\b(?:following|below|this|these|here)\b")
_POINTS_BACK = re.compile(
    r"(?i)\W*+(?:this|that|it|(?:the )?(?:code )?above|these|which|and|is|does|will|works|runs"
    r"|fails|gives|raises|throws|results|produces|returns|crashes|leads)\b"
)
_TURN = re.compile(r"\b(?:but|while|whereas|however|although|though|yet|unlike)\b|;")
_SENTENCE_END = re.compile(r"(?<=[.!?])[*_]*+\s+")
_HEADING = re.compile(r"#{1,6} |\*\*[^*]++\*\*:?$")


def is_heading(line: str) -> bool:
    return bool(_HEADING.match(line.strip()))


def role_in(sentence: str) -> Role:
    """The role that one sentence, heading or comment gives to the code that it is about."""
    clauses = _TURN.split(sentence.lower())
    roles = [_role_of_clause(clause) for clause in clauses]
    pairs = zip(roles, clauses, strict=True)
    pointed = [role for role, clause in pairs if role and _POINTS_AHEAD.search(clause)]
    if pointed and pointed[-1] == roles[-1] != "works elsewhere":
        return pointed[-1]
    return "fails" if "fails" in roles else next(filter(None, reversed(roles)), "")


def _role_of_clause(clause: str) -> Role:
    clause = _NO_SUCCESS.sub(" fails ", _NO_TROUBLE.sub(" works ", clause))
    if _FIX.search(clause) and not re.search(r"\brepro|\bstill\b", clause):
        return "fix"
    if _FAILS.search(clause):
        return "fails"
    if not _WORKS.search(clause):
        return ""
    # What works on another release or backend may well be the script that fails on this one.
    return "works elsewhere" if _ELSEWHERE.search(clause) else "works"


def role_from_above(prose: list[str], heading: str, *, follows_code: bool) -> Role:
    """The role that the prose before some code gives it, or else the heading that it is under."""
    paragraph = _last_paragraph(prose)
    *earlier, last = _SENTENCE_END.split(paragraph)
    of_section = role_in(heading) if len(heading) < 80 else ""
    if _SOURCE.search(f"{heading} {last}".lower()) and "repro" not in f"{heading} {last}".lower():
        return "source"
    role = role_in(last)
    if role == "fix" and not follows_code and _SEEKS_FIX.search(last.lower()):
        role = ""
    if role or of_section in ("fix", "works"):
        return "fix" if of_section == "fix" else role or of_section
    is_first = any(map(is_heading, prose))
    said_before = role_in(earlier[-1]) if earlier else ""
    # "I found no workaround." may well come before the script itself.
    if said_before == "fix" and follows_code:
        return "fix"
    return "fails" if said_before == "fails" or (is_first and of_section == "fails") else ""


def role_from_below(prose: list[str]) -> Role:
    """The role that the sentence after some code gives it, as "This works." does."""
    line = next((line.strip() for line in prose if line.strip()), "")[:400]
    sentence = _SENTENCE_END.split(line)[0]
    if not _POINTS_BACK.match(sentence):
        return ""
    if sentence.endswith(":") and _TURN.search(sentence):
        # The rest of the sentence is about the next block.
        sentence = _TURN.split(sentence)[0]
    elif sentence.endswith(":") and role_in(sentence) != "fails":
        return ""
    role = role_in(sentence)
    return role if role in ("fails", "works") else ""


def _last_paragraph(prose: list[str]) -> str:
    """The end of the last paragraph, or nothing if a heading comes after it."""
    lines: list[str] = []
    for line in reversed(prose[-40:]):
        if is_heading(line) or (lines and (not line.strip() or line.endswith((".", ":")))):
            break
        if line.strip():
            lines.insert(0, line.strip())
    return " ".join(lines[-3:])[-500:]
