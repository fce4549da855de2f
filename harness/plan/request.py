"""The flags that say which cells to run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator

from harness.errors import InputError
from harness.files import digest
from harness.spec.environment import AsOf, Python
from harness.spec.flag_types import EnvironmentText
from harness.spec.inputs import Inputs
from harness.spec.matrix import DEFAULT_PROFILE
from harness.spec.repro import DEFAULT_VARIANT
from harness.spec.requirements import parse_range
from harness.spec.validation import Backend, Device, Many

# One package and some of its releases, such as `keras>=3.4`, in its normal spelling.
# An empty one, as from a shell variable that is not set, counts as not given.
Range = Annotated[str | None, AfterValidator(lambda text: str(parse_range(text)) if text else None)]

# History is kept under a hash of these names and their values. Changing either loses it.
_IN_THE_HASH = (
    *("profile", "sweep", "env", "as_of", "python", "backend", "device", "variant", "cell"),
    "writer",
)


class CellRequest(Inputs):
    """Where and how a script is to run: the flags that every verb which runs cells takes."""

    env: Many[EnvironmentText] = ()
    backend: Many[Backend] = ()
    variant: Many[str] = ()
    as_of: Annotated[AsOf, BeforeValidator(str)] | None = None
    python: Python | None = None
    device: Many[Device] = ()
    writer: Many[EnvironmentText] = ()

    def for_one_cell(self, purpose: str) -> Self:
        """The request for a search, which holds everything still. `purpose` is as in "a bisect"."""
        for name in ("env", "backend", "device", "variant", "writer"):
            if len(getattr(self, name)) > 1:
                raise InputError(f"{purpose} takes one --{name}")
        return self.replace(variant=self.variant or (DEFAULT_VARIANT,))


class PlanRequest(CellRequest):
    """Which cells a run is to have."""

    profile: str | None = None
    sweep: Range = None
    # Patterns for ids.
    cell: Many[str] = ()

    @property
    def names_environments(self) -> bool:
        return bool(self.env or self.sweep)

    def selection(
        self, scripts: Sequence[str], reference: Sequence[str], project: str | None = None
    ) -> str:
        """The hash under which runs are compared with each other.

        It is of what was asked for and not of the cells, which a new repro or release would change.
        """
        asked = {name: getattr(self, name) for name in _IN_THE_HASH}
        if not (scripts or self.names_environments):
            asked["profile"] = self.profile or DEFAULT_PROFILE
        asked["reference"] = tuple(reference)
        # Not its path, which differs from one checkout to the next.
        asked["project"] = project is not None
        asked["scripts"] = tuple(map(_name_of, scripts))
        return digest({n: sorted(v) if isinstance(v, tuple) else v for n, v in asked.items() if v})


def _name_of(script: str) -> str:
    """A script, a folder or a pytest id, without what differs from one checkout to the next."""
    path, mark, test = script.partition("::")
    return Path(path).resolve().stem + mark + test
