"""A post as passages of prose, logs and comments, each with the part that it plays."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from harness.frameworks.reprs import REFERENCE_LIBRARY
from harness.intake.blocks import python_blocks
from harness.intake.complaint.messages import MAX_LINE
from harness.intake.thread import Post

# Of a longer post, half this many characters are read at each end.
MAX_POST = 120_000

# `wrong` is presented as the bug, `right` as what should happen, and `shown` just as what happens.
Role = Literal["wrong", "shown", "right"]

_FENCE = re.compile(r"[ >]{0,9}(?:```|~~~)(?!.*[^`]```)")
_HEADING = re.compile(
    r" {0,3}(?:#{1,6} +(.{1,80})$|\*\*([^*]{1,80})\*\*[.:]? *$|\*\*(Describe [^*]{1,60})\*\*[.:]?"
    r"|(Describe the \w{1,12} behaviou?r|Expected (?:behaviou?r|results?|output)\??:? *$"
    r"|(?:Standalone c|C)ode to reproduce.{0,20}$|Other info / logs))"
)
_FORM = re.compile(
    r"Please make sure that this is a|Provide a reproducible test|Include any logs or source"
    r"|Have you reproduced the bug|Have I written custom|If including tracebacks|tag:bug_template"
    r"|You can (?:collect some of|obtain the)|Describe the problem clearly"
    r"|Please go to (?:Stack|TF)"
    r"|GPU model and memory|Mobile device|If you open a GitHub issue"
    r"|Briefly describe your candidate"
)
_HIDDEN = re.compile(r"(?s)<!--.{0,1500}?-->")
_NOT_THE_BUG = re.compile(r"(?i)work.?around|(?:proposed|suggested|possible) (?:fix|solution)")
# A form's question about the reporter's setup, whose answer would pass for a printed value.
_SETUP_FIELD = re.compile(
    r"(?i)(?:[\w./-]{1,30} ){0,2}version|issue type|source|custom code|OS platform.*|GPU model.*"
    r"|mobile device|have you reproduced.*"
)
_TAGS = re.compile(r"(?i)<summary>[^<]{0,200}</summary>|</?details>")
# A remark that a line works or fails says nothing of the comments below it.
_VERDICT = re.compile(r"(?i)(?:\w{1,12} ){0,3}(?:works|worked|ok|fine|passes|fails?)\b[^:]{0,30}")
_DESCRIBES = re.compile(r"(?i)behaviou?r|descri|summary|what happened")
_PROMPT = re.compile(r"\s*(?:>>>|\.\.\.(?= \S)|In \[\d*\]:|\$ )")
_COMMENT = re.compile(r"""(?>(?:[^#'"]|'[^']*+'|"[^"]*+")*)#+ ?(.*)""")
# People paste a script's output below it, as a string.
_PASTED_AT_THE_END = re.compile(r"""(?m)^('{3}|"{3})((?>(?:(?!\1)[\s\S])+))\1\s*+\Z""")
_SHOWS = re.compile(r"\s*(?:print\b|assert\b|[\w.]+(?:\(|\[|\s*#))")
_RIGHT = re.compile(
    r"(?i)(?<!than )(?<!not )(?<!n't )\b(?:expect(?:ed|s|ing)?|should|correct(?:ly)?|desired|ok"
    r"|fine"
    r"|works|worked|by contrast|in contrast|for comparison|used to|previously|after the fix"
    r"|ideally)\b"
    rf"|\b(?:{REFERENCE_LIBRARY})(?:'s)? (?:gives|returns|result|output|produces)|✅|✓"
)
_WRONG = re.compile(
    r"(?i)\b(?:actual(?:ly)?|observed|wrong(?:ly)?|incorrect(?:ly)?|bug(?:gy)?|unexpected|instead"
    r"|however|but|fails|broken|erroneous(?:ly)?|current(?:ly)?|not (?:ok|fine|correct))\b|❌|✗"
)


# These end what was said of another case, as in "It works on 2.15, and on 2.16 I get:".
_TURN = re.compile(r"(?i)\b(?:I (?:get|got|see)|while|whereas|now|and (?:on|in|with))\b")


@dataclass(frozen=True)
class Passage:
    """A paragraph, a fenced log, or a run of comments in the code."""

    # `text` is outside any fence, so it may be prose or a log. An `output` is a comment on a line
    # that shows a value.
    kind: Literal["text", "log", "comment", "output"]
    lines: tuple[str, ...]
    role: Role = "shown"


def role_of(text: str) -> Role | None:
    """The part that these words give to what they introduce. The last cue in them counts."""
    cues: list[tuple[int, Role | None]] = [(m.end(), "right") for m in _RIGHT.finditer(text)]
    cues += [(m.end() + 1, "wrong") for m in _WRONG.finditer(text)]
    place, role = max(cues, default=(0, None))
    return "shown" if role == "right" and _TURN.search(text, place) else role


def passages_of(post: Post, title: str = "") -> list[Passage]:
    """All of a post but its title, its code, its form's questions and its workarounds."""
    text = _TAGS.sub("", _HIDDEN.sub("", _within_limit(post.text)))
    blocks = python_blocks(text) if post.code is None else [_within_limit(post.code)]
    code = {line.strip() for block in blocks for line in block.split("\n")} - {""}
    passages = [passage for block in blocks for passage in _comments(block)]
    passages += [
        Passage("log", tuple(filter(str.strip, pasted[2].split("\n"))))
        for block in blocks
        for pasted in _PASTED_AT_THE_END.finditer(block)
    ]
    heading, lead_in = "", ""
    for is_fenced, lines in _stretches(text):
        if title and lines[0].removeprefix("# ").strip() == title:
            lines = lines[1:]
        elif not is_fenced and (match := _HEADING.match(lines[0])):
            heading, lead_in = match[match.lastindex or 0], ""
            lines = [lines[0][match.end() :], *lines[1:]]
        said = [
            line
            for line in lines
            if line.strip() and not (_is_code(line, code) or _FORM.search(line))
        ]
        if len(said) == 1 and not is_fenced and _SETUP_FIELD.fullmatch(heading.strip()):
            said = []
        if not said or _NOT_THE_BUG.search(heading):
            # What follows a script is its output, though the last heading was "Expected".
            is_script = len(lines) > 2 and not said and _is_only(heading, "right")
            heading, lead_in = "" if is_script else heading, ""
            continue
        in_section: Role = "right" if _is_only(heading, "right") else "shown"
        if _is_only(heading, "wrong") and re.match(r"(?i)actual|observed", heading):
            in_section = "wrong"
        # A lead-in is about the log below it, and not about the next paragraph of prose.
        is_led_in = is_fenced or not is_sentence(said[0])
        role = (role_of(lead_in) if is_led_in else None) or in_section
        # One form puts a fence around the reporter's own description.
        is_prose = _DESCRIBES.search(heading) and all(map(is_sentence, said))
        passages.append(Passage("log" if is_fenced and not is_prose else "text", tuple(said), role))
        last = said[-1].strip()
        introduces = not is_fenced and (last.rstrip("*").endswith(":") or last[-1].isalpha())
        lead_in = re.split(r"[.!?] ", last)[-1] if introduces else ""
    return passages


def is_sentence(line: str) -> bool:
    """Whether a line is mostly words, and no part of a log."""
    parts = line.split()
    words = sum(part.strip(".,:;!?()*").replace("'", "").isalpha() for part in parts)
    is_log = re.match(r"\s*(?:[\w.]+(?:Error|Warning|Exception):|File \"|WARNING|Traceback)", line)
    return words >= 3 and words * 2 >= len(parts) and not is_log


def _is_only(heading: str, role: Role) -> bool:
    """Whether a heading names this role and no other, as "Actual vs expected" does."""
    is_right, is_wrong = bool(_RIGHT.search(heading)), bool(_WRONG.search(heading))
    return is_right != is_wrong and is_right == (role == "right")


def _within_limit(text: str) -> str:
    half = MAX_POST // 2
    text = text if len(text) <= MAX_POST else f"{text[:half]}\n{text[-half:]}"
    return "\n".join(line[:MAX_LINE] for line in text.split("\n"))


def _is_code(line: str, code: set[str]) -> bool:
    is_error = re.match(r"\s*[\w.]+(?:Error|Exception):", line)
    return bool(_PROMPT.match(line)) or (line.strip() in code and not is_error)


def _stretches(text: str) -> Iterator[tuple[bool, list[str]]]:
    """The lines of each fence and each paragraph, with whether they are fenced."""
    is_fenced = False
    lines: list[str] = []
    for line in text.split("\n"):
        is_fence = bool(_FENCE.match(line))
        if lines and (is_fence or not (is_fenced or (line.strip() and not _HEADING.match(line)))):
            yield is_fenced, lines
            lines = []
        if is_fence:
            is_fenced = not is_fenced
            # People start to type straight after the backticks.
            if " " in (rest := line.strip(" >`~")):
                lines.append(rest)
        elif is_fenced and line.rstrip().endswith("```"):
            yield True, [*lines, line.rstrip("` ")]
            is_fenced, lines = False, []
        elif line.strip():
            lines.append(line if is_fenced else line.removeprefix("> "))
    if lines:
        yield is_fenced, lines


def _comments(code: str) -> Iterator[Passage]:
    """Each comment, with those on the lines straight below it."""
    run: list[str] = []
    shows = is_closed = False
    for line in [*code.split("\n"), ""]:
        comment, has_code = _COMMENT.match(line), not line.lstrip().startswith("#")
        if has_code or is_closed:
            if run:
                yield Passage("output" if shows else "comment", tuple(run), _role_of_comment(run))
            run, shows = [], bool(_SHOWS.match(line))
        is_closed = bool(has_code and comment and _VERDICT.fullmatch(comment[1]))
        if comment and comment[1].strip():
            run.append(comment[1])


def _role_of_comment(lines: list[str]) -> Role:
    text = " ".join(lines)
    return "right" if _is_only(text, "right") else "wrong" if _is_only(text, "wrong") else "shown"
