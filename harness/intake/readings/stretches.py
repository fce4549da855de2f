"""A region's lines, sorted into stretches of code and stretches of other text."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from harness.frameworks.idioms import CUSTOMARY_IMPORTS, PRINTED_VALUE
from harness.intake.blocks import MAGIC
from harness.intake.code import without_magic
from harness.intake.readings import sessions
from harness.intake.readings.logs import end_of_log, is_error
from harness.intake.readings.regions import Region
from harness.intake.readings.rewrite import quoted
from harness.intake.readings.shell import SHELL_LINE, program_at
from harness.intake.readings.typos import repaired
from harness.intake.statements import (
    MEANT_AS_CODE,
    does_something,
    is_blank,
    is_mention,
    statement_end,
    statement_in,
)

Kind = Literal["code", "blank", "typo", "gap", "text", "error", "session", "program"]

_GAP = re.compile(r"\s*+[\[(<]?(?:\.{2,}|…)[\])>]?(?: *+#.*)?")
_TIMED = re.compile(r"( *+)%timeit(?>(?: -[nr] ?\d+)*) (.+)")
_LABEL = re.compile(r"\s*+\w+ ?: ")
_DIFF = re.compile(r"@@ -\d|diff --git |\+\+\+ b/")


@dataclass
class Stretch:
    """Lines of one kind. A `typo` was meant as code, and a `gap` stands for code left out."""

    kind: Kind
    lines: list[str]
    edits: list[str] = field(default_factory=list)
    # Whether it is a session in which an input is shown raising.
    raised: bool = False


def stretches_of(region: Region, known: set[str]) -> Iterator[Stretch]:
    """Each statement, log and line of text in a region.

    `known` has the words in the post's code so far, and gains those of this region. They tell a
    bare `loss` that asks for a value from a word of prose.
    """
    lines, at = region.lines, 0
    if region.is_fenced and _is_diff(region):
        return
    while at < len(lines):
        stretch, at = _next(region, at, known)
        if stretch.kind in ("code", "session"):
            known.update(re.findall(r"\w+", " ".join(x.partition("#")[0] for x in stretch.lines)))
        yield stretch


def _is_diff(region: Region) -> bool:
    signs = {line[0] for line in region.lines if re.match(r"[+-](?: +[a-z]|[a-z])", line)}
    is_marked = region.language in ("diff", "patch") and bool(signs)
    return is_marked or len(signs) == 2 or any(map(_DIFF.match, region.lines))


def _next(region: Region, at: int, known: set[str]) -> tuple[Stretch, int]:
    """The stretch that starts at this line, and the index of the line after it."""
    lines, line = region.lines, region.lines[at]
    if is_blank(line):
        return Stretch("blank", [line]), at + 1
    if sessions.PROMPT.match(line) and not _marks_output(lines, at, known):
        end = sessions.end_of_session(lines, at, is_fenced=region.is_fenced)
        return _session(lines[at:end]), end
    if (end := end_of_log(lines, at, is_fenced=region.is_fenced)) > at:
        return Stretch("error" if is_error(line) else "text", lines[at:end]), end
    if program := program_at(lines, at):
        return Stretch("program", program.lines, [program.edit]), program.end
    if SHELL_LINE.match(line) and line.partition("=")[2] not in known:
        return Stretch("text", [line]), at + 1
    if MAGIC.match(line):
        return _magic(line), at + 1
    if _GAP.fullmatch(line):
        return Stretch("gap", [line]), at + 1
    end = statement_end(lines, at) or at + 1
    stretch = _statement("\n".join(lines[at:end]), known)
    if stretch and not is_mention(lines, at):
        return stretch, end
    if MEANT_AS_CODE.match(line):
        return Stretch("typo", lines[at:end]), end
    # A printed array goes on for lines, but a bracket in prose may never be closed.
    end = end if re.match(rf"\s*+(?:[\[{{<]|{PRINTED_VALUE})", line) else at + 1
    return Stretch("text", lines[at:end]), end


def _marks_output(lines: list[str], at: int, known: set[str]) -> bool:
    """Whether this `>>>` stands before what the line above printed, and is no prompt."""
    above = next((line for line in reversed(lines[max(0, at - 2) : at]) if line), "")
    rest = sessions.PROMPT.sub("", lines[at], count=1)
    return bool(rest and _statement(above, known)) and not _statement(rest, known)


def _statement(text: str, known: set[str]) -> Stretch | None:
    """The text as code, repaired if need be. None if it is prose or output."""
    edits: list[str] = []
    node = statement_in(text)
    if not node and (repair := repaired(text)):
        text, edits = repair
        node = statement_in(text)
    if not node or (isinstance(node, ast.AnnAssign) and _is_labelled_output(text)):
        return None
    is_name = isinstance(node, ast.Expr) and re.fullmatch(r"[\w./-]+", text)
    if is_name and not _asks_for_value(node, text, known):
        return None  # Such as the file name `main.py` above a block.
    is_field = isinstance(node, ast.AnnAssign) and re.match(r" +[a-z_]\w*: [A-Za-z_'\"]", text)
    is_string = text.startswith(" ") and re.match(r" +['\"]", text)
    if does_something(node, text.partition("\n")[0]) or _asks_for_value(node, text, known):
        return Stretch("code", text.split("\n"), edits)
    return Stretch("code", text.split("\n")) if (is_field or is_string) and known else None


def _is_labelled_output(text: str) -> bool:
    """Whether this is a line such as `Output: shape=(2, 3)`, which parses as an annotation."""
    return bool(_LABEL.match(text)) and text[0].isupper() and not text.partition(":")[0].isupper()


def _asks_for_value(node: ast.stmt, text: str, known: set[str]) -> bool:
    """Whether this is a bare expression of the script's own names."""
    if not isinstance(node, ast.Expr) or re.match(PRINTED_VALUE, text):
        return False
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
    # `keras==3.6` is a requirement.
    is_word = names <= {*CUSTOMARY_IMPORTS} and re.fullmatch(r"[\w ]++[=<>\d. ]*+", text)
    is_printed = names <= {"nan", "inf", "array", "dtype", "float32", "python", "numpy"}
    is_bullet = re.match(r"\s*+[-+*] ", text)
    return all(name in known or name in CUSTOMARY_IMPORTS for name in names) and not (
        is_word or is_printed or is_bullet
    )


def _magic(line: str) -> Stretch:
    if re.match(r"(?:[!%]|\s*+)(?:python3? -m )?pip3? ", line):
        return Stretch("blank", [], [f"Left out {quoted(line)}: only its versions were read."])
    if timed := _TIMED.fullmatch(line):
        return Stretch("code", [timed[1] + timed[2]], [f"Ran {quoted(line)} once, untimed."])
    python = without_magic(line)
    if python.endswith(f"# {line.strip()}"):
        kind: Kind = "blank" if is_blank(python) else "code"
        return Stretch(kind, [python], [f"Made a comment of the command {quoted(line)}."])
    return Stretch("code", [python], [f"Wrote {quoted(line)} as Python."])


def _session(lines: list[str]) -> Stretch:
    stretch = Stretch("session", [], ["Took off the prompts, and left out what they answered."])
    inputs = sessions.typed_in(lines)
    for number, (typed, raised) in enumerate(inputs, 1):
        text = "\n".join(typed)
        if MAGIC.match(text):
            magic = _magic(typed[0])
            typed = magic.lines + typed[1:]
            stretch.edits += magic.edits
        elif len(typed) == 1 and not statement_in(text) and not is_blank(text):
            if raised:
                stretch.edits.append(f"Left out {quoted(text)}, which the prompt refused.")
                continue
            text, edits = repaired(text) or (text, [])
            typed = [text]
            stretch.edits += edits
        if raised and number < len(inputs) and not all(map(is_blank, typed)):
            typed = sessions.going_on_after(typed)
            stretch.edits.append(sessions.KEPT_GOING)
        stretch.lines += typed
        stretch.raised |= raised
    return stretch
