"""An assessment: what triage concluded about one report, and the runs that it rests on."""

from harness.intake.asks import Ask
from harness.report.model.marks import Showing, Status
from harness.value import Value


class Trial(Value):
    """One run of one of a report's scripts."""

    cell: str
    # The frameworks' versions, by everyday name.
    versions: dict[str, str]
    backend: str
    device: str = "cpu"
    showing: Showing
    # The line that shows the bug, the other error or output, or why it could not run.
    saw: str = ""


class Assessment(Value):
    """A report's status, with the evidence for it. Its fields are the keys of `triage --json`."""

    # The path or URL as given.
    source: str
    title: str = ""
    # The report's address on its tracker, if that is known.
    url: str = ""
    status: Status
    # One sentence.
    reason: str
    # Whose releases the next five fields name.
    package: str | None = None
    reported: str | None = None
    # The earliest and the latest release that were seen to show the bug.
    first_bad: str | None = None
    last_bad: str | None = None
    # The first of the releases at the end that are right. None if the search did not get there.
    fixed_in: str | None = None
    # A release before `first_bad` that is right, with none between them that could be tested.
    last_good: str | None = None
    newest: str | None = None
    backend: str | None = None
    # How the bug shows, in one line: the error, or the wrong output.
    symptom: str | None = None
    # What the report says should be printed, if it says.
    expected: str | None = None
    # For `changed`, what the newest release does.
    instead: str | None = None
    # Equal for reports that seem to share a cause. Empty if the symptom is too common to tell.
    cause: str = ""
    edits: tuple[str, ...] = ()
    stand_ins: tuple[str, ...] = ()
    # Sentences that limit the answer, such as that it ran on another backend than the reporter's.
    caveats: tuple[str, ...] = ()
    asks: tuple[Ask, ...] = ()
    # Paths, which start with the output folder as it was given.
    script: str | None = None
    reply: str | None = None
    evidence: str | None = None
    cells: tuple[str, ...] = ()
    # One for each cell, in the order of running.
    trials: tuple[Trial, ...] = ()
    # The newest release of each package that it rests on. A later one outdates it.
    as_of: dict[str, str] = {}
    # False if the budget or an outage cut it short, so that a later run takes it up again.
    complete: bool = True
