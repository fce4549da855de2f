"""What the cache really takes on disk, and freeing some of it."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.envs.bytecode import drop_unused
from harness.envs.cache import READY, Cache, read_ready
from harness.envs.lock import Lock
from harness.envs.uv import Uv
from harness.errors import Unavailable
from harness.files import locked, remove_tree, walk_files

# Smaller wheels are left in uv's cache, where other projects are likely to want them.
BIG_WHEEL_BYTES = 5_000_000


@dataclass(frozen=True)
class BuiltEnvironment:
    """An environment's folder in the cache, and the disk space that it takes."""

    folder: Path
    # None if the build never finished.
    lock: Lock | None
    last_used: float
    # Bytes by inode, since environments share files through hard links.
    blocks: dict[int, int]

    @property
    def size(self) -> int:
        return sum(self.blocks.values())


def built_environments(cache: Cache) -> list[BuiltEnvironment]:
    """Every environment in the cache, finished or not, least recently used first."""
    found = []
    for folder in (cache / "envs").glob("*"):
        installed, guard = read_ready(folder), cache.guard(folder, "use")
        blocks = {stat.st_ino: stat.st_blocks * 512 for _, stat in walk_files(folder)}
        last_used = guard.stat().st_mtime if installed and guard.exists() else 0
        found.append(
            BuiltEnvironment(folder, installed.lock if installed else None, last_used, blocks)
        )
    return sorted(found, key=lambda built: built.last_used)


def total_size(environments: Sequence[BuiltEnvironment]) -> int:
    """The bytes that the environments take together, with each shared file counted once."""
    return sum({inode: n for built in environments for inode, n in built.blocks.items()}.values())


def own_sizes(environments: Sequence[BuiltEnvironment]) -> list[int]:
    """The part of each environment that it shares with no other."""
    users = Counter(inode for built in environments for inode in built.blocks)
    return [sum(n for inode, n in b.blocks.items() if users[inode] == 1) for b in environments]


def prune(
    cache: Cache, uv: Uv, should_go: Callable[[BuiltEnvironment, Sequence[BuiltEnvironment]], bool]
) -> tuple[list[BuiltEnvironment], list[BuiltEnvironment]]:
    """Remove environments, and return those that were removed and those that were kept.

    `should_go` is asked about each, least recently used first, and is also given all that remain.
    One that is in use is always kept, and an idle one that is half built is always removed.
    """
    kept, gone = built_environments(cache), []
    for built in list(kept):
        if (built.lock is None or should_go(built, kept)) and _remove_if_idle(cache, built):
            kept.remove(built)
            gone.append(built)
    _release_wheels(cache, uv, gone, kept)
    return gone, kept


def _remove_if_idle(cache: Cache, built: BuiltEnvironment) -> bool:
    with (
        suppress(BlockingIOError),
        locked(cache.guard(built.folder, "use"), wait=False),
        locked(cache.guard(built.folder, "build"), wait=False),
    ):
        if built.lock is None and read_ready(built.folder):
            return False  # Another run finished it since it was listed.
        (built.folder / READY).unlink(missing_ok=True)
        remove_tree(built.folder)
        return True
    return False


def _release_wheels(
    cache: Cache, uv: Uv, gone: list[BuiltEnvironment], kept: list[BuiltEnvironment]
) -> None:
    """Drop the removed environments' big wheels from uv's cache, which holds the same files."""
    if gone:
        drop_unused(cache / "bytecode")
    if big := sorted({name for name, _, _ in _big_wheels(gone) - _big_wheels(kept)}):
        with suppress(Unavailable):
            uv("cache", "clean", *big)


def _big_wheels(environments: list[BuiltEnvironment]) -> set[tuple[str, str, tuple[str, ...]]]:
    return {
        (name, f"{package.version} {built.lock.python}", package.hashes)
        for built in environments
        if built.lock
        for name, package in built.lock.packages.items()
        if package.size >= BIG_WHEEL_BYTES
    }
