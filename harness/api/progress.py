"""Progress and cancelling, as a caller of the public functions sees them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from harness.api.results import CellResult, IssueResult, cell_result, issue_result
from harness.engine.progress import Listener
from harness.judge.result import Result
from harness.report.formats.json import cell_json
from harness.triage.assessment import Assessment
from harness.triage.batch.run import Tally

Kind = Literal["message", "began", "ended", "cell", "issue"]


@dataclass(frozen=True)
class Progress:
    """One event of a call's progress. `str` gives a line to print. More kinds may be added."""

    # `message`: a warning or a note. `began`, `ended`: a resolve, a build or a script's run.
    # `cell`: a cell that had to be run has its verdict. `issue`: a report has its status.
    kind: Kind
    text: str
    # How many cells have been run, of how many so far known to need it. Reused ones do not count.
    # For an `issue`, they count reports.
    done: int
    total: int
    cell: CellResult | None = None
    issue: IssueResult | None = None

    def __str__(self) -> str:
        if self.kind in ("cell", "issue"):
            return f"[{self.done}/{self.total}] {self.text}"
        return self.text if self.kind == "message" else f"{self.kind}: {self.text}"


class CallbackListener(Listener):
    """Hands progress to a caller's function, one event at a time, and watches for a cancel."""

    def __init__(
        self, callback: Callable[[Progress], object] | None, cancel: threading.Event | None
    ) -> None:
        # What the callback raised. It cancels the work, and the call then raises it.
        self.failure: BaseException | None = None
        self._callback = callback
        self._cancel = cancel
        self._guard = threading.Lock()
        self._done = self._total = 0

    def say(self, message: str) -> None:
        self._send("message", message)

    def expect(self, cells: int) -> None:
        with self._guard:
            self._total += cells

    def began(self, activity: str) -> None:
        self._send("began", activity)

    def ended(self, activity: str) -> None:
        self._send("ended", activity)

    def judged(self, result: Result) -> None:
        if self._callback:
            self._send("cell", f"{result.verdict} {result.cell.id}", cell_result(cell_json(result)))

    def tallied(self, tally: Tally, assessment: Assessment | None) -> None:
        if self._callback and assessment:
            issue = issue_result(assessment.model_dump(mode="json"))
            text = f"{issue.status} {issue.source}"
            with self._guard:
                self._hand_over(Progress("issue", text, tally.done, tally.total, issue=issue))

    def wants_to_stop(self) -> bool:
        return self.failure is not None or bool(self._cancel and self._cancel.is_set())

    def _send(self, kind: Kind, text: str, cell: CellResult | None = None) -> None:
        with self._guard:
            self._done += kind == "cell"
            self._hand_over(Progress(kind, text, self._done, self._total, cell))

    def _hand_over(self, event: Progress) -> None:
        if self._callback and self.failure is None:
            try:
                self._callback(event)
            except BaseException as error:
                # Raised from here, an OSError would pass for a fault of this machine.
                self.failure = error
