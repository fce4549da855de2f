"""How far triage may go for one report."""

from dataclasses import dataclass

DEFAULT_BUDGET_SECONDS = 1800.0
# For one run of a script, unless --timeout is given. A report's script is meant to be small.
CELL_SECONDS = 120
# What one triage may add to the cache, unless the user has set its cap. Reports reach back to many
# old frameworks that nothing will ask for again.
MOST_NEW_CACHE_BYTES = 15_000_000_000


@dataclass(frozen=True)
class Limits:
    """The flags that bound the work on one report."""

    # No cell is started after this long.
    budget_seconds: float = DEFAULT_BUDGET_SECONDS
    # The only backends that may be tried. Empty allows all.
    backends: tuple[str, ...] = ()
    # Whether a bug that is tied to a GPU, and does not show on the CPU, is tried on one.
    gpu: bool = False
    # Whether to find the releases at which the bug came and went, or only the status.
    bisect: bool = True
    # Whether those searches may start with guesses.
    guess: bool = True


class CutShort(Exception):
    """The work on a report cannot go on now, and a later run takes it up. The message says why."""
