"""The report as Markdown, to paste into an issue."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from harness.frameworks.names import proper_name
from harness.judge.result import Result
from harness.report.formats.answers import answer_text, shared_answer
from harness.report.model.command import rerun_command
from harness.report.model.findings import finding_of
from harness.report.model.grid import Column, Grid, grids_of
from harness.report.model.marks import MARKS
from harness.report.privacy import scrub, without_folders
from harness.store.results import Results
from harness.text import counted, one_line, printable, shortened

MAX_REASONS, MAX_LINE = 8, 400

_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub finds mentions, issue numbers, emoji and addresses after it has undone escapes.
# A word joiner, which has no width, keeps it from finding them.
_LIVE = re.compile(
    r"(?<=[@#])(?=\w)|(?<=:)(?=//|[a-z]\w*:)|(?<=www)(?=\.)|(?<=GH-)(?=\d)", re.IGNORECASE
)


def escaped(text: str) -> str:
    """One line that reads as it was written, in a paragraph, a heading or a table."""
    inert = _LIVE.sub("\u2060", scrub(one_line(text)))
    return _LIST_NUMBER.sub(r"\1\\\2", _SYNTAX.sub(r"\\\g<0>", inert))


def fenced(text: str) -> str:
    """In a fence that is longer than any inside it."""
    text = scrub(printable(text)).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def report_markdown(results: Results) -> str:
    grids = grids_of(results.cells)
    blocks = ["# repro-matrix report"]
    for grid in grids:
        blocks += _section(grid, results)
    present = {result.verdict for result in results.cells}
    blocks += ["## Verdicts"]
    blocks += [
        "\n".join(f"- {m.symbol} **{v}**: {m.meaning}" for v, m in MARKS.items() if v in present)
    ]
    return "\n\n".join(blocks) + "\n"


def _section(grid: Grid, results: Results) -> Iterator[str]:
    repro = grid.repro
    yield f"## {escaped(repro.title)}"
    yield escaped(finding_of(grid))
    linkable = re.fullmatch(r"https?://[\w./#%-]+", repro.upstream)
    upstream = f"<{scrub(repro.upstream)}>" if linkable else escaped(repro.upstream)
    yield f"Script: {escaped(repro.filename)}" + (f", from {upstream}" if upstream else "")
    yield grid_table(grid)
    if claims := [claim for claim in results.claims if claim.repro == repro.name]:
        rows = [[claim.says, claim.status, claim.saw] for claim in claims]
        yield _table(["The thread said", "Status", "We saw"], rows)
    yield from _evidence(grid.results)
    for answer in results.answers:
        if answer.repro == repro.name:
            yield fenced(answer_text(shared_answer(answer)))


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [map(escaped, headings), ["---"] * len(headings), *(map(escaped, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def grid_table(grid: Grid) -> str:
    """Environments go down the page, since there are more of them and a comment is narrow."""
    roles = {name: grid.repro.variants[name].role for name in grid.rows}
    headings = [name if role == "repro" else f"{name} ({role})" for name, role in roles.items()]
    rows = []
    for column in grid.columns:
        cells = [row.get(column) for row in grid.rows.values()]
        packages = next(filter(None, cells)).packages
        versions = [f"{proper_name(n)} {packages[n]}" for n in grid.subjects[:2] if n in packages]
        rows.append([_place(column), ", ".join(versions), *map(_verdict, cells)])
    return _table(["Environment", "Versions", *headings], rows)


def _place(column: Column) -> str:
    writer = [f"written by {column.writer}"] if column.writer else []
    return ", ".join([column.environment, *column.unusual, *writer])


def _verdict(result: Result | None) -> str:
    if not result:
        return ""
    judgement = result.judgement
    share = f" ({judgement.reproduced} of {judgement.attempts})" * (result.verdict == "flaky")
    return f"{MARKS[result.verdict].symbol} {result.verdict}{share}"


def _evidence(results: list[Result]) -> Iterator[str]:
    seen = [result for result in results if result.verdict in ("reproduced", "flaky")]
    if seen:
        example = [r for r in seen if r.cell.variant == seen[0].cell.variant][-1]
        lines = [shortened(scrub(line), MAX_LINE) for line in example.judgement.matched[:5]]
        yield f"What matched in {escaped(example.cell.id)}, and the command that runs it again:"
        yield fenced("\n".join([*lines, "", without_folders(rerun_command(example.cell))]))
    silent = sorted((r for r in results if r.verdict in ("failed", "unavailable")), key=_why)
    groups = [list(group) for _, group in groupby(silent, _why)]
    items = [
        f"- {counted(len(group), 'cell')} {group[0].verdict}: "
        + escaped(shortened(scrub(group[0].judgement.reason), MAX_LINE))
        for group in groups[:MAX_REASONS]
    ]
    if rest := groups[MAX_REASONS:]:
        items.append(f"- and {counted(len(rest), 'more reason')} in cells.csv")
    if items:
        yield "\n".join(items)


def _why(result: Result) -> tuple[str, str]:
    signature = result.judgement.signature if result.verdict == "failed" else ""
    return result.verdict, signature or result.judgement.reason
