"""Two environments that behave differently, and the environments that lie between them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from harness.bisect.blame.pins import PYTHON, Mix
from harness.bisect.ddmin import Cause, Changes, find_cause
from harness.bisect.trials import Trials
from harness.envs.release import Release
from harness.errors import Unavailable
from harness.frameworks.packages import FOLLOWERS, TIED, family
from harness.judge.result import Result
from harness.store.answer import Outcome

# Where most swaps are untestable, delta debugging would go on for hours.
MOST_SWAPS = 60

_MISSING = re.compile(rb"No module named|(Package|Distribution)NotFound|not installed|pip install")


@dataclass
class Swaps:
    trials: Trials
    start: Result
    end: Result
    tried: list[tuple[Mix, Result]] = field(default_factory=list)
    gave_up: bool = False

    @cached_property
    def before(self) -> Mix:
        return mix_of(self.start)

    @cached_property
    def after(self) -> Mix:
        return mix_of(self.end)

    @cached_property
    def changes(self) -> list[str]:
        differing = self.before.differences(self.after)
        following = [FOLLOWERS.get(name) for name in differing]
        return [name for name in differing if name not in following]

    def cause(self, likely: Sequence[str]) -> Cause:
        return find_cause(self.changes, self.flips, likely, TIED)

    def backwards(self) -> "Swaps":
        return Swaps(self.trials, self.end, self.start, self.tried)

    def with_changes(self, changes: Iterable[str]) -> Mix:
        return self.before.taking(with_followers(changes), self.after)

    def flips(self, changes: Changes) -> bool | None:
        result = self.result(self.with_changes(changes))
        return self.is_flipped(result) if result else None

    def is_flipped(self, result: Result) -> bool | None:
        """An outcome that neither side has says nothing."""
        sides: dict[Outcome, bool] = {
            self.trials.outcome(self.start): False,
            self.trials.outcome(self.end): True,
        }
        return sides.get(self.trials.outcome(result))

    def result(self, mix: Mix) -> Result | None:
        """None if it could not be tried."""
        return self._run(self.as_run(mix))

    def as_run(self, mix: Mix) -> Mix:
        """If it is untestable as it is, it may need a dependency that only one side has."""
        result = self._run(mix)
        if result and self.is_flipped(result) is None and _misses_a_package(result):
            fuller = self._filled(mix)
            if fuller != mix and self._additions_are_idle():
                return fuller
        return mix

    def _filled(self, mix: Mix) -> Mix:
        absent = Mix({**self.before.pins, **self.after.pins})
        usable = (name for name, pins in absent.pins.items() if self._fits(pins[0], mix.python))
        return mix.taking([name for name in usable if name not in mix.pins], absent)

    def _additions_are_idle(self) -> bool:
        """Or else what is brought along would flip the outcome, and another package be blamed."""
        control = self._run(self._filled(self.before))
        return control is not None and self.is_flipped(control) is False

    def _run(self, mix: Mix) -> Result | None:
        for known, result in [(self.before, self.start), (self.after, self.end), *self.tried]:
            if known == mix:
                return result
        if not all(self._fits(pin, mix.python) for pin in mix.packages):
            return None
        if len(self.tried) >= MOST_SWAPS:
            self.gave_up = True
            return None
        [result] = self.trials.run([mix.environment(self._label(mix))])
        self.tried.append((mix, result))
        return result

    def _label(self, mix: Mix) -> str:
        """After what sets it apart from the nearer side."""
        names = min(mix.differences(self.before), mix.differences(self.after), key=len)
        first = f"{names[0]}-{mix.version(names[0]) or 'absent'}"
        return f"swap-{first}" + (f"+{len(names) - 1}" if names[1:] else "")

    def _fits(self, pin: tuple[str, str], python: str) -> bool:
        """Without a wheel it would be compiled, which takes minutes and mostly fails."""
        name, version = pin
        sides = (side for side in (self.before, self.after) if side.python == python)
        if name == PYTHON or any(pin in side.pins.get(family(name), ()) for side in sides):
            return True
        listed = (release for release in self.releases(name) if str(release.version) == version)
        return all(python in release.pythons for release in listed if release.pythons)

    def releases(self, distribution: str) -> Sequence[Release]:
        with suppress(Unavailable):
            return self.trials.session.releases(distribution)
        return []

    def final_releases(self, distribution: str) -> Sequence[Release]:
        nightly = "nightly" in distribution
        releases = (release for release in self.releases(distribution) if not release.yanked)
        return [release for release in releases if nightly or not release.version.is_prerelease]

    def at_release(self, mix: Mix, release: Release) -> Mix:
        mix = mix.having(release.name, str(release.version))
        follower = FOLLOWERS.get(release.name, "")
        matching = self.final_releases(follower) if follower in mix.pins else []
        matching = [other for other in matching if other.version <= release.version]
        return mix.having(follower, str(matching[-1].version)) if matching else mix


def _misses_a_package(result: Result) -> bool:
    return bool(result.stderr and _MISSING.search(result.stderr.read_bytes()))


def with_followers(names: Iterable[str]) -> list[str]:
    return [moved for name in names for moved in (name, FOLLOWERS.get(name)) if moved]


def mix_of(result: Result) -> Mix:
    assert result.lock, "a cell with an outcome has a lock"
    return Mix.of(result.lock)
