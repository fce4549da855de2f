"""The stretches of Python in a post, fenced or not."""

import re
import textwrap
from collections.abc import Iterator

from markdown_it import MarkdownIt

from harness.intake.statements import (
    MEANT_AS_CODE,
    does_something,
    is_mention,
    statement_end,
    statement_in,
)

# A notebook's or a shell's command.
MAGIC = re.compile(r"\s*(?:!|%%?(?=[a-z])|(?:\$ )?(?:python3? -m )?pip3? install )(?!=|\[)")
_PROMPT = re.compile(r"\s*(?:>>>|\.\.\.)(?: |$)")
_TICKS = re.compile(r"(?ms)^ *`{1,2}(?!`)(?:python\n)?([^`]*\n[^`]*)`{1,2} *$")
_WRAPPING_TAG = re.compile(r"(?im)^ *(?:</?details>|<summary>.*</summary>|</?p>| )+$")
_QUOTES_SOURCE = re.compile(r'\s*File "|.*Warning: |.*\.py:\d+|Traceback \(most')


def python_blocks(text: str) -> list[str]:
    """Each stretch of Python in a post's Markdown, in order."""
    # Markdown takes a fence straight after an HTML tag for more HTML.
    text = _TICKS.sub(r"```\n\1\n```", _WRAPPING_TAG.sub("", text))
    lines = text.split("\n")
    blocks: list[str] = []
    done = 0
    for token in MarkdownIt().disable("code").parse(text):
        if token.type == "fence" and token.map:
            blocks += _code_runs(lines[done : token.map[0]])
            blocks += _code_in_fence(token.content)
            done = token.map[1]
    blocks += _code_runs(lines[done:])
    return [textwrap.dedent(block).strip("\n") for block in blocks]


def _code_in_fence(content: str) -> list[str]:
    """The code in one fence, whatever language the fence names.

    TensorFlow's form marks scripts and logs alike as shell.
    """
    lines = content.split("\n")
    runs = list(_code_runs(lines))
    if not runs or _is_session(lines) or any(map(_QUOTES_SOURCE.match, _other_lines(lines, runs))):
        return runs
    # A line or two of something else is a typo in the script, and cutting there would hide it.
    strays = [line for line in _other_lines(lines, runs) if not line.lstrip().startswith("#")]
    inner = len(runs) > 1 and len(strays) <= 2
    return [content] if inner or not strays else runs


def _other_lines(lines: list[str], runs: list[str]) -> list[str]:
    """The lines that are neither blank nor in a run of code."""
    code = {line for run in runs for line in run.split("\n")}
    return [line for line in lines if line.strip() and line not in code]


def _is_session(lines: list[str]) -> bool:
    """Whether the lines are from an interactive prompt, and not a script with a doctest."""
    return any(re.match(r"\s*>>> \w", line) for line in lines) and not any(
        '"""' in line for line in lines
    )


def _code_runs(lines: list[str]) -> Iterator[str]:
    """Each unbroken run of code among these lines.

    They are parsed a statement at a time, so that code which lost its indentation is still found.
    """
    if _is_session(lines):
        yield "\n".join(line[p.end() :] for line in lines if (p := _PROMPT.match(line)))
        return
    at = 0
    while at < len(lines):
        start, end = at, at
        while at < len(lines):
            if not lines[at].strip() or lines[at].lstrip().startswith("#"):
                if lines[at].startswith("### ") and end == start:
                    start = end = at + 1
                at += 1
            elif length := _statement_length(lines, at):
                at = end = at + length
            # A line with a typo stays in the script, where it is reported and not silently cut.
            elif end > start and MEANT_AS_CODE.match(lines[at]):
                at = end = at + 1
            else:
                break
        quoted = (
            end > start > 0 and lines[start][:1] == " " and _QUOTES_SOURCE.match(lines[start - 1])
        )
        if end > start and not quoted:
            yield "\n".join(lines[start:end])
        at += 1


def _statement_length(lines: list[str], at: int) -> int:
    """How many lines the statement that starts here takes. Zero, if it is prose or a log."""
    if MAGIC.match(lines[at]):
        return 1
    end = statement_end(lines, at)
    node = statement_in("\n".join(lines[at:end])) if end and not is_mention(lines, at) else None
    return end - at if end and node and does_something(node, lines[at]) else 0
