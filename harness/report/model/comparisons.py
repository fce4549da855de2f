"""What each cell's comparison with its reference showed, in plain words."""

import math
from dataclasses import dataclass

from harness.judge.result import Result
from harness.report.model.grid import Grid
from harness.report.model.places import column_of
from harness.spec.repro import DEFAULT_VARIANT
from harness.text import counted, listed

MAX_IN_A_FINDING = 4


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
        return self.result.cell.earlier[-1].place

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
        if self.same is None:
            return "predictions not compared"
        return "same predictions" if self.same else "different predictions"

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
        return [str(speed) for speed in self.result.judgement.speeds]


def comparison_of(result: Result) -> Comparison | None:
    """A cell's comparison. None if it has no reference."""
    return Comparison(result) if result.cell.settings.reference else None


def comparisons_of(grid: Grid) -> list[Comparison]:
    """The comparisons of a grid's cells, in its order."""
    return list(filter(None, map(comparison_of, grid.results)))


def comparison_sentences(grid: Grid) -> list[str]:
    """A finding's sentence for each of the first few comparisons."""
    comparisons = comparisons_of(grid)
    sentences = []
    for one in comparisons[:MAX_IN_A_FINDING]:
        speeds = one.result.judgement.speeds
        answers = [(f"{s.metric}: " if speeds[1:] else "") + s.in_brief for s in speeds]
        sentences.append(f"on {one.name}: {'; '.join([one.likeness, *answers])}")
    if references := list(dict.fromkeys(one.reference for one in comparisons)):
        sentences.append(f"the reference is {listed(references, 'or')}")
    if rest := comparisons[MAX_IN_A_FINDING:]:
        sentences.append(f"the report has {counted(len(rest), 'more comparison')}")
    return sentences
