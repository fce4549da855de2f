"""The results as pandas frames."""

import warnings
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError
from harness.files import write_atomically
from harness.judge.result import Result
from harness.report.formats.json import cell_json, stored_path
from harness.report.model.command import rerun_command
from harness.report.model.grid import grids_of
from harness.report.model.logs import distinct_events
from harness.report.privacy import scrub, without_folders
from harness.store.results import Results, current_results
from harness.store.store import Store
from harness.text import printable

# All logs share the first number of rows, and each gets a share between the other two.
EVENT_ROWS, FEWEST_EVENT_ROWS, MOST_EVENT_ROWS = 200_000, 10, 2000

_WHICH = ["id", "repro", "variant", "environment", "backend", "device"]
_CELLS = [
    *_WHICH,
    *("role", "verdict", "reason", "signature", "matched", "attempts", "reproduced"),
    *("python", "keras", "tensorflow", "packages", "loaded", "as_of", "notes", "isolation"),
    *("gpu", "writer", "reference"),
    *("crowded", "wall_seconds", "cpu_seconds", "peak_memory_bytes", "command", "stdout", "stderr"),
    "started",
]
_METRICS = [*_WHICH, "verdict", "metric", "value", "unit", "low", "high", "samples", "crowded"]
_EVENTS = [
    *_WHICH,
    *("stream", "line", "kind", "level", "source", "message", "normalised", "count"),
    *("step", "total", "ms_per_step", "values"),
]
_CLAIMS = ["repro", "says", "status", "saw", "cells"]

Row = dict[str, Any]


class Frames:
    """Each frame is made when it is first read. Rows are in the order of the report's grids."""

    def __init__(self, results: Results) -> None:
        self.grids = {grid.repro.name: grid for grid in grids_of(results.cells)}
        self._results = [result for grid in self.grids.values() for result in grid.results]
        self._claims = results.claims

    @cached_property
    def cells(self) -> pd.DataFrame:
        """One row for each cell."""
        return pd.DataFrame(map(_cell_row, self._results), columns=_CELLS)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """One row for each metric of each cell: the median over attempts, and their spread."""
        rows = [row for result in self._results for row in _metric_rows(result)]
        return pd.DataFrame(rows, columns=_METRICS)

    @cached_property
    def events(self) -> pd.DataFrame:
        """One row for each distinct message of each log, and for each bar as it was last drawn.

        A row of kind `cut` counts the events that did not fit, or says that a log is missing.
        """
        share = EVENT_ROWS // max(1, 2 * len(self._results))
        limit = min(max(share, FEWEST_EVENT_ROWS), MOST_EVENT_ROWS)
        rows = [row for result in self._results for row in _event_rows(result, limit)]
        return pd.DataFrame(rows, columns=_EVENTS).astype(
            {"line": "Int64", "step": "Int64", "total": "Int64", "ms_per_step": "float64"}
        )

    @cached_property
    def claims(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self._claims), columns=_CLAIMS)

    def releases(self, repro_name: str) -> dict[str, str]:
        """A repro's environments in version order, each by its version if that tells it apart."""
        grid = self.grids[repro_name]
        names = list(dict.fromkeys(column.environment for column in grid.columns))
        packages = {result.cell.environment.name: result.packages for result in grid.results}
        for subject in grid.subjects:
            versions = [packages[name].get(subject, name) for name in names]
            if len(set(versions)) == len(names):
                return dict(zip(names, versions, strict=True))
        return {name: name for name in names}

    def to_csv(self, folder: Path | str) -> list[Path]:
        """Fit to be shared: scrubbed, and with logs named from the output folder."""
        paths = []
        for name in ("cells", "metrics", "events", "claims"):
            frame: pd.DataFrame = getattr(self, name)
            if name == "cells":
                logs = {log: frame[log].map(_log_name) for log in ("stdout", "stderr")}
                frame = frame.assign(**logs, command=frame["command"].map(without_folders))
            texts = frame.select_dtypes(exclude=["number", "bool"])
            safe = frame.assign(**{column: _as_texts(texts[column]) for column in texts.columns})
            paths.append(Path(folder) / f"{name}.csv")
            write_atomically(paths[-1], safe.to_csv(index=False))
        return paths


def frames_of(results: Results) -> Frames:
    return Frames(results)


def load_frames(path: Path) -> Frames:
    results = current_results(Store(path, warnings.warn))
    if not results.cells:
        raise InputError(f"{path}: there are no results in this folder. Run repro-matrix run first")
    return frames_of(results)


def _which(result: Result) -> Row:
    cell = result.cell
    names = (cell.id, cell.repro.name, cell.variant, cell.environment.name)
    return dict(zip(_WHICH, (*names, cell.backend, cell.device), strict=True))


def _cell_row(result: Result) -> Row:
    row = cell_json(result)
    versions = {name: row["packages"].get(name) for name in ("keras", "tensorflow")}
    return row | versions | {"command": rerun_command(result.cell)}


def _metric_rows(result: Result) -> Iterator[Row]:
    for name, value in result.judgement.metrics.items():
        samples = result.judgement.samples.get(name) or (value,)
        yield _which(result) | {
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
        log = _which(result) | {"stream": stream}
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


def _as_texts(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """A column of plain strings mostly repeats itself, so each is treated once."""
    if not isinstance(column.dtype, pd.StringDtype):
        return column.map(_as_text)
    return column.map({value: _field(value) for value in column.dropna().unique()})


def _as_text(value: object) -> object:
    if isinstance(value, dict):
        value = " ".join(f"{name}={item}" for name, item in value.items())
    elif isinstance(value, list | tuple):
        value = "\n".join(value)
    return _field(value) if isinstance(value, str) else value


@lru_cache(maxsize=8192)
def _field(value: str) -> str:
    """A spreadsheet runs a field that starts like a formula, unless a quote comes first."""
    text = scrub(printable(value))
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
