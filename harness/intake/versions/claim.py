"""A version that a report gives: its package, where it stands, and what is said of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from packaging.version import Version

from harness.frameworks.reported import (
    meant_package,
)
from harness.intake.versions.cues import Stance
from harness.intake.versions.numbers import OTHER, numbers_in


class Source(IntEnum):
    """Where a version stands. The lower, the likelier it is the one that the reporter ran."""

    FIELD = 1
    LIST = 2
    TITLE = 3
    INSTALL = 4
    PROSE = 5
    PATH = 6
    LABEL = 7
    # The version that saved a file, which another may have failed to load.
    WRITER = 8
    LINK = 9
    LAYOUT = 10
    ENVIRONMENT_NAME = 11

    @property
    def is_a_hint(self) -> bool:
        """Whether it counts only where the report gives nothing better."""
        return self >= Source.LABEL


@dataclass(frozen=True)
class Claim:
    """A version in a report."""

    # Empty until a version with no name has been given to a package.
    package: str
    version: Version
    source: Source
    stance: Stance = Stance.NAMED
    later: bool = False


def named_claims(text: str, source: Source) -> Iterator[Claim]:
    """The versions in a text that have their package's name before them."""
    for number in numbers_in(text):
        owner = number.owner
        if owner and owner != OTHER and (package := meant_package(owner, number.version)):
            yield Claim(package, number.version, source)
