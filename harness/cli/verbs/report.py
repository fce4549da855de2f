"""`repro-matrix report`."""

import click

from harness.cli import exits, flags

_FILES = {"markdown": "report.md", "json": "report.json", "csv": "cells.csv"}


@click.command()
@flags.out
@click.option(
    "--format",
    "printed",
    type=click.Choice(list(_FILES)),
    help="Also print the report on stdout. csv is the table of cells.",
)
def report(printed: str | None, **keywords: object) -> int:
    """Write the report again, from stored results alone: HTML, Markdown, CSV and JSON."""
    from harness.api.operations.report import ReportRequest, rewrite_report
    from harness.cli.output.common import print_report
    from harness.cli.output.progress import LiveProgress

    written = LiveProgress().call(rewrite_report, ReportRequest.parse(**keywords))
    if printed:
        click.echo(written.page.with_name(_FILES[printed]).read_bytes(), nl=False)
    print_report(written, to_stderr=bool(printed))
    return exits.DONE
