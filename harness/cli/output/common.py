"""Output that several verbs share: JSON, the report's place, and GitHub's step summary."""

import json
import os
from collections.abc import Callable

import click

from harness.api.operations.recording import Report
from harness.history.compare import Diff


def print_json(value: object) -> None:
    """Print a verb's answer as strict JSON."""
    click.echo(json.dumps(value, indent=1, allow_nan=False))


def print_report(report: Report | None, *, to_stderr: bool, diff: Diff | None = None) -> None:
    """Say where the report is. In GitHub Actions, also put it and the diff in the step summary."""
    if report is None:
        return
    click.echo(f"Report: {report.page}", err=to_stderr)

    def summary(room: int) -> bytes:
        from harness.report.formats.changes import diff_markdown
        from harness.report.formats.summary import step_summary

        return step_summary(report.results, diff_markdown(diff) if diff else "", room)

    add_to_step_summary(summary)


def add_to_step_summary(summary: Callable[[int], bytes]) -> None:
    """In GitHub Actions, append what `summary` gives when it is told how many bytes are left."""
    if target := os.environ.get("GITHUB_STEP_SUMMARY"):
        from harness.report.formats.summary import LIMIT_BYTES

        try:
            with open(target, "ab") as file:
                file.write(summary(LIMIT_BYTES - os.fstat(file.fileno()).st_size))
        except OSError as error:
            click.echo(f"GITHUB_STEP_SUMMARY could not be written: {error.strerror}", err=True)
