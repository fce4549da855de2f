"""Splits one run among machines. The split follows from the plan alone, so they all agree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date

from harness.plan.cell import Cell

# Which one, counted from 1, and of how many.
Shard = tuple[int, int]

# A build costs as much as so many cells.
# Measured times would differ from one machine to the next, and so would the split.
BUILD_COST = 5


def split(cells: Sequence[Cell], count: int) -> list[list[Cell]]:
    """The cells of each shard. The costliest environments go first, each to the emptiest shard."""
    groups: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        groups[cell.environment.name].append(cell)
    costs = {name: cost(group) for name, group in groups.items()}
    loads, owners = [0] * count, {}
    for name in sorted(groups, key=lambda name: (-costs[name], name)):
        owners[name] = loads.index(min(loads))
        loads[owners[name]] += costs[name]
    shards: list[list[Cell]] = [[] for _ in range(count)]
    for cell in cells:
        shards[owners[cell.environment.name]].append(cell)
    return shards


def cost(cells: Sequence[Cell]) -> int:
    """A guess at the work in these cells, counted in runs of a script."""
    # A cell that needs a GPU, and was planned without one, is neither built nor run.
    runnable = [cell for cell in cells if cell.device == "gpu" or not cell.settings.gpus]
    steps = [*runnable, *(earlier.cell for cell in runnable for earlier in cell.earlier)]
    builds = {
        (step.environment.name, step.backend, step.device, step.repro.dependencies)
        for step in steps
        if not step.environment.taken_as_is
    }
    return len(steps) + BUILD_COST * len(builds)


def shared_run_id(selection: str, count: int, environ: Mapping[str, str], today: date) -> str:
    """The run id that all shards of a run share. Each works it out without asking the others."""
    job, attempt = environ.get("GITHUB_RUN_ID", ""), environ.get("GITHUB_RUN_ATTEMPT", "1")
    when = f"github-{job}-{attempt}" if job.isdigit() and attempt.isdigit() else f"{today:%Y%m%d}"
    return f"{when}-in-{count}-{selection[:8]}"
