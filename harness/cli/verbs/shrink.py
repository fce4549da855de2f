"""`repro-matrix shrink`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli import exits, flags
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.plan.cell import Cell
    from harness.spec.matrix import Matrix
    from harness.spec.repro import Repro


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
@click.option("--budget", type=flags.seconds, default="300", help="When to stop. [default: 300]")
@flags.choosing
@flags.running
def shrink(script: str, output: Path, budget: float, **given: Any) -> int:
    """Make a script smaller while it still shows its bug.

    --env is where it shows. Without it, that is the script's own dependencies.
    """
    from harness.cli import running
    from harness.cli.choosing import choose_repros
    from harness.report.formats.json import cell_json
    from harness.shrink.driver import ShrinkRun, count_lines
    from harness.spec.matrix import find_matrix, load_matrix

    matrix = load_matrix(find_matrix(given["matrix"]))
    repros = choose_repros([script], matrix, given)
    if len(repros) > 1 or (Path(script).is_dir() and script not in matrix.scripts()):
        raise InputError(f"{script} is a folder, and a shrink takes one script")
    [repro] = repros
    _check_output(
        output, Path(script) if Path(script).is_file() else matrix.scripts()[script], repro
    )
    cells = _cells(repro, matrix, given)
    results = []
    with running.session(running.options_from(given | {"rerun": True}, matrix), repros) as session:
        shrinking = ShrinkRun(session.lab, cells, output, budget)
        try:
            shrinking.shrink()
            results = shrinking.confirm(lambda: choose_repros([str(output)], matrix, given)[0])
        except KeyboardInterrupt:
            session.interrupted = True

    if not shrinking.history:
        click.echo("Interrupted before the original had run. Nothing was written.", err=True)
        return exits.INTERRUPTED
    before, after = count_lines(repro.source), count_lines(shrinking.history[-1])
    if given["as_json"]:
        running.print_json(
            {
                "format": 1,
                "output": str(output),
                "lines_before": before,
                "lines_after": after,
                "candidates": shrinking.candidates,
                "seconds": round(shrinking.seconds, 1),
                "out_of_time": shrinking.out_of_time,
                "confirmed": bool(results),
                "cells": [cell_json(result) for result in results],
            }
        )
    lines = [
        f"{output}: {before} → {after} lines, after {shrinking.candidates} candidates "
        f"in {shrinking.seconds:.0f} s."
    ]
    if session.interrupted:
        lines.append("Interrupted. This is the best so far, not confirmed in a fresh run.")
    else:
        verdicts = ", ".join(f"{r.verdict} on {r.cell.environment.name}" for r in results)
        lines.append(f"Confirmed in a fresh run: {verdicts}.")
        if shrinking.out_of_time:
            lines.append("The budget ran out. To go on, shrink the result, or raise --budget.")
        lines.append(running.write_report(session.lab))
    click.echo("\n".join(lines), err=given["as_json"])
    return exits.INTERRUPTED if session.interrupted else exits.DONE


def _check_output(output: Path, script: Path, repro: "Repro") -> None:
    from harness.spec.source import read_code

    folder = script.resolve().parent
    for path in (script, *(folder / name for name in repro.files)):
        if output.resolve() == path.resolve() or (
            output.exists() and path.exists() and output.samefile(path)
        ):
            raise InputError(f"-o {output} is {path.name} itself, which a shrink never changes")
    if output.suffix != ".py":
        raise InputError(f"-o {output}: the name of a script ends in .py")
    if output.stem in (*read_code(repro.source).imports, *sys.stdlib_module_names):
        raise InputError(f"-o {output} would hide the module {output.stem}: choose another name")
    beside = [name for name in repro.files if name != repro.filename]
    if beside and output.parent.resolve() != folder:
        raise InputError(
            f"-o {output}: {script.name} uses {beside[0]}, so write to the same folder"
        )


def _cells(repro: "Repro", matrix: "Matrix", given: dict[str, Any]) -> list["Cell"]:
    """The bad cell, and the good one if there is one."""
    from dataclasses import replace

    from harness.cli import choosing
    from harness.cli.crossing import cross
    from harness.spec.repro import DEFAULT_VARIANT

    for name in ("env", "backend", "device", "variant", "writer"):
        if len(given[name]) > 1:
            raise InputError(f"a shrink takes one --{name}")
    given = given | {"variant": given["variant"] or (DEFAULT_VARIANT,)}
    named = [choosing.choose_environment(text, matrix) for text in given["env"]]
    bad = choosing.held(named or [choosing.own_environment(repro)], given)
    cells = cross(choosing.plan_in([repro], bad, matrix, given)[:1], matrix, given)
    if not cells:
        raise choosing.nothing_selected([repro])
    if not given["good"]:
        return cells
    [good] = choosing.held([choosing.choose_environment(given["good"], matrix)], given)
    if good.name == bad[0].name:
        good = good.replace(name=f"good-{good.name}")
    return [cells[0], replace(cells[0], environment=good)]
