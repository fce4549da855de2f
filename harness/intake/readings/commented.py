"""A line that is commented out, and marked as the one that shows the bug."""

import re
from dataclasses import replace

from harness.intake.readings.reading import Reading
from harness.intake.readings.rewrite import compiles, quoted
from harness.intake.readings.roles import role_in
from harness.intake.statements import does_something, margin_of, statement_end, statement_in

MAX_TRIED = 3

_COMMENT = re.compile(r"( *+)# ?(.*)")
_STEP = re.compile(r"[\w., ]++=|[\w.]++\(")


def with_failing_lines(reading: Reading) -> list[Reading]:
    """The reading, and one for each such line made live, likeliest first."""
    lines = reading.code.split("\n")
    bare = [found[1] + found[2] if (found := _COMMENT.match(line)) else "" for line in lines]
    variants: list[Reading] = []
    at = tried = 0
    while at < len(lines) and tried < MAX_TRIED:
        end = _end_of_code(bare, at)
        if end > at and _is_marked(bare, at, end):
            tried += 1
            if code := _made_live(lines, bare, at, end):
                edit = f"Ran the commented-out {quoted(bare[at])}, in place of any line like it."
                variants.append(replace(reading.edited(code, edit), is_control=False))
        at = max(end, at + 1)
    live = (line.partition(" #")[2] for line, text in zip(lines, bare, strict=True) if not text)
    if not variants or any(role_in(remark[:200]) == "fails" for remark in live if remark):
        return [reading, *variants]
    return [*variants, replace(reading, is_unsure=True)]


def _end_of_code(bare: list[str], start: int) -> int:
    """The index after the commented-out statements that start here, up to one with a remark."""
    at = start
    while at < len(bare) and bare[at].strip():
        end = statement_end(bare, at) or at + 1
        node = statement_in("\n".join(bare[at:end])) if all(bare[at:end]) else None
        if not node or not does_something(node, bare[at].strip()):
            break
        if (
            at > start
            and "#" in bare[end - 1]
            and role_in(bare[end - 1].partition("#")[2]) == "works"
        ):
            break
        at = end
        if "#" in bare[end - 1]:
            break
    return at


def _is_marked(bare: list[str], start: int, end: int) -> bool:
    remark = bare[end - 1].partition("#")[2]
    if not remark and start and not statement_in(bare[start - 1]):
        remark = bare[start - 1]
    return role_in(remark[:200]) == "fails"


def _made_live(lines: list[str], bare: list[str], start: int, end: int) -> str | None:
    """The code with these lines live, and without the working line that they replace."""
    live = bare[start:end]
    extra = margin_of(live[0]) - margin_of(lines[start])
    changed = [*lines[:start], *(line[extra:] for line in live), *lines[end:]]
    step = _STEP.match(live[0].strip())
    following = next((at for at in range(end, min(end + 3, len(lines))) if not bare[at]), None)
    if step and following and lines[following].strip().startswith(step[0]):
        # It would undo the failing line. One that uses its result, as in `x = f(x)`, stays.
        target, _, value = lines[following].partition("=")
        if step[0].endswith("=") and target.strip() not in re.findall(r"\w+", value):
            stop = statement_end(lines, following) or following
            changed[following:stop] = [f"# {line}" for line in lines[following:stop]]
    code = "\n".join(changed)
    return code if compiles(code) else None
