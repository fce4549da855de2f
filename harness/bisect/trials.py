"""Runs one script in whichever environments a search asks for, and says what each run counts as."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from harness.engine.confirm import CONFIRMING_SECONDS
from harness.engine.session import Session
from harness.judge import noise
from harness.judge.outcome import Outcome
from harness.judge.result import Result
from harness.judge.verdict import unavailable
from harness.plan.cell import Cell
from harness.spec.environment import Environment
from harness.store.answer import MetricChange
from harness.store.differences import attempts_wanted, differ, is_compared

CLEAN = Outcome("clean")

MOST_CONFIRMING_ATTEMPTS = 10
# How often a flaky cell is run to measure how often its bug shows.
RATE_ATTEMPTS = 20
# A scaled time-out is at least so many seconds, and so many times what the ends took.
LEAST_PATIENCE_SECONDS = 20
PATIENCE_FACTOR = 10


@dataclass
class Trials:
    """One cell that a search runs again and again, with only its environment changed."""

    session: Session
    # Its repro, variant, backend and device are those of every trial.
    cell: Cell
    # The least number of attempts in each environment. A flaky bug needs more than one.
    attempts: int = 1
    # Whether a flaky result counts as reproduced. If the symptom is a threshold on a metric,
    # attempts that disagree show noise and not a rare bug, so the result is untestable.
    flaky_is_reproduced: bool = True
    # The metric on which the symptom is a threshold, if the search set that symptom.
    metric: str | None = None
    # The time-out that was scaled from the ends, once there is one.
    patience: float | None = None
    # Whether the user allows a cheap search.
    guesses: bool = False

    @property
    def may_guess(self) -> bool:
        """Whether one run of the script under a layer could tell its outcome."""
        is_one_step = not (self.cell.earlier or self.cell.repro.suite)
        return self.guesses and is_one_step and self.attempts == 1 and not self.metric

    def cell_in(self, environment: Environment) -> Cell:
        """The cell, moved to this environment.

        A made-up one gets the search's variables, and any package that it holds at a source.
        """
        if environment.trial and self.cell.environment.sources and not environment.sources:
            environment = environment.with_sources(self.cell.environment.sources)
        if environment.trial and not environment.variables:
            environment = environment.with_variables(self.cell.environment.variables)
        return replace(self.cell, environment=environment)

    def with_variables_of(self, environment: Environment) -> Self:
        """A copy, whose made-up environments get the variables of this one."""
        other = copy.copy(self)
        other.cell = replace(self.cell, environment=environment)
        return other

    def run(
        self, environments: Sequence[Environment], attempts: int = 1, *, fresh: bool = False
    ) -> list[Result]:
        """The result in each environment, whose names must differ. Stored attempts are reused."""
        cells = [self.cell_in(environment) for environment in environments]
        jobs = self.session.resolve(cells)
        attempts = max(attempts, self.attempts)
        results = self.session.run(jobs, attempts, fresh=fresh, patience=self.patience)
        ran = {result.cell.id: result for result in results}
        does_not_apply = unavailable("the repro does not apply to it")
        return [ran.get(cell.id) or Result(cell, does_not_apply) for cell in cells]

    def run_one(self, environment: Environment, attempts: int = 1) -> Result:
        """The result in one environment."""
        return self.run([environment], attempts)[0]

    def confirm(self, results: Sequence[Result]) -> list[Result]:
        """The results of the same cells after at least two attempts each, in fresh processes."""
        slowest = max(r.observation.seconds_with_imports if r.observation else 0 for r in results)
        attempts = min(MOST_CONFIRMING_ATTEMPTS, int(CONFIRMING_SECONDS / max(slowest, 0.01)))
        return self.run([result.cell.environment for result in results], max(2, attempts))

    def tell_from_noise(self, one: Result, other: Result) -> list[Result]:
        """The two results, after as many attempts as it takes to trust that they differ."""
        sides, asked = [one, other], 0
        while (attempts := attempts_wanted(sides[0], sides[1])) > asked:
            sides, asked = self.run([side.cell.environment for side in sides], attempts), attempts
        return sides

    def scale_timeout(self, ends: Sequence[Result]) -> None:
        """Limit later runs to a multiple of what these took, unless a time-out has been chosen."""
        settings = self.cell.settings
        given = self.session.options.timeout or settings.timeout
        seeks_a_hang = settings.symptom and settings.symptom.timeout
        if self.patience or given or seeks_a_hang or not any(map(self.outcome, ends)):
            return
        slowest = max(end.observation.seconds_with_imports for end in ends if end.observation)
        # In doublings, so that the same search comes to the same time-out and reuses its results.
        doublings = math.log2(max(1, PATIENCE_FACTOR * slowest / LEAST_PATIENCE_SECONDS))
        self.patience = LEAST_PATIENCE_SECONDS * 2 ** math.ceil(doublings)

    def gave_up_on(self, result: Result) -> bool:
        """Whether the scaled time-out stopped it. It may be merely slow, so it shows nothing."""
        ran = result.observation
        timed_out = ran and result.timed_out and ran.timeout_seconds == self.patience
        return bool(timed_out) and result.verdict == "failed"

    def adapt_to_flakiness(self, flaky: Result) -> str:
        """Measure how often a flaky bug shows, and raise `attempts` high enough to catch it.

        Returns a note for the answer, with the rate and the chance of a false clean.
        """
        measured = self.run_one(flaky.cell.environment, RATE_ATTEMPTS)
        tried = measured.judgement.attempts
        by_symptom = self.cell.settings.symptom is not None
        shown = measured.judgement.reproduced if by_symptom else tried - measured.judgement.clean
        self.attempts = max(self.attempts, noise.attempts_needed(shown, tried))
        chance = noise.chance_of_false_clean(shown, tried, self.attempts)
        return (
            f"The bug is flaky: it showed in {shown} of {tried} attempts on "
            f"{measured.cell.environment.name}. Each environment had at least {self.attempts} "
            f"attempts, so at that rate the chance of a false clean is {chance:.1%} for each."
        )

    def is_flaky(self, result: Result) -> bool:
        """Whether the result showed the bug in some attempts, and was clean in others."""
        shows_bug = self.outcome(result) not in (None, CLEAN)
        return shows_bug and result.judgement.clean > 0

    def ends_alike(self, one: Result, other: Result) -> bool:
        """Whether two results have the same outcome, but for noise in a message."""
        ours, theirs = self.outcome(one), self.outcome(other)
        return ours.is_like(theirs) if ours and theirs else ours == theirs

    def alike(self, one: Result, other: Result, others: Sequence[Result] = ()) -> bool:
        """Whether two results end alike and, with no symptom to go by, print the same too."""
        are_compared = all(is_compared(side) and self.outcome(side) for side in (one, other))
        if are_compared and one.verdict == other.verdict:
            return not differ(one, other, others)
        return self.ends_alike(one, other)

    def metric_change(self, before: Result, after: Result) -> MetricChange | None:
        """The values of the metric that the search follows, if it follows one."""
        if not self.metric:
            return None
        old, new = (side.judgement.metrics[self.metric] for side in (before, after))
        return MetricChange(name=self.metric, before=old, after=new)

    def outcome(self, result: Result) -> Outcome | None:
        """What a result counts as in a search, or None if it says nothing about the bug."""
        if result.observation is None or result.verdict == "unavailable":
            return None
        if result.verdict == "flaky" and not self.flaky_is_reproduced:
            return None
        if self.metric and math.isnan(result.judgement.metrics.get(self.metric, math.nan)):
            return None
        if result.verdict != "failed":
            return result.outcome.without_flakiness
        if self.cell.settings.symptom or self.gave_up_on(result):
            return None
        # `Result.outcome` takes the reason where a failure has no signature. A reason may count
        # the attempts that failed, so two runs of one failure would look like a change.
        return Outcome("failed", result.judgement.signature)
