"""A cell: one variant of a repro, in one environment, on one backend and device."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

from harness.frameworks.packages import BACKENDS, DEFAULT_BACKEND, HEADLINE, NO_BACKEND
from harness.frameworks.variables import BACKEND_VARIABLE
from harness.spec.environment import Environment
from harness.spec.repro import Repro, Variant
from harness.spec.requirements import parse_requirement, satisfied

# In an id, between the reader and the writer.
WRITER_MARK = "/from:"

Role = Literal["writer", "reference"]


class Lane(NamedTuple):
    """A backend and a device. Releases are compared with each other only within one lane."""

    backend: str
    device: str

    @property
    def unusual(self) -> list[str]:
        """The backend and the device, less whichever goes without saying."""
        return [part for part in self if part not in (DEFAULT_BACKEND, NO_BACKEND, "cpu")]

    def __str__(self) -> str:
        """In full, as in `jax, GPU`."""
        backend = [] if self.backend == NO_BACKEND else [self.backend]
        return ", ".join([*backend, self.device.upper()])


class CellId(NamedTuple):
    """The parts of a cell's id: `repro/variant/environment/backend/device[/from:writer]`."""

    repro: str
    variant: str
    environment: str
    backend: str
    device: str
    # Empty unless the repro has steps.
    writer: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        reader, _, writer = text.partition(WRITER_MARK)
        repro, variant, rest = reader.split("/", 2)
        environment, backend, device = rest.rsplit("/", 2)
        return cls(repro, variant, environment, backend, device, writer)

    def __str__(self) -> str:
        return "/".join(self[:5]) + (WRITER_MARK + self.writer if self.writer else "")


@dataclass(frozen=True, eq=False)
class Cell:
    """One experiment of the matrix, which gets one verdict."""

    repro: Repro
    variant: str
    environment: Environment
    backend: str
    device: str
    # For a repro with steps. With none, the reference writes, or else the cell's own environment.
    writer: Environment | None = None
    # The environment that the repro's reference names, if it names one.
    reference: Environment | None = None
    # The options of its run that bear on the result, as words for the command that runs it again.
    flags: tuple[str, ...] = ()

    @cached_property
    def id(self) -> str:
        writer = self.written_in
        names = (self.repro.name, self.variant, self.environment.name)
        return str(CellId(*names, *self.lane, writer.name if writer else ""))

    @property
    def lane(self) -> Lane:
        return Lane(self.backend, self.device)

    @property
    def settings(self) -> Variant:
        return self.repro.variants[self.variant]

    @property
    def written_in(self) -> Environment | None:
        """Where the writing step runs. None if the repro has no steps."""
        return (self.writer or self.reference or self.environment) if self.settings.steps else None

    @cached_property
    def earlier(self) -> list["EarlierStep"]:
        """The steps of an attempt that come before the cell's own."""
        reference = self.settings.reference
        device = (reference and reference.device) or self.device
        places: dict[Role, Environment | None] = {
            "writer": self.written_in,
            "reference": (self.reference or self.environment) if reference else None,
        }
        return [
            EarlierStep(role, Cell(self.repro, self.variant, one, self._backend_in(one), device))
            for role, one in places.items()
            if one
        ]

    def _backend_in(self, environment: Environment) -> str:
        """An earlier step's backend: the reference's, else its environment's, else the cell's."""
        if (reference := self.settings.reference) and reference.backend:
            return reference.backend
        chosen = environment.variables.get(BACKEND_VARIABLE, "")
        is_another = environment != self.environment and self.backend != NO_BACKEND
        return chosen if is_another and chosen in BACKENDS else self.backend

    @property
    def held_pins(self) -> list[str]:
        """The header's pins of other frameworks, if the environment asks for a newest release."""
        asked = self.environment.parsed_requirements
        if not any(requirement.channel for requirement in asked):
            return []
        free = set(HEADLINE) - {requirement.family for requirement in asked}
        declared = map(parse_requirement, self.repro.dependencies)
        return [str(one) for one in declared if one.family in free and one.has_upper_bound]

    def arguments(self, role: Role | None = None) -> tuple[str, ...]:
        """The script's arguments in the step with this role, or else in the cell's own step."""
        steps = self.settings.steps
        if steps is None:
            return self.settings.args
        return (steps.write if role == "writer" else steps.read) + self.settings.args

    def applies_to(self, packages: Mapping[str, str]) -> bool:
        """Whether these versions are within the bounds that the header's `applies` sets."""
        return satisfied(self.settings.applies.releases, packages)

    def may_apply(self) -> bool:
        """Whether the environment's own pins are within those bounds, before it is resolved."""
        pins = self.environment.pins
        bounds = self.settings.applies.releases
        return satisfied((text for text in bounds if parse_requirement(text).family in pins), pins)


@dataclass(frozen=True, eq=False)
class EarlierStep:
    """A run of the script that comes before a cell's own: its writer or its reference."""

    role: Role
    # Where it runs.
    cell: Cell

    def __str__(self) -> str:
        return f"the {self.role} ({self.place})"

    @property
    def place(self) -> str:
        """Its environment and lane in words. It names the backend, which may be what differs."""
        named = [part for part in self.cell.lane if part not in (NO_BACKEND, "cpu")]
        return ", ".join([self.cell.environment.name, *named])
