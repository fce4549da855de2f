"""The report as Markdown, to paste into an issue."""

import re
from collections.abc import Iterator

from harness.frameworks.names import proper_name
from harness.judge.outcome import SHOWS_SYMPTOM
from harness.judge.result import Result
from harness.report.formats.answers import answer_text, printed_lines, shared_answer
from harness.report.formats.markup import code_block, escaped, table
from harness.report.formats.suites.markdown import suite_blocks
from harness.report.model.command import rerun_command
from harness.report.model.findings import finding_of
from harness.report.model.grid import Grid, script_grids_of
from harness.report.model.marks import MARKS
from harness.report.model.outputs import changed_outputs
from harness.report.model.problems import problems_of
from harness.report.model.status import conclusion_of
from harness.report.model.suites.summary import summaries_of
from harness.report.privacy import scrub, scrubbed_start, shareable, without_folders
from harness.store.results import Results
from harness.text import counted

MAX_REASONS, MAX_LINE = 8, 400


def report_markdown(results: Results) -> str:
    """The text of report.md: the suites, a section for each script, and a key to the verdicts."""
    grids = script_grids_of(results.cells)
    blocks = ["# repro-matrix report"]
    for summary in summaries_of(results.cells):
        blocks += suite_blocks(summary)
    suites = {name for name, repro in results.repros.items() if repro.suite}
    blocks += _searches(results, suites)
    for grid in grids:
        blocks += _section(grid, results)
    if not grids:
        return "\n\n".join(blocks) + "\n"
    present = {result.verdict for grid in grids for result in grid.results}
    blocks += ["## Verdicts"]
    blocks += [
        "\n".join(f"- {m.symbol} **{v}**: {m.meaning}" for v, m in MARKS.items() if v in present)
    ]
    return "\n\n".join(blocks) + "\n"


def _section(grid: Grid, results: Results) -> Iterator[str]:
    repro = grid.repro
    yield f"## {escaped(repro.title)}"
    verified = [a.verified for a in results.answers if a.verified and a.repro == repro.name]
    yield from (f"**{one.status}**: {escaped(f'{one.subject}. {one.reason}')}" for one in verified)
    found = conclusion_of(grid)
    if not (verified and found.status == "untested"):
        yield f"**{found.status}**: {escaped(found.sentence)}"
    yield escaped(finding_of(grid))
    linkable = re.fullmatch(r"https?://[\w./#%-]+", repro.upstream)
    upstream = f"<{scrub(repro.upstream)}>" if linkable else escaped(repro.upstream)
    yield f"Script: {escaped(repro.filename)}" + (f", from {upstream}" if upstream else "")
    yield grid_table(grid)
    if claims := [claim for claim in results.claims if claim.repro == repro.name]:
        rows = [[claim.says, claim.status, claim.saw] for claim in claims]
        yield table(["The thread said", "Status", "We saw"], rows)
    yield from _example(grid.results)
    for change in changed_outputs(grid):
        yield escaped(f"The output changes {change.place}:")
        sides = ([name, *printed_lines(lines, "  ")] for name, _, lines in change.sides)
        yield _text_block("\n".join(line for side in sides for line in side))
    yield from _problems(grid.results)
    yield from _searches(results, {repro.name})


def _searches(results: Results, repros: set[str]) -> Iterator[str]:
    for answer in results.answers:
        if answer.repro in repros:
            yield _text_block(answer_text(shared_answer(answer)))


def grid_table(grid: Grid) -> str:
    """A grid as a table. Environments go down the page: they are many, and a comment is narrow."""
    rows = []
    for column in grid.columns:
        cells = [row.get(column) for row in grid.rows.values()]
        packages = next(filter(None, cells)).packages
        versions = [f"{proper_name(n)} {packages[n]}" for n in grid.subjects[:2] if n in packages]
        rows.append(
            [column.describe(column.environment), ", ".join(versions), *map(_verdict, cells)]
        )
    return table(["Environment", "Versions", *map(grid.row_label, grid.rows)], rows)


def _verdict(result: Result | None) -> str:
    if not result:
        return ""
    judgement = result.judgement
    share = f" ({judgement.reproduced} of {judgement.attempts})" * (result.verdict == "flaky")
    return f"{MARKS[result.verdict].symbol} {result.verdict}{share}"


def _example(results: list[Result]) -> Iterator[str]:
    """The lines that matched in one cell that showed the symptom, and its command."""
    seen = [result for result in results if result.verdict in SHOWS_SYMPTOM]
    if seen:
        example = [r for r in seen if r.cell.variant == seen[0].cell.variant][-1]
        lines = [scrubbed_start(line, MAX_LINE) for line in example.judgement.matched[:5]]
        yield f"What matched in {escaped(example.cell.id)}, and the command that runs it again:"
        yield _text_block("\n".join([*lines, "", without_folders(rerun_command(example.cell))]))


def _problems(results: list[Result]) -> Iterator[str]:
    """A list of the reasons why cells failed or were unavailable, if any were."""
    problems = problems_of(results)
    groups = [problems[outcome] for outcome in sorted(problems)]
    items = [
        f"- {counted(len(group), 'cell')} {group[0].verdict}: "
        + escaped(scrubbed_start(group[0].judgement.reason, MAX_LINE))
        for group in groups[:MAX_REASONS]
    ]
    if rest := groups[MAX_REASONS:]:
        items.append(f"- and {counted(len(rest), 'more reason')} in cells.csv")
    if items:
        yield "\n".join(items)


def _text_block(text: str) -> str:
    return code_block(shareable(text).strip("\n"), "text")
