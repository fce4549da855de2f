"""Lists the files of a project's folder that may come along, without reading them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness.files import inode_of
from harness.spec.neighbours.exclusions import Reason, exclusion
from harness.spec.output_folder import is_output_part, is_stored_run, output_test
from harness.spec.tree.git import ignored_paths, tracked_paths
from harness.spec.tree.rules import UserRules, is_litter, is_test_data, is_usual_output


class Found(NamedTuple):
    """A file, or an empty folder, whose name then ends in a slash."""

    name: str
    size: int = 0
    is_executable: bool = False


class Walk:
    """A walk through one project. All names are paths from `root`, which has no link in it."""

    def __init__(self, root: Path, rules: UserRules) -> None:
        self._root, self._rules, self._ignored = root, rules, ignored_paths(root)
        self._is_output = output_test(root)
        self._own_streams = _own_streams()
        self._has_runs: list[str] = []
        self.left_behind: dict[str, Reason] = {}
        # What git ignores is not walked with the rest. `at` lists it on request.
        self.put_off: list[str] = []
        # The folders that hold nothing but our own output. They are not listed as empty ones.
        self.ours: list[str] = []

    @cached_property
    def _tracked(self) -> set[str]:
        return tracked_paths(self._root)

    def whole(self) -> Iterator[Found]:
        """All that may come, with what the user brings out of folders that otherwise stay."""
        seen = set()
        brought = self._rules.brought_from_within(self._root)
        for name in ("", *(name for name in brought if not self._is_output(self._root / name))):
            for found in self.at(name, with_ignored=bool(name)):
                if found.name not in seen:
                    seen.add(found.name)
                    yield found

    def at(self, name: str, *, with_ignored: bool = False) -> Iterator[Found]:
        """The file of this name, or all that lies below the folder. The root is `""`."""
        path = self._root / name
        if os.path.isdir(path):
            yield from self._below(name, path, with_ignored, ())
            return
        with suppress(OSError):
            status = path.stat()
            if os.path.isfile(path) and inode_of(status) not in self._own_streams:
                yield Found(name, status.st_size, bool(status.st_mode & 0o100))

    def _below(
        self, folder: str, path: Path, with_ignored: bool, passed: tuple[str, ...]
    ) -> Iterator[Found]:
        """`passed` has the real paths of the folders above, to which a link must not lead back."""
        if (real := os.path.realpath(path)) in passed:
            return
        try:
            with os.scandir(path) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            self.left_behind[folder] = Reason.UNREADABLE
            return
        start = f"{folder}/" if folder else ""
        if any(entry.name == "runs" for entry in entries):
            self._has_runs.append(start)
        is_empty = True
        for entry in entries:
            name, is_folder = start + entry.name, os.path.isdir(entry)
            if reason := self._reason(name, entry, is_folder):
                self.left_behind[name] = reason
            elif name in self._ignored and not with_ignored and not self._rules.brings(name):
                self.put_off.append(name)
            else:
                inner = (
                    self._below(name, path / entry.name, with_ignored, (*passed, real))
                    if is_folder
                    else self.at(name)
                )
                for found in inner:
                    is_empty = False
                    yield found
        if not (is_empty and folder):
            return
        leads_to_ours = any(name.startswith(start) for name in self.ours)
        if leads_to_ours or (self._may_be_ours(start) and is_output_part(path)):
            self.ours.append(start)
        else:
            # Code may write into a folder that it takes for granted.
            yield Found(start)

    def _may_be_ours(self, name: str) -> bool:
        """Whether a path lies below a folder that could be an output folder. Most do not."""
        return name.startswith(tuple(self._has_runs))

    def _reason(self, name: str, entry: os.DirEntry[str], is_folder: bool) -> Reason | None:
        path = Path(entry.path)
        if self._may_be_ours(name) and (
            is_stored_run(path) if is_folder else self._is_output(path)
        ):
            return Reason.TOOLS
        if (brings := self._rules.brings(name)) is not None:
            return None if brings else Reason.TOOLS
        is_package = is_folder and os.path.isfile(path / "__init__.py")
        if is_litter(name):
            return Reason.TOOLS
        if is_usual_output(name) and not is_package and name not in self._tracked:
            return Reason.OUTPUT
        if entry.is_symlink():
            target = Path(os.path.realpath(path))
            if not (target.is_relative_to(self._root) or is_package or target.suffix == ".py"):
                return Reason.LINK
            if reason := self._by_name(name, target, is_folder):
                return reason
        return self._by_name(name, path, is_folder)

    def _by_name(self, name: str, path: Path, is_folder: bool) -> Reason | None:
        reason = exclusion(path, is_folder=is_folder)
        if reason is not Reason.SECRET:
            # No project misses its virtual environment, so that goes without saying.
            return Reason.TOOLS if reason else None
        is_source = any(path.glob("*.py")) if is_folder else path.suffix == ".py"
        is_fixture = is_test_data(name) and name not in self._ignored
        return None if is_source or is_fixture else reason


def _own_streams() -> set[int]:
    """The files that this command's output is redirected to, which change with every run."""
    streams = set()
    for descriptor in (1, 2):
        with suppress(OSError):
            streams.add(inode_of(os.fstat(descriptor)))
    return streams
