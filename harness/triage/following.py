"""The second half of triage: following a bug that has been seen to the newest release."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from harness.frameworks.names import proper_name
from harness.frameworks.usage import is_cheap
from harness.intake.asks import Ask
from harness.intake.setup import Setup
from harness.judge import noise
from harness.text import listed
from harness.triage.assessment import Assessment
from harness.triage.blame import caveat_on_backend, package_that_changed, sides_if_backend_fixed_it
from harness.triage.boundaries import Span, caveats_on_gap, search
from harness.triage.limits import CutShort, Limits
from harness.triage.looking import Lookout, any_sighting
from harness.triage.places import Places
from harness.triage.recognise.raised import fail_alike
from harness.triage.runs import Run
from harness.triage.wording import on_release, sentence_for

# How often the newest release must be right before a bug is called fixed.
ATTEMPTS_FOR_A_FIX = 3
# How often a bug that comes and goes is run, to measure how often it shows.
RATE_ATTEMPTS = 10


@dataclass
class Follower:
    """Works out the status of a bug that a run has shown."""

    lookout: Lookout
    places: Places
    setup: Setup
    # All on which the bug was looked for.
    backends: Sequence[str]
    limits: Limits

    def follow(self, shown: Run, blank: Assessment) -> Assessment:
        """The assessment, but for its list of runs. Raises CutShort if it gets to no status."""
        newest = self._newest(shown)
        if newest.showing != "bug":
            # The report may show its bug in two ways, and one of them may still be there.
            if still := self._still_there(shown, newest):
                shown = newest = still
            else:
                shown, newest = self._confirm(shown, newest)
        if newest.showing == "right":
            shown, newest = next(self._unmended_elsewhere(shown), (shown, newest))
        answer = self._status(shown, newest, blank)
        if self.limits.bisect and answer.status in ("open", "fixed", "changed"):
            try:
                answer = self._with_boundaries(answer, shown, newest)
            except CutShort as cause:
                reason = f"{sentence_for(answer)} The search between releases stopped: {cause}."
                answer = answer.replace(complete=False, reason=reason)
        return answer if answer.reason else answer.replace(reason=sentence_for(answer))

    def _newest(self, shown: Run) -> Run:
        place = self.places.newest(shown.place.backend, shown.place.device)
        assert place
        return shown if place == shown.place else self.lookout.runs.one(shown.script, place)

    def _still_there(self, shown: Run, newest: Run) -> Run | None:
        """A run on the newest releases that shows the bug, in other words or on another backend."""
        is_reworded = fail_alike(shown.observation(), newest.observation())
        if is_reworded and (found := self.lookout.recognise(newest, any_sighting)):
            return found
        backends = dict.fromkeys([shown.place.backend, *self._named_backends()])
        places = (self.places.newest(backend, shown.place.device) for backend in backends)
        return next(filter(None, (self.lookout.look_in(p) for p in places if p)), None)

    def _unmended_elsewhere(self, shown: Run) -> Iterator[tuple[Run, Run]]:
        """The bug and the newest run, on each other backend or device where that is not right."""
        place = shown.place
        others = [
            replace(place.with_pins(place.pins[0]), backend=backend)
            for backend in self._named_backends()
            if backend != place.backend and self.places.package(backend) == place.package
        ]
        if self.setup.device and self.limits.gpu and place.device == "cpu":
            others.append(replace(place, device="gpu"))
        for other in others:
            there = self.lookout.look_in(other)
            if there and (newest := self._newest(there)).showing != "right":
                yield there, newest

    def _named_backends(self) -> list[str]:
        return [b for b in self.backends if b in self.setup.failing_backends and is_cheap(b)]

    def _confirm(self, shown: Run, newest: Run) -> tuple[Run, Run]:
        """Both runs, after enough attempts that chance cannot pass for a fix."""
        runs, script = self.lookout.runs, shown.script
        if not shown.timed_out:
            shown = runs.one(script, shown.place, 2)
        if shown.result.judgement.reproduced < shown.result.judgement.attempts:
            shown = runs.one(script, shown.place, RATE_ATTEMPTS)
            judgement = shown.result.judgement
            needed = noise.attempts_needed(judgement.reproduced, judgement.attempts)
            runs.attempts = max(runs.attempts, needed)
        if newest.showing == "untested" or newest.timed_out:
            return shown, newest
        attempts = ATTEMPTS_FOR_A_FIX if newest.showing == "right" else 2
        return shown, runs.one(script, newest.place, attempts)

    def _status(self, shown: Run, newest: Run, blank: Assessment) -> Assessment:
        sighting, reading, package = (
            shown.script.sighting,
            shown.script.reading,
            shown.place.package,
        )
        assert sighting
        answer = blank.replace(
            package=package,
            backend=shown.place.backend,
            newest=newest.place.release,
            script=str(shown.script.path),
            edits=reading.edits,
            stand_ins=reading.stand_ins,
            reason="",
        )
        if sighting.is_vague and newest.showing != "right" and not self._is_right_elsewhere(shown):
            return answer.replace(
                status="needs-info",
                reason=f"The report gives no error to compare with. {on_release(shown)}, "
                f"the script stops with: {sighting.words}",
                asks=(Ask(kind="symptom", what="the whole traceback that you get"),),
            )
        answer = answer.replace(
            symptom=sighting.words,
            expected=sighting.expected or None,
            cause=sighting.cause,
            first_bad=shown.place.release,
            last_bad=(newest if newest.showing == "bug" else shown).place.release,
            caveats=tuple(self._caveats(shown, newest)),
        )
        if newest.showing == "untested":
            reason = f"{on_release(shown)} it shows, but the newest could not be run: {newest.saw}"
            return answer.replace(status="untested", reason=reason)
        if newest.showing == "other":
            return answer.replace(status="changed", instead=newest.saw)
        if newest.showing == "right" and self._is_against_the_report(newest):
            return answer.replace(
                status="needs-info",
                reason=f"{on_release(shown)} it shows. The report says that "
                f"{newest.place.release} has it too, but the script runs correctly there.",
                asks=(_ask_for_newest(newest),),
            )
        return answer.replace(status="open" if newest.showing == "bug" else "fixed")

    def _is_against_the_report(self, run: Run) -> bool:
        """Whether a right run is on a release that is said to fail, and never showed the bug."""
        package, release = run.place.package, run.place.release
        bad = (one.version(package) for one in self.lookout.runs.all if one.showing == "bug")
        return release in self.places.said_to_fail(package) and release not in bad

    def _is_right_elsewhere(self, shown: Run) -> bool:
        """Whether the script, or the report's working twin of it, runs well where it is said to."""
        lookout, place = self.lookout, shown.place
        tries = [
            (lookout.script(r, place.backend), place) for r in lookout.readings if r.is_control
        ]
        tries += [(shown.script, other) for other in self.places.said_to_work(place)[:1]]
        working = [b for b in self.setup.working_backends if is_cheap(b) and b != place.backend]
        tries += [
            (lookout.script(shown.script.reading, backend), replace(place, backend=backend))
            for backend in working[:1]
            if backend in (self.limits.backends or working)
        ]
        return any(lookout.runs.one(*one).showing == "right" for one in tries)

    def _caveats(self, shown: Run, newest: Run) -> Iterator[str]:
        judgement, backend = shown.result.judgement, shown.place.backend
        if judgement.reproduced < judgement.attempts:
            yield f"It showed in {judgement.reproduced} of {judgement.attempts} runs."
        if shown.timed_out and newest.timed_out and newest.showing != "bug":
            yield "The script is too long to finish on either release, so this may well be a fix."
        runs, named = self.lookout.runs.all, self.setup.failing_backends
        ran = {run.place.backend for run in runs}
        missed = listed([proper_name(other) for other in named if other not in ran], "or")
        if missed and (newest.showing != "bug" or backend not in named):
            yield f"This ran on the {proper_name(backend)} backend, and not on {missed}."
        on_gpu = any(r.place.device != "cpu" and r.result.observation for r in runs)
        if self.setup.device and not on_gpu and newest.showing != "bug":
            yield "This ran on a CPU only."
        if shown.script.sighting and shown.script.sighting.is_vague:
            yield "The report gives no message to compare with, so this may be another failure."

    def _with_boundaries(self, answer: Assessment, shown: Run, newest: Run) -> Assessment:
        runs, releases = self.lookout.runs, self.places.releases
        if newest.showing == "bug":
            return self._with_onset(answer, shown)
        package = package_that_changed(shown, newest, runs)
        if shown.version(package) == newest.version(package) or self._needs_pins(shown, package):
            caveat = "It shows only with the older versions of the other packages."
            return answer.replace(caveats=(*answer.caveats, caveat))
        span = search(shown, newest, package, runs, releases)
        caveats = caveats_on_gap(span)
        if sides := sides_if_backend_fixed_it(span, runs):
            backend = shown.place.backend
            if backend in dict(newest.place.pins) and sides[0].showing == "bug":
                package, span = backend, search(*sides, backend, runs, releases)
                caveats = caveats_on_gap(span)
            else:
                caveats.append(caveat_on_backend(*sides))
        caveats += self._caveats_on_later_reports(span)
        if package != answer.package:
            reported = shown.version(package) if shown.place.ground == "reported" else None
            answer = answer.replace(package=package, reported=reported)
        return _with_span(answer, span).replace(
            newest=newest.version(package),
            fixed_in=_text(span.fixed_in),
            first_bad=shown.version(package),
            caveats=(*answer.caveats, *caveats),
        )

    def _needs_pins(self, shown: Run, package: str) -> bool:
        """Whether the bug goes when its other pins do. A search along one package drops them."""
        place = shown.place
        if package != place.package or len(place.pins) == 1:
            return False
        return self.lookout.runs.one(shown.script, place.with_pins(place.pins[0])).showing != "bug"

    def _caveats_on_later_reports(self, span: Span) -> list[str]:
        said = self.places.said_to_fail(span.package)
        later = [release for release in said if span.fixed_in and Version(release) >= span.fixed_in]
        releases = f"{proper_name(span.package)} {listed(later)}"
        return [f"The report also names {releases}, where it may have another cause."] * bool(later)

    def _with_onset(self, answer: Assessment, shown: Run) -> Assessment:
        """The answer with the release that brought the bug, if an earlier one is said to work."""
        runs, place = self.lookout.runs, shown.place
        earlier = [
            other
            for other in self.places.said_to_work(place)
            if Version(other.release) < Version(place.release)
        ]
        if not earlier:
            return answer
        good = runs.one(shown.script, max(earlier, key=lambda other: Version(other.release)))
        if good.showing == "bug":
            return answer.replace(first_bad=good.place.release)
        if good.showing != "right":
            return answer
        span = search(good, shown, place.package, runs, self.places.releases)
        return _with_span(answer, span).replace(last_bad=answer.last_bad)


def _ask_for_newest(newest: Run) -> Ask:
    release = f"{proper_name(newest.place.package)} {newest.place.release}"
    return Ask(kind="version", what=f"the output of the script and of `pip freeze` on {release}")


def _with_span(answer: Assessment, span: Span) -> Assessment:
    bad = span.showing("bug")
    return answer.replace(
        first_bad=str(bad[0]), last_bad=str(bad[-1]), last_good=_text(span.last_good)
    )


def _text(version: Version | None) -> str | None:
    return str(version) if version else None
