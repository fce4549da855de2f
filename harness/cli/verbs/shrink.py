"""`repro-matrix shrink`."""

from pathlib import Path

import click

from harness.cli import exits, flags


@click.command()
@click.argument("script")
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where the smaller script goes.",
)
@click.option("--good", metavar="ENV", help="Where the script must stay clean.")
@click.option("--budget", metavar="SECONDS", help="When to stop. [default: 300]")
@flags.cell_flags
@flags.run_options
def shrink(as_json: bool, **keywords: object) -> int:
    """Make a script smaller while it still shows its bug.

    --env is where it shows. Without it, that is the script's own dependencies.
    """
    from harness.api.operations.shrink import ShrinkRequest, shrink_script
    from harness.cli.output.progress import LiveProgress
    from harness.cli.output.shrink import print_shrink

    outcome = LiveProgress().call(shrink_script, ShrinkRequest.parse(**keywords))
    print_shrink(outcome, as_json=as_json)
    return exits.INTERRUPTED if outcome.interruption else exits.DONE
