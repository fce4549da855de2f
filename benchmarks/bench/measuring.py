"""Timing commands, and telling the figures."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from harness.files import inode_of, remove_tree, walk_files

ROOT = Path(__file__).parents[2]
WORK = Path(__file__).parent / "work"
OURS = (sys.executable, "-m", "harness")

T = TypeVar("T")


@dataclass(frozen=True)
class Bench:
    """A folder with a cache of its own, whose wheels stay from one round to the next."""

    folder: Path
    rounds: int
    jobs: int
    # Whether whole jobs are also timed from warm caches.
    warm: bool = True

    def clear(self, *names: str) -> None:
        for name in names:
            remove_tree(self.folder / name)
        # Or the disk would catch up during the next timing.
        os.sync()

    def clear_environments(self) -> None:
        self.clear("cache/envs", "cache/bytecode", "reports")

    def clear_caches(self) -> None:
        """Leave no wheel, lock, environment or result. Pythons stay, as a user's own would."""
        cached = (f"cache/{path.name}" for path in self.folder.glob("cache/*"))
        self.clear(*(name for name in cached if name != "cache/pythons"), "reports", "peer/.nox")

    def disk(self) -> int:
        """The bytes that caches, environments and results take. A linked file counts once."""
        files = (stat for _, stat in walk_files(self.folder, skip="pythons"))
        return sum({inode_of(stat): stat.st_blocks * 512 for stat in files}.values())

    @property
    def flags(self) -> tuple[str, ...]:
        return "--json", "--jobs", str(self.jobs), "--out", str(self.folder / "reports")

    def ours(self, *arguments: str | Path, **options: Any) -> tuple[float, Any]:
        """Seconds, and what the command printed."""
        seconds, printed = timed(*OURS, *arguments, *self.flags, **options)
        return seconds, json.loads(printed)

    def with_peak_disk(self, work: Callable[[], T]) -> tuple[T, int]:
        """What the work returns, and by how many bytes at most the whole disk grew meanwhile."""
        before = peak = shutil.disk_usage(self.folder).used
        with ThreadPoolExecutor(1) as thread:
            running, is_done = thread.submit(work), False
            while not is_done:
                is_done = bool(wait([running], timeout=1).done)
                peak = max(peak, shutil.disk_usage(self.folder).used)
        return running.result(), peak - before


def timed(*command: str | Path, **options: Any) -> tuple[float, str]:
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, **{"cwd": ROOT} | options)
    seconds = time.perf_counter() - began
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} exited {done.returncode}:\n{done.stderr[-2000:]}")
    return seconds, done.stdout


def spread(values: Sequence[float], unit: str, digits: int = 2) -> str:
    """The median, and the least and greatest."""
    median = f"{statistics.median(values):.{digits}f}{unit}"
    ends = f" ({min(values):.{digits}f} to {max(values):.{digits}f})"
    return median + ends * (len(values) > 1)


def ratios(above: Sequence[float], below: Sequence[float]) -> str:
    """Round by round, since a machine's speed drifts."""
    return spread([a / b for a, b in zip(above, below, strict=True)], "×")
