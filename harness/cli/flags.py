"""Flags that several verbs share.

Only their names and help stand here. The typed requests check their values, for the API too.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Verb = TypeVar("Verb", bound=Callable[..., Any])


def together(*options: Callable[[Verb], Verb]) -> Callable[[Verb], Verb]:
    """One decorator that adds all of these options, in this order."""

    def decorate(verb: Verb) -> Verb:
        for option in reversed(options):
            verb = option(verb)
        return verb

    return decorate


def _say_if_literal(_context: click.Context, _flag: click.Parameter, text: str | None) -> Any:
    """Say that a symptom is taken as plain text, since it may be a pattern with a typo in it."""
    if text:
        from harness.spec.patterns import is_plain_text

        if is_plain_text(text):
            click.echo("--symptom is no regular expression: it must match as typed.", err=True)
    return text


out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for results and the report. [default: reports]",
)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")

check = click.option("--check", is_flag=True, help="Exit 1 if there is a confirmed change.")

platform = click.option(
    "--platform",
    metavar="linux/amd64|linux/arm64",
    help="For containers. [default: this machine's processor]",
)

runner = click.option(
    "--runner", type=click.Choice(["local", "docker"]), help="Where cells run. [default: local]"
)

memory = click.option("--memory", metavar="SIZE", help="The cap for each cell. [default: 8GB]")

network = click.option("--network", is_flag=True, help="Let scripts use the network.")

repeat = click.option(
    "--repeat",
    metavar="N",
    help="Try each cell N times, to find flaky ones.",
)

sharding = together(
    click.option("--shard", metavar="I/N", help="Only part I of N of the cells."),
    click.option(
        "--run-id",
        metavar="NAME",
        help="What the shards of one run share. [default: from GitHub's run, else the day]",
    ),
)

# Which cells, and what shows the bug: plan/request.py and spec/overrides.py.
cell_flags = together(
    click.option(
        "--matrix", type=click.Path(path_type=Path), help="[default: ./matrix.yaml, else ours]"
    ),
    click.option(
        "--env",
        multiple=True,
        metavar="ENV",
        help="Requirements, 'NAME @ FOLDER', 'NAME @ git+URL@REF', a name from the matrix, a "
        "freeze, lock or interpreter, or image:NAME. "
        "Add NAME=VALUE to set a variable in it. Repeatable.",
    ),
    click.option(
        "--project",
        metavar="DIR",
        help="Install the package in this folder, with its dependencies and those of its tests. "
        "An --env pin wins over its own.",
    ),
    click.option(
        "--as-of",
        metavar="DATE|TODAY",
        help="Resolve as of this day. [default: four days after the newest pin]",
    ),
    click.option(
        "--python",
        metavar="VERSION",
        help="[default: one that the releases have wheels for]",
    ),
    click.option(
        "--backend",
        multiple=True,
        metavar="NAME",
        help="tensorflow, jax, torch or numpy. Repeatable.",
    ),
    click.option(
        "--device",
        multiple=True,
        metavar="CPU|GPU",
        help="Repeatable.",
    ),
    click.option("--variant", multiple=True, metavar="NAME", help="Only these variants."),
    click.option(
        "--symptom",
        metavar="TEXT",
        callback=_say_if_literal,
        help="A line of output that shows the bug, as pasted or as a regular expression. It "
        "replaces the header's symptom.",
    ),
    click.option("--nan-loss", is_flag=True, help="The symptom is a loss that is NaN or infinite."),
    click.option(
        "--write",
        metavar="ARGUMENTS",
        help="The script's arguments for a step that writes files.",
    ),
    click.option(
        "--read",
        metavar="ARGUMENTS",
        help="The script's arguments for the step that reads them.",
    ),
    click.option(
        "--writer",
        multiple=True,
        metavar="ENV",
        help="Where the writing step runs. Repeatable. [default: each environment]",
    ),
    click.option(
        "--reference",
        multiple=True,
        metavar="ENV|BACKEND|DEVICE",
        help="Compare saved arrays and metrics with those from here. One of each kind.",
    ),
    click.option(
        "--tolerance",
        metavar="RTOL,ATOL",
        help="For --reference. [default: 1e-4,1e-5]",
    ),
    click.option(
        "--compare",
        multiple=True,
        metavar="NAME",
        help="Only these arrays and metrics. [default: all but time and memory]",
    ),
)

# How cells are run: engine/options.py.
run_options = together(
    runner,
    click.option("--cluster", metavar="ADDRESS", help="Run cells on this Dask scheduler."),
    click.option(
        "--image",
        metavar="NAME",
        help="For --runner docker. [default: repro-matrix:cpu or repro-matrix:gpu]",
    ),
    platform,
    click.option(
        "--timeout", metavar="SECONDS", help="For each cell. [default: the repro's, else 300]"
    ),
    memory,
    network,
    click.option(
        "--set",
        multiple=True,
        metavar="NAME=VALUE",
        help="An environment variable for scripts. Repeatable.",
    ),
    click.option("--jobs", "-j", metavar="N", help="Cells at once."),
    click.option("--fresh", is_flag=True, help="Start a new process for every cell: fork none."),
    click.option("--alone", is_flag=True, help="Run nothing beside a cell, for true timings."),
    click.option("--rerun", is_flag=True, help="Run cells again even if nothing has changed."),
    click.option("--refresh", is_flag=True, help="Look up latest, nightly and today anew."),
    out,
    as_json,
)
