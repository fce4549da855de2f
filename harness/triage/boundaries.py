"""Between which releases a bug that has been seen came, and went."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from harness.bisect.search import bisect_from
from harness.frameworks.names import proper_name
from harness.frameworks.usage import KERAS, TENSORFLOW, can_swap_keras
from harness.judge.outcome import Outcome
from harness.text import some_of
from harness.triage.assessment import Showing
from harness.triage.places import Place, Releases
from harness.triage.runs import Run, Runs, patience_after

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

    def before(self, version: Version) -> Run:
        """The run of the nearest earlier release that could be tested."""
        tested = (v for v, run in self.runs.items() if v < version and run.showing != "untested")
        return self.runs[max(tested)]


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
        sides |= {v for v, run in span.runs.items() if run is span.before(fixed_in)}
    return {version for version in sides if version}


def package_that_changed(shown: Run, newest: Run, runs: Runs) -> str:
    """Keras, if a bug that was reported against TensorFlow goes with Keras alone."""
    old, new = shown.version(KERAS), newest.version(KERAS)
    is_free = KERAS in dict(newest.place.pins) and can_swap_keras(old, new) and old != new
    if shown.place.package != TENSORFLOW or not is_free:
        return shown.place.package
    for keras, backend in ((shown, newest), (newest, shown)):
        mixed = _mixed(keras, backend, runs)
        if (mixed.showing, mixed.result.outcome) == (keras.showing, keras.result.outcome):
            return KERAS
        if mixed.showing == backend.showing:
            break
    return TENSORFLOW


def caveats_on_fix(span: Span, runs: Runs) -> list[str]:
    """Sentences on what keeps `fixed_in` from being the whole answer."""
    if not (fixed_in := span.fixed_in):
        return []
    caveats, name = [], proper_name(span.package)
    before, after = span.before(fixed_in), span.runs[fixed_in]
    start = Version(before.version(span.package) or "0")
    if gap := [str(v) for v in span.showing("untested") if start < v < fixed_in]:
        caveats.append(f"{name} {some_of(gap)} could not be tested, and may have the fix already.")
    backend = after.place.backend
    old, new = before.version(backend), after.version(backend)
    is_free = span.package == KERAS and can_swap_keras(before.version(KERAS), after.version(KERAS))
    if is_free and old and new and old != new and _mixed(before, after, runs).showing == "right":
        caveats.append(
            f"The fix comes with {proper_name(backend)} ({old} to {new}), and not with {name}: "
            f"{name} {start} is right on {proper_name(backend)} {new}."
        )
    return caveats


def _mixed(keras: Run, backend: Run, runs: Runs) -> Run:
    """A run with the Keras of one run, and the backend's release of another."""
    name = backend.place.backend
    pins = ((KERAS, keras.version(KERAS) or ""), (name, backend.version(name) or ""))
    place: Place = keras.place.with_pins(*pins)
    return runs.one(keras.script, place, patience=patience_after([keras, backend]))
