"""The files taken for a script so far, within the limits, and those that had to stay behind."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Iterable
from itertools import islice, takewhile
from pathlib import Path

from harness.errors import InputError
from harness.files import human_size
from harness.frameworks.idioms import CHECKPOINT_INDEX
from harness.spec.neighbours.exclusions import Reason, holds_secret, is_repro, is_shared
from harness.spec.neighbours.folder import Entry, Folder, SearchTooLong, has_wildcard
from harness.spec.neighbours.texts import EVERYTHING, UNKNOWN
from harness.spec.repro import Executable

MAX_FILES_PER_PATTERN = 10_000
# A broad pattern names no folder, and no more of a file than its type. A listing is one.
MAX_FILES_IF_BROAD = 1000
MAX_BYTES_IF_BROAD = 20_000_000

_BROAD = re.compile(r"[?._-]*\*[*?._-]*(\.\w+)?(/.*)?")
_LISTINGS = ("*", "*.*", EVERYTHING, f"{EVERYTHING}/*")
# A cell has its own of these.
_SYSTEM = re.compile(r"/(usr|s?bin|lib\d*|etc|proc|sys|dev)(/.*)?|/(tmp|var/tmp)?")


class Bundle:
    """A file that is named outright must fit in `max_bytes`. One that fits a pattern may stay."""

    def __init__(self, script: Path, folder: Folder, max_bytes: int) -> None:
        self._script, self._folder, self._max_bytes = script, folder, max_bytes
        self._room, self._broad_room = max_bytes, MAX_BYTES_IF_BROAD
        self._tried: set[tuple[str, bool]] = set()
        self._followed: set[str] = set()
        self.files: dict[str, bytes] = {}
        self.left_behind: dict[str, Reason] = {}
        # The files whose own needs are still to be read.
        self.unread: deque[str] = deque()

    def take(self, entries: Iterable[Entry]) -> None:
        """Take files that are named outright. Raises InputError if one does not fit."""
        for name, reason in entries:
            if reason:
                self.left_behind[name] = reason
            elif self._is_new(name) and self._size(name) > self._room:
                limit = f"the limit of {human_size(self._max_bytes)}"
                raise InputError(f"{self._script}: with {name}, its files pass {limit}")
            elif name != self._script.name:
                try:
                    self._add(name, follow=True)
                except OSError as error:
                    raise InputError(f"{self._folder.root / name}: {error.strerror}") from None

    def take_path(self, path: str, *, is_opened: bool) -> None:
        """Take what fits a path or a pattern. Unless `is_opened`, it may be no path at all."""
        if not path or "\0" in path or (path, is_opened) in self._tried:
            return
        self._tried.add((path, is_opened))
        if path.startswith(f"{UNKNOWN}/"):
            # That folder may be the script's, but is more often a temporary or downloaded one.
            if not _BROAD.fullmatch(path[2:].replace(UNKNOWN, "*")):
                self.take_path(path[2:], is_opened=False)
            return
        name = posixpath.normpath(path).removesuffix(f"/{EVERYTHING}")
        pattern = re.sub(f"{UNKNOWN}+", "*", name)
        if name.partition("/")[0] in ("", "..", "~"):
            self._note_if_outside(pattern, self._folder.root, is_opened=is_opened)
        elif name == "." or (not re.search(r"\w", name) and (UNKNOWN in name or not is_opened)):
            return
        elif self._folder.has(name):
            self._take_what_fits(name, [name], is_broad=False)
        elif self._folder.has(f"{name}{CHECKPOINT_INDEX}"):
            self._take_pattern(f"{name}.*", is_sure=False)
        else:
            is_sure = is_opened and name == pattern
            found = has_wildcard(pattern) and self._take_pattern(pattern, is_sure=is_sure)
            if is_opened and not found:
                self._note_if_outside(pattern, Path.cwd(), is_opened=True)

    def take_as_data(self, name: str) -> None:
        """Take a file or folder, if there is one, but not what the code in it imports."""
        if self._folder.has(name):
            self._take_what_fits(name, [name], is_broad=False, follow=False)

    def _take_pattern(self, pattern: str, *, is_sure: bool) -> bool:
        """Take what fits a glob pattern. False if nothing does.

        `is_sure` says that the code globs with this very pattern.
        """
        is_one_type = is_sure and re.fullmatch(r"\*\.\w+", pattern)
        is_broad = bool(_BROAD.fullmatch(pattern)) and not is_one_type
        shown = "the files that it lists" if pattern in _LISTINGS else pattern
        if is_broad and is_shared(self._folder.root):
            self.left_behind[shown] = Reason.SHARED
            return True
        try:
            names = self._folder.matching("*" if pattern in _LISTINGS else pattern)
        except SearchTooLong:
            self.left_behind[shown] = Reason.TOO_MANY
            return True
        if pattern not in _LISTINGS:
            self._take_what_fits(pattern, names, is_broad=is_broad)
            return bool(names)
        # Each folder by itself, so that one huge folder does not keep the rest behind. What a
        # listed script imports is not followed, since that would install its packages too.
        folders = [name for name in names if self._folder.is_folder(name)]
        files = sorted(set(names) - set(folders))
        if self._take_what_fits(shown, files, is_broad=True, follow=False):
            for name in folders:
                self._take_what_fits(f"{name}/", [name], is_broad=True, follow=False)
        return True

    def _take_what_fits(
        self, shown: str, names: list[str], *, is_broad: bool, follow: bool = True
    ) -> bool:
        """Take the smallest files first. If there are too many, take none, and return False."""
        most = max(MAX_FILES_IF_BROAD - len(self.files), 0) if is_broad else MAX_FILES_PER_PATTERN
        found = (entry for name in names for entry in self._folder.entries_at(name))
        entries = list(islice((entry for entry in found if self._is_new(entry.name)), most + 1))
        if len(entries) > most:
            self.left_behind[shown] = Reason.TOO_MANY
            return False
        self.left_behind |= {name: reason for name, reason in entries if reason}
        for size, name in sorted({(self._size(e.name), e.name) for e in entries if not e.reason}):
            if size > (min(self._room, self._broad_room) if is_broad else self._room):
                self.left_behind[name] = Reason.TOO_LARGE
            elif name != shown and "/" not in name and is_repro(self._folder.root / name):
                self.left_behind[name] = Reason.REPRO
            else:
                self._broad_room -= size * is_broad
                try:
                    self._add(name, follow=follow)
                except OSError:
                    self.left_behind[name] = Reason.UNREADABLE
        return True

    def _add(self, name: str, *, follow: bool) -> None:
        if name not in self.files:
            path = self._folder.root / name
            data = path.read_bytes()
            # Code that the script runs is as much the experiment as the script itself.
            if not (follow and name.endswith(".py")) and holds_secret(name, data):
                self.left_behind[name] = Reason.SECRET
                return
            self.files[name] = Executable(data) if path.stat().st_mode & 0o100 else data
            self._room -= len(data)
        if follow and name not in self._followed:
            self._followed.add(name)
            self.unread.append(name)

    def _note_if_outside(self, pattern: str, start: Path, *, is_opened: bool) -> None:
        """Note a path that leads, from `start`, to something here that a cell will not have."""
        fixed = "/".join(takewhile(lambda part: not has_wildcard(part), pattern.split("/")))
        path = os.path.normpath(start / os.path.expanduser(fixed))
        is_there = os.path.exists(path) if is_opened else os.path.isfile(path)
        is_ours = not os.path.isabs(fixed) and self._folder.has(fixed) and ".." not in fixed
        if fixed and is_there and not (is_ours or _SYSTEM.fullmatch(path)):
            self.left_behind[pattern] = Reason.OUTSIDE

    def _is_new(self, name: str) -> bool:
        return name not in self.files and name != self._script.name

    def _size(self, name: str) -> int:
        try:
            return os.path.getsize(self._folder.root / name)
        except OSError:
            return 0
