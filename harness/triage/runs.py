"""Runs one report's scripts within its budget, and says what each run showed."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from harness.engine.session import Session
from harness.frameworks.legacy import LEGACY_KERAS, unused_packages
from harness.frameworks.packages import HEADLINE
from harness.frameworks.usage import KERAS, Usage
from harness.judge.result import Result
from harness.judge.signature import failure_with_limit
from harness.plan.cell import Cell
from harness.report.model.marks import Showing
from harness.run.observation import Observation
from harness.spec.repro import DEFAULT_VARIANT
from harness.store.attempts import read_attempt
from harness.triage.assessment import Trial
from harness.triage.limits import CutShort
from harness.triage.places import Place
from harness.triage.scripts import Script

# A search stops a run after so many times what others took, but not before so many seconds.
PATIENCE_FACTOR = 5
LEAST_PATIENCE_SECONDS = 30


@dataclass(frozen=True, eq=False)
class Run:
    """What one script did in one place."""

    script: Script
    place: Place
    result: Result
    # With no symptom yet, `right` says only that the script ran to its end.
    showing: Showing
    saw: str

    @property
    def seconds(self) -> float:
        return self.result.observation.wall_seconds if self.result.observation else 0

    @property
    def timed_out(self) -> bool:
        return self.result.timed_out

    def observation(self) -> Observation | None:
        """The attempt that best shows the verdict, with its logs."""
        attempts = self.result.attempts
        return read_attempt(attempts[self.result.judgement.telling])[-1] if attempts else None

    def version(self, package: str) -> str | None:
        """The version of a package that it ran with."""
        return dict(self.place.pins).get(package) or self.result.packages.get(package)

    def trial(self, usage: Usage) -> Trial:
        """The run as an assessment records it."""
        shown = {*dict(self.place.pins), self.place.backend, *[KERAS] * usage.uses_keras}
        shown |= {LEGACY_KERAS, *HEADLINE} & {*usage.packages}
        shown -= set(unused_packages(self.result.loaded))
        names = [name for name in (*HEADLINE, LEGACY_KERAS) if name in shown]
        return Trial(
            cell=self.result.cell.id,
            versions={name: version for name in names if (version := self.version(name))},
            backend=self.place.backend,
            device=self.place.device,
            showing=self.showing,
            saw=self.saw,
        )


class Runs:
    """All the runs made for one report. Each is fresh, and stored ones are reused."""

    def __init__(self, session: Session, budget_seconds: float, *, guesses: bool = False) -> None:
        self.session = session
        # Whether a search between releases may start with guesses.
        self.guesses = guesses
        # The fewest attempts in each place. A bug that comes and goes needs more than one.
        self.attempts = 1
        self._budget = budget_seconds
        self._deadline = time.monotonic() + budget_seconds
        self._by_cell: dict[str, Run] = {}

    @property
    def all(self) -> list[Run]:
        """The last run of each cell, in the order in which the cells first ran."""
        return list(self._by_cell.values())

    def of(self, script: Script) -> list[Run]:
        return [run for run in self.all if run.script.path == script.path]

    def one(
        self, script: Script, place: Place, attempts: int = 1, patience: float | None = None
    ) -> Run:
        return self.many(script, [place], attempts, patience)[0]

    def many(
        self,
        script: Script,
        places: Sequence[Place],
        attempts: int = 1,
        patience: float | None = None,
    ) -> list[Run]:
        """The script's run in each place. Raises CutShort if time is up, or the index is down."""
        if time.monotonic() > self._deadline:
            raise CutShort(f"its budget of {self._budget:g} s is spent")
        cells = [cell_of(script, place) for place in places]
        results = self.session.run(
            self.session.resolve(cells),
            max(attempts, self.attempts),
            fresh=True,
            patience=patience,
        )
        if lost := next((result for result in results if result.lost_to_index), None):
            raise CutShort(lost.judgement.reason)
        runs = [
            Run(script, place, result, *showing_of(script, result))
            for place, result in zip(places, results, strict=True)
        ]
        self._by_cell.update((run.result.cell.id, run) for run in runs)
        return runs

    def judge_again(self, script: Script) -> None:
        """Judge the earlier runs of this script by the symptom that it now has."""
        for run in self.of(script):
            ran = run.result.observation
            if ran and run.script is not script and run.result.verdict != "unavailable":
                self.one(script, run.place, patience=ran.timeout_seconds)


def cell_of(script: Script, place: Place) -> Cell:
    return Cell(script.repro, DEFAULT_VARIANT, place.environment, place.backend, place.device)


def patience_after(runs: Sequence[Run]) -> float | None:
    """A time-out in proportion to what these runs took. None if any of them did not finish."""
    if not runs or any(run.timed_out for run in runs):
        return None
    wanted = PATIENCE_FACTOR * max(run.seconds for run in runs) / LEAST_PATIENCE_SECONDS
    # In doublings, so that the same search comes to the same time-out and reuses its results.
    return float(LEAST_PATIENCE_SECONDS * 2 ** math.ceil(math.log2(max(1, wanted))))


def showing_of(script: Script, result: Result) -> tuple[Showing, str]:
    """What a result says of the bug, and the line that says it."""
    judgement, sighting = result.judgement, script.sighting
    if result.outcome.shows_symptom:
        return "bug", next(iter(judgement.matched), "")
    if result.verdict == "unavailable":
        return "untested", judgement.reason
    if result.verdict == "failed":
        ending = failure_with_limit(result.observation) if result.observation else ""
        return "other", judgement.reason or ending
    faults = (sighting.fault_in(read_attempt(a)[-1]) for a in result.attempts) if sighting else ()
    fault = next(filter(None, faults), "")
    return ("other", fault) if fault else ("right", "")
