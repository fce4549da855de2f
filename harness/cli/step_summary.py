"""The step summary, where GitHub Actions asks for one."""

import os
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from harness.store.results import Results

# A changes.md from before this moment is another run's.
_STARTED = time.time()


def summarize_at_exit(results: "Results", out: Path) -> None:
    """As the verb ends, by when it has written all that it will."""
    context = click.get_current_context(silent=True)
    if context and (target := os.environ.get("GITHUB_STEP_SUMMARY")):
        context.call_on_close(partial(_append, Path(target), results, out / "changes.md"))


def _append(target: Path, results: "Results", changes: Path) -> None:
    from harness.report.formats.summary import LIMIT_BYTES, step_summary

    try:
        fresh = changes.exists() and changes.stat().st_mtime >= _STARTED
        text = changes.read_text("utf-8", errors="replace") if fresh else ""
        with target.open("ab") as file:
            file.write(step_summary(results, text, LIMIT_BYTES - os.fstat(file.fileno()).st_size))
    except OSError as error:
        click.echo(f"GITHUB_STEP_SUMMARY could not be written: {error.strerror}", err=True)
