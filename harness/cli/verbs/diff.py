"""`repro-matrix diff`."""

import click

from harness.cli import exits, flags


@click.command()
@click.argument("scripts", nargs=-1, metavar="[SCRIPT]...")
@click.option("--project", metavar="DIR", help="Where the run's --project is now.")
@flags.check
@flags.out
@flags.as_json
def diff(check: bool, as_json: bool, **keywords: object) -> int:
    """Say what the last complete run changed, against earlier runs of the same selection.

    A change is confirmed by a rerun. Name a SCRIPT only if it is no longer where it was run,
    or is outside this folder.
    """
    from harness.api.operations.diff import DiffRequest, diff_runs
    from harness.cli.output.common import print_json
    from harness.cli.output.progress import LiveProgress
    from harness.report.formats.changes import diff_json, diff_text

    outcome = LiveProgress().call(diff_runs, DiffRequest.parse(**keywords))
    if as_json:
        print_json(diff_json(outcome.diff, unfinished=outcome.unfinished))
    else:
        click.echo(diff_text(outcome.diff))
    if check and outcome.unfinished:
        return exits.UNAVAILABLE
    return exits.CHANGED if check and outcome.diff.changes else exits.DONE
