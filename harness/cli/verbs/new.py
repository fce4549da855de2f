"""`repro-matrix new`."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import exits
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.intake.thread import Thread


@click.command()
@click.argument("source", metavar="FILE|URL|-")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The repro to write.",
)
@click.option("--block", type=click.IntRange(1), metavar="N", help="Take this block of code.")
@click.option("--force", is_flag=True, help="Replace the output file if it exists.")
def new(source: str, output: Path, block: int | None, force: bool) -> int:
    """Write a repro from a script, a notebook, an issue's text or its URL. Nothing is run."""
    from harness.files import write_atomically
    from harness.frameworks.packages import PACKAGE_OF_IMPORT
    from harness.intake.convert import take_in
    from harness.text import one_line, shortened

    if output.suffix != ".py":
        raise InputError(f"{output}: a repro is a script, so end its name in .py")
    if output.stem in PACKAGE_OF_IMPORT:
        raise InputError(f"{output}: this name would hide the package {output.stem}")
    if os.path.lexists(output) and not force:
        raise InputError(f"{output} exists. Choose another name, or pass --force to replace it")
    intake = take_in(_read(source), block)
    write_atomically(output, intake.text)
    for line in (*intake.notes, *(f"In the way: {text}" for text in intake.obstacles)):
        click.echo(shortened(one_line(line), 300), err=True)
    command = f"repro-matrix run {shlex.quote(str(output))}"
    click.echo(f"Wrote {output}. Read it, as it is a stranger's code. Then: {command}", err=True)
    return exits.DONE


def _read(source: str) -> "Thread":
    from harness.intake.sources import read_thread, thread_of_text
    from harness.spec.user_files import text_of

    if source == "-":
        return thread_of_text(text_of(sys.stdin.buffer.read(), "stdin"), "stdin")
    return read_thread(source)
