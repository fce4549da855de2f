"""A sighting: the reported bug, recognised in what a script really did."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.run.observation import Observation
from harness.spec.repro import Symptom


@dataclass(frozen=True)
class Sighting:
    """How a report's bug shows in one script, in a form that tells it on any other release."""

    # For the script's header. The engine's verdict by it decides whether a run shows the bug.
    symptom: Symptom
    # The error or the wrong output, in one line.
    words: str
    # Takes a run that the engine calls `clean`. Returns what it printed in place of what the
    # report expects, or nothing if it is right.
    fault_in: Callable[[Observation], str] = lambda _: ""
    # What the report says should be printed, if it says.
    expected: str = ""
    # Whether the report says only that the script fails, and not how. Any faulty script would fit,
    # so this counts only if the same script is seen to be right somewhere else.
    is_vague: bool = False
    # Whether it rests on our reading of the report's words, and not on output that was pasted.
    # Then it may be how a later release mends the bug, so the reported release must show it.
    is_inferred: bool = False
    # The script with lines added that print what the symptom reads, and a sentence for each change.
    # Empty if the script needs none.
    code: str = ""
    edits: tuple[str, ...] = ()
    # Equal for reports that seem to share a cause. Empty if the symptom is too common to tell.
    cause: str = ""
