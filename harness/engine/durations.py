"""How long a cell will take, so that the longest can start first."""

from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

from harness.plan.cell import Cell
from harness.store.manifest import Manifest


def expected_seconds(last_run: Manifest | None) -> Callable[[Cell], float]:
    """A function that guesses a cell's seconds from the last run.

    The guess goes by variant and not by environment, so that neighbouring releases stay together.
    """
    took = defaultdict(list)
    for record in last_run.cells if last_run else ():
        if record.seconds:
            took[record.repro, record.variant].append(record.seconds)
    means = {variant: fmean(seconds) for variant, seconds in took.items()}
    usual = fmean(means.values() or [1])
    return lambda cell: means.get((cell.repro.name, cell.variant), usual)
