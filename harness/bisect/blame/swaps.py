"""Runs the script in environments that take some packages from each of two sides."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from harness.bisect.blame.pins import PYTHON, Pin, PinSet, with_followers
from harness.bisect.ddmin import Culprits, find_culprits
from harness.bisect.trials import Trials
from harness.envs.release import Release
from harness.errors import Unavailable
from harness.frameworks.packages import FOLLOWERS, TIED, family
from harness.judge.result import Result
from harness.judge.verdict import unavailable
from harness.store.answer import ABSENT

# Where most swaps are untestable, delta debugging would go on for hours.
MOST_SWAPS = 60

_MISSING = re.compile(rb"No module named|(Package|Distribution)NotFound|not installed|pip install")


@dataclass
class Swaps:
    """Two results with different outcomes, and the mixtures of their packages tried so far.

    A mixture is "flipped" if it has the outcome of `end`, and not flipped if that of `start`.
    """

    trials: Trials
    start: Result
    end: Result
    tried: list[tuple[PinSet, Result]] = field(default_factory=list)
    # Whether a mixture was left untried because MOST_SWAPS had been run.
    gave_up: bool = False

    @cached_property
    def before(self) -> PinSet:
        """The pins of `start`."""
        return PinSet.of(self.start)

    @cached_property
    def after(self) -> PinSet:
        """The pins of `end`."""
        return PinSet.of(self.end)

    @cached_property
    def changes(self) -> list[str]:
        """The packages that differ between the sides, less those that move with another."""
        differing = self.before.differences(self.after)
        followers = [FOLLOWERS.get(name) for name in differing]
        return [name for name in differing if name not in followers]

    def culprits(self, likely: Sequence[str]) -> Culprits:
        """The changes that flip the outcome. The `likely` packages are tried first."""
        return find_culprits(self.changes, self.flips, likely, TIED)

    def run_ahead(self, suspect: str) -> None:
        """Run at once the two swaps that blaming the suspect takes: it alone, and all the rest."""
        rest = [name for name in self.changes if name != suspect]
        if self.trials.session.cells_at_once == 1 or suspect not in self.changes or not rest:
            return
        mixtures = filter(self._can_be_installed, map(self.with_changes, ([suspect], rest)))
        self.trials.run([pins.environment(self._label(pins)) for pins in mixtures], self._attempts)

    def backwards(self) -> "Swaps":
        """The swaps from `end` to `start`, which share the list of what has been tried."""
        return Swaps(self.trials, self.end, self.start, self.tried)

    def with_changes(self, changes: Iterable[str]) -> PinSet:
        """The pins of `start`, with these packages as `end` has them."""
        return self.before.with_versions_of(self.after, with_followers(changes))

    def flips(self, changes: frozenset[str]) -> bool | None:
        """Whether changing just these packages flips the outcome. None if that is untestable."""
        return self.is_flipped(self.run(self.with_changes(changes)))

    def is_flipped(self, result: Result) -> bool | None:
        """True if a result has the outcome of `end`, False if that of `start`, and else None."""
        alike = self.trials.alike if self._by_detail else self.trials.ends_alike
        like_start, like_end = alike(self.start, result), alike(self.end, result)
        return like_end if like_start != like_end else None

    @property
    def _by_detail(self) -> bool:
        """Whether the two sides differ only in what they print, or in how they fail."""
        return self.start.verdict == self.end.verdict

    @property
    def _attempts(self) -> int:
        # The sides ran fresh, and a fork may print another process id.
        return 2 if self._by_detail else 1

    def run(self, pins: PinSet) -> Result:
        """The result with these pins, and with any dependencies that they turn out to lack."""
        return self._run_exactly(self.with_missing_packages(pins))

    def with_missing_packages(self, pins: PinSet) -> PinSet:
        """The pins, plus the packages that only one side has if the script fails for want of one.

        A release often needs a dependency that the other side does not have.
        """
        result = self._run_exactly(pins)
        if self.is_flipped(result) is None and _reports_a_missing_package(result):
            fuller = self._with_all_packages(pins)
            if fuller != pins and self._extra_packages_are_harmless():
                return fuller
        return pins

    def releases(self, distribution: str) -> Sequence[Release]:
        """A distribution's releases in version order, or none if the index does not answer."""
        with suppress(Unavailable):
            return self.trials.session.releases(distribution)
        return []

    def final_releases(self, distribution: str, *, yanked: bool = False) -> Sequence[Release]:
        """The releases that are no pre-releases, which nightlies may be. Yanked ones if asked."""
        nightly = "nightly" in distribution
        releases = (one for one in self.releases(distribution) if yanked or not one.yanked)
        return [release for release in releases if nightly or not release.version.is_prerelease]

    def at_release(self, pins: PinSet, release: Release) -> PinSet:
        """The pins with one package moved to a release, and its follower, if any, to match."""
        pins = pins.with_pin(release.name, str(release.version))
        follower = FOLLOWERS.get(release.name, "")
        choices = self.final_releases(follower) if follower in pins else []
        choices = [other for other in choices if other.version <= release.version]
        return pins.with_pin(follower, str(choices[-1].version)) if choices else pins

    def _with_all_packages(self, pins: PinSet) -> PinSet:
        """The pins, plus every package of either side that they lack and their Python can take."""
        both = PinSet({**self.before.by_name, **self.after.by_name})
        usable = (n for n, own in both.by_name.items() if self._has_wheel(own[0], pins.python))
        return pins.with_versions_of(both, [name for name in usable if name not in pins])

    def _extra_packages_are_harmless(self) -> bool:
        """Whether `start` keeps its outcome with the other side's extra packages added.

        If the extra packages flipped it, adding them to a swap would put the blame on the swap.
        """
        return self.is_flipped(self._run_exactly(self._with_all_packages(self.before))) is False

    def _run_exactly(self, pins: PinSet) -> Result:
        """The result with just these pins. It is unavailable if they are not worth a run."""
        for known, result in [(self.before, self.start), (self.after, self.end), *self.tried]:
            if known == pins:
                return result
        environment = pins.environment(self._label(pins))
        if not self._can_be_installed(pins):
            reason = f"it cannot be tried on Python {pins.python}"
        elif len(self.tried) >= MOST_SWAPS:
            self.gave_up = True
            reason = f"it was not tried, since a search stops at {MOST_SWAPS} swaps"
        else:
            result = self.trials.run_one(environment, self._attempts)
            self.tried.append((pins, result))
            return result
        return Result(self.trials.cell_in(environment), unavailable(reason))

    def _label(self, pins: PinSet) -> str:
        """A name for a mixture, from the packages in which it differs from the nearer side."""
        names = min(pins.differences(self.before), pins.differences(self.after), key=len)
        first = f"{names[0]}-{pins.version(names[0]) or ABSENT}"
        return f"swap-{first}" + (f"+{len(names) - 1}" if names[1:] else "")

    def _can_be_installed(self, pins: PinSet) -> bool:
        return all(self._has_wheel(pin, pins.python) for pin in pins.packages)

    def _has_wheel(self, pin: Pin, python: str) -> bool:
        """Whether a pin installs on this Python, as far as is known.

        Without a wheel it would be compiled, which takes minutes and mostly fails.
        """
        sides = (side for side in (self.before, self.after) if side.python == python)
        name = family(pin.distribution)
        if name == PYTHON or any(pin in side.by_name.get(name, ()) for side in sides):
            return True
        listed = (r for r in self.releases(pin.distribution) if str(r.version) == pin.version)
        return all(python in release.pythons for release in listed if release.pythons)


def _reports_a_missing_package(result: Result) -> bool:
    if result.test and _MISSING.search(result.judgement.reason.encode(errors="replace")):
        return True
    return bool(result.stderr and _MISSING.search(result.stderr.read_bytes()))
