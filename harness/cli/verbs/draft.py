"""`repro-matrix draft`."""

from pathlib import Path

import click

from harness.cli import exits, flags
from harness.errors import InputError
from harness.frameworks.trackers import REPOSITORIES


@click.command()
@click.argument("script", required=False)
@click.option(
    "--to",
    type=click.Choice(list(REPOSITORIES)),
    help="The repository. By default the evidence decides.",
)
@click.option(
    "--format",
    type=click.Choice(["issue", "comment", "notebook", "script"]),
    help="A new issue, a comment on a thread, a notebook for Colab, or the script alone. By "
    "default an issue, or a comment if the bug is fixed or the header names its thread.",
)
@click.option("--variant", metavar="NAME", help="By default, the first one that reproduced.")
@click.option(
    "--all",
    "every",
    is_flag=True,
    help="In place of SCRIPT: write a draft to OUT/drafts for each of the matrix's repros.",
)
@click.option("--matrix", type=click.Path(path_type=Path), help="The matrix that names repros.")
@flags.out
def draft(every: bool, **keywords: object) -> int:
    """Write a bug report for the maintainers, from stored results. Nothing is posted."""
    from harness.api.operations.draft import DraftRequest, draft_all, draft_script
    from harness.cli.output.progress import LiveProgress

    request = DraftRequest.parse(**keywords)
    if every == bool(request.script) or (every and request.variant):
        raise InputError("name one script, or else pass --all, which takes no --variant")
    if every:
        click.echo("\n".join(map(str, LiveProgress().call(draft_all, request))))
    else:
        written = LiveProgress().call(draft_script, request)
        click.echo(written.text, nl=False)
        click.echo("\n".join(written.notes), err=True)
    return exits.DONE
