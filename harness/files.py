"""Hashes, sizes, and file operations that stay safe under `kill -9` and beside another run."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.errors import Unavailable

_LOCK_POLL_SECONDS = 0.01


def digest(value: object) -> str:
    """A short, stable hash of bytes or of anything that JSON can hold."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:20]


def draft_path(path: Path) -> Path:
    """A hidden, unique neighbour of `path`, to be filled and then renamed."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.draft")


def write_atomically(path: Path, text: str) -> None:
    """Write a file so that a reader sees the old text or the new, and never a part."""
    write_bytes_atomically(path, text.encode(errors="replace"))


def write_bytes_atomically(path: Path, data: bytes) -> None:
    """The same for bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_path(path)
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(
    path: Path,
    *,
    shared: bool = False,
    wait: bool = True,
    stopped: Callable[[], bool] | None = None,
) -> Iterator[int]:
    """Hold a file lock, and yield its descriptor so that a child can keep it if we are killed.

    Without `wait`, a lock that is taken raises BlockingIOError. A wait raises Unavailable once
    `stopped` returns true, since another run may hold the lock for many minutes.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        if wait and stopped:
            _wait_for_lock(descriptor, mode, stopped)
        else:
            fcntl.flock(descriptor, mode if wait else mode | fcntl.LOCK_NB)
        yield descriptor
    finally:
        # Closing is not enough if the process has forked meanwhile, as `multiprocessing` does.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def _wait_for_lock(descriptor: int, mode: int, stopped: Callable[[], bool]) -> None:
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        if stopped():
            raise Unavailable("interrupted")
        time.sleep(_LOCK_POLL_SECONDS)


def remove_tree(path: Path) -> None:
    """Remove a folder, even one whose permissions a script has taken away. Follows no link."""
    if os.path.islink(path):
        path.unlink(missing_ok=True)
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    with suppress(OSError):
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)


def remove_whole(path: Path, trash: Path) -> None:
    """Remove a folder by way of the name `trash`, so that a kill leaves no part of it in place."""
    remove_tree(trash)
    # A folder that came with a container's image cannot be renamed.
    with suppress(OSError):
        path = path.rename(trash)
    remove_tree(path)


def walk_files(folder: Path | str, skip: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Every file and link below a folder, but not through links or folders named `skip`."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from walk_files(entry.path, skip) if entry.name != skip else ()
            else:
                with suppress(FileNotFoundError):
                    yield entry.path, entry.stat(follow_symlinks=False)


def _nearest_existing(path: Path) -> Path:
    """An absolute path itself, or else the closest folder above it that exists."""
    return next(folder for folder in (path, *path.parents) if os.path.exists(folder))


def free_space(path: Path) -> int:
    """The free bytes on the disk where an absolute path is, or would be made."""
    return shutil.disk_usage(_nearest_existing(path)).free


def on_one_disk(first: Path, second: Path) -> bool:
    """Whether two absolute paths are, or would be made, where hard links can join them."""
    return _nearest_existing(first).stat().st_dev == _nearest_existing(second).stat().st_dev


def inode_of(stat: os.stat_result) -> int:
    """A number that all hard links to a file have, and no other file on any disk."""
    return stat.st_dev << 64 | stat.st_ino


def human_size(size: float) -> str:
    """A number of bytes as `25 MB` or `1.5 GB`."""
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def parse_size(text: str) -> int:
    """The bytes in a size such as `500M`, `4.1GB` or `4Gi`. Raises ValueError for a bare number."""
    # Imported late, so that `--help` does not pay for it.
    from pydantic import ByteSize, TypeAdapter

    # ByteSize would also take a bare number, bits, and a size with other words after it.
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([KMGT])(i?)B?", text.strip(), re.IGNORECASE)
    if not match:
        raise ValueError(f"{text!r} is not a size, such as 500MB or 15GB")
    unit = f"{match[2]}iB" if match[3] else f"{match[2]}B"
    return int(TypeAdapter(ByteSize).validate_python(match[1] + unit))
