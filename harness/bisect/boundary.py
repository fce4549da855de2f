"""Bisecting real releases: the pure search, with cells behind it, confirmed and told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from harness.bisect.search import bisect, boundaries, next_to_try
from harness.bisect.trials import Trials
from harness.envs.release import Release
from harness.frameworks.packages import family
from harness.frameworks.trackers import compare_link
from harness.judge.result import Result
from harness.spec.environment import Environment
from harness.store.answer import Change, Outcome

# More releases at a time would build more environments than the time saved is worth.
MOST_AT_ONCE = 3


@dataclass
class Bisection:
    trials: Trials
    releases: Sequence[Release]
    environments: Sequence[Environment]
    every: bool = False
    results: dict[int, Result] = field(default_factory=dict)
    known: dict[int, Outcome] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Asked again, these could give their stored first attempt and fail their second for ever.
    _unavailable: dict[int, Result] = field(default_factory=dict)

    def search(self) -> list[Change]:
        """Until every boundary has stood up to a second run. Each round reuses the last's cells."""
        measured = False
        while True:
            self._unavailable = {
                i: r for i, r in self.results.items() if r.verdict == "unavailable"
            }
            self.results = {}
            self.known = bisect(len(self.releases), self._test, self._width, every=self.every)
            sides = sorted({index for pair in boundaries(self.known) for index in pair})
            before = [self._outcome(index) for index in sides]
            if sides:
                again = self.trials.confirm([self.results[index] for index in sides])
                self.results.update(zip(sides, again, strict=True))
            flaky = [result for result in self.results.values() if self.trials.is_noisy(result)]
            if flaky and not measured:
                self.notes.append(self.trials.match_the_rate(flaky[0]))
                measured = True
            elif before == [self._outcome(index) for index in sides]:
                return [self._change(low, high) for low, high in boundaries(self.known)]

    @property
    def _width(self) -> int:
        return min(self.trials.session.cells_at_once, MOST_AT_ONCE)

    def _outcome(self, index: int) -> Outcome:
        return self.trials.outcome(self.results[index])

    def _test(self, indexes: Sequence[int]) -> list[Outcome]:
        session = self.trials.session
        asked = [index for index in indexes if index not in self._unavailable]
        cells = [self.trials.cell_in(self.environments[i]) for i in self._likely_next(indexes)]
        calls: list[Callable[[], list[Result] | None]] = [
            partial(self.trials.run, [self.environments[index] for index in asked]),
            partial(session.prefetch, cells),
        ]
        results = session.in_parallel(calls, 2)[0] or []
        found = self._unavailable | dict(zip(asked, results, strict=True))
        self.results.update((index, found[index]) for index in indexes)
        return [self._outcome(index) for index in indexes]

    def _likely_next(self, indexes: Sequence[int]) -> list[int]:
        """With one cell at a time, what comes next whichever way this one goes."""
        if self._width > 1 or self.trials.session.options.alone or self.every:
            return []
        seen = {index: self._outcome(index) for index in self.results}
        guesses = set(filter(None, seen.values())) or {"clean"}
        futures = (seen | dict.fromkeys(indexes, guess) for guess in sorted(guesses))
        return [index for future in futures for index in next_to_try(len(self.releases), future)]

    def _change(self, low: int, high: int) -> Change:
        before, after = self.releases[low], self.releases[high]
        package, sides = family(after.name), (self.results[low], self.results[high])
        return Change(
            package=package,
            before=str(before.version),
            after=str(after.version),
            outcome_before=self.known[low] or "",
            outcome_after=self.known[high] or "",
            untestable=tuple(str(release.version) for release in self.releases[low + 1 : high]),
            released_before=before.uploaded and str(before.uploaded),
            released_after=after.uploaded and str(after.uploaded),
            link=compare_link(package, str(before.version), str(after.version)),
            cells=tuple(result.cell.id for result in sides),
            attempts=tuple(result.judgement.attempts for result in sides),
        )

    @property
    def not_run(self) -> tuple[str, ...]:
        return tuple(str(r.version) for i, r in enumerate(self.releases) if not self._reached(i))

    def _reached(self, index: int) -> bool:
        return index in self.known and not self.results[index].lost_to_index

    @property
    def untestable(self) -> dict[str, str]:
        return {
            str(self.releases[index].version): self.results[index].judgement.reason
            for index, outcome in sorted(self.known.items())
            if outcome is None and self._reached(index)
        }

    def without_change(self) -> str:
        """What was seen instead, in a sentence that claims no more."""
        outcomes = [outcome for outcome in self.known.values() if outcome]
        if not outcomes:
            return "No release in the range could be tested."
        if self.not_run:
            return f"No answer: the releases that could be tested are {outcomes[0]}."
        releases = (
            "the one testable release"
            if len(outcomes) == 1
            else f"all {len(outcomes)} testable releases"
        )
        hint = " If the bug is rare, try --repeat." if outcomes[0] == "clean" else ""
        return f"No change: {outcomes[0]} on {releases}.{hint}"
