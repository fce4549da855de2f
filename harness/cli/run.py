"""`repro-matrix run`."""

from typing import Any

import click

from harness.cli import exits, flags


@click.command()
@click.argument("scripts", nargs=-1, metavar="[SCRIPT]...")
@click.option("--profile", metavar="NAME", help="A profile of the matrix. [default: default]")
@flags.choosing
@click.option("--cell", multiple=True, metavar="ID", help="Only these cells. * matches any text.")
@click.option("--list", "only_list", is_flag=True, help="List the cells and run nothing.")
@click.option(
    "--repeat",
    type=click.IntRange(1, 1000),
    default=1,
    metavar="N",
    help="Try each cell N times, to find flaky ones.",
)
@click.option("--strict", is_flag=True, help="Exit 3 if an environment or device is missing.")
@flags.running
def run(scripts: tuple[str, ...], **given: Any) -> int:
    """Run scripts across environments, and write the report.

    A SCRIPT is a file, a folder of them, or the name of one of the matrix's repros.
    With none, all of the matrix's repros run.
    """
    from rich.console import Console

    from harness.cli import choosing, running
    from harness.files import digest
    from harness.report.json import run_json
    from harness.report.terminal import print_results
    from harness.spec.matrix import find_matrix, load_matrix
    from harness.store.results import with_claims

    matrix = load_matrix(find_matrix(given["matrix"]))
    repros = choosing.choose_repros(scripts, matrix, given)
    cells = choosing.choose_cells(repros, matrix, given)
    if not cells:
        raise choosing.nothing_selected(repros)
    options = running.options_from(given, matrix)
    if given["only_list"]:
        from harness.cli.listing import list_cells

        list_cells(cells, repros, options, as_json=given["as_json"])
        return exits.DONE

    with running.session(options, repros) as session:
        session.selection = digest(sorted(cell.id for cell in cells))
        jobs = session.lab.resolve(cells)
        if not jobs:
            raise choosing.nothing_selected(repros)
        session.lab.run(jobs, given["repeat"])

    judged = session.lab.results
    results = with_claims([judged[cell.id] for cell in cells if cell.id in judged])
    if given["as_json"]:
        running.print_json(run_json(results))
    else:
        print_results(Console(highlight=False), results)
    if results.cells:
        click.echo(running.write_report(session.lab), err=given["as_json"])
    return running.exit_status(session, results.cells, strict=given["strict"])
