"""A complaint: all that a report says about how its bug shows."""

from dataclasses import dataclass

from harness.intake.asks import Ask
from harness.intake.complaint.claims import Claim
from harness.intake.complaint.errors import PastedError
from harness.intake.complaint.statements import Statement


@dataclass(frozen=True)
class Complaint:
    """How a bug is said to show. Triage compares real runs with it."""

    # In one line. Empty if nothing says.
    words: str = ""
    # Set if the report gives nothing that a run could be checked against.
    ask: Ask | None = None
    title: str = ""
    # What its own words claim, and which of those claims its title makes.
    claims: frozenset[Claim] = frozenset()
    title_claims: frozenset[Claim] = frozenset()
    # The errors that it quotes with a message, other than those that it wishes for.
    errors: tuple[PastedError, ...] = ()
    # The classes of exception that it says are raised, and those that it says should be.
    classes: frozenset[str] = frozenset()
    wished_classes: frozenset[str] = frozenset()
    # The warnings and log messages that it is about, likeliest first.
    warnings: tuple[str, ...] = ()
    # The output that it pastes, and the values that it names.
    statements: tuple[Statement, ...] = ()
    # The `words_of` all that it says or pastes of the bug, and of its prose alone.
    quoted: tuple[str, ...] = ()
    prose: tuple[str, ...] = ()

    @property
    def is_hang(self) -> bool:
        """Whether the script is said never to finish."""
        return "hang" in (self.title_claims if self.errors else self.claims)

    def says(self, *claims: Claim) -> bool:
        """Whether the report makes any of these claims."""
        return not self.claims.isdisjoint(claims)
