"""A Python and exact packages, which may be taken from two different environments."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from harness.envs.lock import Lock
from harness.envs.platforms import minor
from harness.files import digest
from harness.frameworks.packages import family
from harness.spec.environment import Environment

PYTHON = "python"

# A distribution and its version.
Pin = tuple[str, str]


@dataclass(frozen=True)
class Mix:
    # By everyday name, with Python among them. A freeze may hold two twins under one name.
    pins: Mapping[str, tuple[Pin, ...]]

    @classmethod
    def of(cls, lock: Lock) -> "Mix":
        pins: dict[str, tuple[Pin, ...]] = {PYTHON: ((PYTHON, minor(lock.python)),)}
        for name, package in sorted(lock.packages.items()):
            pins[family(name)] = (*pins.get(family(name), ()), (name, package.version))
        return cls(pins)

    @property
    def python(self) -> str:
        return self.pins[PYTHON][0][1]

    @property
    def packages(self) -> list[Pin]:
        return sorted(pin for name, pins in self.pins.items() if name != PYTHON for pin in pins)

    def version(self, name: str) -> str | None:
        return self.pins[name][0][1] if name in self.pins else None

    def distribution(self, name: str) -> str:
        return self.pins[name][0][0] if name in self.pins else name

    def differences(self, other: "Mix") -> list[str]:
        names = sorted({*self.pins, *other.pins})
        return [name for name in names if self.pins.get(name) != other.pins.get(name)]

    def taking(self, names: Iterable[str], other: "Mix") -> "Mix":
        """With these packages as the other has them, or lacks them."""
        pins = {**self.pins, **{name: other.pins.get(name, ()) for name in names}}
        return Mix({name: held for name, held in pins.items() if held})

    def having(self, distribution: str, version: str) -> "Mix":
        return Mix({**self.pins, family(distribution): ((distribution, version),)})

    def environment(self, label: str) -> Environment:
        requirements = tuple(f"{name}=={version}" for name, version in self.packages)
        return Environment(
            name=f"{label}-{digest([self.python, requirements])[:6]}",
            argument=" ".join(requirements),
            kind="freeze",
            requirements=requirements,
            python=self.python,
            trial=True,
        )
