"""`repro-matrix bisect`."""

from typing import Any

import click

from harness.cli import flags


@click.command()
@click.argument("script")
@click.argument("span", metavar="[RANGE]", required=False)
@click.option("--all", "every", is_flag=True, help="Run every release, to find every change.")
@click.option("--good", metavar="ENV|DATE", help="Where it worked. In place of RANGE.")
@click.option("--bad", metavar="ENV|DATE", help="Where it does not. Dates are for one --env.")
@click.option("--blame/--no-blame", default=True, help="Swap packages to find the cause.")
@click.option("--nightlies", is_flag=True, help="Narrow each change to two nightlies.")
@click.option("--metric", metavar="NAME", help="Find where this metric jumps.")
@click.option(
    "--factor",
    type=click.FloatRange(1, min_open=True),
    metavar="TIMES",
    help="How big a jump. [default: half the way between the ends]",
)
@flags.choosing
@flags.repeat
@flags.running
def bisect(script: str, span: str | None, **given: Any) -> int:
    """Find the release that broke or fixed a script, and the package to blame.

    RANGE is a requirement, such as "keras>=3.4,<3.8". --env holds other packages still.
    """
    from harness.cli import exits, questions, running
    from harness.cli.choosing import choose_repros
    from harness.errors import InputError
    from harness.report.formats.answers import answer_json, answer_text, outage_note
    from harness.spec.matrix import find_matrix, load_matrix

    matrix = load_matrix(find_matrix(given["matrix"]))
    repros = choose_repros([script], matrix, given)
    if len(repros) > 1:
        raise InputError(f"{script} holds {len(repros)} scripts, and a bisect takes one")
    ask = questions.question_from(repros[0], span, matrix, given)
    # A metric is often a timing, which a cell or a build beside it would disturb.
    options = running.options_from(
        given | {"alone": given["alone"] or bool(given["metric"])}, matrix
    )
    with running.session(options, repros) as session:
        answer = ask(session.lab).replace(command=running.own_command(script, repros[0], given))
        lost = [result for result in session.lab.results.values() if result.lost_to_index]
        if lost:
            answer = answer.replace(notes=(*answer.notes, outage_note(lost)))
        session.lab.record(answer)

    results = list(session.lab.results.values())
    found = next(iter(session.lab._manifest.answers), None)
    if given["as_json"]:
        running.print_json(answer_json(found, results))
    elif found:
        click.echo(answer_text(found))
    if results:
        click.echo(running.write_report(session.lab), err=given["as_json"])
    if session.interrupted or (results and not lost):
        return running.exit_status(session, results)
    return exits.UNAVAILABLE
