"""`repro-matrix bisect`."""

import click

from harness.cli import exits, flags


@click.command()
@click.argument("script")
@click.argument("range", metavar="[RANGE]", required=False)
@click.option("--all", is_flag=True, help="Run every release, to find every change.")
@click.option("--repo", metavar="PATH|URL", help="The package's git repository: find the commit.")
@click.option("--good", metavar="ENV|DATE|REF", help="Where it worked. In place of RANGE.")
@click.option(
    "--bad",
    metavar="ENV|DATE|REF",
    help="Where it does not. Dates are for one --env, and refs for --repo.",
)
@click.option("--blame/--no-blame", default=True, help="Swap packages to find the cause.")
@click.option("--guess/--no-guess", default=True, help="Search cheaply, then confirm.")
@click.option("--nightlies", is_flag=True, help="Narrow each change to two nightlies.")
@click.option("--metric", metavar="NAME", help="Find where this metric jumps.")
@click.option(
    "--factor",
    metavar="TIMES",
    help="How big a jump. [default: half the way between the ends]",
)
@flags.cell_flags
@flags.repeat
@flags.run_options
def bisect(as_json: bool, **keywords: object) -> int:
    """Find the release or commit that broke or fixed a script or tests.

    SCRIPT may be a file of tests, a folder of them, or a pytest id.
    RANGE is a requirement, such as "keras>=3.4,<3.8". --env holds other packages still.
    """
    from harness.api.operations.bisect import BisectRequest, bisect_script
    from harness.cli.output.common import print_json, print_report
    from harness.cli.output.progress import LiveProgress
    from harness.report.formats.answers import answer_json, answer_text

    outcome = LiveProgress().call(bisect_script, BisectRequest.parse(**keywords))
    if as_json:
        print_json(answer_json(outcome.answer, outcome.results))
    elif outcome.answer:
        click.echo(answer_text(outcome.answer))
    print_report(outcome.report, to_stderr=as_json)
    if outcome.interruption:
        return exits.INTERRUPTED
    return exits.UNAVAILABLE if outcome.gap else exits.DONE
