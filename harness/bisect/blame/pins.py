"""A Python and exact package versions, which can be mixed from two environments."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from harness.envs.platforms import minor
from harness.files import digest
from harness.frameworks.packages import FOLLOWERS, family
from harness.judge.result import Result
from harness.spec.environment import Environment

# The name under which Python's own version is pinned and swapped, like any package's.
PYTHON = "python"


class Pin(NamedTuple):
    """A distribution at one exact version."""

    distribution: str
    version: str

    def __str__(self) -> str:
        return f"{self.distribution}=={self.version}"


@dataclass(frozen=True)
class PinSet:
    """Everything that is installed in one environment, Python included."""

    # By each package's everyday name. There are several pins only where a freeze holds two
    # distributions of one package, such as a release and its nightly.
    by_name: Mapping[str, tuple[Pin, ...]]

    @classmethod
    def of(cls, result: Result) -> "PinSet":
        """The pins of the environment that a result ran in."""
        assert result.lock, "a cell with an outcome has a lock"
        pins: dict[str, tuple[Pin, ...]] = {PYTHON: (Pin(PYTHON, minor(result.lock.python)),)}
        for name, package in sorted(result.lock.packages.items()):
            # A source is the same on both sides of a search, and `Trials.cell_in` puts it back.
            if name in result.lock.sources:
                continue
            pins[family(name)] = (*pins.get(family(name), ()), Pin(name, package.version))
        return cls(pins)

    def __contains__(self, name: str) -> bool:
        return name in self.by_name

    @property
    def python(self) -> str:
        return self.by_name[PYTHON][0].version

    @property
    def packages(self) -> list[Pin]:
        """Every pin but Python's, sorted."""
        return sorted(pin for name, pins in self.by_name.items() if name != PYTHON for pin in pins)

    def version(self, name: str) -> str | None:
        """A package's version, or None if it is not installed."""
        return self.by_name[name][0].version if name in self else None

    def distribution(self, name: str) -> str:
        """The distribution that provides a package here, or else the package's own name."""
        return self.by_name[name][0].distribution if name in self else name

    def differences(self, other: "PinSet") -> list[str]:
        """The names of the packages that the two pin differently, or that only one has."""
        names = sorted({*self.by_name, *other.by_name})
        return [name for name in names if self.by_name.get(name) != other.by_name.get(name)]

    def with_versions_of(self, other: "PinSet", names: Iterable[str]) -> "PinSet":
        """A copy with these packages as `other` pins them, or removed if `other` lacks them."""
        merged = {**self.by_name, **{name: other.by_name.get(name, ()) for name in names}}
        return PinSet({name: pins for name, pins in merged.items() if pins})

    def without(self, names: Iterable[str]) -> "PinSet":
        """A copy that lacks these packages."""
        return self.with_versions_of(PinSet({}), names)

    def with_pin(self, distribution: str, version: str) -> "PinSet":
        """A copy in which this distribution, at this version, provides its package."""
        return PinSet({**self.by_name, family(distribution): (Pin(distribution, version),)})

    def environment(self, label: str) -> Environment:
        """A freeze of exactly these pins, named by the label and a hash of them."""
        requirements = tuple(map(str, self.packages))
        return Environment(
            name=f"{label}-{digest([self.python, requirements])[:6]}",
            argument=" ".join(requirements),
            kind="freeze",
            requirements=requirements,
            python=self.python,
            trial=True,
        )


def with_followers(names: Iterable[str]) -> list[str]:
    """These packages, and those that work only with a matching release of one of them."""
    return [moved for name in names for moved in (name, FOLLOWERS.get(name)) if moved]
