"""What the formats share that lock a project for many Pythons and platforms at once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from harness.spec.env_files.listing import Listing
from harness.spec.env_files.markers import Target, marker_for, targets
from harness.spec.requirements import parse_requirement


@dataclass(frozen=True)
class Locked:
    """One version of one package in such a lock."""

    name: str
    version: str = ""
    # The URL of its index. Empty for PyPI, and None if it is a folder, a checkout or a file.
    index: str | None = ""
    # Whether it is a wheel or an sdist at a URL or path of its own.
    is_file: bool = False


def universal_listing(
    requires_python: str, installed: Callable[[Target], Iterable[Locked]]
) -> Listing:
    """The listing of a lock, given what it installs on each target. Raises ValueError."""
    listing = Listing(gaps="keep", requires_python=requires_python, universal=True)
    every = targets(requires_python)
    places: dict[Locked, set[Target]] = {}
    for target in every:
        for package in installed(target):
            places.setdefault(package, set()).add(target)
    from_indexes = []
    for package in sorted(places, key=lambda one: (one.name, one.version)):
        if not package.version or (package.index is None and not package.is_file):
            listing.withhold(package.name)
            continue
        pin = parse_requirement(f"{package.name}=={package.version}")
        pin = replace(pin, marker=marker_for(places[package], every))
        if package.index is None:
            listing.add_from_elsewhere(pin)
        else:
            from_indexes.append((pin, package.index))
    listing.add_from_indexes(from_indexes)
    return listing
