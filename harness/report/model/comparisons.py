"""What each cell's comparison with its reference showed, in plain words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from harness.judge.result import Result
from harness.judge.timings import is_timed
from harness.report.model.grid import Grid
from harness.report.model.places import column_of
from harness.spec.repro import DEFAULT_VARIANT
from harness.text import counted, listed

MAX_IN_A_FINDING = 4
MAX_NAMES = 3
_WORST_FIRST = ("reproduced", "flaky", "failed", "unavailable", "clean")


@dataclass(frozen=True)
class Comparison:
    """One cell beside its reference: their predictions, and under --slower their speed."""

    result: Result

    @property
    def name(self) -> str:
        """The cell's column, and its variant unless that is the default."""
        cell = self.result.cell
        variant = "" if cell.variant == DEFAULT_VARIANT else f", with {cell.variant}"
        return column_of(self.result).describe(cell.environment.name) + variant

    @property
    def reference(self) -> str:
        """The reference's environment, and its lane unless that is the usual one on both sides."""
        step = self.result.cell.earlier[-1]
        is_usual = not (step.cell.lane.unusual or self.result.cell.lane.unusual)
        return step.cell.environment.name if is_usual else step.place

    @property
    def largest_difference(self) -> float | None:
        """Over all attempts. None if nothing was compared, and infinite for a shape or a NaN."""
        return max(self.result.judgement.samples.get("largest_difference", ()), default=None)

    @property
    def same(self) -> bool | None:
        """Whether the predictions are within the tolerance. None unless every attempt says."""
        judgement = self.result.judgement
        if self.result.verdict == "unavailable":
            return None
        if judgement.differences:
            return False
        compared = len(judgement.samples.get("largest_difference", ()))
        return True if 0 < compared == judgement.attempts else None

    @property
    def likeness(self) -> str:
        """The answer alone. `same` names what was compared, which may be less than was meant."""
        if self.same is None:
            return "predictions not compared"
        names = self.result.judgement.compared
        # A metric's name has no dot.
        arrays = [name for name in names if "." in name]
        if not self.same:
            return "different predictions" if arrays else "different metrics"
        if arrays:
            return f"same predictions in {_first_few(arrays)}"
        return f"no array compared, but the same {_first_few(names)}"

    @property
    def predictions(self) -> str:
        """The likeness, with the largest difference and what differs, or why it is not known."""
        judgement, largest = self.result.judgement, self.largest_difference
        if self.same is None or largest is None:
            return f"{self.likeness}: {judgement.reason}"
        size = f" (largest difference {largest:.3g})" if math.isfinite(largest) else ""
        lines = "; ".join(judgement.differences)
        return self.likeness + size + (f": {lines}" if lines else "")

    @property
    def speeds(self) -> list[str]:
        """A line for each timing."""
        return [str(speed) for speed in self.result.judgement.speeds] or self._untimed

    @property
    def in_brief(self) -> str:
        """All of its answers without their figures."""
        speeds = self.result.judgement.speeds
        answers = [(f"{s.metric}: " if speeds[1:] else "") + s.in_brief for s in speeds]
        likeness = self.predictions if self.same is None else self.likeness
        return "; ".join([likeness, *(answers or self._untimed)])

    @property
    def _untimed(self) -> list[str]:
        """A remark for a cell that is stored from a run without --slower."""
        return ["not timed"] if is_timed(self.result.cell) and self.same is not None else []


def _first_few(names: Sequence[str]) -> str:
    rest = names[MAX_NAMES:]
    return listed([*names[:MAX_NAMES], *([f"{len(rest)} more"] if rest else [])])


def comparison_of(result: Result) -> Comparison | None:
    """A cell's comparison. None if it has no reference."""
    return Comparison(result) if result.cell.settings.reference else None


def comparisons_of(grid: Grid) -> list[Comparison]:
    """The comparisons of a grid's cells, in its order."""
    return list(filter(None, map(comparison_of, grid.results)))


def comparison_sentences(grid: Grid) -> list[str]:
    """A finding's sentences on the comparisons, the worst first. Those that agree share one."""
    comparisons = comparisons_of(grid)
    alike: dict[str, list[str]] = {}
    for one in sorted(comparisons, key=lambda one: _WORST_FIRST.index(one.result.verdict)):
        alike.setdefault(one.in_brief, []).append(one.name)
    groups = list(alike.items())
    sentences = [f"on {listed(names)}: {answer}" for answer, names in groups[:MAX_IN_A_FINDING]]
    if references := list(dict.fromkeys(one.reference for one in comparisons)):
        sentences.append(f"the reference is {listed(references, 'or')}")
    if rest := sum(len(names) for _, names in groups[MAX_IN_A_FINDING:]):
        sentences.append(f"the report has {counted(rest, 'more comparison')}")
    return sentences
