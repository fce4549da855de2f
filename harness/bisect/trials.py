"""One experiment, tried in whichever environments a search asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.engine.confirm import CONFIRMING_SECONDS
from harness.engine.session import Session
from harness.judge import noise
from harness.judge.result import Result
from harness.judge.verdict import unavailable
from harness.plan.cell import Cell
from harness.spec.environment import Environment
from harness.store.answer import Outcome

MOST_CONFIRMING_ATTEMPTS = 10
RATE_ATTEMPTS = 20


@dataclass
class Trials:
    session: Session
    # Its repro, variant, backend and device are held. Its environment is replaced.
    cell: Cell
    # For each environment. A noisy bug needs more than one.
    attempts: int = 1
    # Whether attempts that disagree show a rare bug, as they do unless the symptom is a threshold.
    flaky_counts: bool = True

    def cell_in(self, environment: Environment) -> Cell:
        return replace(self.cell, environment=environment)

    def run(self, environments: Sequence[Environment], attempts: int = 1) -> list[Result]:
        """In parallel, reusing what is stored. Environments must differ in name."""
        cells = [self.cell_in(environment) for environment in environments]
        jobs = self.session.resolve(cells)
        ran = {r.cell.id: r for r in self.session.run(jobs, max(attempts, self.attempts))}
        outside = unavailable("the repro does not apply to it")
        return [ran.get(cell.id) or Result(cell, outside) for cell in cells]

    def confirm(self, results: Sequence[Result]) -> list[Result]:
        """The same cells, each with at least two attempts, in fresh processes."""
        slowest = max(r.observation.seconds_with_imports if r.observation else 0 for r in results)
        attempts = min(MOST_CONFIRMING_ATTEMPTS, int(CONFIRMING_SECONDS / max(slowest, 0.01)))
        return self.run([result.cell.environment for result in results], max(2, attempts))

    def match_the_rate(self, flaky: Result) -> str:
        """From now on, repeat each cell often enough to catch this bug. Says how often."""
        [measured] = self.run([flaky.cell.environment], RATE_ATTEMPTS)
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

    def is_noisy(self, result: Result) -> bool:
        """Whether it showed the bug in some attempts only."""
        shows_bug = self.outcome(result) not in (None, "clean")
        return shows_bug and result.judgement.clean > 0

    def outcome(self, result: Result) -> Outcome:
        if result.observation is None:
            return None
        if result.verdict == "flaky":
            return "reproduced" if self.flaky_counts else None
        if result.verdict == "failed" and not self.cell.settings.symptom:
            return f"failed: {result.judgement.signature}"
        return result.verdict if result.verdict in ("reproduced", "clean") else None
