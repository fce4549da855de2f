"""Measure the nightly's false alarms and misses: python benchmarks/noisy_nights.py [YEARS]

One cell prints 100 metrics of seeded noise, and gets new packages every night. Nothing is run or
stored, but the comparison and the rounds of reruns are those of `nightly`. The script counts as too
slow for spare attempts, which is the harder case. docs/history.md has the results.
"""

import math
import random
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from harness.history.compare import Diff, Track
from harness.history.confirming import confirm_night
from harness.history.runs import Run, State
from harness.judge.result import Judgement
from harness.store.confirmation import Confirmation, Control
from harness.store.manifest import JUDGE_VERSION

CELL = "metrics/default/latest/none/cpu"
NIGHTS, FIRST_NIGHTS, SECONDS = 365, 5, 10


@dataclass(frozen=True)
class Noise:
    """How a script's metrics vary while nothing changes."""

    # One value, with a standard deviation of about 1.
    draw: Callable[[random.Random], float]
    mean: float = 1000
    name: str = "value"
    # The standard deviation of a factor that all values of one night share.
    machine: float = 0
    # How far a metric is moved to see whether that is told. 5 standard deviations, if it has any.
    shift: float = 5


def _normal(chance: random.Random) -> float:
    return chance.gauss(0, 1)


def _student(chance: random.Random) -> float:
    """Student's t with three degrees of freedom."""
    return chance.gauss(0, 1) / math.sqrt(chance.gammavariate(1.5, 2))


NOISES = {
    "normal": Noise(_normal),
    "heavy tails": Noise(_student),
    "skewed": Noise(lambda chance: chance.lognormvariate(0, 1) / 2.16),
    "two values": Noise(lambda chance: (chance.random() < 0.2) / 0.4),
    "constant": Noise(lambda _: 0, mean=100, shift=2),
    "timings": Noise(_normal, mean=20, name="seconds", machine=0.1, shift=5 * math.hypot(1, 2)),
    "timings, not so named": Noise(_normal, mean=20, machine=0.1, shift=5 * math.hypot(1, 2)),
}


@dataclass
class Night:
    """One night's attempts, made up on demand. It is the `Rerunner` of a simulated nightly."""

    script: "Script"
    number: int
    speed: float
    samples: dict[str, list[float]] = field(default_factory=dict)
    control_samples: dict[str, list[float]] = field(default_factory=dict)
    attempts: int = 0
    control_attempts: int = 0
    controls: dict[str, Control] = field(default_factory=dict)

    def run(self) -> Run:
        key = str(self.number)
        state = State(
            verdict="clean",
            key=key,
            attempts=self.attempts,
            clean=self.attempts,
            samples={name: list(values) for name, values in self.samples.items()},
            packages={"widget": key},
            seconds=SECONDS,
        )
        confirmation = Confirmation(nightly=True, controls=self.controls)
        return Run(key, key, {CELL: state}, judge=JUDGE_VERSION, confirmation=confirmation)

    def can_repeat(self, cell_id: str) -> bool:
        return True

    def seconds(self, cell_id: str) -> float:
        return SECONDS

    def repeat(self, attempts: Mapping[str, int]) -> None:
        while self.attempts < attempts.get(CELL, 0):
            self.script.attempt(self.number, self.speed, self.samples)
            self.attempts += 1

    def control(self, attempts: Mapping[str, tuple[str, int]]) -> None:
        for key, count in attempts.values():
            while self.control_attempts < count:
                self.script.attempt(int(key), self.speed, self.control_samples)
                self.control_attempts += 1
            counts = {"attempts": self.control_attempts, "clean": self.control_attempts}
            judgement = Judgement(verdict="clean", samples=self.control_samples, **counts)
            self.controls[CELL] = Control(earlier_key=key, judgement=judgement)


class Script:
    """A script with noisy metrics. `moved` gives the shift of the first one on each night."""

    def __init__(self, noise: Noise, seed: int, metrics: int = 100) -> None:
        self.moved: Callable[[int], float] = lambda night: 0
        self.names = [f"{noise.name}_{number}" for number in range(metrics)]
        # How often it has run, as the cell or as its control.
        self.runs = 0
        self._noise, self._chance = noise, random.Random(seed)

    def attempt(self, night: int, speed: float, samples: dict[str, list[float]]) -> None:
        """Add one value of each metric, in the packages of this night."""
        self.runs += 1
        shift = self.moved(night)
        for name in self.names:
            value = self._noise.mean + shift + self._noise.draw(self._chance)
            samples.setdefault(name, []).append(value * speed)
            shift = 0

    def nightly(self, track: Track, number: int) -> Track:
        """The history after one more night."""
        night = Night(self, number, self._chance.lognormvariate(0, self._noise.machine))
        night.repeat({CELL: 1})
        if number:
            confirm_night(track, night)
        return track.after(night.run())

    def is_told(self, diff: Diff) -> bool:
        """Whether a night reported the first metric."""
        return any(shift.name == self.names[0] for c in diff.changes for shift in c.metrics)


@dataclass
class Counts:
    """What became of some quiet nights, and of the shifts that were tried beside them."""

    nights: int = 0
    alarms: int = 0
    runs: int = 0
    shifts: int = 0
    misses: int = 0


def simulate(noise: Noise, seed: int, nights: int, every: int, counts: Counts) -> None:
    """Count the alarms of unchanged nights. Every so often, also try that night with a shift."""
    script, track = Script(noise, seed), Track()
    track = script.nightly(track, 0)
    for number in range(1, nights + 1):
        if number % every == 0:
            shift = noise.shift * (-1) ** (counts.shifts)
            script.moved = lambda night, since=number, by=shift: by * (night >= since)
            counts.shifts += 1
            counts.misses += not script.is_told(script.nightly(track, number).diff)
            script.moved = lambda night: 0
        script.runs = 0
        track = script.nightly(track, number)
        counts.nights += 1
        counts.alarms += bool(track.diff.changes)
        counts.runs += script.runs


def nights_told(script: Script, nights: int) -> list[int]:
    """The nights on which the script's first metric was reported."""
    track, told = Track(), []
    for number in range(nights):
        track = script.nightly(track, number)
        told += [number] * script.is_told(track.diff)
    return told


def main() -> None:
    years = int(sys.argv[1]) if sys.argv[1:] else 3
    for title, noise in NOISES.items():
        year, first = Counts(), Counts()
        for seed in range(years):
            simulate(noise, seed, NIGHTS, 3, year)
        for seed in range(years * 20):
            simulate(noise, years + seed, FIRST_NIGHTS, 1, first)
        for part, c in (("a year", year), ("the first nights", first)):
            print(
                f"{title}, {part}: {c.alarms} false alarms in {c.nights} nights, "
                f"{c.misses} of {c.shifts} shifts missed, {c.runs / c.nights:.1f} runs a night",
                flush=True,
            )
    for title in ("normal", "timings"):
        script = Script(NOISES[title], seed=0)
        script.moved = lambda night, noise=NOISES[title]: night * noise.shift / 100
        told = nights_told(script, NIGHTS)
        print(f"{title}, drifting by one such shift in 100 nights: told on nights {told}")


if __name__ == "__main__":
    main()
