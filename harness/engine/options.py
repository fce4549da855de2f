"""How cells are to be run, as opposed to which."""

import os
from dataclasses import dataclass, field
from pathlib import Path

DEFAULT_TIMEOUT_SECONDS = 300.0
DEFAULT_MEMORY_BYTES = 8_000_000_000


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    # A small TensorFlow script takes up to a gigabyte.
    return max(1, min(cores or 1, memory // 2_000_000_000))


@dataclass(frozen=True)
class Options:
    out: Path = Path("reports")
    jobs: int = field(default_factory=default_jobs)
    # In place of each repro's own.
    timeout_seconds: float | None = None
    memory_bytes: int = DEFAULT_MEMORY_BYTES
    network: bool = False
    # From the matrix and from flags. A repro's own come between the two.
    matrix_variables: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    # These options as flags, with no secret in them.
    flags: tuple[str, ...] = ()
    rerun: bool = False
    # Fork no cell, and reuse no result of a fork.
    fresh: bool = False
    # One cell at a time and no build beside it, for timings.
    alone: bool = False
    # Resolve `latest`, `nightly` and `today` anew, however recently that was done.
    refresh: bool = False
    # Which part of the cells to run, counted from 1, and of how many.
    shard: tuple[int, int] | None = None
    run_id: str | None = None
    runner: str = "local"
    # A Dask scheduler's address. Its threads take the place of `jobs`, unless that was given.
    cluster: str | None = None
    jobs_given: bool = False
    # For the docker runner, in place of our own images and of this machine's processor.
    image: str | None = None
    platform: str | None = None

    @property
    def cells_at_once(self) -> int:
        return 1 if self.alone else self.jobs
