"""What `shrink` prints."""

import click

from harness.api.operations.shrink import ShrinkOutcome
from harness.cli.output.common import print_json, print_report


def print_shrink(outcome: ShrinkOutcome, *, as_json: bool) -> None:
    """Print how far the script shrank, and where it was written."""
    if outcome.lines_after is None:
        click.echo("Interrupted before the original had run. Nothing was written.", err=True)
        return
    if as_json:
        print_json(outcome.as_json())
    lines = [
        f"{outcome.output}: {outcome.lines_before} → {outcome.lines_after} lines, "
        f"after {outcome.candidates} candidates in {outcome.seconds:.0f} s."
    ]
    if outcome.interruption:
        lines.append("Interrupted. This is the best so far, not confirmed in a fresh run.")
    else:
        verdicts = ", ".join(f"{r.verdict} on {r.cell.environment.name}" for r in outcome.results)
        lines.append(f"Confirmed in a fresh run: {verdicts}.")
        if outcome.out_of_time:
            lines.append("The budget ran out. To go on, shrink the result, or raise --budget.")
    click.echo("\n".join(lines), err=as_json)
    print_report(outcome.report, to_stderr=as_json)
