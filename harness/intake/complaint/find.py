"""A thread's complaint, read from its title, prose, logs and the comments in its code."""

import re
from collections.abc import Sequence
from dataclasses import replace

from harness.intake.asks import Ask
from harness.intake.complaint.claims import NOT_RAISED, Claim, claims_in, wishes_in
from harness.intake.complaint.complaint import Complaint
from harness.intake.complaint.errors import CLASS, errors_in
from harness.intake.complaint.messages import MAX_LINE, words_of
from harness.intake.complaint.passages import Passage, passages_of
from harness.intake.complaint.statements import statements_in
from harness.intake.complaint.warnings import warnings_in
from harness.intake.thread import Thread
from harness.text import one_line, shortened

MOST_POSTS = 5
MAX_WORDS_LENGTH = 200

# The place and the source that a traceback quotes, in Python's form or IPython's.
_FRAME = re.compile(r'\s*(?:File "|-*>? *\d+ {1,40}[^\d\s]|raise )')
_LOGGED = re.compile(r"\s*(?:[\w.]+(?:Error|Warning|Exception):|File \"|WARNING|[IWEF]?\d{4})")
_OWN_VERDICT = re.compile(r"\bBUG (?:REPRODUCED|CONFIRMED)|\bMISMATCH\b|❌")
_DEATH = re.compile(r"(?i)Check failed.*|segmentation fault|floating point exception|aborted.*")
_HOW_IT_SHOWS = "the error that the script ends with, or what it prints and what it should print"
# What to ask for if a report claims only this, which no run can be checked against.
_UNJUDGED: dict[Claim, str] = {
    "speed": "a script that times both cases and asserts how they should compare",
    "memory": "a script that measures the memory and asserts how far it may grow",
    "quality": "a seeded script that asserts the result that it should reach",
    "plot": "the numbers behind the picture, printed by the script, and what they should be",
}


def complaint_of(thread: Thread) -> Complaint:
    """What the reporter says goes wrong."""
    posts = thread.reporters_posts[:MOST_POSTS] if thread.posts else []
    title = thread.title[:MAX_LINE]
    report = passages_of(posts[0], title) if posts else []
    complaint = _read(title, report)
    # Later comments are mostly about workarounds, so they count only if the report says too little.
    if len(posts) > 1 and not (complaint.errors or complaint.warnings or complaint.says("killed")):
        fuller = _read(title, [*report, *(p for post in posts[1:] for p in passages_of(post))])
        if complaint.ask or not complaint.says("wrong", "differ", "nan", "no-error", "hang"):
            return fuller
    return complaint


def _read(title: str, passages: list[Passage]) -> Complaint:
    heading = Passage("text", (title,))
    wishes = [
        line for p in passages if p.role == "right" and p.kind == "text" for line in _own_words(p)
    ]
    actual = [p for p in passages if p.role != "right"]
    prose = [title, *(line for p in actual if p.kind != "log" for line in _own_words(p))]
    in_title = claims_in(title)
    claims = claims_in("\n".join(prose)) | wishes_in("\n".join(wishes))
    if claims.isdisjoint(("no-error", "killed")):
        # Nobody wishes for a traceback here, so the words before one were about something else.
        actual = [p for p in passages if p.role != "right" or "Traceback (" in "".join(p.lines)]
    lines = [line for p in (heading, *actual) for line in p.lines if not _FRAME.match(line)]
    # A shell reports a crash in the log, where the reporter may not repeat it.
    claims |= claims_in("\n".join(line for line in lines if len(line) < 400)) & {"killed"}
    if any(map(_OWN_VERDICT.search, lines)):
        claims |= {"wrong"}
    happens = NOT_RAISED.sub(" ", "\n".join(lines))
    classes = frozenset(CLASS.findall(happens))
    everywhere = CLASS.findall("\n".join([title, *(line for p in passages for line in p.lines)]))
    complaint = Complaint(
        title=title,
        claims=claims,
        title_claims=in_title,
        errors=tuple(errors_in(actual) or errors_in([heading])),
        classes=classes,
        wished_classes=frozenset(everywhere) - classes,
        warnings=tuple(warnings_in(title, actual, claims, in_title)),
        statements=tuple(statements_in([*passages, heading])),
        quoted=tuple(word for line in lines for word in words_of(line.strip("{} "))),
        prose=tuple(word for line in prose for word in words_of(line)),
    )
    words = shortened(one_line(_in_words(complaint, lines)), MAX_WORDS_LENGTH)
    return replace(complaint, words=words, ask=_ask(complaint, words))


def _own_words(passage: Passage) -> list[str]:
    """The lines that the reporter wrote, and no program."""
    return [line for line in passage.lines if not _LOGGED.match(line)]


def _in_words(complaint: Complaint, lines: Sequence[str]) -> str:
    """How the bug is said to show, by the most telling thing that the report has."""
    if complaint.says("killed"):
        deaths = (match[0] for line in reversed(lines) if (match := _DEATH.search(line)))
        return next(deaths, "the process crashes")
    if complaint.errors:
        return str(complaint.errors[0])
    if complaint.is_hang:
        return "the script hangs"
    if complaint.warnings:
        return complaint.warnings[0]
    if complaint.says("no-error"):
        return "no error is raised"
    wrong = [s for s in complaint.statements if s.role == "wrong" and s.values[-1].has_value]
    if wrong:
        return f"it prints {wrong[0].values[-1].text}"
    if complaint.classes:
        return min(complaint.classes)
    if complaint.says("wrong", "differ", "nan"):
        return complaint.title or "a wrong result"
    return "the script fails" if complaint.says("raises", "fails", "crash") else ""


def _ask(complaint: Complaint, words: str) -> Ask | None:
    """What to ask for, if no run could show that the bug is absent."""
    if complaint.errors or complaint.warnings or complaint.is_hang or complaint.says("killed"):
        return None
    for claim in ("speed", "memory", "quality"):
        if claim in complaint.title_claims:
            return Ask(kind="symptom", what=_UNJUDGED[claim])
    has_values = any(
        value.has_value and (s.role != "shown" or len(value.scalars) > 1 or value.label)
        for s in complaint.statements
        for value in s.values
    )
    if complaint.classes or complaint.says("no-error", "assert-fails", "assert-passes"):
        return None
    if has_values and complaint.says("wrong", "differ", "nan") and not complaint.says("plot"):
        return None
    if not any(s.role == "right" for s in complaint.statements):
        for claim, what in _UNJUDGED.items():
            if complaint.says(claim) and not complaint.title_claims & {"raises", "crash", "nan"}:
                return Ask(kind="symptom", what=what)
    only_wrong = complaint.says("wrong") and not complaint.says("differ", "nan", "raises", "crash")
    if not words or (only_wrong and not has_values):
        return Ask(kind="symptom", what=_HOW_IT_SHOWS)
    return None
