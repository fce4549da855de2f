"""The outcome of a result: what must be equal for two results to have ended the same way."""

from typing import NamedTuple, Self, cast

from harness.judge.variation import alike
from harness.spec.verdicts import Verdict

# The verdicts that mean that the symptom was seen.
SHOWS_SYMPTOM: tuple[Verdict, ...] = ("reproduced", "flaky")


class Outcome(NamedTuple):
    """A verdict and, for a cell that failed or was unavailable, which problem it had."""

    verdict: Verdict
    # The signature of a failure, or the reason that a cell was unavailable. Otherwise empty.
    problem: str = ""

    @classmethod
    def of(cls, verdict: Verdict, signature: str, reason: str) -> Self:
        """The outcome of a judgement with this verdict, signature and reason."""
        if verdict == "failed":
            return cls(verdict, signature or reason)
        # A signature says how the script ended, which is not why a cell was unavailable.
        return cls(verdict, reason if verdict == "unavailable" else "")

    @classmethod
    def parse(cls, stored: str) -> Self:
        """The outcome that `str` turned into this text."""
        verdict, _, problem = stored.partition(": ")
        return cls(cast(Verdict, verdict), problem)

    def __str__(self) -> str:
        """As a bisect's answer stores and prints it: `clean`, or `failed: ValueError: …`."""
        return f"{self.verdict}: {self.problem}" if self.verdict == "failed" else self.verdict

    def is_like(self, other: "Outcome") -> bool:
        """Whether the two are equal, but for what was seen to vary between attempts of either."""
        return self.verdict == other.verdict and alike(self.problem, other.problem)

    @property
    def shows_symptom(self) -> bool:
        return self.verdict in SHOWS_SYMPTOM

    @property
    def without_flakiness(self) -> "Outcome":
        """The outcome as a bisect counts it: a bug that shows in some attempts is there."""
        return Outcome("reproduced") if self.shows_symptom else self
