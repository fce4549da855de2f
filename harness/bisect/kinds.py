"""Sorts a search's results into kinds, so that the search can compare them by equality."""

from collections.abc import Iterable

from harness.bisect.trials import Trials
from harness.judge.outcome import Outcome
from harness.judge.result import Result


class Kinds:
    """Gives equal outcomes to results that differ only by noise, and unequal ones to the rest."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        # The first result of each kind.
        self._examples: dict[Outcome, Result] = {}
        self._known: dict[Result, Outcome] = {}

    def of(self, result: Result, others: Iterable[Result]) -> Outcome | None:
        """A result's kind, or None if it is untestable. The others show what is noise."""
        outcome = self._trials.outcome(result)
        if outcome is None:
            return None
        if result not in self._known:
            repeated = [other for other in others if len(other.attempts) > 1]
            examples = self._examples.items()
            alike = (kind for kind, one in examples if self._trials.alike(one, result, repeated))
            if outcome in self._examples:
                outcome = outcome._replace(problem=f"kind {len(self._examples)}")
            self._known[result] = next(alike, outcome)
            self._examples.setdefault(self._known[result], result)
        return self._known[result]
