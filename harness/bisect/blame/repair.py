"""Finds the smallest change of pins that is seen to mend the bad environment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.version import Version

from harness.bisect.blame.pins import PYTHON, Pin, PinSet, with_followers
from harness.bisect.blame.swaps import Swaps
from harness.bisect.ddmin import minimal_subset
from harness.frameworks.packages import TIED
from harness.store.answer import Change


@dataclass(frozen=True)
class PinRepair:
    """A change to the bad environment with which the script was seen to be clean."""

    # By package, the pins that were run in place of the bad ones. No pins means to uninstall it.
    pins: Mapping[str, tuple[Pin, ...]]
    # A looser requirement that does as well, such as `keras!=3.16.0`, if one package is enough.
    bound: str | None = None
    # Whether both sides are clean, so that it was seen to work by what the script prints.
    by_output: bool = False

    @property
    def instructions(self) -> tuple[str, ...]:
        """What the user should change, as `Blame.repair` stores it."""
        return (self.bound,) if self.bound else self._as_run

    @property
    def note(self) -> str:
        """A sentence for the answer, which names the versions that were run."""
        changed = " ".join(self._as_run)
        mended = "prints what the good one does" if self.by_output else "is clean"
        return f"The repair was seen to work: the bad environment {mended} with {changed}."

    @property
    def _as_run(self) -> tuple[str, ...]:
        return tuple(
            " ".join(map(str, pins)) if pins else f"(uninstall {name})"
            for name, pins in self.pins.items()
        )


def find_repair(
    swaps: Swaps, likely: Sequence[str], change: Change, last_good: PinSet, first_bad: PinSet
) -> PinRepair:
    """A repair for the bad side of the swaps, whose good side must be clean.

    It first tries to take the changed package back to its version in `last_good`. If that is not
    enough, it takes packages from the good side, the `likely` ones first.
    """
    undo, package = swaps.backwards(), change.package
    mended = swaps.after.with_versions_of(last_good, with_followers([package]))
    if not _is_mended(undo, mended):
        mended = undo.with_changes(minimal_subset(undo.changes, undo.flips, likely, TIED))
    # What was run may hold a dependency that the bad environment lacks.
    mended = undo.with_missing_packages(mended)
    pins = {name: mended.by_name.get(name, ()) for name in mended.differences(swaps.after)}
    old, new = last_good.version(package), first_bad.version(package)
    is_upgrade = package != PYTHON and old and new and Version(old) < Version(new)
    bound = None
    if is_upgrade and list(pins) == [package] and mended.version(package) == old:
        bound = mended.distribution(package) + _specifier(undo, change)
    return PinRepair(pins, bound, by_output=change.output is not None)


def _is_mended(undo: Swaps, pins: PinSet) -> bool:
    return bool(undo.is_flipped(undo.run(pins)))


def _specifier(undo: Swaps, change: Change) -> str:
    """The loosest version specifier that keeps an installer away from the bad release.

    Shutting out that one release is enough only if an installer would then take a good one.
    """
    if change.untestable:
        return f"<={change.before}"
    bad = undo.before
    releases = undo.final_releases(bad.distribution(change.package))
    later = [r for r in releases if r.version > Version(change.after) and bad.python in r.pythons]
    # The next release and the newest: another bound may keep an installer from the newest.
    is_only_bad_release = bad.version(change.package) == change.after and all(
        _is_mended(undo, undo.at_release(bad, release)) for release in later[:1] + later[-1:]
    )
    return f"!={change.after}" if is_only_bad_release else f"<{change.after}"
