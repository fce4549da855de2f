"""Each package's releases as the index last listed them, for when it cannot be reached."""

from contextlib import suppress
from datetime import date
from pathlib import Path

from packaging.version import Version

from harness.envs.release import Release
from harness.files import write_atomically
from harness.value import Value


class _Listing(Value):
    day: date
    # Version, day of upload, whether it is yanked, and Pythons.
    releases: list[tuple[str, date | None, bool, frozenset[str]]]


def save_listing(path: Path, releases: list[Release]) -> None:
    """Store today's listing of a package. A failure to write it is ignored."""
    rows = [(str(r.version), r.uploaded, r.yanked, r.pythons) for r in releases]
    with suppress(OSError):
        write_atomically(path, _Listing(day=date.today(), releases=rows).model_dump_json())


def load_listing(path: Path, name: str) -> tuple[date, list[Release]] | None:
    """The day of a stored listing and its releases. None if it is missing or damaged."""
    try:
        listing = _Listing.model_validate_json(path.read_bytes())
        return listing.day, [Release(name, Version(r[0]), *r[1:]) for r in listing.releases]
    except (OSError, ValueError):
        return None
