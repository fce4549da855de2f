"""The smallest change of pins that is seen to mend the bad environment."""

from collections.abc import Sequence

from packaging.version import Version

from harness.bisect.blame.pins import PYTHON, Mix
from harness.bisect.blame.swaps import Swaps, with_followers
from harness.bisect.ddmin import smallest
from harness.frameworks.packages import TIED
from harness.store.answer import Change


def repair(
    swaps: Swaps, likely: Sequence[str], change: Change, last_good: Mix
) -> tuple[tuple[str, ...], str]:
    """The pins, and a sentence that names the versions that were run."""
    back, name = swaps.backwards(), change.package
    mended = swaps.after.taking(with_followers([name]), last_good)
    if not _mends(back, mended):
        mended = back.with_changes(smallest(back.changes, back.flips, likely, TIED))
    # What was run may hold a dependency that the bad environment lacks.
    mended = back.as_run(mended)
    moved = mended.differences(swaps.after)
    pins = tuple(_pin(mended, name) for name in moved)
    seen = " ".join(pins)
    if moved == [name] and mended.version(name) == change.before and _is_upgrade(change):
        pins = (mended.distribution(name) + _bound(back, change),)
    return pins, f"The repair was seen to work: the bad environment is clean with {seen}."


def _mends(back: Swaps, mix: Mix) -> bool:
    result = back.result(mix)
    return bool(result and back.is_flipped(result))


def _pin(mix: Mix, name: str) -> str:
    if name not in mix.pins:
        return f"(uninstall {name})"
    return " ".join(f"{distribution}=={version}" for distribution, version in mix.pins[name])


def _is_upgrade(change: Change) -> bool:
    if change.package == PYTHON or "absent" in (change.before, change.after):
        return False
    return Version(change.before) < Version(change.after)


def _bound(back: Swaps, change: Change) -> str:
    """To shut out one release is enough only if an installer would then take a good one."""
    if change.untestable:
        return f"<={change.before}"
    bad = back.before
    releases = back.final_releases(bad.distribution(change.package))
    later = [r for r in releases if r.version > Version(change.after) and bad.python in r.pythons]
    # The next release and the newest: another bound may keep an installer from the newest.
    alone = bad.version(change.package) == change.after and all(
        _mends(back, back.at_release(bad, release)) for release in later[:1] + later[-1:]
    )
    return f"!={change.after}" if alone else f"<{change.after}"
