"""`repro-matrix triage`."""

import sys

import click

from harness.cli import exits, flags


@click.command()
@click.argument("sources", metavar="[FILE|FOLDER|URL|-]...", nargs=-1)
@click.option("--tracker", metavar="OWNER/NAME", help="The issues of this GitHub repository.")
@click.option("--label", multiple=True, metavar="NAME", help="Only those with it. Repeatable.")
@click.option("--state", type=click.Choice(["open", "closed", "all"]), help="[default: open]")
@click.option("--limit", metavar="N", help="Only the first N reports. A tracker's newest is first.")
@click.option("--budget", metavar="SECONDS", help="For each report. [default: 1800]")
@click.option("--timeout", metavar="SECONDS", help="For each cell. [default: 120]")
@click.option("--backend", multiple=True, metavar="NAME", help="Try only these. Repeatable.")
@click.option("--device", metavar="CPU|GPU", help="With gpu, try a GPU where a report needs one.")
@click.option("--bisect/--no-bisect", default=True, help="Find where each bug came and went.")
@click.option("--guess/--no-guess", default=True, help="Search cheaply, then confirm.")
@flags.runner
@click.option(
    "--sandbox/--no-sandbox",
    default=True,
    help="Refuse to run scripts where there is neither a sandbox nor a container.",
)
@flags.memory
@flags.network
@click.option("--jobs", "-j", metavar="N", help="Reports at once, or cells for a single report.")
@click.option("--rerun", is_flag=True, help="Do every report again even if nothing has changed.")
@flags.out
@flags.as_json
def triage(as_json: bool, sources: tuple[str, ...], **keywords: object) -> int:
    """Give bug reports, or a whole tracker, a status and a reply. Nothing is posted.

    Each report's script is run on the reported release and on the newest.
    """
    from harness.api.operations.triage import TriageRequest
    from harness.cli.output.triage_progress import TriageProgress
    from harness.triage.batch.files import MAX_BYTES
    from harness.triage.batch.sources import PASTED

    text = sys.stdin.buffer.read(MAX_BYTES + 1) if PASTED in sources else None
    request = TriageRequest.parse(**keywords, sources=sources, text=text)
    progress = TriageProgress(as_json=as_json)
    outcome = progress.triage(request)
    progress.print_end(outcome)
    if outcome.interruption:
        return exits.INTERRUPTED
    has_untested = any(one.status == "untested" for one in outcome.assessments)
    return exits.UNAVAILABLE if has_untested or outcome.gap else exits.DONE
