"""What `triage` prints: a line for each report as it is done, and a summary or JSON at the end."""

import sys
from functools import partial

import click

from harness.api.operations.triage import TriageOutcome, TriageRequest, triage_reports
from harness.cli.output.common import print_json
from harness.cli.output.progress import LiveProgress
from harness.cli.output.triage import line_for, summary_of
from harness.judge.result import Result
from harness.text import printable
from harness.triage.assessment import Assessment
from harness.triage.batch.run import Tally


class TriageProgress(LiveProgress):
    """The command line's listener for `triage`, which counts reports and not cells."""

    unit = "reports"

    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def triage(self, request: TriageRequest) -> TriageOutcome:
        return self.call(partial(triage_reports, on_tally=self._tallied), request)

    def expect(self, cells: int) -> None:
        pass

    def judged(self, result: Result) -> None:
        pass

    def _tallied(self, tally: Tally, assessment: Assessment | None) -> None:
        super().expect(tally.total - self._expected)
        self._done = tally.done
        if assessment is None:
            return
        text = printable(f"[{tally}] {line_for(assessment)}")
        # On a terminal, only a line that goes through the console stays clear of the bar.
        if self._as_json or (self._console.is_terminal and sys.stdout.isatty()):
            for line in text.splitlines():
                self.say(line)
        else:
            click.echo(text)

    def print_end(self, outcome: TriageOutcome) -> None:
        """Print the JSON or the summary, and say where the overview is."""
        if self._as_json:
            print_json(outcome.as_json())
        if outcome.assessments:
            click.echo(printable(summary_of(outcome.assessments)), err=self._as_json)
            click.echo(f"Report: {outcome.overview}", err=self._as_json)
        elif not outcome.interruption:
            click.echo("The tracker has no issue in that state with those labels.", err=True)
        if outcome.gap:
            click.echo(f"error: the tracker's list broke off. {outcome.gap}", err=True)
