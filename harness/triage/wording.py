"""The sentence that gives the reason for a status."""

from harness.frameworks.names import proper_name
from harness.triage.assessment import Assessment
from harness.triage.runs import Run


def on_release(run: Run) -> str:
    """The start of a sentence about a run: `On Keras 3.6.0`."""
    return f"On {proper_name(run.place.package)} {run.place.release}"


def sentence_for(answer: Assessment) -> str:
    """The reason for the status of a bug that was seen."""
    name = proper_name(answer.package or "")
    if answer.status == "open":
        since = f" It came with {answer.first_bad}." if answer.last_good else ""
        return f"It still shows on {name} {answer.newest}.{since}"
    shows = f"It shows on {name} {answer.last_bad}"
    if answer.status == "changed":
        return f"{shows}. The newest, {answer.newest}, gives instead: {answer.instead}"
    if answer.fixed_in:
        return f"{shows}, and is fixed in {answer.fixed_in}."
    if answer.last_bad == answer.newest:
        return f"{shows}, and is gone once the other packages are the newest too."
    return f"{shows}, and is gone on the newest, {answer.newest}."
