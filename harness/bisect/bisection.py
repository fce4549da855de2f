"""Bisects an axis whose points each have an environment of their own, and confirms each change."""

from collections.abc import Callable, Sequence
from functools import partial

from harness.bisect.axis import Axis
from harness.bisect.boundary import AxisSearch, Boundary
from harness.bisect.head_start import HeadStart, head_start, on_spared_oldest, will_guess
from harness.bisect.kinds import Kinds
from harness.bisect.search import next_to_try
from harness.bisect.stretches import Stretch, stretches_to_tell
from harness.bisect.trials import CLEAN, Trials
from harness.judge.outcome import Outcome
from harness.judge.result import Result
from harness.judge.verdict import unavailable
from harness.spec.environment import Environment
from harness.store.answer import OtherFailure
from harness.store.differences import attempts_wanted

# More points at a time would build more environments than the time saved is worth.
MOST_AT_ONCE = 3


class Bisection(AxisSearch[Environment]):
    """Finds where the script's outcome changes along an axis. With `every`, it runs all points.

    For a test, `start` holds the points that its file has run on, and the search stays among them.
    """

    def __init__(
        self,
        trials: Trials,
        axis: Axis[Environment],
        *,
        every: bool = False,
        start: Sequence[int] = (),
    ) -> None:
        super().__init__(trials, axis)
        self._every = every
        self._start = start
        self._width = min(trials.session.cells_at_once, MOST_AT_ONCE)
        self._kinds = Kinds(trials)
        # Points that an earlier round could not run. They are not asked for again: one that has a
        # stored first attempt and cannot make a second would keep the rounds going for ever.
        self._unavailable: dict[int, Result] = {}
        # Points that were not run because they lie between two that hang.
        self._skipped: set[int] = set()
        self._stretches: list[Stretch] = []
        # None until it is known, while guesses may yet spare the points that would come next.
        self._head: HeadStart | None = None if will_guess(trials, axis) else HeadStart()
        # Sentences for the answer, about flakiness and guesses.
        self.notes: list[str] = []

    def search(self) -> list[Boundary]:
        """The boundaries along the axis, each of which has stood up to a second run.

        If a second run changes an outcome, or shows the bug to be flaky, the search starts again.
        Each round reuses the stored results of the one before.
        """
        trials, rate_is_known = self._trials, False
        self._head = self._head_start()
        while True:
            self._unavailable = {
                i: result for i, result in self._results.items() if result.verdict == "unavailable"
            }
            self._kinds = Kinds(trials)
            pairs = self._bisect(
                self._width,
                every=self._every,
                start=self._start,
                first=self._head.points,
                since=self._head.since,
            )
            stretches = stretches_to_tell(self._results, self._outcomes, pairs, trials.gave_up_on)
            self._stretches = list(stretches)
            confirmed = self._confirm(pairs)
            flaky = next(filter(trials.is_flaky, self._results.values()), None)
            if flaky and not rate_is_known:
                self.notes.append(trials.adapt_to_flakiness(flaky))
                # Each point now costs many attempts, also those that were here already.
                rate_is_known, self._head = True, HeadStart()
            elif confirmed:
                self.notes += [on_spared_oldest(self._axis)] if self._head.since else []
                return [
                    self._boundary(low, high, [self._results[low], self._results[high]])
                    for low, high in pairs
                    if not trials.alike(self._results[low], self._results[high])
                ]
            else:
                self._head = HeadStart(self._head.points)

    @property
    def other_failures(self) -> tuple[OtherFailure, ...]:
        """Where the last search found the script to fail in a way that it did not follow."""
        return tuple(map(self._other_failure, self._stretches))

    def no_change_note(self) -> str:
        """A sentence on what a search that found no boundary did see, which claims no more."""
        tested = [self._results[index] for index, kind in self._outcomes.items() if kind]
        if not tested:
            return "No release in the range could be tested."
        # The result with the most attempts has the most noise masked.
        outcome = self._trials.outcome(max(tested, key=lambda result: len(result.attempts)))
        if len(set(filter(None, self._outcomes.values()))) > 1:
            return "No answer: the releases differ, but no two neighbours by more than noise."
        releases = (
            "the one testable release"
            if len(tested) == 1
            else f"all {len(tested)} testable releases"
        )
        if self._stretches:
            return f"Otherwise it is {outcome} on {releases}."
        if self.not_run:
            return f"No answer: the releases that could be tested are {outcome}."
        if outcome != CLEAN:
            return f"No change: {outcome} on {releases}."
        same = "" if self._trials.cell.settings.symptom else ", with the same output but for noise"
        return f"No change: clean on {releases}{same}. If the bug is rare, try --repeat."

    def _head_start(self) -> HeadStart:
        """The points to try first. One run of a point says too little if it must be repeated."""
        if self._every or self._start or self._trials.attempts > 1:
            return HeadStart()

        def run(indexes: Sequence[int]) -> dict[int, Result]:
            self._test(indexes)
            return {index: self._results[index] for index in indexes}

        head = head_start(self._trials, self._axis, run, self._width)
        for note in head.notes:
            self._trials.session.say(note)
        self.notes += head.notes
        return head

    def _other_failure(self, stretch: Stretch) -> OtherFailure:
        points, first = self._axis.points, self._results[stretch.points[0]]
        before, after = (None if i is None else points[i].label for i in stretch[1:])
        gave_up = self._trials.gave_up_on(first)
        return OtherFailure(
            releases=tuple(points[index].label for index in stretch.points),
            reason=first.judgement.reason,
            before=before,
            after=after,
            stopped_after_seconds=self._trials.patience if gave_up else None,
            yanked=tuple(points[index].label for index in stretch.points if points[index].yanked),
        )

    def _confirm(self, pairs: Sequence[tuple[int, int]]) -> bool:
        """Run again all that the answer rests on, and return whether the search still stands."""
        trials, first = self._trials, dict(self._results)
        pairs = list(pairs)
        for stretch in self._stretches:
            # A time-out is too costly to sit through again.
            if stretch.before is not None and not first[stretch.points[0]].timed_out:
                pairs.append((stretch.before, stretch.points[0]))
        indexes = {index for pair in pairs for index in pair}
        if not indexes:
            return True
        again = trials.confirm([first[index] for index in sorted(indexes)])
        self._results.update(zip(sorted(indexes), again, strict=True))
        for pair in pairs:
            sides = trials.tell_from_noise(*(self._results[index] for index in pair))
            self._results.update(zip(pair, sides, strict=True))
        now = self._results
        if all(now[index].attempts == first[index].attempts for index in indexes):
            return True
        return all(trials.ends_alike(first[index], now[index]) for index in indexes) and not any(
            trials.alike(now[low], now[high]) for low, high in pairs
        )

    def _outcome(self, result: Result) -> Outcome | None:
        return self._kinds.of(result, self._results.values())

    def _was_tried(self, index: int) -> bool:
        return super()._was_tried(index) and index not in self._skipped

    def _run(self, indexes: Sequence[int]) -> list[Result]:
        """Run these points, and meanwhile build the environments that may be needed next."""
        trials, points = self._trials, self._axis.points
        by_index = dict(self._unavailable)
        for index in filter(self._is_between_hangs, indexes):
            self._skipped.add(index)
            reason = unavailable("it lies between two releases that do not finish")
            by_index[index] = Result(trials.cell_in(points[index].environment), reason)
        asked = [index for index in indexes if index not in by_index]
        upcoming = self._likely_next(indexes) if asked else []
        calls: list[Callable[[], list[Result] | None]] = [
            partial(trials.run, [points[index].environment for index in asked]),
            partial(
                trials.session.prefetch, [trials.cell_in(points[i].environment) for i in upcoming]
            ),
        ]
        results = trials.session.in_parallel(calls, 2)[0] or []
        # The newest point alone, beside a guess at the oldest, is too little to go by.
        if self._head is not None or 0 in indexes:
            trials.scale_timeout(results)
        by_index |= zip(asked, self._with_noise_shown(results), strict=True)
        return [by_index[index] for index in indexes]

    def _with_noise_shown(self, results: list[Result]) -> list[Result]:
        """The results, after more attempts at any that may be new only by noise.

        Otherwise a random number would make every point a kind of its own.
        """
        seen = list(self._results.values())
        for result in results:
            seen.append(self._run_again_if_new(result, seen))
        return seen[len(self._results) :]

    def _run_again_if_new(self, result: Result, seen: Sequence[Result]) -> Result:
        trials = self._trials
        peers = [one for one in seen if one.verdict == result.verdict and trials.outcome(one)]
        if not trials.outcome(result) or any(trials.alike(one, result, seen) for one in peers):
            return result
        near = [one for one in peers if attempts_wanted(one, result, seen)]
        if near and result.verdict == "failed":
            # A failure of a new kind is stepped over, so no later confirming would reach it.
            return trials.tell_from_noise(near[0], result)[1]
        if near and all(len(one.attempts) == 1 for one in peers):
            return trials.run_one(result.cell.environment, 2)
        return result

    def _is_between_hangs(self, index: int) -> bool:
        """Whether the nearest points that ran, on both sides, were stopped for taking too long."""
        ran = sorted(i for i, result in self._results.items() if result.observation)
        nearest = [i for i in ran if i < index][-1:] + [i for i in ran if i > index][:1]
        hung = [i for i in nearest if self._trials.gave_up_on(self._results[i])]
        return len(hung) == 2 and not self._every

    def _likely_next(self, indexes: Sequence[int]) -> list[int]:
        """The points that would be tried after these, for each outcome that these may have.

        Only a search that runs one cell at a time looks ahead, and never one that times its cells.
        """
        if self._width > 1 or self._trials.session.options.alone or self._every:
            return []
        if self._head is None or set(indexes) <= set(self._head.points):
            return []
        seen = {index: self._outcome(result) for index, result in self._results.items()}
        guesses = set(filter(None, seen.values())) or {CLEAN}
        futures = (seen | dict.fromkeys(indexes, guess) for guess in sorted(guesses))
        return [index for one in futures for index in next_to_try(len(self._axis.points), one)]
