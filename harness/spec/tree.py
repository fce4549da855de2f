"""A project's whole folder, as the files that its cells get."""

from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.files import digest, human_size
from harness.spec.neighbours.exclusions import Reason, holds_secret
from harness.spec.neighbours.folder import Folder
from harness.spec.repro import Executable

MAX_FILES = 20_000
MAX_BYTES = 200_000_000


@dataclass(frozen=True, eq=False)
class Tree:
    """The files below a root. All the repros in one project share one tree."""

    # Absolute, with no link in it.
    root: Path
    # By their path from the root.
    files: dict[str, bytes]
    left_behind: dict[str, Reason]
    # A hash of the files' names and contents.
    digest: str


def read_tree(folder: Path) -> Tree:
    """All that may come along from a folder. Raises InputError if that passes the limits.

    Version control, caches, virtual environments, secrets and our own output stay behind.
    """
    root = folder.resolve()
    files: dict[str, bytes] = {}
    left_behind: dict[str, Reason] = {}
    room = MAX_BYTES
    for name, reason in Folder(root).entries_at(""):
        if reason:
            left_behind[name] = reason
            continue
        try:
            status = (root / name).stat()
            room -= status.st_size
            if room < 0 or len(files) == MAX_FILES:
                limit = human_size(MAX_BYTES) if room < 0 else f"{MAX_FILES:,} files"
                raise InputError(f"{folder}: with {name}, its files pass the limit of {limit}")
            data = (root / name).read_bytes()
        except OSError:
            left_behind[name] = Reason.UNREADABLE
            continue
        if holds_secret(name, data) and not name.endswith(".py"):
            left_behind[name] = Reason.SECRET
        else:
            files[name] = Executable(data) if status.st_mode & 0o100 else data
    named = {name: reason for name, reason in left_behind.items() if reason.value}
    return Tree(root, files, named, digest({name: digest(data) for name, data in files.items()}))
