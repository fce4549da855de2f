"""A script's folder: which files a path or a pattern stands for, and which of them may come."""

import os
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from harness.spec.neighbours.exclusions import Reason, exclusion
from harness.spec.neighbours.texts import EVERYTHING
from harness.spec.output_folder import is_stored_run, output_test

# How many names one pattern may be compared with, so that a huge folder costs little time.
MAX_SEARCHED = 20_000


class SearchTooLong(Exception):
    """A pattern would have to be compared with too many names."""


class Entry(NamedTuple):
    """A file that may come along, or else a file or folder with the reason that it may not."""

    name: str
    reason: Reason | None = None


def has_wildcard(text: str) -> bool:
    return any(mark in text for mark in "*?[")


class Folder:
    """All names are paths relative to `root`, which is absolute and has no link in it.

    The top-level modules in `installed` stay behind, since a cell has them in its environment.
    """

    def __init__(self, root: Path, installed: Collection[str] = ()) -> None:
        self.root = root
        self._installed = {name + suffix for name in installed for suffix in ("", ".py")}
        self._is_output = output_test(root)
        self._listings: dict[str, list[str]] = {}
        self._folder_reasons: dict[str, Reason | None] = {"": None}

    def names_in(self, name: str) -> list[str]:
        """The sorted names in a folder. Empty for a file, or for a folder that cannot be read."""
        if name not in self._listings:
            try:
                self._listings[name] = sorted(os.listdir(self.root / name))
            except OSError:
                self._listings[name] = []
        return self._listings[name]

    def has(self, name: str) -> bool:
        return os.path.exists(f"{self.root}/{name}")

    def is_folder(self, name: str) -> bool:
        return os.path.isdir(f"{self.root}/{name}")

    def may_come(self, name: str) -> bool:
        return self._reason(name) is None

    def entries_at(self, name: str, *, in_module: bool = False) -> Iterator[Entry]:
        """The file of this name, or all that lies below the folder, in the order of their paths.

        A module that is imported is the user's own code, so it has its hidden and linked files too.
        """
        if reason := self._reason(name, in_module=in_module):
            yield Entry(name, reason)
        elif self.is_folder(name):
            for inner in self.names_in(name):
                yield from self.entries_at(_below(name, inner), in_module=in_module)
        elif os.path.isfile(self.root / name) and not self._is_output(self.root / name):
            yield Entry(name)

    def matching(self, pattern: str) -> list[str]:
        """The files and folders that fit a glob pattern. Raises SearchTooLong."""
        found, searched = [""], 0
        parts = pattern.split("/")
        for position, part in enumerate(parts):
            # A folder that stays behind is not searched, and stands for what it may hold.
            barred = [name for name in found if self._folder_reason(name)]
            folders, found = [name for name in found if name not in barred], []
            for folder in folders:
                names = self.names_in(folder)
                searched += len(names)
                if searched > MAX_SEARCHED and has_wildcard(part):
                    raise SearchTooLong
                if part != EVERYTHING:
                    found += [_below(folder, name) for name in names if _fits(name, part)]
                    continue
                found.append(folder)
                inner = (_below(folder, name) for name in names)
                folders += [n for n in inner if self.is_folder(n) and not self._reason(n)]
            if position < len(parts) - 1:
                found = [name for name in found if self.is_folder(name)]
            found += [n for n in barred if not has_wildcard("/".join(parts[: n.count("/") + 1]))]
        return found

    def _reason(self, name: str, *, in_module: bool = False) -> Reason | None:
        parent, _, last = name.rpartition("/")
        module = name.removeprefix("src/")
        is_code = module.endswith(".py") or module in self._installed
        if is_code and module.partition("/")[0] in self._installed:
            return Reason.TOOLS
        if self.is_folder(name):
            reason = self._folder_reason(name)
        else:
            reason = self._folder_reason(parent) or exclusion(self.root / name, is_folder=False)
            reason = reason or self._link_reason(name)
            if in_module and reason is Reason.LINK:
                reason = exclusion(self._target(name), is_folder=False)
        if reason or in_module or not (name.startswith(".") or "/." in name):
            return reason
        is_litter = last in (".DS_Store", ".gitignore", ".gitkeep")
        return Reason.TOOLS if is_litter or self._is_output(self.root / name) else Reason.HIDDEN

    def _folder_reason(self, name: str) -> Reason | None:
        if name not in self._folder_reasons:
            path = self.root / name
            self._folder_reasons[name] = (
                self._folder_reason(name.rpartition("/")[0])
                or (Reason.TOOLS if is_stored_run(path) else None)
                or exclusion(path, is_folder=True)
                or self._link_reason(name)
            )
        return self._folder_reasons[name]

    def _link_reason(self, name: str) -> Reason | None:
        """A link may come if its target may. One that leads back up would never end."""
        if not os.path.islink(self.root / name):
            return None
        target = self._target(name)
        if not target.is_relative_to(self.root):
            # A link is the usual way to put a checkout's package beside a script.
            is_package = "/" not in name and os.path.isfile(target / "__init__.py")
            return exclusion(target, is_folder=True) if is_package else Reason.LINK
        passed = (self._target(str(parent)) for parent in Path(name).parents)
        loops = os.path.islink(target) or any(place.is_relative_to(target) for place in passed)
        if loops or self._is_output(target):
            return Reason.TOOLS
        return self._reason(target.relative_to(self.root).as_posix())

    def _target(self, name: str) -> Path:
        return Path(os.path.realpath(self.root / name))


def _below(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _fits(name: str, part: str) -> bool:
    return name == part or fnmatchcase(name, part)
