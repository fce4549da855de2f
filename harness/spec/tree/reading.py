"""Reads the files of a project's folder, within the limits."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.files import digest, human_size
from harness.spec.neighbours.exclusions import Reason, holds_secret
from harness.spec.output_folder import is_made_by_us
from harness.spec.repro import Executable
from harness.spec.tree.mentions import Mentions
from harness.spec.tree.rules import IGNORE_FILE, UserRules, is_test_data
from harness.spec.tree.walk import Found, Walk
from harness.text import listed

MAX_FILES = 20_000
MAX_BYTES = 200_000_000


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
    walk = Walk(root, rules)
    found = _within_limits(walk.whole(), MAX_FILES, MAX_BYTES)
    if _pass(found, MAX_FILES, MAX_BYTES):
        raise _too_much(folder, found)
    left_behind = walk.left_behind
    files = _read(root, found, rules, left_behind)
    mentions = Mentions(dict(files))
    ignored = _ignored_that_fit(walk, mentions, found)
    files |= _read(root, ignored, rules, left_behind, are_ignored=True)
    # The code may write into the folder that we do, and take it for granted.
    files |= {n: b"" for n in walk.ours if not is_made_by_us(root / n) and mentions.quote(n)}
    missed = {
        name: reason
        for name, reason in left_behind.items()
        if reason.value and name not in files
        if reason is not Reason.OUTPUT or mentions.quote(name)
    }
    return Tree(root, files, missed, digest_of(files))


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


def _ignored_that_fit(walk: Walk, mentions: Mentions, taken: list[Found]) -> list[Found]:
    """Of the files and folders that git ignores, those that are named, smallest first and whole."""
    count, size = MAX_FILES - len(taken), MAX_BYTES - _size(taken)
    wanted = {}
    for name in walk.put_off:
        below = walk.at(name, with_ignored=True)
        if name.endswith(".py") or is_test_data(name) or mentions.may_lead_to(name):
            wanted[name] = _within_limits(below, count, size)
        elif any(below):
            walk.left_behind[name] = Reason.IGNORED
    fitting = []
    for name, found in sorted(wanted.items(), key=lambda item: _size(item[1])):
        if _pass(found, count, size):
            walk.left_behind[name] = Reason.TOO_MANY if len(found) > count else Reason.TOO_LARGE
        else:
            fitting += found
            count, size = count - len(found), size - _size(found)
    return fitting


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
