"""`repro-matrix report`."""

from functools import partial
from pathlib import Path

import click

from harness.cli import exits, flags
from harness.cli.step_summary import summarize_at_exit
from harness.errors import InputError

_FILES = {"markdown": "report.md", "json": "report.json", "csv": "cells.csv"}


@click.command()
@flags.out
@click.option(
    "--format",
    "printed",
    type=click.Choice(list(_FILES)),
    help="Also print the report on stdout. csv is the table of cells.",
)
def report(out: Path, printed: str | None) -> int:
    """Write the report again, from stored results alone: HTML, Markdown, CSV and JSON."""
    from harness.report.write import write_report
    from harness.store.results import current_results
    from harness.store.store import Store

    results = current_results(Store(out, partial(click.echo, err=True)))
    if not results.cells:
        raise InputError(f"--out {out}: there are no results here. `repro-matrix run` makes some")
    page = write_report(results, out)
    summarize_at_exit(results, out)
    if printed:
        click.echo((out / _FILES[printed]).read_bytes(), nl=False)
    click.echo(f"Report: {page}", err=bool(printed))
    return exits.DONE
