"""One repro's cells, laid out with a row for each variant and columns in version order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness.frameworks.packages import HEADLINE
from harness.judge.result import Result
from harness.report.model.places import Column, column_of, lane_order
from harness.report.model.versions import name_order, version_order
from harness.spec.repro import Repro
from harness.spec.requirements import parse_requirement

# One variant's cells, in the order of the grid's columns.
Row = dict[Column, Result]


@dataclass(frozen=True, eq=False)
class Grid:
    """The results of one repro, by variant and column."""

    repro: Repro
    columns: list[Column]
    # By variant, in the header's order. A variant with no cell has no row.
    rows: dict[str, Row]
    # The packages whose versions can name a column, with the most relevant first.
    subjects: list[str]

    @property
    def results(self) -> list[Result]:
        return [result for row in self.rows.values() for result in row.values()]

    def rows_with_role(self, role: str) -> dict[str, Row]:
        variants = self.repro.variants
        return {name: row for name, row in self.rows.items() if variants[name].role == role}

    def row_label(self, variant: str) -> str:
        """A variant's name, and its role unless it should show the bug: `cast (workaround)`."""
        role = self.repro.variants[variant].role
        return variant if role == "repro" else f"{variant} ({role})"


def grids_of(results: Iterable[Result]) -> list[Grid]:
    """A grid for each repro among the results, in the order of their names."""
    by_repro: dict[str, list[Result]] = {}
    for result in results:
        by_repro.setdefault(result.cell.repro.name, []).append(result)
    return [grid_of(own[0].cell.repro, own) for _, own in sorted(by_repro.items())]


def script_grids_of(results: Iterable[Result]) -> list[Grid]:
    """The grids of the repros that are scripts. Files of tests are summed up together instead."""
    return grids_of(result for result in results if not result.cell.repro.suite)


def grid_of(repro: Repro, results: Iterable[Result]) -> Grid:
    """The grid of one repro. Results of other repros are ignored."""
    own = [result for result in results if result.cell.repro.name == repro.name]
    subjects = _subjects(repro, own)
    versions: dict[str, dict[str, str]] = {}
    for result in own:
        versions.setdefault(result.cell.environment.name, {}).update(result.packages)

    variables = {r.cell.environment.name: r.cell.environment.variables_in_words for r in own}

    def position(column: Column) -> tuple[object, ...]:
        releases = [version_order(versions[column.environment].get(name)) for name in subjects]
        rest = column.environment, lane_order(column.lane), name_order(column.writer)
        # Columns with variables come after the plain releases, so that they split no range.
        return variables[column.environment], releases, *rest

    cells = {(result.cell.variant, column_of(result)): result for result in own}
    columns = sorted({column for _, column in cells}, key=position)
    rows = {v: {c: cells[v, c] for c in columns if (v, c) in cells} for v in repro.variants}
    return Grid(repro, columns, {variant: row for variant, row in rows.items() if row}, subjects)


def _subjects(repro: Repro, results: Sequence[Result]) -> list[str]:
    """The packages that every resolved environment has, frameworks that were asked for first."""
    declared = [parse_requirement(text).family for text in repro.dependencies]
    environments = {r.cell.environment.name: r.cell.environment for r in results}.values()
    asked = [
        requirement.family
        for environment in environments
        if environment.names_releases
        for requirement in environment.parsed_requirements
    ]
    frameworks = [name for group in (declared, asked) for name in HEADLINE if name in group]
    resolved = [result.packages for result in results if result.lock or result.observation]
    return [
        name
        for name in dict.fromkeys([*frameworks, *asked, *declared, *HEADLINE])
        if any(name in packages for packages in resolved or [r.packages for r in results])
        and all(name in packages for packages in resolved)
    ]
