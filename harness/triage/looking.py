"""The first half of triage: looking for a reading and a place that show the reported bug."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from harness.intake.complaint.complaint import Complaint
from harness.intake.readings.backend import with_backend
from harness.intake.readings.reading import Reading
from harness.triage.places import Place
from harness.triage.recognise.find import sighting_in
from harness.triage.runs import Run, Runs, patience_after
from harness.triage.scripts import Script, Scripts
from harness.triage.sighting import Sighting
from harness.triage.unseen import is_scripts_fault

# A reading that has used up its whole time-out this often is not run again.
MOST_TIMEOUTS = 2

# Whether a sighting is good enough in a place.
Counts = Callable[[Sighting], bool]


def any_sighting(_: Sighting) -> bool:
    return True


def _is_definite(sighting: Sighting) -> bool:
    return not sighting.is_vague


def _stands_alone(sighting: Sighting) -> bool:
    """Whether it is believed though the reported release did not show it."""
    return not (sighting.is_vague or sighting.is_inferred)


@dataclass
class Lookout:
    """Runs a report's readings in one place after another, until one shows what was reported."""

    complaint: Complaint
    readings: Sequence[Reading]
    scripts: Scripts
    runs: Runs
    _hopeless: set[Reading] = field(default_factory=set)
    _timeouts: Counter[Reading] = field(default_factory=Counter)

    def find(self, places: Sequence[Place]) -> Run | None:
        """The first run that shows the bug. Its script has the symptom in its header."""
        # A vague report fits any failure, so only where it says that the script fails.
        grounds = {place.ground for place in places}
        surest = next((one for one in ("reported", "dated") if one in grounds), "newest")
        if surest == "dated" and not self.complaint.says("raises", "crash"):
            # "It does not work" may mean a wrong value, and the reporter may have had a later one.
            surest = "newest"
        for place in places:
            elsewhere = _stands_alone if self._has_run_as_reported() else _is_definite
            if found := self.look_in(place, any_sighting if place.ground == surest else elsewhere):
                return found
        return None

    def look_in(self, place: Place, counts: Counts = _is_definite) -> Run | None:
        """A run of any reading in this place that shows the bug."""
        for reading in self.readings:
            if reading.is_control or reading in self._hopeless:
                continue
            run = self._try(reading, place)
            if run.result.observation is None:
                # The place itself cannot be had.
                return None
            if found := self.recognise(run, counts):
                return found
        return None

    def recognise(self, run: Run, counts: Counts) -> Run | None:
        """The run, judged by a symptom, if it shows the bug and the engine agrees."""
        if not (observation := run.observation()):
            return None
        sighting = sighting_in(self.complaint, run.script.reading, observation)
        if not (sighting and counts(sighting)):
            return None
        script = self.scripts.with_symptom(run.script, sighting)
        judged = self.runs.one(script, run.place, patience=observation.timeout_seconds)
        agrees = judged.showing == "bug"
        kept = script if agrees else self.scripts.of(script.reading, script.backend)
        self.scripts.keep(kept)
        self.runs.judge_again(kept)
        return judged if agrees else None

    def script(self, reading: Reading, backend: str) -> Script:
        return self.scripts.of(with_backend(reading, backend), backend)

    def _has_run_as_reported(self) -> bool:
        ran = (run.result.observation for run in self.runs.all if run.place.ground == "reported")
        return any(observation and not observation.seen.broken_import for observation in ran)

    def _try(self, reading: Reading, place: Place) -> Run:
        script = self.script(reading, place.backend)
        finished = [run for run in self.runs.of(script) if run.showing == "right"]
        is_hurried = place.ground == "guess" and not self.complaint.is_hang
        patience = patience_after(finished) if is_hurried else None
        run = self.runs.one(script, place, patience=patience)
        self._timeouts[reading] += run.timed_out and not patience
        if is_scripts_fault(run) or self._timeouts[reading] >= MOST_TIMEOUTS:
            self._hopeless.add(reading)
        return run
