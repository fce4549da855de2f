"""How each verdict and each status is shown, wherever it is shown."""

from dataclasses import dataclass
from typing import Literal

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

# What became of a bug. docs/report.md says what each means. Only triage gives `needs-info`, and
# `untested` is no answer, as when the index is down.
Status = Literal[
    "open", "fixed", "changed", "not-reproduced", "needs-gpu", "needs-info", "untested"
]

SYMBOLS: dict[Status, str] = {
    "fixed": "✓",
    "changed": "◆",
    "open": "●",
    "needs-gpu": "▣",
    "not-reproduced": "○",
    "needs-info": "?",
    "untested": "–",
}
# The same, with those of a verification's words and of a bisect's.
ANSWER_SYMBOLS = {
    **{str(status): symbol for status, symbol in SYMBOLS.items()},
    "fixes": "✓",
    "does-not-fix": "●",
    "breaks": "✕",
    "no-evidence": "–",
    "bisected": "◆",
}

# What a run did about the bug. `right` is a clean run that prints what a report expects, if it
# expects anything. `other` fails in another way, or prints what nobody said is right.
Showing = Literal["bug", "right", "other", "untested"]

# The symbol and the words for each.
SHOWINGS: dict[Showing, tuple[str, str]] = {
    "bug": ("●", "has the bug"),
    "right": ("✓", "clean"),
    "other": ("!", "other result"),
    "untested": ("–", "not tested"),
}
