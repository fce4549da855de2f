"""Between which releases a bug that has been seen came, and went."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from packaging.version import Version

from harness.bisect.guesses import Guesser, guess_sides, wrong_guess
from harness.bisect.search import bisect_from
from harness.frameworks.names import proper_name
from harness.judge.outcome import Outcome
from harness.report.model.marks import Showing
from harness.text import some_of
from harness.triage.places import Releases
from harness.triage.runs import Run, Runs, cell_of, patience_after, showing_of

# More at a time would build more environments than the time saved is worth.
MOST_AT_ONCE = 2

_OUTCOMES: dict[Showing, Outcome | None] = {
    "bug": Outcome("reproduced"),
    "right": Outcome("clean"),
    "other": Outcome("failed"),
    "untested": None,
}


@dataclass
class Span:
    """One script's runs along the releases of one package, by version."""

    package: str
    runs: dict[Version, Run] = field(default_factory=dict)

    def showing(self, showing: Showing) -> list[Version]:
        return sorted(version for version, run in self.runs.items() if run.showing == showing)

    @property
    def fixed_in(self) -> Version | None:
        """The first of the right releases at the end."""
        wrong = max([*self.showing("bug"), *self.showing("other")])
        return next((version for version in self.showing("right") if version > wrong), None)

    @property
    def last_good(self) -> Version | None:
        """The right release before the first bad one, if none between them fails in another way."""
        first_bad = self.showing("bug")[0]
        before = [v for v in (*self.showing("right"), *self.showing("other")) if v < first_bad]
        return max(before) if before and max(before) in self.showing("right") else None

    def before(self, version: Version) -> Version:
        """The nearest earlier release that could be tested."""
        return max(v for v, run in self.runs.items() if v < version and run.showing != "untested")


def search(low: Run, high: Run, package: str, runs: Runs, releases: Releases) -> Span:
    """Bisect the releases of `package` between two runs of one script that differ."""
    script, ends = low.script, [Version(run.version(package) or "0") for run in (low, high)]
    between = [r.version for r in releases.of(package) if ends[0] < r.version < ends[1]]
    places = [low.place, *(low.place.with_pins((package, str(v))) for v in between), high.place]
    versions, span = [ends[0], *between, ends[1]], Span(package)
    known = {0: low, len(places) - 1: high}
    patience = patience_after([low, high])

    def test(indexes: Sequence[int]) -> list[Outcome | None]:
        if new := [index for index in indexes if index not in known]:
            ran = runs.many(script, [places[index] for index in new], patience=patience)
            known.update(zip(new, ran, strict=True))
        span.runs = {versions[index]: run for index, run in known.items()}
        return [_OUTCOMES[known[index].showing] for index in indexes]

    tried = {run.place for run in runs.of(script)}
    start = [index for index, place in enumerate(places) if place in tried]
    width = min(runs.session.cells_at_once, MOST_AT_ONCE)
    if runs.guesses and runs.attempts == 1:
        test(start)
        guessed = guess_sides(
            Guesser(runs.session, patience),
            package,
            list(map(str, versions)),
            {index: run.result for index, run in known.items()},
            outcome_of=lambda result: _OUTCOMES[showing_of(script, result)[0]],
            search=partial(bisect_from, len(places), start=start, width=width),
            cell_at=lambda index: cell_of(script, places[index]),
        )
        start += guessed
        for index, real in zip(guessed, test(list(guessed)), strict=True):
            if (guess := guessed[index]) and guess != real:
                point = f"{proper_name(package)} {versions[index]} in {script.repro.name}"
                runs.session.say(
                    wrong_guess(point, guess.verdict, real.verdict if real else "untestable")
                )
    while True:
        bisect_from(len(places), test, start, width)
        # The answer rests on these, so they are run again, and with the whole time-out.
        sides = [i for i in known if versions[i] in _sides(span) and known[i] not in (low, high)]
        before = [known[index].showing for index in sides]
        for index in sides:
            known[index] = runs.one(script, places[index], 1 if known[index].timed_out else 2)
        test([])
        if before == [known[index].showing for index in sides]:
            return span


def _sides(span: Span) -> set[Version]:
    """The releases that an answer names, and the one before a fix."""
    bad = span.showing("bug")
    sides = {bad[0], bad[-1], span.fixed_in, span.last_good}
    if fixed_in := span.fixed_in:
        sides.add(span.before(fixed_in))
    return {version for version in sides if version}


def caveats_on_gap(span: Span) -> list[str]:
    """A sentence on the releases just before a fix that could not be tested, if there are any."""
    if not (fixed_in := span.fixed_in):
        return []
    gap = [str(v) for v in span.showing("untested") if span.before(fixed_in) < v < fixed_in]
    name = proper_name(span.package)
    return [f"{name} {some_of(gap)} could not be tested, and may have the fix."] if gap else []
