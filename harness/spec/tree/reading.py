"""Reads the files of a project's folder, within the limits."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from os import fsencode
from pathlib import Path

from harness.errors import InputError
from harness.files import digest, human_size
from harness.spec.neighbours.exclusions import Reason, holds_secret
from harness.spec.repro import Executable
from harness.spec.tree.git import ignored_paths
from harness.spec.tree.rules import IGNORE_FILE, UserRules, is_test_data
from harness.spec.tree.walk import Found, Walk
from harness.text import listed

MAX_FILES = 20_000
MAX_BYTES = 200_000_000

# The files in which a project may name others, unless they are so large that they are data.
_NAMING_SUFFIXES = (".py", ".toml", ".cfg", ".ini", ".yaml", ".yml", ".json", ".sh")
_MAX_NAMING_BYTES = 1_000_000


@dataclass(frozen=True, eq=False)
class Tree:
    """The files below a root. All the repros in one project share one tree."""

    # Absolute, with no link in it.
    root: Path
    # By their path from the root. An empty folder's ends in a slash.
    files: dict[str, bytes]
    left_behind: dict[str, Reason]
    # A hash of the files' names and contents.
    digest: str


def read_tree(folder: Path) -> Tree:
    """All that may come along from a folder. Raises InputError if that passes the limits.

    Version control, caches, virtual environments, secrets, logs and our own output stay behind.
    What git ignores comes if the code names it and there is room, as a saved model often must.
    """
    root = folder.resolve()
    rules = UserRules.of(root)
    walk = Walk(root, rules, ignored_paths(root))
    found = _within_limits(walk.at(""), MAX_FILES, MAX_BYTES)
    if _pass(found, MAX_FILES, MAX_BYTES):
        raise _too_much(folder, found)
    left_behind = walk.left_behind
    files = _read(root, found, rules, left_behind)
    ignored = _ignored_that_fit(walk, _name_test(files), found)
    files |= _read(root, ignored, rules, left_behind, are_ignored=True)
    named = {name: reason for name, reason in left_behind.items() if reason.value}
    return Tree(root, files, named, digest_of(files))


def digest_of(files: Mapping[str, bytes]) -> str:
    """A hash of files' names, contents and executable bits."""
    return digest({n: [digest(data), isinstance(data, Executable)] for n, data in files.items()})


def _within_limits(found: Iterable[Found], count: int, size: int) -> list[Found]:
    """The files, up to the first that passes a limit, so that a huge folder costs little time."""
    taken = []
    for one in found:
        taken.append(one)
        size -= one.size
        if size < 0 or len(taken) > count:
            break
    return taken


def _size(found: Iterable[Found]) -> int:
    return sum(one.size for one in found)


def _pass(found: list[Found], count: int, size: int) -> bool:
    return len(found) > count or _size(found) > size


def _too_much(folder: Path, found: list[Found]) -> InputError:
    is_many = len(found) > MAX_FILES
    shares: Counter[str] = Counter()
    for one in found:
        shares["/".join(one.name.split("/")[:-1][:2]) or one.name] += 1 if is_many else one.size
    largest = [name for name, share in shares.most_common(3) if share * 10 > shares.total()]
    limit = f"{MAX_FILES:,} files" if is_many else human_size(MAX_BYTES)
    where = f", mostly in {listed(largest)}" if largest else ""
    return InputError(
        f"{folder}: its files pass the limit of {limit}{where}. "
        f"List what its cells can do without in {folder / IGNORE_FILE}, a path or pattern a line"
    )


def _ignored_that_fit(
    walk: Walk, is_named: Callable[[str], bool], taken: list[Found]
) -> list[Found]:
    """Of the files and folders that git ignores, those that are named, smallest first and whole."""
    count, size = MAX_FILES - len(taken), MAX_BYTES - _size(taken)
    wanted = {}
    for name in walk.put_off:
        if is_named(name):
            wanted[name] = _within_limits(walk.at(name, with_ignored=True), count, size)
        else:
            walk.left_behind[name] = Reason.IGNORED
    fitting = []
    for name, found in sorted(wanted.items(), key=lambda item: _size(item[1])):
        if _pass(found, count, size):
            walk.left_behind[name] = Reason.TOO_MANY if len(found) > count else Reason.TOO_LARGE
        else:
            fitting += found
            count, size = count - len(found), size - _size(found)
    return fitting


def _name_test(files: Mapping[str, bytes]) -> Callable[[str], bool]:
    """A test for whether code or settings may lead to a path: by a part of it, or by its type."""
    texts = [
        d for n, d in files.items() if n.endswith(_NAMING_SUFFIXES) and len(d) < _MAX_NAMING_BYTES
    ]

    @cache
    def is_written(word: str) -> bool:
        return any(fsencode(word) in text for text in texts)

    def is_named(name: str) -> bool:
        stem, suffix = posixpath.splitext(name)
        words = [*stem.split("/"), *([f"*{suffix}", f"}}{suffix}"] if suffix else [])]
        return suffix == ".py" or is_test_data(name) or any(map(is_written, words))

    return is_named


def _read(
    root: Path,
    found: Iterable[Found],
    rules: UserRules,
    left_behind: dict[str, Reason],
    *,
    are_ignored: bool = False,
) -> dict[str, bytes]:
    """The files' contents. Those that cannot be read or hold a key are added to `left_behind`."""
    files: dict[str, bytes] = {}
    for name, _, is_executable in found:
        try:
            data = b"" if name.endswith("/") else (root / name).read_bytes()
        except OSError:
            left_behind[name] = Reason.UNREADABLE
            continue
        is_needed = name.endswith(".py") or (is_test_data(name) and not are_ignored)
        # Searching thousands of small images for a key would take longer than reading them.
        if not (is_needed or rules.brings(name) or b"\0" in data[:4096]) and holds_secret(
            name, data
        ):
            left_behind[name] = Reason.SECRET
        else:
            files[name] = Executable(data) if is_executable else data
    return files
