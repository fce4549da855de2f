"""The columns of a table of tests: what each is called, and which releases follow each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from packaging.version import Version

from harness.frameworks.names import proper_name
from harness.frameworks.packages import HEADLINE, NO_BACKEND
from harness.frameworks.variables import framework_variables
from harness.judge.result import Result
from harness.plan.cell import Cell, Lane
from harness.report.model.places import lane_in_a_list, lane_order
from harness.report.model.versions import name_order, version_order
from harness.spec.assignments import recorded_values, shown_value
from harness.spec.environment import Environment
from harness.spec.requirements import Requirement
from harness.text import listed


@dataclass(frozen=True, eq=False)
class SuiteColumn:
    """One environment in one lane, with the cells that ran there."""

    environment: Environment
    lane: Lane
    cells: tuple[Result, ...]
    # The versions on which all of its cells agree.
    packages: dict[str, str]
    # The package whose releases are compared, and its version here. Either may be unknown.
    package: str | None = None
    version: str | None = None
    # The other packages and the variables that it asks for beside that release.
    extras: tuple[str, ...] = ()
    # Whether other columns do without some of those, so that it is no plain release.
    is_alternative: bool = False
    # Equal for the columns that differ in their release alone.
    series: tuple[object, ...] = ()
    # Unique in its lane: `TensorFlow 2.17.0 with tf-keras`.
    name: str = ""
    # The lane in words, unless that goes without saying.
    lane_name: str = ""
    # Short lines to stand above the column: `2.17.0` and `+tf-keras`.
    heading: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """Its name and its lane, which no other column has."""
        return f"{self.name} on {self.lane_name}" if self.lane_name else self.name

    @property
    def asked(self) -> dict[str, Requirement]:
        """The releases that the user named for it, by package. A file names none."""
        # One with no argument was made from the suite's own dependencies.
        is_named = self.environment.names_releases and self.environment.argument
        return {one.family: one for one in self.environment.parsed_requirements if is_named}

    @property
    def release(self) -> Version | None:
        unknown, version = version_order(self.version)
        return None if unknown else version

    @property
    def python(self) -> str:
        """Its Python, such as `3.11`. Empty if that is unknown, or its files did not agree."""
        pythons = {".".join((result.python or "").split(".")[:2]) for result in self.cells}
        return pythons.pop() if len(pythons) == 1 else ""

    @property
    def given_variables(self) -> dict[str, str]:
        """The frameworks' variables that all its cells had from `--set`."""
        first, *others = (variables_set(result.cell) for result in self.cells)
        return {
            name: first[name]
            for name in framework_variables(first)
            if all(other.get(name) == first[name] for other in others)
        }

    def precedes(self, other: "SuiteColumn") -> bool:
        """Whether going from this column to the other is an upgrade, with the same extras."""
        ours, theirs = self.release, other.release
        return self.series == other.series and bool(ours and theirs and ours < theirs)


def variables_set(cell: Cell) -> dict[str, str]:
    """The variables that `--set` gave a cell, with their values as they may be shown."""
    words = (word.partition("=") for flag, word in pairwise(cell.flags) if flag == "--set")
    return {name: value for name, _, value in words}


def columns_of(results: Sequence[Result]) -> list[SuiteColumn]:
    """The columns by lane, oldest release first. An alternative follows its plain release."""
    columns = [
        SuiteColumn(cells[0].cell.environment, lane, tuple(cells), _agreed_versions(cells))
        for (_, lane), cells in _by_place(results).items()
    ]
    package = _compared_package(columns)
    lanes = sorted({column.lane for column in columns}, key=lane_order)
    described: list[SuiteColumn] = []
    for lane in lanes:
        lane_name = lane_in_a_list(lane) if len(lanes) > 1 or lane.unusual else ""
        own = [replace(column, lane_name=lane_name) for column in columns if column.lane == lane]
        described += sorted(_described(own, package), key=_position)
    return described


def _position(column: SuiteColumn) -> tuple[object, ...]:
    return version_order(column.version), column.is_alternative, name_order(column.name)


def _by_place(results: Sequence[Result]) -> dict[tuple[str, Lane], list[Result]]:
    """The cells by environment and lane. A file that uses no framework counts in every lane."""
    places: dict[tuple[str, Lane], list[Result]] = {}
    for result in results:
        places.setdefault((result.cell.environment.name, result.cell.lane), []).append(result)
    for name, lane in list(places):
        if lane.backend == NO_BACKEND:
            others = [cells for at, cells in places.items() if at[0] == name and at[1] != lane]
            others = [cells for cells in others if cells[0].cell.backend != NO_BACKEND]
            for cells in others:
                cells += places[name, lane]
            if others:
                del places[name, lane]
    return places


def _agreed_versions(cells: Sequence[Result]) -> dict[str, str]:
    """Versions by package. One that two files of a column had in different versions is left out."""
    resolved = [result for result in cells if result.lock or result.observation]
    seen: dict[str, set[str]] = {}
    for result in resolved or cells:
        for name, version in result.packages.items():
            seen.setdefault(name, set()).add(version)
    return {name: versions.pop() for name, versions in seen.items() if len(versions) == 1}


def _compared_package(columns: Sequence[SuiteColumn]) -> str | None:
    """The package that best tells the columns apart, at best one that they all ask for."""
    resolved = [c for c in columns if any(r.lock or r.observation for r in c.cells)] or columns
    asks = [asked for column in columns if (asked := column.asked)]
    named = list(dict.fromkeys(name for asked in asks for name in asked))
    named.sort(key=lambda name: name not in HEADLINE)
    by_all = [name for name in named if all(name in asked for asked in asks)]
    for names in (by_all, named, HEADLINE):
        if known := [name for name in names if all(name in c.packages for c in resolved)]:
            return max(known, key=lambda name: len({c.packages[name] for c in resolved}))
    return None


def _described(columns: Sequence[SuiteColumn], package: str | None) -> list[SuiteColumn]:
    """The columns of one lane, each with its release, its extras and its name."""
    asks = [asked for column in columns if package in (asked := column.asked)]
    # A framework that every column names is part of the release, such as the backend under Keras.
    usual = {name for name in HEADLINE if all(name in asked for asked in asks)} | {package}
    extras = [_extras(column, package, usual) for column in columns]
    # Runs into one folder may differ in `--set`, which no environment's name shows.
    given = [[f"{n}={value}" for n, value in c.given_variables.items()] for c in columns]
    for own, words in zip(extras, given, strict=True):
        own |= {word: word for word in words if not all(word in other for other in given)}
    shared = set.intersection(*(set(own) for own in extras))
    has_plain = any(set(own) == shared for own in extras)
    described = []
    for column, own in zip(columns, extras, strict=True):
        column = replace(
            column,
            package=package,
            version=column.packages.get(package or ""),
            extras=tuple(own.values()),
            is_alternative=has_plain and set(own) != shared,
            series=(column.lane, frozenset(own)),
        )
        described.append(replace(column, name=_name(column)))
    uses = Counter(column.name for column in described)
    named = [
        replace(c, name=f"{c.name} ({c.environment.name})") if uses[c.name] > 1 else c
        for c in described
    ]
    brief = [_heading(column, column.extras[:1]) for column in named]
    if len(set(brief)) < len(brief):
        brief = [_heading(column, column.extras) for column in named]
    return [replace(column, heading=lines) for column, lines in zip(named, brief, strict=True)]


def _extras(column: SuiteColumn, package: str | None, usual: set[str | None]) -> dict[str, str]:
    """What a column asks for beside its release. The keys leave out the packages' versions."""
    asked = column.asked
    others = asked.items() if package in asked else ()
    variables = recorded_values(column.environment.variables)
    settings = {f"{n}={value}": f"{n}={shown_value(n, value)}" for n, value in variables.items()}
    packages = {name: str(requirement) for name, requirement in others if name not in usual}
    return packages | settings


def _name(column: SuiteColumn) -> str:
    environment = column.environment.name
    if not (column.package and column.version):
        return environment
    release = f"{proper_name(column.package)} {column.version}"
    beside = f" with {listed(column.extras)}" if column.extras else ""
    if column.package in column.asked:
        return release + beside
    # Whatever else such an environment holds is not known here, so it keeps its own name.
    return f"{environment} ({release}{beside})"


def _heading(column: SuiteColumn, extras: Sequence[str]) -> tuple[str, ...]:
    lane = [column.lane_name] if column.lane_name else []
    if not column.version or column.environment.name in column.name:
        return column.environment.name, *lane
    return column.version, *(f"+{extra}" for extra in extras), *lane
