"""The order of a sweep's releases, by which a new release is compared with the one before it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from packaging.version import Version

from harness.spec.requirements import parse_requirement
from harness.store.format import Json


def swept_releases(environments: Iterable[Json]) -> tuple[str, ...]:
    """The swept releases, oldest first, as their environments' names start: `keras-3.6.0`."""
    names = {}
    for environment in environments:
        if environment.get("sweep") is not None:
            # The swept package comes first, in the name and among the requirements.
            version = parse_requirement(environment["requirements"][0]).exact or ""
            name, found, _ = environment["name"].partition(f"-{version}")
            if version and found:
                names[name + found] = Version(version)
    return tuple(sorted(names, key=names.__getitem__))


def newest_release(cell_id: str, releases: Sequence[str]) -> int:
    """The index of the newest release in an id, as its environment or its writer. -1 if none."""
    named = (n for n in reversed(range(len(releases))) if _replaced(cell_id, releases[n], ""))
    return next(named, -1)


def on_earlier_releases(cell_id: str, releases: Sequence[str]) -> Iterator[str]:
    """The ids that this cell has on each release before its newest, the nearest first."""
    newest = newest_release(cell_id, releases)
    for earlier in reversed(releases[: max(newest, 0)]):
        yield _replaced(cell_id, releases[newest], earlier)


def _replaced(cell_id: str, release: str, other: str) -> str:
    """The id with another release in place of this one. Empty if it does not name this one."""
    if release not in cell_id:
        return ""
    text, count = re.subn(rf"(?<=[/:]){re.escape(release)}(?=[/+@]|$)", other, cell_id)
    return text if count else ""
