"""What a lock is made from, and the Pythons that this allows."""

from dataclasses import dataclass

from harness.envs.needs import (
    Needs,
)
from harness.envs.platforms import PYTHONS, minor
from harness.errors import Unavailable
from harness.frameworks import packages as known
from harness.spec.env_files.markers import allows_python
from harness.spec.environment import Environment


@dataclass(frozen=True)
class LockInputs:
    """All that decides a lock, besides the index."""

    environment: Environment
    platform: str
    backend: str = known.NO_BACKEND
    device: str = "cpu"
    # From the script's header or imports.
    dependencies: tuple[str, ...] = ()
    requires_python: str = ""
    # From --project.
    needs: Needs | None = None
    # Whether a file of tests runs in it, whose dependencies are added even to a freeze.
    for_tests: bool = False


def allowed_pythons(inputs: LockInputs) -> set[str]:
    """The Pythons that the environment, its file and the script all allow. Raises Unavailable."""
    if inputs.environment.python:
        return {minor(inputs.environment.python)}
    terms = inputs.environment.terms
    bounds = list(filter(None, [inputs.requires_python, terms.requires_python if terms else ""]))
    pythons = set(PYTHONS).intersection(*map(pythons_in, bounds))
    if not pythons:
        raise Unavailable(f"no Python from 3.6 up fits {' and '.join(bounds)}")
    return pythons


def pythons_in(specifier: str) -> set[str]:
    """The Pythons that a `requires-python` allows."""
    return {python for python in PYTHONS if allows_python(specifier, python)}
