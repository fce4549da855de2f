"""Flags that several verbs share."""

import math
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import click

Verb = TypeVar("Verb", bound=Callable[..., Any])


def parsed_by(function: str, name: str) -> Any:
    """A flag's type from a parser in the spec, which is imported only if the flag is given."""

    def parse(text: str) -> Any:
        module, _, attribute = function.rpartition(".")
        return getattr(import_module(f"harness.spec.{module}"), attribute)(text)

    parse.__name__ = name
    return parse


def size(text: str) -> int:
    from harness.files import parse_size

    return parse_size(text)


def seconds(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+s?", text) or not 0 < float(text.rstrip("s")) < math.inf:
        raise ValueError(f"{text!r} is not a number of seconds above 0")
    return float(text.rstrip("s"))


def variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.isidentifier()):
        raise ValueError(f"{name!r} is not NAME=VALUE")
    return name, value


def linux_platform(text: str) -> str:
    known = {"linux/amd64": "linux-x86_64", "linux/arm64": "linux-aarch64"}
    if text not in known:
        raise ValueError(f"{text!r} is not {' or '.join(known)}")
    return known[text]


def shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text)
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise ValueError(f"{text!r} is not I/N with I from 1 to N, such as 2/3")
    return int(match[1]), int(match[2])


def run_id(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", text, re.ASCII) or ".." in text:
        raise ValueError(f"{text!r} is not a name of up to 100 letters, digits, - _ and single .")
    return text


def together(*options: Callable[[Verb], Verb]) -> Callable[[Verb], Verb]:
    def decorate(verb: Verb) -> Verb:
        for option in reversed(options):
            verb = option(verb)
        return verb

    return decorate


out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="reports",
    show_default=True,
    help="The folder for results and the report.",
)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")

check = click.option("--check", is_flag=True, help="Exit 1 if there is a confirmed change.")

platform = click.option(
    "--platform",
    type=linux_platform,
    metavar="linux/amd64|linux/arm64",
    help="For containers. [default: this machine's processor]",
)

repeat = click.option(
    "--repeat",
    type=click.IntRange(1, 1000),
    default=1,
    metavar="N",
    help="Try each cell N times, to find flaky ones.",
)

sharding = together(
    click.option("--shard", type=shard, metavar="I/N", help="Only part I of N of the cells."),
    click.option(
        "--run-id",
        type=run_id,
        metavar="NAME",
        help="What the shards of one run share. [default: from GitHub's run, else the day]",
    ),
)

# Read by cli/choosing.py.
choosing = together(
    click.option(
        "--matrix", type=click.Path(path_type=Path), help="[default: ./matrix.yaml, else ours]"
    ),
    click.option(
        "--env",
        multiple=True,
        metavar="ENV",
        help="Requirements, a name from the matrix, a freeze, lock or interpreter, or image:NAME. "
        "Repeatable.",
    ),
    click.option(
        "--as-of",
        type=parsed_by("environment.parse_as_of", "date|today"),
        help="Resolve as of this day. [default: four days after the newest pin]",
    ),
    click.option(
        "--python",
        type=parsed_by("environment.parse_python", "version"),
        help="[default: one that the releases have wheels for]",
    ),
    click.option(
        "--backend",
        multiple=True,
        type=parsed_by("validation.parse_backend", "name"),
        help="tensorflow, jax, torch or numpy. Repeatable.",
    ),
    click.option(
        "--device",
        multiple=True,
        type=parsed_by("validation.parse_device", "cpu|gpu"),
        help="Repeatable.",
    ),
    click.option("--variant", multiple=True, metavar="NAME", help="Only these variants."),
    click.option(
        "--symptom",
        type=parsed_by("patterns.parse_pattern", "regex"),
        help="A line of output that shows the bug, in place of the header's symptom.",
    ),
    click.option("--nan-loss", is_flag=True, help="The symptom is a loss that is NaN or infinite."),
    click.option(
        "--write",
        type=parsed_by("overrides.parse_arguments", "arguments"),
        help="The script's arguments for a step that writes files.",
    ),
    click.option(
        "--read",
        type=parsed_by("overrides.parse_arguments", "arguments"),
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
        type=parsed_by("overrides.parse_tolerance", "rtol,atol"),
        help="For --reference. [default: 1e-4,1e-5]",
    ),
    click.option(
        "--compare",
        multiple=True,
        metavar="NAME",
        help="Only these arrays and metrics. [default: all but time and memory]",
    ),
)

# Read by cli/running.py.
running = together(
    click.option(
        "--runner",
        type=click.Choice(["local", "docker"]),
        default="local",
        show_default=True,
        help="Where cells run.",
    ),
    click.option("--cluster", metavar="ADDRESS", help="Run cells on this Dask scheduler."),
    click.option(
        "--image",
        metavar="NAME",
        help="For --runner docker. [default: repro-matrix:cpu or repro-matrix:gpu]",
    ),
    platform,
    click.option("--timeout", type=seconds, help="For each cell. [default: the repro's, else 300]"),
    click.option("--memory", type=size, help="The cap for each cell. [default: 8GB]"),
    click.option("--network", is_flag=True, help="Let scripts use the network."),
    click.option(
        "--set",
        "variables",
        multiple=True,
        type=variable,
        metavar="NAME=VALUE",
        help="An environment variable for scripts. Repeatable.",
    ),
    click.option("--jobs", "-j", type=click.IntRange(1, 1024), metavar="N", help="Cells at once."),
    click.option("--fresh", is_flag=True, help="Start a new process for every cell: fork none."),
    click.option("--alone", is_flag=True, help="Run nothing beside a cell, for true timings."),
    click.option("--rerun", is_flag=True, help="Run cells again even if nothing has changed."),
    click.option("--refresh", is_flag=True, help="Look up latest, nightly and today anew."),
    out,
    as_json,
)
