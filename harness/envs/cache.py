"""The cache folder: built environments, and what they share."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import ValidationError

from harness.envs.lock import Lock
from harness.errors import InputError
from harness.files import locked, on_one_disk, parse_size
from harness.value import Value

READY = "ready.json"
# The folder of the data sets and compiled kernels that cells share.
DOWNLOADS = "downloads"
# The folder of the wheels that were built from source, and of our copies of git repositories.
SOURCES = "sources"
# The folder of the runs that use Docker. It exists once one has.
CONTAINERS = "containers"


class Installed(Value):
    """An environment that can run cells."""

    lock: Lock
    python: str
    # The folders that its Python reads, each with the placeholder that stands for it in logs.
    folders: dict[str, str]
    # Variables that its Python needs, such as an image's own.
    variables: dict[str, str] = {}
    # A hash of every file's size and times, where nothing keeps a script from writing to them.
    fingerprint: str = ""
    # The bytes that each package takes, where we built it.
    sizes: dict[str, int] = {}


@dataclass(frozen=True)
class Cache:
    """The user's cache folder. `cache / name` is a path inside it."""

    root: Path
    # Bytes that it may take, with its wheels and its Docker volumes. None leaves that to `cap.py`.
    cap: int | None = None
    # What was last used before this time is dropped last, and not first.
    spares_before: float = 0

    @classmethod
    def of_user(cls) -> "Cache":
        """The cache that REPRO_MATRIX_CACHE names, or else the platform's usual folder."""
        cap = os.environ.get("REPRO_MATRIX_CACHE_CAP")
        try:
            return cls(_user_root(), parse_size(cap) if cap else None)
        except ValueError as error:
            raise InputError(f"REPRO_MATRIX_CACHE_CAP: {error}") from None

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    def check_writable(self) -> None:
        """Make the folder if need be. Raises OSError if nothing can be written to it."""
        self.root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=self.root).close()

    def guard(self, name: str, purpose: str) -> Path:
        """The lock file for one purpose, such as using an environment. It outlives its subject."""
        return self.root / "guards" / f"{name}.{purpose}"

    def hold_guard(self, lock: Lock) -> Path:
        """The lock file by which a run keeps an environment for cells that have yet to start."""
        return self.guard(lock.digest, "hold")

    def mark_wanted(self, lock: Lock) -> None:
        """Count an environment as recent, so that those which this run does not need go first."""
        with suppress(OSError), self.hold(lock):
            self.hold_guard(lock).touch()

    @contextmanager
    def hold(self, lock: Lock) -> Iterator[None]:
        """A block in which no environment that is built from this lock is dropped."""
        with ExitStack() as stack:
            # The client of a cluster builds nothing, and needs no cache that it can write to.
            with suppress(OSError):
                stack.enter_context(locked(self.hold_guard(lock), shared=True))
            yield

    def built(self) -> Iterator[tuple[Path, Installed]]:
        """The folder and description of every finished environment."""
        for folder in sorted((self / "envs").glob("*")):
            if installed := read_ready(folder):
                yield folder, installed


def _user_root() -> Path:
    moved = os.environ.get("REPRO_MATRIX_CACHE")
    return (Path(moved).expanduser() if moved else user_cache_path("repro-matrix")).resolve()


def user_wheel_cache() -> Path:
    """The folder that uv has as its cache when we call it.

    It is not the one that the user's other projects share, from which nothing could be dropped
    without dropping their wheels too. It is on the environments' disk, which is the only one whose
    free space is watched, and which hard links cannot leave.
    """
    if os.environ.get("UV_CACHE_DIR") and on_one_disk(usual_uv_cache(), _user_root()):
        return usual_uv_cache() / "repro-matrix"
    return _user_root() / "uv-wheels"


def usual_uv_cache() -> Path:
    """The cache that uv has for the user's other projects. Nothing in it is counted or dropped."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "uv")
    return Path(os.environ.get("UV_CACHE_DIR") or usual).expanduser().resolve()


def parse_ready(folder: Path) -> Installed | None:
    """The environment in a folder, or None if it is half built: the ready file is written last."""
    with suppress(OSError, ValidationError):
        return Installed.model_validate_json((folder / READY).read_bytes())
    return None


def read_ready(folder: Path) -> Installed | None:
    """The finished environment in a folder, if it can still run."""
    installed = parse_ready(folder)
    # The cache may have been moved, or the base Python removed.
    if installed and Path(installed.python).is_relative_to(folder):
        return installed if os.path.exists(installed.python) else None
    return None
