"""A repro's metrics as charts across releases: all the geometry, for charts.html to draw."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from harness.judge.costs import metric_kind
from harness.judge.result import Result
from harness.report.frames import Frames
from harness.report.model.places import column_of
from harness.text import number, shortened

MAX_CHARTS, MAX_SERIES, MAX_TABLE_ROWS, MAX_RELEASES, MAX_CONSTANTS = 8, 6, 16, 24, 12
# The plot's edges, in the drawing's own units.
LEFT, RIGHT, TOP, BOTTOM = 52, 352, 10, 140
# Values further apart than this factor get a logarithmic axis.
WIDE_RANGE = 100

_SHAPES = "●■▲◆▼★"


@dataclass(frozen=True)
class Point:
    """One cell's value of a metric: the median of its attempts, and their range."""

    cell: str
    value: float
    low: float
    high: float
    samples: int
    # A timing that was taken while other cells ran.
    crowded: bool
    failed: bool

    @property
    def text(self) -> str:
        spread = f" ({number(self.low)} to {number(self.high)}, n={self.samples})"
        marks = "*" * self.crowded + "†" * self.failed
        return number(self.value) + marks + (spread if self.samples > 1 else "")


@dataclass
class Series:
    """One line of a chart: a variant in one lane, across releases."""

    name: str
    # One for each release, or None.
    points: list[Point | None]
    # The marker's character. Empty for a series that is only in the table.
    shape: str = ""
    # SVG paths for the line and for the bars that show each point's range.
    line: str = ""
    spread: str = ""
    # Where each marker is, and whether it is hollow.
    markers: list[tuple[int, int, bool]] = field(default_factory=list)


@dataclass(frozen=True)
class Chart:
    """One metric across releases."""

    metric: str
    unit: str
    # The labels of the x and the y axis, each with its position.
    releases: list[tuple[int, str]]
    ticks: list[tuple[int, str]]
    logarithmic: bool
    series: list[Series]
    # Whether any point is marked so.
    crowded: bool
    failed: bool
    # Sentences on what the chart does not show.
    left_out: list[str]


@dataclass(frozen=True)
class Charts:
    """A repro's charts, its metrics that never vary, and the names of those with no room."""

    charts: list[Chart]
    constants: list[str]
    left_out: list[str]


def charts_for(frames: Frames, repro_name: str) -> Charts | None:
    """The charts of one repro. None if it has no metrics."""
    grid, metrics = frames.grids[repro_name], frames.metrics
    # An unavailable cell may have measured another backend or device than it is filed under.
    own = metrics[(metrics["repro"] == repro_name) & (metrics["verdict"] != "unavailable")]
    by_metric: dict[str, list[dict[Any, Any]]] = {}
    for row in own.to_dict("records"):
        by_metric.setdefault(row["metric"], []).append(row)
    if not by_metric:
        return None
    constants = [name for name, rows in by_metric.items() if _never_varies(rows)]
    varying = [name for name in by_metric if name not in constants]
    lines = {result.cell.id: _line_name(result) for result in grid.results}
    labels = frames.releases(repro_name)
    return Charts(
        [_chart(by_metric[name], lines, labels) for name in varying[:MAX_CHARTS]],
        [_constant(by_metric[name][0]) for name in constants[:MAX_CONSTANTS]],
        varying[MAX_CHARTS:] + constants[MAX_CONSTANTS:],
    )


def _line_name(result: Result) -> str:
    """The name of a cell's line, which joins cells that differ in their release alone."""
    name, variables = result.cell.variant, result.cell.environment.variables_in_words
    return column_of(result).describe(f"{name}, {variables}" if variables else name)


def _never_varies(rows: Sequence[dict[Any, Any]]) -> bool:
    return len({repr(row[key]) for row in rows for key in ("value", "low", "high")}) == 1


def _is_timing(row: dict[Any, Any]) -> bool:
    name, unit = row["metric"], row["unit"]
    return metric_kind(name, {name: unit} if unit else {}) == "time"


def _constant(row: dict[Any, Any]) -> str:
    text = f"{row['metric']} = {number(row['value'])} {row['unit']}".strip()
    return text + " (taken while other cells ran)" * (row["crowded"] and _is_timing(row))


def _chart(rows: list[dict[Any, Any]], lines: dict[str, str], labels: dict[str, str]) -> Chart:
    measured = {row["environment"] for row in rows}
    every = [name for name in labels if name in measured]
    shown = _thinned(every)
    timing = _is_timing(rows[0])
    points: dict[str, dict[str, Point]] = {}
    for row in rows:
        if row["environment"] in shown:
            name = lines[row["id"]]
            points.setdefault(name, {})[row["environment"]] = Point(
                cell=row["id"],
                value=row["value"],
                low=row["low"],
                high=row["high"],
                samples=row["samples"],
                crowded=timing and row["crowded"],
                failed=row["verdict"] == "failed",
            )
    series = [Series(name, list(map(own.get, shown))) for name, own in points.items()]
    listed, drawn = series[:MAX_TABLE_ROWS], series[:MAX_SERIES]
    ends = [v for s in drawn for p in s.points if p for v in (p.value, p.low, p.high)]
    height, ticks, logarithmic = _axis([value for value in ends if math.isfinite(value)])
    step = (RIGHT - LEFT) / len(shown)
    xs = [round(LEFT + step * (index + 0.5)) for index in range(len(shown))]
    for index, one in enumerate(drawn):
        # Series with equal values would hide each other.
        shift = round((index - (len(drawn) - 1) / 2) * min(2, step / (3 * len(drawn))))
        one.shape = _SHAPES[index]
        _draw(one, [x + shift for x in xs], height)
    notes = (
        (len(shown) < len(every), f"{len(shown)} of {len(every)} releases are shown."),
        (len(drawn) < len(series), f"{len(drawn)} of {len(series)} series are drawn."),
        (len(listed) < len(series), f"The table lists {len(listed)}; metrics.csv has all."),
        (not all(map(math.isfinite, ends)), "NaN and infinite values are only in the table."),
    )
    in_table = [point for one in listed for point in one.points if point]
    return Chart(
        metric=rows[0]["metric"],
        unit=rows[0]["unit"],
        releases=[(x, shortened(labels[name], 40)) for x, name in zip(xs, shown, strict=True)],
        ticks=[(height(value), number(value, digits=3)) for value in ticks],
        logarithmic=logarithmic,
        series=listed,
        crowded=any(point.crowded for point in in_table),
        failed=any(point.failed for point in in_table),
        left_out=[note for applies, note in notes if applies],
    )


def _thinned(names: list[str]) -> list[str]:
    """At most MAX_RELEASES of the names, evenly spaced, with both ends kept."""
    if len(names) <= MAX_RELEASES:
        return names
    return [names[i * (len(names) - 1) // (MAX_RELEASES - 1)] for i in range(MAX_RELEASES)]


def _axis(values: list[float]) -> tuple[Callable[[float], int], list[float], bool]:
    """The y axis: a function from value to position, the ticks, and whether it is logarithmic.

    A linear axis includes zero, so that noise does not look like a change.
    """
    low, high = min(values, default=0), max(values, default=0)
    logarithmic = low > 0 and high / low > WIDE_RANGE
    if not logarithmic:
        low, high = min(low, 0), max(high, 0)
    middle = math.sqrt(low) * math.sqrt(high) if logarithmic else low / 2 + high / 2

    def scaled(value: float) -> float:
        # Halved, so that the span of two huge values is still finite.
        return math.log10(value) if logarithmic else value / 2

    def height(value: float) -> int:
        share = (scaled(value) - scaled(low)) / ((scaled(high) - scaled(low)) or 1)
        return round(BOTTOM - share * (BOTTOM - TOP))

    return height, sorted({low, middle, high}), logarithmic


def _draw(series: Series, xs: list[int], height: Callable[[float], int]) -> None:
    """Fill in a series' paths and markers. The line breaks wherever a release has no value."""
    placed = [
        (x, point) if point and math.isfinite(point.value) else None
        for x, point in zip(xs, series.points, strict=True)
    ]
    for _, run in groupby(placed, bool):
        for index, (x, point) in enumerate(filter(None, run)):
            series.line += f"{'L' if index else 'M'}{x} {height(point.value)}"
            series.markers.append((x, height(point.value), point.crowded))
            if point.low < point.high and math.isfinite(point.high - point.low):
                series.spread += f"M{x - 2} {height(point.low)}h4h-2V{height(point.high)}h-2h4"
