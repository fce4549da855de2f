"""The pins that hold a project on a column: its frameworks, and what else could move under it."""

from dataclasses import dataclass

from harness.frameworks.legacy import LEGACY_KERAS
from harness.frameworks.packages import CPU_BUILDS, FOLLOWERS, TIED, family
from harness.frameworks.suspects import LIKELY_CAUSES
from harness.frameworks.variables import BACKEND_VARIABLE
from harness.report.model.suites.columns import SuiteColumn
from harness.report.model.suites.standing import Standing
from harness.report.model.suites.table import Row, count_of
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
    # The project's own requirements that rule a pin out, such as `keras<3`.
    conflicts: list[str]
    # The tests that fail there, as they do in every other column.
    failing: list[Row]

    @property
    def title(self) -> str:
        """`Pins for Keras 3.6.0 (Python 3.11)`."""
        return f"Pins for {self.column.label}" + f" (Python {self.python})" * bool(self.python)

    @property
    def warning(self) -> str:
        """Sentences on the tests that fail even so, and on the bounds in the way. May be empty."""
        sentences = []
        if self.failing:
            verb = "fail" if self.failing[1:] else "fails"
            sentences.append(f"{count_of(self.failing)} {verb} with these too.")
        if self.conflicts:
            sentences.append(f"The project asks for {listed(self.conflicts)}, which must change.")
        if self.overrides:
            sentences.append(
                f"Another package's bound was overridden for {listed(self.overrides)}."
            )
        return " ".join(sentences)


def pins_of(standing: Standing) -> Pins:
    """A column's pins.

    They hold what it names, the frameworks, the libraries that those are built against and the
    project's dependencies. An installer would take today's release of any that were left out.
    """
    column = standing.column
    environment, versions = column.environment, _locked(column)
    declared = [
        parse_requirement(text)
        for text in dict.fromkeys(t for r in column.cells for t in r.cell.repro.dependencies)
    ]
    named = [] if environment.is_frozen else environment.parsed_requirements
    names = [column.package, *(one.family for one in named), *LIKELY_CAUSES, *FOLLOWERS.values()]
    names += [LEGACY_KERAS, *(one.family for one in declared), *TIED]
    typed = {one.name for one in (*environment.parsed_requirements, *declared)}
    extras = {one.family: f"[{','.join(one.extras)}]" for one in named if one.extras}
    built = {one.requirement.family: str(one) for one in environment.sources}
    pins = [
        built.get(name)
        or f"{_distribution(name, versions, typed)}{extras.get(name, '')}=={versions[name]}"
        for name in dict.fromkeys(names)
        if name and name in versions and (name in column.asked or not name.startswith(_TEST_RUNNER))
    ]
    locks = [result.lock for result in column.cells if result.lock]
    overrides = {parse_requirement(pin).family for lock in locks for pin in lock.overrides}
    return Pins(
        column,
        pins,
        column.python,
        _variables(column),
        [pin for pin in pins if parse_requirement(pin.partition(" @ ")[0]).family in overrides],
        _conflicts(column, {name: one for name, one in versions.items() if name not in built}),
        standing.failing,
    )


def _variables(column: SuiteColumn) -> dict[str, str]:
    """A column's own variables, with its backend and those of the frameworks from `--set`."""
    variables = dict(column.given_variables)
    if column.lane.backend in column.lane.unusual:
        variables[BACKEND_VARIABLE] = column.lane.backend
    variables |= column.environment.variables
    return {name: shown_value(name, value) for name, value in variables.items()}


def _conflicts(column: SuiteColumn, versions: dict[str, str]) -> list[str]:
    """The project's requirements that a column's versions do not meet."""
    project = column.cells[0].cell.repro.project
    bounds = map(parse_requirement, project.requirements if project else ())
    # One with a marker may be for another Python or platform.
    held = (one for one in bounds if one.family in versions and not one.marker)
    return [str(one) for one in held if not one.public.allows(versions[one.family])]


def _locked(column: SuiteColumn) -> dict[str, str]:
    """The releases that a column's cells agree on, less those that are not on the user's index."""
    private: set[str] = set()
    if project := column.cells[0].cell.repro.project:
        private = {project.name, *project.elsewhere, *(one.name for one in project.distributions)}
    return {n: v.partition("+")[0] for n, v in column.packages.items() if n not in private}


def _distribution(name: str, versions: dict[str, str], typed: set[str]) -> str:
    """The name to install a package by. A CPU build that we chose goes by the full one's name."""
    installed = next((one for one in versions if one != name and family(one) == name), name)
    full_builds = {cpu: full for full, cpu in CPU_BUILDS.items()}
    return installed if installed in typed else full_builds.get(installed, installed)
