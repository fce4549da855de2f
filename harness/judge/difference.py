"""How a cell's arrays and metrics differ from those of its reference."""

import io
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.files import human_size
from harness.judge.arrays import MAX_ARRAY_BYTES
from harness.judge.costs import metric_kind
from harness.spec.comparison import Undecided
from harness.spec.matrix import matching
from harness.spec.repro import Settings, Tolerance

Array = NDArray[Any]


@dataclass(frozen=True)
class Outputs:
    """What one run of a script gave to be compared: its array files and its metrics."""

    files: Mapping[str, bytes]
    metrics: Mapping[str, float]


@dataclass(frozen=True)
class Difference:
    """How far a cell's outputs are from its reference's."""

    # The largest absolute difference. Infinite for another shape, or for a NaN on one side.
    largest: float
    # A line for each array or metric that is outside the tolerance, the largest first.
    lines: list[str]
    # The names of what was compared, with a remark on each that holds no number.
    compared: list[str]


def compare(
    own: Outputs, reference: Outputs, settings: Settings, units: Mapping[str, str]
) -> Difference:
    """The difference between a cell's outputs and its reference's.

    Raises Undecided unless both sides gave all that is to be compared.
    """
    ours, theirs = (_values_to_compare(side, settings.compare, units) for side in (own, reference))
    for who, side, other in (("the script", ours, theirs), ("the reference", theirs, ours)):
        if missing := sorted(other.keys() - side.keys()):
            raise Undecided(f"{who} did not give {', '.join(missing[:3])}, which is to be compared")
    for pattern in settings.compare:
        if not any(_is_named((pattern,), name) for name in ours):
            raise Undecided(f"no array or metric is named {pattern!r}")
    if not ours:
        raise Undecided("nothing to compare: save a new .npy or .npz file, or print a METRIC")
    found = [_difference(name, ours[name], theirs[name], settings.tolerance) for name in ours]
    found.sort(key=lambda pair: -pair[0])
    compared = [name + _remark(values) for name, values in ours.items()]
    return Difference(found[0][0], [line for _, line in found if line], compared)


def _remark(values: Array) -> str:
    """Why it would mean little that both sides have these values. Usually empty."""
    if not values.size:
        return " (empty)"
    return " (all NaN)" if np.isnan(values).all() else ""


def _is_named(patterns: tuple[str, ...], name: str) -> bool:
    """Whether a pattern names this value. `out.npz:key` is also `out.npz`, `out` and `key`."""
    file, _, member = name.partition(":")
    spellings = {name, file, member, file.removesuffix(".npy").removesuffix(".npz")} - {""}
    return any(matching(patterns, spelling) for spelling in spellings)


def _values_to_compare(
    side: Outputs, patterns: tuple[str, ...], units: Mapping[str, str]
) -> dict[str, Array]:
    """The arrays and metrics that the patterns name. With no patterns, all but the costs."""
    values = {
        name: np.array(value)
        for name, value in side.metrics.items()
        if patterns or not metric_kind(name, units)
    }
    for name, data in side.files.items():
        if name.endswith(".npz") or _is_named(patterns, name):
            values.update(_load(name, data))
    return {name: value for name, value in values.items() if _is_named(patterns, name)}


def _load(name: str, data: bytes) -> Iterator[tuple[str, Array]]:
    """The arrays in one `.npy` or `.npz` file, by name."""
    too_large = Undecided(f"{name} is empty, or past the limit of {human_size(MAX_ARRAY_BYTES)}")
    if not data:
        raise too_large
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            yield name, loaded
            return
        if sum(member.file_size for member in loaded.zip.infolist()) > MAX_ARRAY_BYTES:
            raise too_large
        yield from ((f"{name}:{member}", np.asarray(loaded[member])) for member in loaded.files)
    except Undecided:
        raise
    # NumPy, zipfile and zlib each have errors of their own for a damaged file.
    except Exception:
        raise Undecided(f"{name} is damaged or holds pickled objects, so is not read") from None


def _difference(name: str, ours: Array, theirs: Array, tolerance: Tolerance) -> tuple[float, str]:
    """The largest gap between two arrays, and a line about it if any is outside the tolerance."""
    for array in (ours, theirs):
        if array.dtype.kind not in "biufc":
            raise Undecided(f"{name} holds {array.dtype}, not numbers: save it as float32")
    if ours.shape != theirs.shape:
        return math.inf, f"{name} has shape {ours.shape}, and the reference {theirs.shape}"
    wide = np.result_type(ours, theirs, np.float64)
    left, right = ours.astype(wide).ravel(), theirs.astype(wide).ravel()
    with np.errstate(all="ignore"):
        same = (left == right) | (np.isnan(left) & np.isnan(right))
        gaps = np.abs(left - right)
        gaps = np.where(same, 0, np.where(np.isnan(gaps), math.inf, gaps))
        outside = ~np.isclose(left, right, tolerance.rtol, tolerance.atol, equal_nan=True)
    largest = float(gaps.max(initial=0))
    if not outside.any():
        return largest, ""
    worst = int(np.argmax(np.where(outside, gaps, -1)))
    line = f"{name} differs by {gaps[worst]:.3g}: {left[worst]:.7g} against {right[worst]:.7g}"
    if ours.ndim:
        place = [int(index) for index in np.unravel_index(worst, ours.shape)]
        line += f" at {place} ({outside.sum()} of {ours.size} values are outside the tolerance)"
    return largest, line
