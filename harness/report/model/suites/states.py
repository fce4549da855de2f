"""What became of one test in one column, and how that is shown."""

from typing import Literal

from harness.judge.result import CaseResult
from harness.report.model.marks import Mark

State = Literal["failed", "reproduced", "flaky", "passed", "skipped", "not collected", "not run"]

STATE_MARKS: dict[State, Mark] = {
    "failed": Mark("✗", "X", "bold red", "The test failed, or its file did."),
    "reproduced": Mark("●", "R", "bold red", "The test showed the declared symptom."),
    "flaky": Mark("◐", "F", "bold magenta", "The test passed in only some attempts."),
    "passed": Mark("✓", ".", "green", "The test ran, and passed."),
    "skipped": Mark("○", "s", "yellow", "The suite skipped the test, or expected it to fail."),
    "not collected": Mark("∅", "0", "yellow", "Its file ran, and had no such test."),
    "not run": Mark("–", "-", "dim", "The test was not reached, or could not be tried."),
}

FAILING: frozenset[State] = frozenset({"failed", "reproduced", "flaky"})
# The states of a test that was seen to run.
RAN: frozenset[State] = FAILING | {"passed"}
# The states in which the suite itself left a test out.
LEFT_OUT: frozenset[State] = frozenset({"skipped", "not collected"})


def state_of(case: CaseResult) -> State:
    """The state that a test's verdict stands for."""
    if case.verdict == "unavailable":
        return "skipped" if case.skipped else "not run"
    if any(attempt.verdict == "clean" for attempt in case.attempts):
        return "flaky"
    return "passed" if case.verdict == "clean" else case.verdict
