"""How each verdict is shown, wherever it is shown."""

from dataclasses import dataclass

from harness.judge.outcome import SHOWS_SYMPTOM
from harness.spec.verdicts import Verdict


@dataclass(frozen=True)
class Mark:
    """The symbol, colour and explanation of one verdict."""

    symbol: str
    # For a terminal that has only ASCII.
    letter: str
    terminal_style: str
    meaning: str


MARKS: dict[Verdict, Mark] = {
    "reproduced": Mark("●", "R", "bold red", "The symptom was seen."),
    "flaky": Mark("◐", "F", "bold magenta", "Some attempts showed the symptom; some were clean."),
    "clean": Mark("✓", "c", "green", "It exited 0, and no declared symptom was seen."),
    "failed": Mark("!", "!", "yellow", "It ended some other way. No evidence about the bug."),
    "unavailable": Mark("–", "-", "dim", "It could not be tried as asked. No evidence."),
}

CLAIM_STATUSES = ("confirmed", "refuted", "untested")

# The verdicts that say something about the bug.
EVIDENCE: tuple[Verdict, ...] = (*SHOWS_SYMPTOM, "clean")
# The order in which verdicts are listed.
VERDICT_ORDER = tuple(MARKS)
