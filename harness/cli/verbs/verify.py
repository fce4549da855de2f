"""`repro-matrix verify`."""

import click

from harness.cli import exits, flags


@click.command()
@click.argument("script")
@click.option("--repo", metavar="PATH|URL", help="The package's git repository. Required.")
@click.option("--ref", metavar="REF", help="The change: a commit, a tag or a branch.")
@click.option("--pr", metavar="N", help="The change: a pull request on GitHub.")
@click.option(
    "--base",
    metavar="REF",
    help="[default: a commit's parent, or where a branch or a pull request started]",
)
@click.option(
    "--sandbox/--no-sandbox",
    default=True,
    help="Refuse --pr where there is neither a sandbox nor a container.",
)
@flags.cell_flags
@flags.repeat
@flags.run_options
def verify(as_json: bool, **keywords: object) -> int:
    """Say whether a commit, a branch or a pull request fixes a bug.

    SCRIPT may be a file of tests, a folder of them, or a pytest id, also one that only the change
    has. --env adds other packages.

    Exits 0 for `fixes`, 1 for `does-not-fix` and `breaks`, and 3 for `no-evidence`.
    """
    from harness.api.operations.verify import VerifyRequest, verify_change
    from harness.cli.output.common import add_to_step_summary, print_json
    from harness.cli.output.progress import LiveProgress
    from harness.verify.output import verification_json, verification_markdown, verification_text

    outcome = LiveProgress().call(verify_change, VerifyRequest.parse(**keywords))
    found = outcome.verification
    if as_json:
        print_json(verification_json(found, outcome.command))
    elif found:
        click.echo(verification_text(found, outcome.command))
    if outcome.report:
        click.echo(f"Report: {outcome.report.page}", err=as_json)
    if found is None:
        return exits.INTERRUPTED
    add_to_step_summary(lambda _room: verification_markdown(found, outcome.command).encode())
    statuses = {"fixes": exits.DONE, "no-evidence": exits.UNAVAILABLE}
    return statuses.get(found.status, exits.CHANGED)
