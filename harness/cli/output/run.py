"""What `run` and `nightly` print, and their exit status."""

from collections.abc import Collection, Sequence

import click
from rich.console import Console

from harness.api.operations.run import RunOutcome
from harness.cli import exits
from harness.cli.output.advice import advice
from harness.cli.output.common import print_json, print_report
from harness.engine.job import Job
from harness.engine.options import Options
from harness.judge.result import Judgement, Result
from harness.report.formats.json import run_json
from harness.report.formats.terminal import print_results
from harness.store.results import Results


def print_run(outcome: RunOutcome, *, as_json: bool) -> None:
    """The results, or for a night what changed, and then where the report is."""
    if outcome.diff:
        from harness.report.formats.changes import diff_json, diff_text

        if as_json:
            print_json(diff_json(outcome.diff))
        else:
            click.echo(diff_text(outcome.diff))
    else:
        if as_json:
            print_json(run_json(outcome.results))
        else:
            print_results(Console(highlight=False), outcome.results)
        for survey in outcome.surveys:
            click.echo("\n".join(["", *advice(survey)]), err=as_json)
    print_report(outcome.report, to_stderr=as_json, diff=outcome.diff)


def exit_status(
    outcome: RunOutcome, options: Options, *, strict: bool, excused: Collection[str] = ()
) -> int:
    """A run has failed if nothing could be tried, or if it is strict and something could not.

    The cells whose ids are `excused` may be missing even then.
    """
    if outcome.interruption:
        return exits.INTERRUPTED
    missing = [result for result in outcome.missing if result.cell.id not in excused]
    # A shard may be empty, or hold only cells that are excused or need more GPUs.
    if options.shard and not missing:
        return exits.DONE
    tried = any(result.verdict != "unavailable" for result in outcome.results.cells)
    return exits.DONE if tried and not (strict and missing) else exits.UNAVAILABLE


def print_jobs(jobs: Sequence[Job], *, as_json: bool) -> None:
    """The cells for --list. In JSON, one that could be run has no verdict yet."""
    if not as_json:
        for job in jobs:
            click.echo(job.cell.id + (f"  (unavailable: {job.obstacle})" if job.obstacle else ""))
        return
    unrun = [
        Result(job.cell, Judgement(verdict="unavailable", reason=str(job.obstacle or "")), job.lock)
        for job in jobs
    ]
    listing = run_json(Results(unrun, []))
    listing["suites"] = []
    for job, cell in zip(jobs, listing["cells"], strict=True):
        if not job.obstacle:
            cell["verdict"] = None
    print_json(listing)
