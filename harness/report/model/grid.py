"""One repro's cells, laid out as variants by columns in version order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from harness.frameworks.packages import HEADLINE, NO_BACKEND
from harness.judge.result import Result
from harness.spec.repro import Repro
from harness.spec.requirements import parse_requirement


class Column(NamedTuple):
    environment: str
    backend: str
    device: str
    writer: str = ""

    @property
    def unusual(self) -> list[str]:
        """Its backend and device, unless they go without saying."""
        usual = ("tensorflow", NO_BACKEND, "cpu")
        return [part for part in (self.backend, self.device) if part not in usual]


@dataclass(frozen=True, eq=False)
class Grid:
    repro: Repro
    columns: list[Column]
    # Variants in the header's order, each with its cells in the order of the columns.
    rows: dict[str, dict[Column, Result]]
    # The packages whose versions can name a column, most telling first.
    subjects: list[str]

    @property
    def results(self) -> list[Result]:
        return [result for row in self.rows.values() for result in row.values()]


def column_of(result: Result) -> Column:
    cell, writer = result.cell, result.cell.written_in
    return Column(cell.environment.name, cell.backend, cell.device, writer.name if writer else "")


def name_order(name: str) -> list[str]:
    """keras-3.9.0 before keras-3.10.0."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def grids_of(results: Iterable[Result]) -> list[Grid]:
    by_repro: dict[str, list[Result]] = {}
    for result in results:
        by_repro.setdefault(result.cell.repro.name, []).append(result)
    return [grid_of(own[0].cell.repro, own) for _, own in sorted(by_repro.items())]


def grid_of(repro: Repro, results: Iterable[Result]) -> Grid:
    own = [result for result in results if result.cell.repro.name == repro.name]
    subjects = _subjects(repro, own)
    versions: dict[str, dict[str, str]] = {}
    for result in own:
        versions.setdefault(result.cell.environment.name, {}).update(result.packages)

    def position(column: Column) -> tuple[object, ...]:
        releases = [version_order(versions[column.environment].get(name)) for name in subjects]
        return (
            releases,
            column.environment,
            column.backend != "tensorflow",
            column[:3],
            name_order(column.writer),
        )

    columns = sorted(set(map(column_of, own)), key=position)
    cells = {(result.cell.variant, column_of(result)): result for result in own}
    rows = {v: {c: cells[v, c] for c in columns if (v, c) in cells} for v in repro.variants}
    return Grid(repro, columns, {variant: row for variant, row in rows.items() if row}, subjects)


@lru_cache(maxsize=1024)
def version_order(text: str | None) -> tuple[bool, Version]:
    """Unknown versions go last: they are mostly a `latest` that could not be resolved."""
    try:
        return False, Version(text or "")
    except InvalidVersion:
        return True, Version("0")


def _subjects(repro: Repro, results: Sequence[Result]) -> list[str]:
    declared = [parse_requirement(text).family for text in repro.dependencies]
    environments = {r.cell.environment.name: r.cell.environment for r in results}.values()
    asked = [
        requirement.family
        for e in environments
        if e.names_releases
        for requirement in e.parsed_requirements
    ]
    names = [n for group in (declared, asked) for n in HEADLINE if n in group]
    resolved = [result.packages for result in results if result.lock or result.observation]
    return [
        name
        for name in dict.fromkeys([*names, *asked, *declared, *HEADLINE])
        if any(name in packages for packages in resolved or [r.packages for r in results])
        and all(name in packages for packages in resolved)
    ]
