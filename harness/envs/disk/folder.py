"""A cache folder as a storage: the user's own, or a Docker volume as a container sees it."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from harness.envs.bytecode_pool import drop_unused
from harness.envs.cache import DOWNLOADS, READY, SOURCES, Cache, parse_ready
from harness.envs.disk.inventory import Entry, Inventory, Share
from harness.envs.disk.wheels import drop_unlinked, leftovers, unpacked_wheels
from harness.envs.lock import Lock
from harness.files import free_space, inode_of, remove_tree, remove_whole, walk_files
from harness.frameworks.downloads import DOWNLOAD_FOLDERS

LOCAL = "local"

# Only folders with our names are dropped, since the user's may be in `envs` or `downloads` too.
_ENVIRONMENT = re.compile(r"[0-9a-f]{20}(-copy\d+)?")
_TRASH = ".dropped"
_DOWNLOADED = sorted({_TRASH, "cuda", *(Path(name).parts[0] for name in DOWNLOAD_FOLDERS)})


def entry_name(storage: str, folder: str) -> str:
    """The name of the entry for an environment's folder. A lock may be built in every storage."""
    return folder if storage == LOCAL else f"{folder}-in-{storage}"


class FolderStorage:
    """The environments, downloads, bytecode and wheels of one cache folder."""

    def __init__(
        self, cache: Cache, wheel_cache: Path, stopped: Callable[[], bool], name: str = LOCAL
    ) -> None:
        self.name = name
        self._stopped = stopped
        self._cache = cache
        self._wheel_cache = wheel_cache

    def survey(self, incoming: Lock | None) -> Inventory:
        entries, tally = [], _Tally()
        for entry, folder in self._environments():
            entries.append(entry)
            tally.add_entry(folder, entry.name)
        for name, folders in self._shared_folders().items():
            entries += [Entry(name=name, kind="downloads")] if folders else []
            for folder in folders:
                tally.add_entry(folder, name)
        wheels = list(unpacked_wheels(self._wheel_cache))
        staying = [wheel for wheel in wheels if wheel.stays_for(incoming)]
        unused = fixed = 0
        for wheel in wheels:
            if wheel.is_needed_by(incoming):
                fixed += tally.take_out(wheel.folder)
            elif wheel.is_linked:
                # If none of our environments is the one, it belongs to another cache.
                tally.add_beside(wheel.folder, wheel.inode)
            else:
                unused += tally.add_rest(wheel.folder)
        for folder in (*self._bytecode(), *leftovers(self._wheel_cache, staying)):
            unused += tally.add_rest(folder)
        fixed += tally.add_rest(self._wheel_cache) + tally.add_rest(self._cache.root)
        return Inventory(
            entries=tuple(entries),
            shares=tally.shares(),
            unused=unused,
            fixed=fixed,
            wheels=frozenset((wheel.package, wheel.version) for wheel in staying),
            free=free_space(self._cache.root),
        )

    def drop(self, names: Collection[str], incoming: Lock | None) -> None:
        for folder in [folder for entry, folder in self._environments() if entry.name in names]:
            # First, so that a kill leaves it half built and not half ready.
            (folder / READY).unlink(missing_ok=True)
            remove_tree(folder)
        for name, folders in self._shared_folders().items():
            for folder in folders if name in names else ():
                # A script would fail on half a data set, and that would be its verdict.
                remove_whole(folder, folder.with_name(_TRASH))
        for pool in self._bytecode():
            drop_unused(pool)
        drop_unlinked(self._wheel_cache, incoming, self._stopped)

    def _environments(self) -> Iterator[tuple[Entry, Path]]:
        for folder in (self._cache / "envs").glob("*"):
            if not (_ENVIRONMENT.fullmatch(folder.name) and _is_real_folder(folder)):
                continue
            name = entry_name(self.name, folder.name)
            if installed := parse_ready(folder):
                yield Entry(name=name, kind="environment", lock=installed.lock), folder
            else:
                yield Entry(name=name, kind="half built"), folder

    def _shared_folders(self) -> dict[str, list[Path]]:
        """By entry: the folders of cells' data sets and kernels, and those of sources."""
        inner = {DOWNLOADS: _DOWNLOADED, SOURCES: (_TRASH, "git", "wheels")}
        folders = {name: [self._cache / name / one for one in inner[name]] for name in inner}
        return {
            name: [one for one in some if _is_real_folder(one) and any(walk_files(one))]
            for name, some in folders.items()
        }

    def _bytecode(self) -> list[Path]:
        return list(filter(_is_real_folder, (self._cache / "bytecode").glob("cpython-*")))


def _is_real_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


class _Tally:
    """Counts each file once however many links it has, and knows which entries have it."""

    def __init__(self) -> None:
        self._sizes: dict[int, int] = {}
        self._entries: dict[int, tuple[str, ...]] = {}
        self._walked: set[str] = set()

    def add_entry(self, folder: Path, name: str) -> None:
        for inode, size in self._walk(str(folder)):
            self._sizes[inode] = size
            self._entries[inode] = (*self._entries.get(inode, ()), name)

    def add_beside(self, folder: Path, inode: int) -> None:
        """Count a folder's other files for the entries that have one of its files, if any do."""
        self._walked.add(str(folder))
        if entries := self._entries.get(inode):
            for other, size in self._walk(str(folder)):
                self._sizes[other] = size
                self._entries.setdefault(other, entries)

    def take_out(self, folder: Path) -> int:
        """The size of a folder, whose files then count for no entry."""
        files = dict(self._walk(str(folder)))
        self._sizes |= files
        for inode in files:
            self._entries.pop(inode, None)
        return sum(files.values())

    def add_rest(self, folder: Path) -> int:
        """The size of what has not been counted yet in a folder."""
        if str(folder) in self._walked:
            return 0
        files = {inode: n for inode, n in self._walk(str(folder)) if inode not in self._sizes}
        self._sizes |= files
        return sum(files.values())

    def shares(self) -> tuple[Share, ...]:
        sizes: Counter[tuple[str, ...]] = Counter()
        for inode, entries in self._entries.items():
            sizes[entries] += self._sizes[inode]
        return tuple(Share(entries=frozenset(names), size=n) for names, n in sizes.items())

    def _walk(self, top: str) -> Iterator[tuple[int, int]]:
        """The inode and size of a folder and of all below it, but for folders walked before."""
        self._walked.add(top)
        folders = [top]
        while folders:
            # Cells and resolvers make and remove files meanwhile.
            with suppress(OSError), os.scandir(folder := folders.pop()) as entries:
                yield _inode_and_size(os.lstat(folder))
                for entry in entries:
                    if not entry.is_dir(follow_symlinks=False):
                        with suppress(FileNotFoundError):
                            yield _inode_and_size(entry.stat(follow_symlinks=False))
                    elif entry.path not in self._walked:
                        folders.append(entry.path)


def _inode_and_size(stat: os.stat_result) -> tuple[int, int]:
    return inode_of(stat), stat.st_blocks * 512
