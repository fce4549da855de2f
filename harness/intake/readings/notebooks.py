"""A notebook or a `.py` file as one script."""

import re
from dataclasses import replace

from harness.intake.code import as_python
from harness.intake.readings.echo import echoed
from harness.intake.readings.gather import snippets_in
from harness.intake.readings.reading import Reading
from harness.intake.readings.regions import Region, plain_lines
from harness.intake.readings.rewrite import compiles, quoted
from harness.intake.readings.sessions import KEPT_GOING, going_on_after
from harness.intake.readings.snippet import Snippet
from harness.intake.thread import NotebookCell

MAX_CELLS = 500

# Cell magics whose cell is Python that runs.
_RUNS_PYTHON = re.compile(r"\s*%%(?:time|capture|prun|python|writefile \S+\.py)")


def snippets_in_script(code: str) -> list[Snippet]:
    """A file's code as one snippet if it compiles, or else the snippets that can be made out."""
    lines = plain_lines(code)
    if compiles("\n".join(lines)):
        python, edits = as_python("\n".join(lines))
        return [Snippet(python.split("\n"), edits, echoes="none", number=1)]
    return snippets_in([Region(is_fenced=True, lines=lines)], long_bodies=False)


def notebook_reading(cells: tuple[NotebookCell, ...]) -> Reading | None:
    """All of a notebook's cells, in order. None if it has no Python."""
    reading = Reading("", is_unsure=len(cells) > MAX_CELLS)
    cells = tuple(cell for cell in cells[:MAX_CELLS] if cell.source.strip())
    for cell in cells:
        code, edits, is_whole = _python_in(cell.source)
        if cell.raised and cell is not cells[-1] and code and "import *" not in code:
            code = "\n".join(going_on_after(code.split("\n")))
            edits.append(KEPT_GOING)
        reading = replace(
            reading,
            code=f"{reading.code}{code}\n\n" if code else reading.code,
            edits=tuple(dict.fromkeys((*reading.edits, *edits))),
            is_unsure=reading.is_unsure or not is_whole,
        )
    lines = reading.code.rstrip().split("\n")
    lines.sort(key=lambda line: not line.startswith("from __future__ import"))
    code = "\n".join(lines) + "\n"
    return replace(reading, code=code) if code.strip() and compiles(code) else None


def _python_in(source: str) -> tuple[str, list[str], bool]:
    """A cell as Python, the edits, and whether nothing that matters was lost."""
    left_out = [f"Left out the cell that starts {quoted(source)}."]
    if source.lstrip().startswith("%%") and not _RUNS_PYTHON.match(source):
        return "", left_out, True
    lines = plain_lines(source)
    if compiles("\n".join(lines)):
        snippets = [Snippet(lines)]
    else:
        # With a first statement, a cell that has only commands still gives its edits.
        region = Region(is_fenced=True, lines=["pass", *lines])
        snippets = snippets_in([region], long_bodies=False, known=set(re.findall(r"\w+", source)))
        snippets[0].lines = snippets[0].lines[1:]
        snippets = [Snippet(s.lines, s.edits, is_unsure=s.is_unsure) for s in snippets]
    if not all(snippet.parses for snippet in snippets):
        return "", left_out, False
    if not any(snippet.statements for snippet in snippets):
        return "", [edit for snippet in snippets for edit in snippet.edits], True
    code, edits = echoed("\n".join(snippet.code for snippet in snippets), "last")
    edits = [*(edit for snippet in snippets for edit in snippet.edits), *edits]
    return code, edits, not any(snippet.is_unsure for snippet in snippets)
