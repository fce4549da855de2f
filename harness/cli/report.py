"""`repro-matrix report`."""

from functools import partial
from pathlib import Path

import click

from harness.cli import exits, flags
from harness.errors import InputError


@click.command()
@flags.out
def report(out: Path) -> int:
    """Write the report again, from stored results alone."""
    from harness.report.html import write_report
    from harness.store.results import current_results
    from harness.store.store import Store

    results = current_results(Store(out, partial(click.echo, err=True)))
    if not results.cells:
        raise InputError(f"--out {out}: there are no results here. `repro-matrix run` makes some")
    click.echo(f"Report: {write_report(results, out)}")
    return exits.DONE
