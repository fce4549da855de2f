"""The results as pandas frames. pandas is imported only when a frame is first read."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.errors import InputError
from harness.files import write_atomically
from harness.frameworks.packages import ALWAYS_REPORTED
from harness.judge.result import Result
from harness.report.formats.json import cell_json
from harness.report.formats.spreadsheet import csv_field
from harness.report.formats.suites.frame import TEST_COLUMNS, rows_of_tests
from harness.report.model.command import rerun_command
from harness.report.model.grid import grids_of
from harness.report.model.logs import distinct_events
from harness.report.model.suites.summary import summaries_of
from harness.report.privacy import stored_path, without_folders
from harness.store.results import Results, current_results
from harness.store.store import Store
from harness.text import counted

if TYPE_CHECKING:
    import pandas as pd

# The rows of `events` are divided evenly among the logs, within these bounds for each log.
EVENT_ROWS, FEWEST_EVENT_ROWS, MOST_EVENT_ROWS = 200_000, 10, 2000

_IDENTITY = ["id", "repro", "variant", "environment", "backend", "device"]
_CELLS = [
    *_IDENTITY,
    *("role", "verdict", "reason", "signature", "matched", "attempts", "reproduced"),
    *("python", *ALWAYS_REPORTED, "packages", "loaded", "as_of", "notes", "isolation"),
    *("gpu", "writer", "reference"),
    *("crowded", "wall_seconds", "cpu_seconds", "peak_memory_bytes", "command", "stdout", "stderr"),
    "started",
]
_METRICS = [*_IDENTITY, "verdict", "metric", "value", "unit", "low", "high", "samples", "crowded"]
_EVENTS = [
    *_IDENTITY,
    *("stream", "line", "kind", "level", "source", "message", "normalised", "count"),
    *("step", "total", "ms_per_step", "values"),
]
_CLAIMS = ["repro", "says", "status", "saw", "cells"]

Row = dict[str, Any]


class Frames:
    """Results as five pandas DataFrames: `cells`, `metrics`, `events`, `claims` and `tests`.

    A cell is one run of a script: one variant, in one environment, on one backend and device.
    Its `id` joins all but `claims`. Rows are grouped by script and variant, with the oldest
    release first, so they can be plotted as they are:

        frames = harness.load_results("reports")
        frames.cells[["environment", "keras", "verdict"]]
        frames.metrics.query("metric == 'step_ms'").plot(x="environment", y="value")

    Each frame is made when it is first read, and then kept.
    """

    def __init__(self, results: Results) -> None:
        self.grids = {grid.repro.name: grid for grid in grids_of(results.cells)}
        self._results = [result for grid in self.grids.values() for result in grid.results]
        self._claims = results.claims

    def __repr__(self) -> str:
        size = f"{counted(len(self._results), 'cell')} of {counted(len(self.grids), 'repro')}"
        return f"<Frames: {size}; read .cells, .metrics, .events, .claims or .tests>"

    @cached_property
    def cells(self) -> pd.DataFrame:
        """One row for each cell: its verdict, versions and logs, and the command that reruns it."""
        return _frame(map(_cell_row, self._results), _CELLS)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """One row for each metric of each cell: the median over attempts, and their spread."""
        rows = [row for result in self._results for row in _metric_rows(result)]
        return _frame(rows, _METRICS)

    @cached_property
    def events(self) -> pd.DataFrame:
        """One row for each distinct message of each log, and for each progress bar's last state.

        A row of kind `cut` counts the events that did not fit, or says that a log is missing.
        """
        share = EVENT_ROWS // max(1, 2 * len(self._results))
        limit = min(max(share, FEWEST_EVENT_ROWS), MOST_EVENT_ROWS)
        rows = [row for result in self._results for row in _event_rows(result, limit)]
        return _frame(rows, _EVENTS).astype(
            {"line": "Int64", "step": "Int64", "total": "Int64", "ms_per_step": "float64"}
        )

    @cached_property
    def claims(self) -> pd.DataFrame:
        """One row for each claim in a script's header: confirmed, refuted or untested."""
        return _frame(map(asdict, self._claims), _CLAIMS)

    @cached_property
    def tests(self) -> pd.DataFrame:
        """One row for each test of a suite in each column, even where it did not run.

        `frames.tests.pivot(index="test", columns="column", values="state")` is the report's table.
        """
        return _frame(rows_of_tests(summaries_of(self._results)), TEST_COLUMNS)

    def releases(self, repro_name: str) -> dict[str, str]:
        """A short label for each of a repro's environments, by name and in version order.

        The labels are one package's versions if those all differ, and otherwise the names.
        """
        grid = self.grids[repro_name]
        names = list(dict.fromkeys(column.environment for column in grid.columns))
        packages = {result.cell.environment.name: result.packages for result in grid.results}
        # A version alone would pass an environment with variables off as the plain release.
        packages |= {
            r.cell.environment.name: {} for r in grid.results if r.cell.environment.variables
        }
        for subject in grid.subjects:
            versions = [packages[n].get(subject, n.removeprefix(f"{subject}-")) for n in names]
            if len(set(versions)) == len(names):
                return dict(zip(names, versions, strict=True))
        return {name: name for name in names}

    def to_csv(self, folder: Path | str) -> list[Path]:
        """Write the frames as CSV files in `folder`, and return their paths.

        The files can be shared: home folders and secrets are removed, and the paths of logs are
        relative to the output folder. `tests` is written if there are any, without `details`.
        """
        paths = []
        has_tests = any(result.cell.repro.suite for result in self._results)
        for name in ["cells", "metrics", "events", "claims"] + ["tests"] * has_tests:
            frame: pd.DataFrame = getattr(self, name)
            if name == "tests":
                frame = frame.drop(columns="details")
            if name == "cells":
                logs = {log: frame[log].map(_log_name) for log in ("stdout", "stderr")}
                frame = frame.assign(**logs, command=frame["command"].map(without_folders))
            texts = frame.select_dtypes(exclude=["number", "bool"])
            safe = frame.assign(**{column: _as_texts(texts[column]) for column in texts.columns})
            paths.append(Path(folder) / f"{name}.csv")
            write_atomically(paths[-1], safe.to_csv(index=False))
        return paths


def load_frames(path: Path) -> Frames:
    """The newest result of every cell in an output folder. Raises InputError if there is none."""
    results = current_results(Store(path, warnings.warn))
    if not results.cells:
        raise InputError(f"{path}: there are no results in this folder. Run repro-matrix run first")
    return Frames(results)


def _frame(rows: Iterable[Row | tuple[object, ...]], columns: list[str]) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)


def _identity(result: Result) -> Row:
    """The columns that say which cell a row is about."""
    cell = result.cell
    names = (cell.id, cell.repro.name, cell.variant, cell.environment.name)
    return dict(zip(_IDENTITY, (*names, cell.backend, cell.device), strict=True))


def _cell_row(result: Result) -> Row:
    row = cell_json(result, with_tests=False)
    versions = {name: row["packages"].get(name) for name in ALWAYS_REPORTED}
    return row | versions | {"command": rerun_command(result.cell)}


def _metric_rows(result: Result) -> Iterator[Row]:
    for name, value in result.judgement.metrics.items():
        samples = result.judgement.samples.get(name) or (value,)
        yield _identity(result) | {
            "verdict": result.verdict,
            "metric": name,
            "value": value,
            "unit": result.cell.repro.units.get(name, ""),
            "low": min(samples),
            "high": max(samples),
            "samples": len(samples),
            "crowded": bool(result.observation and result.observation.crowded),
        }


def _event_rows(result: Result, limit: int) -> Iterator[Row]:
    for stream, path in (("stdout", result.stdout), ("stderr", result.stderr)):
        if path is None:
            continue
        log = _identity(result) | {"stream": stream}
        try:
            kept, left_out = distinct_events(path, limit)
        except OSError as error:
            yield log | {"kind": "cut", "message": f"cannot be read: {error.strerror}", "count": 0}
            continue
        for repeated in kept:
            row, bar = vars(repeated.event), repeated.event.progress
            progress = vars(bar) if bar else {}
            extras = {"normalised": repeated.event.normalised, "count": repeated.count}
            yield log | row | progress | extras
        if left_out:
            yield log | {"kind": "cut", "message": "more events are in the log", "count": left_out}


def _log_name(path: object) -> str | None:
    return stored_path(path) if isinstance(path, str) else None


def _as_texts(column: pd.Series[Any]) -> pd.Series[Any]:
    """A column as CSV fields. Strings mostly repeat, so each distinct one is converted once."""
    import pandas as pd

    if not isinstance(column.dtype, pd.StringDtype):
        return column.map(_as_text)
    return column.map({value: csv_field(value) for value in column.dropna().unique()})


def _as_text(value: object) -> object:
    if isinstance(value, dict):
        value = " ".join(f"{name}={item}" for name, item in value.items())
    elif isinstance(value, list | tuple):
        value = "\n".join(value)
    return csv_field(value) if isinstance(value, str) else value
