"""The pins that hold a project on a column: its frameworks, and what else could move under it."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.frameworks.packages import CPU_BUILDS, FOLLOWERS, TIED, family
from harness.frameworks.suspects import LIKELY_CAUSES
from harness.report.model.suites.columns import SuiteColumn
from harness.spec.assignments import shown_value
from harness.spec.requirements import parse_requirement
from harness.text import listed

# It and its plugins are no part of a project in production.
_TEST_RUNNER = "pytest"


@dataclass(frozen=True)
class Pins:
    """What to install and to set, to get what a column had."""

    column: SuiteColumn
    # Such as `keras==3.6.0`, the compared package first.
    requirements: list[str]
    # Such as `3.11`. Empty if the column's files did not agree on one.
    python: str
    variables: dict[str, str]
    # Those of the pins that break another package's bound, so that an installer must be told to.
    overrides: list[str]

    @property
    def title(self) -> str:
        """`Pins for Keras 3.6.0 (Python 3.11)`."""
        return f"Pins for {self.column.label}" + f" (Python {self.python})" * bool(self.python)

    @property
    def warning(self) -> str:
        """A sentence on the overrides. Empty if there are none."""
        if not self.overrides:
            return ""
        return f"Another package's bound was overridden for {listed(self.overrides)}."


def pins_of(column: SuiteColumn, worse: Sequence[SuiteColumn]) -> Pins:
    """A column's pins. `worse` are the columns in which tests fail.

    The frameworks, NumPy and what the column names are always pinned. The project's dependencies,
    and the libraries that frameworks are built against, are if a worse column has other versions.
    """
    environment, versions = column.environment, _locked(column)
    declared = [
        parse_requirement(text)
        for text in dict.fromkeys(t for r in column.cells for t in r.cell.repro.dependencies)
    ]
    others = list(map(_locked, worse))
    moved = [
        name
        for name in (*(one.family for one in declared), *TIED)
        if not name.startswith(_TEST_RUNNER)
        and any(o.get(name) not in (None, versions.get(name)) for o in others)
    ]
    always = [column.package, *column.asked, *LIKELY_CAUSES, *FOLLOWERS.values()]
    typed = {one.name for one in (*environment.parsed_requirements, *declared)}
    pins = [
        f"{_distribution(name, versions, typed)}=={versions[name].partition('+')[0]}"
        for name in dict.fromkeys([*always, *moved])
        if name in versions and name
    ]
    pythons = {".".join((result.python or "").split(".")[:2]) for result in column.cells}
    locks = [result.lock for result in column.cells if result.lock]
    overrides = {parse_requirement(pin).family for lock in locks for pin in lock.overrides}
    return Pins(
        column,
        pins,
        pythons.pop() if len(pythons) == 1 else "",
        {name: shown_value(name, value) for name, value in environment.variables.items()},
        [pin for pin in pins if parse_requirement(pin).family in overrides],
    )


def _locked(column: SuiteColumn) -> dict[str, str]:
    """The versions that a column's cells agree on, less the user's own package."""
    own = {project.name for r in column.cells if (project := r.cell.repro.project)}
    return {name: version for name, version in column.packages.items() if name not in own}


def _distribution(name: str, versions: dict[str, str], typed: set[str]) -> str:
    """The name to install a package by. A CPU build that we chose goes by the full one's name."""
    installed = next((one for one in versions if one != name and family(one) == name), name)
    full_builds = {cpu: full for full, cpu in CPU_BUILDS.items()}
    return installed if installed in typed else full_builds.get(installed, installed)
