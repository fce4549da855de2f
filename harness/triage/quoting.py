"""Text from a report or a run, made fit to show: short, on one line, and with no path of ours."""

import re

from harness.report.formats.markup import code_block, code_span, escaped
from harness.report.privacy import scrub
from harness.text import one_line, shortened

MAX_QUOTE = 400

_PATH = re.compile(r"""[^\s'"`()\[\]=,]+""")
# Folders as a stored log names them, and as a script in a sandbox or container sees them.
_OUR_FOLDER = re.compile(
    r"(?:<(?:work|cell|env|site|python|downloads|cache)>"
    r"|(?:/tmp)?/repro-matrix-(?:cell(?:/work)?|downloads|cache))(?![\w-])(/?)"
)
_CODE = re.compile(r"(?<!`)`([^`]+)`(?!`)")


def tidied(text: str, limit: int = MAX_QUOTE) -> str:
    """One scrubbed line, whose paths start at the script's folder or at an installed package."""
    # Scrubbed before it is cut, since half a secret would not be recognised.
    line = scrub(one_line(text))
    return shortened(_PATH.sub(_own_part, line) if "/" in line or "<" in line else line, limit)


def _own_part(match: re.Match[str]) -> str:
    before, installed, inside = match[0].rpartition("/site-packages/")
    if installed:
        return re.split(r"[/<~]", before, maxsplit=1)[0] + inside
    return _OUR_FOLDER.sub(lambda folder: "" if folder[1] else ".", inside)


def prose_and_code(sentence: str) -> list[tuple[str, bool]]:
    """The parts of one of our sentences, each with whether it stood between backticks."""
    parts = _CODE.split(tidied(sentence))
    return [(part, index % 2 == 1) for index, part in enumerate(parts) if part]


def markdown_sentence(sentence: str) -> str:
    """One of our sentences as Markdown, in which nothing but its code spans has any effect."""
    return "".join(
        code_span(part) if is_code else _escaped_with_spaces(part)
        for part, is_code in prose_and_code(sentence)
    )


def _escaped_with_spaces(text: str) -> str:
    if text == " ":
        return text
    return " " * text.startswith(" ") + escaped(text) + " " * text.endswith(" ")


def markdown_output(text: str) -> str:
    """What a script printed or raised, as a fenced block."""
    return code_block(tidied(text), "text")
