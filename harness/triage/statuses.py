"""What a triager can do about each status, and the release that matters to it."""

from dataclasses import dataclass

from harness.frameworks.names import proper_name
from harness.report.model.marks import Status
from harness.triage.assessment import Assessment


@dataclass(frozen=True)
class Action:
    """What can be done about the reports that have some statuses."""

    name: str
    # Follows a count, as in "3 to close".
    after_count: str
    heading: str
    explanation: str
    statuses: tuple[Status, ...]


# In the order in which reports are listed.
ACTIONS = (
    Action(
        "close",
        "to close",
        "Close it",
        "An earlier release shows the problem, and the newest is right.",
        ("fixed",),
    ),
    Action(
        "decide",
        "to decide",
        "Decide",
        "The newest release does something else, which nobody has said is right.",
        ("changed",),
    ),
    Action(
        "confirm",
        "to keep open",
        "Keep it open",
        "The newest release still does what was reported.",
        ("open",),
    ),
    Action(
        "gpu",
        "to try on a GPU",
        "Try it on a GPU",
        "It did not show on the CPU, and the report ties it to a device.",
        ("needs-gpu",),
    ),
    Action(
        "ask",
        "to ask about",
        "Ask the reporter",
        "The problem never showed, or the report lacks something that is needed to try it.",
        ("not-reproduced", "needs-info"),
    ),
    Action(
        "none",
        "with no answer",
        "No answer",
        "These could not be tested, which says nothing about them.",
        ("untested",),
    ),
)

ACTION_OF = {status: action for action in ACTIONS for status in action.statuses}


def named_release(assessment: Assessment, version: str | None) -> str:
    """A release of the report's package, as in `Keras 3.6.0`. Empty if there is no version."""
    return f"{proper_name(assessment.package or '')} {version}".strip() if version else ""


def key_release(assessment: Assessment) -> tuple[str, str]:
    """The release that matters most, after the words that say why. Both are empty if none does."""
    choices: dict[Status, list[tuple[str, str | None]]] = {
        "fixed": [("Fixed in", assessment.fixed_in), ("Gone by", assessment.newest)],
        "changed": [("Last seen in", assessment.last_bad)],
        "open": [
            ("Since", assessment.first_bad if assessment.last_good else None),
            ("Still in", assessment.newest),
        ],
    }
    for why, version in [*choices.get(assessment.status, []), ("Reported on", assessment.reported)]:
        if version:
            return why, named_release(assessment, version)
    return "", ""
