"""The flags that say how cells are run, as opposed to which."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from harness.errors import InputError
from harness.spec.flag_types import Bytes, Platform, RunId, Seconds, Shard, UserPath, Variables
from harness.spec.inputs import Inputs

DEFAULT_TIMEOUT_SECONDS = 300.0
DEFAULT_MEMORY_BYTES = 8_000_000_000
DEFAULT_OUT = Path("reports")

# A search takes none of these.
ONLY_FOR_A_RUN = ("strict", "shard", "run_id")
_BEARING_ON_RESULTS = (
    "matrix",
    "timeout",
    "image",
    "platform",
    "memory",
    "runner",
    "network",
    "set",
)


class Options(Inputs):
    """How a session runs its cells, and where it keeps the results."""

    matrix: UserPath | None = None
    # In place of each repro's own.
    timeout: Seconds | None = None
    # For the docker runner, in place of our own images and of this machine's processor.
    image: str | None = None
    platform: Platform | None = None
    memory: Bytes | None = None
    runner: Literal["local", "docker"] = "local"
    network: bool = False
    variables: Variables = Field(default={}, alias="set")
    # A Dask scheduler's address. Its threads are the default for `jobs`.
    cluster: str | None = None
    jobs: Annotated[int, Field(ge=1, le=1024)] | None = None
    # Fork no cell, and reuse no result of a fork.
    fresh: bool = False
    # One cell at a time and no build beside it, for timings.
    alone: bool = False
    rerun: bool = False
    # Resolve `latest`, `nightly` and `today` anew, however recently that was done.
    refresh: bool = False
    # If the index is down, do not fall back on what it said before.
    strict: bool = False
    # Which part of the cells to run, counted from 1, and of how many.
    shard: Shard | None = None
    run_id: RunId | None = None
    out: UserPath = DEFAULT_OUT
    # Not a flag: the matrix's `env`. A repro's own variables win over these, and --set over both.
    # An environment's own win over all three.
    matrix_variables: dict[str, str] = Field(default={}, exclude=True)
    # Not a flag: the scripts are strangers', and may run only in the sandbox or a container.
    needs_isolation: bool = Field(default=False, exclude=True)

    def check_runner(self) -> None:
        """Refuse flags that do not fit the runner. Not a validator: a nightly chooses it later."""
        for name in ("image", "platform"):
            if getattr(self, name) and self.runner != "docker":
                raise InputError(f"--{name} is for containers: add --runner docker")
        if self.cluster is not None and self.runner != "local":
            raise InputError("--cluster runs cells with each worker's own runner: drop --runner")

    def for_a_build(self) -> "Options":
        """Those that a package's build takes. It has no network, and never goes to a cluster."""
        return Options(
            runner=self.runner,
            image=self.image,
            platform=self.platform,
            needs_isolation=self.needs_isolation,
        )

    @property
    def stored_flags(self) -> tuple[str, ...]:
        """The flags that bear on a result, which are stored with each cell. They hold no secret."""
        return tuple(self.to_words(only=_BEARING_ON_RESULTS))

    @property
    def memory_bytes(self) -> int:
        return self.memory or DEFAULT_MEMORY_BYTES

    @property
    def cells_at_once(self) -> int:
        return 1 if self.alone else self.jobs or default_jobs()


def default_jobs() -> int:
    """How many cells this machine's cores and memory can take at once."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    # A small TensorFlow script takes up to a gigabyte.
    return max(1, min(cores or 1, memory // 2_000_000_000))
