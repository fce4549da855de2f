"""`repro-matrix run`."""

from typing import Any

import click

from harness.cli import exits, flags


@click.command()
@click.argument("scripts", nargs=-1, metavar="[SCRIPT]...")
@click.option("--profile", metavar="NAME", help="A profile of the matrix. [default: default]")
@click.option(
    "--sweep",
    type=flags.parsed_by("requirements.parse_range", "range"),
    help='Every final release in a range, such as "keras>=3.4". --env holds the rest still.',
)
@flags.choosing
@click.option("--cell", multiple=True, metavar="ID", help="Only these cells. * matches any text.")
@click.option("--list", "only_list", is_flag=True, help="List the cells and run nothing.")
@flags.repeat
@flags.sharding
@click.option("--strict", is_flag=True, help="Exit 3 if an environment or device is missing.")
@flags.running
def run(scripts: tuple[str, ...], **given: Any) -> int:
    """Run scripts across environments, and write the report.

    A SCRIPT is a file, a folder of them, or the name of one of the matrix's repros.
    With none, all of the matrix's repros run.
    """
    return run_and_report(scripts, given)


def run_and_report(scripts: tuple[str, ...], given: dict[str, Any], *, night: bool = False) -> int:
    """A night confirms what has changed, and prints that in place of the results."""
    from rich.console import Console

    from harness.cli import choosing, running
    from harness.cli.crossing import cross
    from harness.cli.survey import advice
    from harness.cli.verbs.diff import announce
    from harness.engine.confirm import confirm_run
    from harness.engine.session import Session
    from harness.plan.cell import Cell
    from harness.report.formats.json import run_json
    from harness.report.formats.terminal import print_results
    from harness.spec.matrix import find_matrix, load_matrix
    from harness.store.results import with_claims

    matrix = load_matrix(find_matrix(given["matrix"]))
    repros = choosing.choose_repros(scripts, matrix, given)
    options = running.options_from(given, matrix)

    def choose(lab: Session) -> list[Cell]:
        lab._resolver.allow_stale = not given["strict"]
        # Shards that remember different releases would divide different cells among them.
        with lab.allowing_old_listings():
            return cross(choosing.choose_cells(repros, matrix, given, lab), matrix, given)

    if given["only_list"]:
        from harness.cli.listing import list_cells

        list_cells(choose, repros, options, as_json=given["as_json"])
        return exits.DONE

    cells: list[Cell] = []
    diff = None
    with running.session(options, repros) as session:
        cells = choose(session.lab)
        session.selection = choosing.selection_of(scripts, given)
        jobs = session.lab.resolve(session.lab.own_share(cells, session.selection))
        if not (jobs or (cells and options.shard)):
            raise choosing.nothing_selected(repros)
        session.lab.run(jobs, given["repeat"])
        if night:
            diff = confirm_run(session.lab, jobs, session.lab._store, session.selection)

    judged = session.lab.results
    results = with_claims([judged[cell.id] for cell in cells if cell.id in judged])
    if diff:
        announce(diff, options.out, as_json=given["as_json"])
    elif given["as_json"]:
        running.print_json(run_json(results))
    else:
        print_results(Console(highlight=False), results)
    for repro in repros:
        own = [result for result in results.cells if result.cell.repro is repro]
        if own and not night and (subject := choosing.surveyed(repro, given)):
            click.echo("\n".join(["", *advice(subject, own)]), err=given["as_json"])
    if results.cells:
        click.echo(running.write_report(session.lab), err=given["as_json"])
    status = running.exit_status(session, results.cells, strict=given["strict"])
    return status or (exits.CHANGED if diff and diff.changes and given["check"] else exits.DONE)
