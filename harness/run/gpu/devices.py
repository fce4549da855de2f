"""The GPUs of a machine, and sharing them out: one cell to a GPU."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from harness.errors import Unavailable
from harness.files import locked
from harness.run.runner import Gpu

QUERY = ("nvidia-smi", "--query-gpu=index,uuid,name,driver_version", "--format=csv,noheader")

# The device files of an ordinary NVIDIA card, of a Jetson and of WSL.
_DEVICE_FILES = ("nvidia*", "nvhost*", "nvgpu", "nvmap", "dri", "dxg")
_JETSON_RELEASE = Path("/etc/nv_tegra_release")


class NoGpu(Unavailable):
    """There is no GPU that cells can use."""

    # The message without its opening words, for a caller that opens with its own.
    reason = ""

    @classmethod
    def because(cls, reason: str) -> Self:
        error = cls(f"no GPU: {reason}")
        error.reason = reason
        return error


def parse_gpus(listing: str) -> list[Gpu]:
    """The GPUs in the output of QUERY."""
    rows = ([field.strip() for field in line.split(",")] for line in listing.splitlines())
    # A Jetson's nvidia-smi has no id to give.
    return [
        Gpu(r[0], r[1] if r[1].startswith("GPU-") else r[0], *r[2:]) for r in rows if len(r) == 4
    ]


def allotted(gpus: Sequence[Gpu]) -> list[Gpu]:
    """The GPUs that CUDA_VISIBLE_DEVICES allows, which is how a cluster hands a job its share."""
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if allowed is None:
        return list(gpus)
    names = [name.strip() for name in allowed.split(",") if name.strip()]
    ours = [
        g for g in gpus if any(n == g.index or (len(n) > 4 and g.id.startswith(n)) for n in names)
    ]
    if not ours:
        raise NoGpu.because("your shell's CUDA_VISIBLE_DEVICES hides them all")
    return ours


def local_gpus() -> list[Gpu]:
    """This machine's GPUs. Raises NoGpu if there is none."""
    if shutil.which(QUERY[0]) is None:
        if not _JETSON_RELEASE.exists():
            raise NoGpu.because("there is no nvidia-smi on this machine")
        release = _JETSON_RELEASE.read_text().partition(", GCID")[0].strip("# \n")
        return [Gpu("0", "0", "NVIDIA Jetson", release)]
    try:
        done = subprocess.run(
            QUERY, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):
        raise NoGpu.because("nvidia-smi does not answer") from None
    if done.returncode or not (gpus := parse_gpus(done.stdout)):
        said = (done.stdout + done.stderr).strip().partition("\n")[0]
        raise NoGpu.because(said or "nvidia-smi lists none")
    return gpus


def device_files() -> list[str]:
    """The files in /dev that a sandbox must show to a GPU cell."""
    return [str(path) for pattern in _DEVICE_FILES for path in Path("/dev").glob(pattern)]


@contextmanager
def take_slots(
    gpus: Sequence[Gpu], count: int, guards: Path, stopped: Callable[[], bool]
) -> Iterator[list[Gpu]]:
    """Wait for `count` free GPUs, and keep them for the block.

    They are held by file locks in `guards`, so that two runs on one machine share the GPUs too.
    """
    taken: list[Gpu] = []
    with ExitStack() as slots:
        # One cell gathers at a time, or two that each want all could each hold half for ever.
        with locked(guards / "gpu-queue", stopped=stopped):
            while len(taken) < count:
                if stopped():
                    raise Unavailable("interrupted")
                for gpu in gpus:
                    with suppress(BlockingIOError):
                        if gpu not in taken and len(taken) < count:
                            slots.enter_context(locked(guards / f"gpu-{gpu.id}", wait=False))
                            taken.append(gpu)
                time.sleep(0 if len(taken) == count else 0.05)
        yield taken
