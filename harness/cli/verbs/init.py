"""`repro-matrix init`."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import click

from harness.cli import exits

PLACEHOLDER = "REPLACE_WITH_THE_GIT_URL_OF_REPRO_MATRIX"
WORKFLOW = ".github/workflows/nightly.yml"
IGNORED = ("/reports/", "__pycache__/")

# Each is starter/NAME.in, a suffix that keeps the example from being part of this package's code.
_FILES = ("matrix.yaml", "repros/reload_changes_predictions.py", WORKFLOW)


def git_url(text: str) -> str:
    """As pip takes it. It goes into a workflow, so it may hold no expression and no secret."""
    url = text.removeprefix("git+")
    if not re.fullmatch(r"(?:https?|ssh|git|file)://[\w.~:/@%+=#&-]+", url, re.ASCII):
        raise ValueError("give a git URL that starts with https:// or ssh://, and may end in @TAG")
    parts = urlsplit(url)
    if parts.password or (parts.username and parts.scheme != "ssh"):
        raise ValueError("this URL holds credentials, which would be committed with the workflow")
    return f"git+{url}"


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option(
    "--source", type=git_url, metavar="URL", help="The git URL to install repro-matrix from."
)
def init(folder: Path, source: str | None) -> int:
    """Write the files that start a nightly of your own. Nothing is overwritten."""
    for name in _FILES:
        path = folder / name
        if os.path.lexists(path):
            click.echo(f"Kept {path}, which exists.")
            continue
        text = (Path(__file__).parent / "starter" / f"{path.name}.in").read_text("utf-8")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text.replace(PLACEHOLDER, source or PLACEHOLDER))
        click.echo(f"Wrote {path}.")
        if name == WORKFLOW and not source:
            click.echo(f"  Replace {PLACEHOLDER} in it.")
    _ignore_output(folder / ".gitignore")
    click.echo("Next, in that folder: repro-matrix nightly")
    return exits.DONE


def _ignore_output(path: Path) -> None:
    before = path.read_text("utf-8", errors="replace") if path.exists() else ""
    if missing := [line for line in IGNORED if line not in before.splitlines()]:
        unfinished = bool(before) and not before.endswith("\n")
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" * unfinished + "\n".join(missing) + "\n")
        click.echo(f"Added {' and '.join(missing)} to {path}.")
