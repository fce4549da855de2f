"""`repro-matrix run`."""

import click

from harness.cli import exits, flags


@click.command()
@click.argument("scripts", nargs=-1, metavar="[SCRIPT]...")
@click.option("--profile", metavar="NAME", help="A profile of the matrix. [default: default]")
@click.option(
    "--sweep",
    metavar="RANGE",
    help='Every final release in a range, such as "keras>=3.4". --env holds the rest still.',
)
@flags.cell_flags
@click.option("--cell", multiple=True, metavar="ID", help="Only these cells. * matches any text.")
@click.option("--list", "only_list", is_flag=True, help="List the cells and run nothing.")
@flags.repeat
@click.option(
    "--slower",
    metavar="PERCENT",
    help="Time each cell against --reference, and allow it to be this much slower, such as 20%.",
)
@flags.sharding
@click.option("--strict", is_flag=True, help="Exit 3 if an environment or device is missing.")
@flags.run_options
def run(only_list: bool, as_json: bool, **keywords: object) -> int:
    """Run scripts or tests across environments, and write the report.

    A SCRIPT is a script, a file of tests, a folder of either, a pytest id, or the name of one of
    the matrix's repros. With none, all of the matrix's repros run.
    """
    from harness.api.operations.run import RunRequest, list_jobs, run_cells
    from harness.cli.output.progress import LiveProgress
    from harness.cli.output.run import exit_status, print_jobs, print_run

    request = RunRequest.parse(**keywords)
    if only_list:
        print_jobs(LiveProgress().call(list_jobs, request), as_json=as_json)
        return exits.DONE
    outcome = LiveProgress().call(run_cells, request)
    print_run(outcome, as_json=as_json)
    return exit_status(outcome, request.options, strict=request.options.strict)
