"""What was typed at Python's or IPython's prompt, without the prompts and the answers."""

import re
from collections.abc import Sequence

from harness.intake.readings.logs import is_error
from harness.intake.statements import is_blank, shifted, statement_end, statement_in

PROMPT = re.compile(r" *+(?:>>>|In ?\[[\d *]{1,6}\]:)(?: |$)")
_MORE = re.compile(r" *+(?:\.{3,6}:|\.\.\.|…)(?: |$)")
_ANSWER = re.compile(r" *+Out ?\[\d+\]:")

KEPT_GOING = "Where it is shown raising, the error is printed and the script goes on."


def end_of_session(lines: Sequence[str], start: int, *, is_fenced: bool) -> int:
    """The index of the line after the session that starts here."""
    if is_fenced:
        return len(lines)
    prose = (
        at
        for at in range(start + 1, len(lines))
        if not lines[at - 1] and re.match(r"[#*]|[A-Za-z]++,? [a-z]++ ", lines[at])
    )
    return next(prose, len(lines))


def typed_in(lines: Sequence[str]) -> list[tuple[list[str], bool]]:
    """The lines of each input of a session, and whether it is shown raising."""
    starts = [at for at, line in enumerate(lines) if PROMPT.match(line)]
    inputs: list[tuple[list[str], bool]] = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        typed, answer = _split(lines[start:end])
        raised = any(map(is_error, answer))
        if not any(typed) or re.fullmatch(r"(?:exit|quit)(?:\(\))?", typed[0]):
            continue
        if inputs and _is_unfinished(inputs[-1][0], typed[0]):
            # People who write a session by hand put `>>>` before every line.
            earlier = inputs.pop()[0]
            earlier += typed
            typed = earlier
        inputs.append((typed, raised))
    return inputs


def _is_unfinished(typed: list[str], following: str) -> bool:
    """Whether the line at the next prompt belongs to this input."""
    goes_on = re.match(r" |[)\]}]|(?:else|elif|except|finally)\b", following)
    return bool(goes_on) or typed[-1].startswith("@")


def _split(lines: Sequence[str]) -> tuple[list[str], Sequence[str]]:
    """One prompt's lines, as what was typed and what came back."""
    prompt = lines[0]
    typed = [PROMPT.sub("", lines[0], count=1)]
    at = 1
    while at < len(lines) and (more := _MORE.match(lines[at])):
        typed.append(lines[at][more.end() :])
        at += 1
    if at > 1:
        return typed, lines[at:]
    # With no second prompt, the input goes on for as long as it must, or as a notebook's cell does.
    lines = [typed[0], *lines[1:]]
    at = statement_end(lines, 0) or 1
    is_cell = is_blank(typed[0]) and ">>>" not in prompt
    has_body = lines[at - 1].endswith(":") or lines[0].startswith("@")
    while at < len(lines) and not is_error(lines[at]) and not _ANSWER.match(lines[at]):
        end = statement_end(lines, at) or at + 1
        belongs = is_cell or (has_body and lines[at].startswith((" ", "def ", "class ")))
        if not belongs or not (is_blank(lines[at]) or statement_in("\n".join(lines[at:end]))):
            break
        at = end
    return list(lines[:at]), lines[at:]


def going_on_after(lines: Sequence[str]) -> list[str]:
    """The lines within a `try` that prints their error, as a prompt or a notebook does."""
    return ["try:", *shifted(lines, 4), "except Exception:", "    traceback.print_exc()"]
