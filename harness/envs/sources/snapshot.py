"""The files of a source at one moment: those of a commit, or of a work tree with its edits."""

import io
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from harness.envs.sources.repository import Repository
from harness.errors import Unavailable
from harness.files import human_size
from harness.spec.repro import Executable
from harness.spec.tree.reading import MAX_BYTES, MAX_FILES, read_tree
from harness.spec.tree.rules import UserRules

_LINK, _SUBMODULE, _PROGRAM = b"120000", b"160000", b"100755"
# How many links to folders are followed within each other. One may lead back to its own.
_LINK_DEPTH = 2
# git's own tools make no such name, and it could lead out of the folder that it is written to.
_ODD = re.compile(rb"(?i)(^|/)(|\.|\.\.|\.git)(/|$)|\n")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The files that a wheel is built from, and what they are called in a report."""

    # By their path from the package's folder.
    files: dict[str, bytes]
    # The commit, or the one that a work tree has checked out. None outside git.
    commit: str | None
    # Whether the files are not that commit's.
    edited: bool
    # Its dependencies are resolved as of this day, as a release's are.
    day: date
    # The nearest tag, for the tools that take a version from git.
    tag: str = ""
    # The submodules, whose files a commit does not hold.
    lacks: tuple[str, ...] = ()


def of_commit(repository: Repository, hash: str, subdirectory: str = "") -> Snapshot:
    """The files of a commit. Raises Unavailable if they pass the limits."""
    folder = posixpath.join(repository.subdirectory, subdirectory).strip("/")
    files = dict(_files(repository, hash, folder, _LINK_DEPTH))
    return Snapshot(
        files={name: data for name, data in files.items() if data is not None},
        commit=hash,
        edited=False,
        day=repository.commit(hash).day,
        tag=repository.git.or_empty("describe", "--tags", "--abbrev=0", "--match=*[0-9]*", hash),
        lacks=tuple(name for name, data in files.items() if data is None),
    )


def names_at(repository: Repository, hash: str) -> list[str]:
    """The names at the top of the package's folder, in a commit."""
    folder = f"{hash}:{repository.subdirectory}"
    return repository.git.or_empty("ls-tree", "-z", "--full-tree", "--name-only", folder).split(
        "\0"
    )


def of_work_tree(folder: Path, repository: Repository | None) -> Snapshot:
    """The files of a folder as they are now. Raises InputError if they pass the limits."""
    tree = read_tree(folder)
    files = {name: data for name, data in tree.files.items() if not name.endswith("/")}
    head = repository and repository.git.or_empty("rev-parse", "--verify", "--quiet", "HEAD")
    # A folder may merely lie in some repository, which tracks none of it.
    if not (repository and head and repository.git("ls-files", "--", ".")):
        return Snapshot(files, commit=None, edited=True, day=date.today())
    committed, rules = of_commit(repository, head), UserRules.of(tree.root)
    tracked = os.fsdecode(repository.git.raw("ls-files", "-z")).split("\0")
    # A tree leaves out what looks like litter or a secret. If git tracks it, it is source.
    for name in {*tracked, *committed.files} - files.keys():
        path = tree.root / name
        # A link could bring any file of the user's into a stranger's build.
        is_within = path.resolve().is_relative_to(tree.root)
        if is_within and path.is_file() and rules.brings(name) is not False:
            data = path.read_bytes()
            files[name] = Executable(data) if path.stat().st_mode & 0o100 else data
    return replace(committed, files=files, edited=files != committed.files, lacks=())


def _files(
    repository: Repository, hash: str, folder: str, depth: int, tree: str = ""
) -> Iterator[tuple[str, bytes | None]]:
    """Each file below a folder, with None for a submodule. A link stands for what it leads to.

    `git archive` would do, but it leaves out what a project marks as `export-ignore`.
    """
    tree = tree or repository.git.or_empty("rev-parse", "--verify", "--quiet", f"{hash}:{folder}")
    listing = repository.git.raw("ls-tree", "-rlz", "--full-tree", tree) if tree else b""
    lines = (line.partition(b"\t") for line in listing.split(b"\0") if line)
    entries = {
        os.fsdecode(name): facts.split() for facts, _, name in lines if not _ODD.search(name)
    }
    yield from ((name, None) for name, facts in entries.items() if facts[0] == _SUBMODULE)
    entries = {name: facts for name, facts in entries.items() if facts[0] != _SUBMODULE}
    if len(entries) > MAX_FILES or sum(int(facts[3]) for facts in entries.values()) > MAX_BYTES:
        limits = f"{MAX_FILES:,} files or {human_size(MAX_BYTES)}"
        raise Unavailable(f"commit {hash[:10]} passes the limit of {limits}")
    asked = (
        os.fsencode(f"{hash}:{posixpath.join(folder, name)}") if mode == _LINK else blob
        for name, (mode, _, blob, _) in entries.items()
    )
    given = b"".join(line + b"\n" for line in asked)
    answers = io.BytesIO(
        repository.git.raw("cat-file", "--batch", "--follow-symlinks", given=given)
    )
    for name, facts in entries.items():
        header = answers.readline().split()
        data = answers.read(int(header[-1]) + 1)[:-1] if header[-1].isdigit() else b""
        if header[1] == b"blob":
            yield name, Executable(data) if facts[0] == _PROGRAM else data
        elif header[1] == b"tree" and depth:
            inner = posixpath.join(folder, name)
            below = _files(repository, hash, inner, depth - 1, header[0].decode())
            yield from ((f"{name}/{path}", data) for path, data in below)
