"""`repro-matrix new`."""

import sys
from pathlib import Path

import click

from harness.cli import exits


@click.command()
@click.argument("source", metavar="FILE|URL|-")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The repro to write.",
)
@click.option("--block", metavar="N", help="Take this block of code.")
@click.option("--force", is_flag=True, help="Replace the output file if it exists.")
def new(source: str, **keywords: object) -> int:
    """Write a repro from a script, a notebook, an issue's text or its URL. Nothing is run."""
    from harness.api.operations.new import NewRequest, write_repro
    from harness.report.model.command import command_line
    from harness.spec.user_files import text_of
    from harness.text import one_line, shortened

    if source == "-":
        request = NewRequest.parse(**keywords, text=text_of(sys.stdin.buffer.read(), "stdin"))
    else:
        request = NewRequest.parse(**keywords, source=source)
    intake = write_repro(request)
    for line in (*intake.notes, *(f"In the way: {text}" for text in intake.obstacles)):
        click.echo(shortened(one_line(line), 300), err=True)
    output, command = request.output, command_line("run", str(request.output))
    click.echo(f"Wrote {output}. Read it, as it is a stranger's code. Then: {command}", err=True)
    return exits.DONE
