"""Runs a script or tests on a base and on a change, as often as their answer needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.bisect.suites.runs import FileRun, members_of
from harness.bisect.trials import RATE_ATTEMPTS
from harness.engine.session import Session
from harness.envs.sources.repository import Commit
from harness.judge import noise
from harness.judge.result import Result
from harness.judge.verdict import unavailable
from harness.plan.cell import Cell
from harness.plan.sweep import with_source
from harness.spec.environment import Environment
from harness.spec.source_packages import SourcePackage
from harness.store.differences import FEWEST_ATTEMPTS
from harness.verify.sides import Sides
from harness.verify.status import Pair, Status, conclude

# More than one attempt is always fresh, and never forked.
FIRST_ATTEMPTS = 2


@dataclass(frozen=True)
class Verification:
    """Whether a change fixes a bug, and the evidence."""

    status: Status
    reason: str
    package: str
    sides: Sides
    # The base's, and then the change's.
    results: list[Result]
    # The script, or each test, on both sides.
    pairs: list[Pair]
    notes: tuple[str, ...] = ()


class Verifier:
    """Compares commits of one source. `cells` are the script's, or one for each file of tests."""

    def __init__(
        self, session: Session, cells: Sequence[Cell], source: SourcePackage, beside: Environment
    ) -> None:
        self._session, self._cells = session, cells
        self._source, self._beside = source, beside

    def verify(self, sides: Sides, repeat: int) -> Verification:
        """Run both sides with the same dependencies, so that only the change differs."""
        self._hold_dependencies(sides)
        found = self._compare(sides, repeat)
        if not (sides.fork and found.status in ("fixes", "breaks")):
            return found
        # The base's own later commits may be what differs.
        own = self._compare(replace(sides, base=sides.fork), repeat)
        results = [*found.results, *own.results[: len(self._cells)]]
        if own.status == found.status:
            return replace(found, results=results)
        reason = (
            "The base differs from the change, but has commits that the change lacks. Against "
            f"{sides.fork.hash[:10]}, where the two part, the answer is {own.status}. {own.reason}"
        )
        return replace(found, status="no-evidence", reason=reason, results=results)

    def _hold_dependencies(self, sides: Sides) -> None:
        """Keep to the day and the Python that the later of the two commits comes to."""
        for commit in sorted((sides.change, sides.base), key=lambda one: one.day, reverse=True):
            cell = replace(self._cells[0], environment=self._environment(commit))
            for lock in (job.lock for job in self._session.resolve([cell]) if job.lock):
                self._beside = self._beside.replace(as_of=lock.as_of, python=lock.python)
                return

    def _environment(self, commit: Commit) -> Environment:
        return with_source(self._beside, self._source.replace(ref=commit.hash))

    def _compare(self, sides: Sides, repeat: int) -> Verification:
        """An answer that names a difference gets more attempts, since it may be luck."""
        commits = (sides.base, sides.change)
        base, change = (
            [replace(cell, environment=self._environment(commit)) for cell in self._cells]
            for commit in commits
        )
        notes: list[str] = []
        self._run([*base, *change], max(FIRST_ATTEMPTS, repeat))
        if differing := self._differing(base, change):
            # A time-out is too costly to sit through again.
            both = (side for pair in differing for side in (pair.base, pair.change))
            self._run([one.cell for one in both if not one.timed_out], FEWEST_ATTEMPTS)
        if flaky := [
            pair for pair in self._differing(base, change) if _bad_side(pair).judgement.clean
        ]:
            self._run([_bad_side(pair).cell for pair in flaky], RATE_ATTEMPTS)
            still = self._differing(base, change)
            notes += [self._outlast_flakiness(still)] if still else []
        pairs = self._pairs(base, change)
        results = [self._result(cell) for cell in (*base, *change)]
        status, reason = conclude(pairs, _untried(results[: len(base)], results[len(base) :]))
        return Verification(status, reason, self._source.name, sides, results, pairs, tuple(notes))

    def _outlast_flakiness(self, differing: Sequence[Pair]) -> str:
        """Run the clean side until the rarest bug would have shown, and say so in a note."""
        rarest = max((_bad_side(pair).judgement for pair in differing), key=lambda j: j.clean)
        shown, tried = rarest.attempts - rarest.clean, rarest.attempts
        attempts = max(FEWEST_ATTEMPTS, noise.attempts_needed(shown, tried))
        sides = (side for pair in differing for side in (pair.base, pair.change))
        self._run([side.cell for side in sides if side.verdict == "clean"], attempts)
        return (
            f"The bug is flaky: it showed in {shown} of {tried} attempts. The other side had "
            f"{attempts}, so at that rate the chance of a false clean is "
            f"{noise.chance_of_false_clean(shown, tried, attempts):.1%}."
        )

    def _differing(self, base: Sequence[Cell], change: Sequence[Cell]) -> list[Pair]:
        return [pair for pair in self._pairs(base, change) if pair.status in ("fixes", "breaks")]

    def _run(self, cells: Sequence[Cell], attempts: int) -> None:
        distinct = list({cell.id: cell for cell in cells}.values())
        self._session.run(self._session.resolve(distinct), attempts)

    def _result(self, cell: Cell) -> Result:
        does_not_apply = Result(cell, unavailable("the repro does not apply to it"))
        return self._session.results.get(cell.id, does_not_apply)

    def _pairs(self, base: Sequence[Cell], change: Sequence[Cell]) -> list[Pair]:
        results = zip(map(self._result, base), map(self._result, change), strict=True)
        return [pair for sides in results for pair in _pairs_in(*sides)]


def _pairs_in(base: Result, change: Result) -> list[Pair]:
    if not base.cell.repro.suite:
        return [Pair(base, change)]
    before, after = FileRun(base), FileRun(change)
    return [
        Pair(
            before.seen_through(test),
            after.seen_through(test),
            is_uncollected=before.case(test).verdict == "failed" and not before.cases.own(test),
        )
        for _, test in members_of(base.cell.repro.name, [before, after])
    ]


def _untried(base: Sequence[Result], change: Sequence[Result]) -> list[str]:
    """Why files of tests say nothing on a side, unless the suite itself chose to skip them."""
    return [
        f"The {side} could not be tried: {result.judgement.reason}"
        for side, results in (("change", change), ("base", base))
        for result in results
        if result.cell.repro.suite and result.verdict == "unavailable"
        if not result.judgement.all_skipped
    ]


def _bad_side(pair: Pair) -> Result:
    return pair.base if pair.status == "fixes" else pair.change
