"""A release of a package, as the index lists it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date

from packaging.version import Version

from harness.errors import Unavailable


class IndexDown(Unavailable):
    """The index did not answer, which says nothing about any release."""

    cause = "index-down"


class Unreachable(IndexDown):
    """No answer came at all, so none is to be expected about another package."""


@dataclass(frozen=True)
class Release:
    """One version of one distribution."""

    name: str
    version: Version
    # The day on which its first file was uploaded. None where the index gives no dates.
    uploaded: date | None
    yanked: bool
    # The Pythons that can install it on the platform in question.
    pythons: frozenset[str]
    # Whether it would have to be built from source there.
    needs_building: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


# Gives a package's releases in version order, or none if there is no such package.
ReleaseLookup = Callable[[str], Sequence[Release]]
