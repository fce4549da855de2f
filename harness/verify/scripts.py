"""Finds a script or a test in the change itself, so that a pull request's own test can be run."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.envs.sources import snapshot
from harness.envs.sources.repository import Repository
from harness.errors import InputError, nearest
from harness.spec.repro import Executable
from harness.spec.source_packages import is_remote


@contextmanager
def from_the_change(name: str, repository: Repository, commit: str) -> Iterator[str | None]:
    """The script's or test's name within a passing copy of a commit. None if the user's is meant.

    The user's is meant if it lies outside the repository, has edits, or is not in the commit.
    """
    typed, mark, test = name.partition("::")
    inside = _path_in_repository(typed, repository)
    files = snapshot.of_commit(repository, commit).files if inside else {}
    if not any(inside in (".", file) or file.startswith(f"{inside}/") for file in files):
        if inside and not os.path.exists(typed):
            raise InputError(
                f"{typed}: no such script, here or in commit {commit[:10]}."
                + nearest(inside, [file for file in files if file.endswith(".py")])
            )
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="repro-matrix-") as folder:
        for file, data in files.items():
            path = Path(folder, file)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            path.chmod(0o755 if isinstance(data, Executable) else 0o644)
        try:
            yield os.path.normpath(f"{folder}/{inside}") + mark + test
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}/", "")) from None


def has_edits(repository: Repository, commit: str) -> bool:
    """Whether a commit is checked out in the repository, and its files have been edited since."""
    is_checked_out = repository.git.or_empty("rev-parse", "HEAD") == commit
    return is_checked_out and bool(repository.git.or_empty("status", "-z", "-uno", "--", "."))


def _path_in_repository(typed: str, repository: Repository) -> str | None:
    """The path from the package's folder that a name may stand for."""
    path = Path(typed).resolve()
    top = (
        None if is_remote(repository.location) else Path(repository.location).expanduser().resolve()
    )
    if top and path.is_relative_to(top):
        inside = path.relative_to(top).as_posix()
        status = ("status", "-z", "--untracked-files=all", "--", f":(literal){inside}")
        edits = repository.git.or_empty(*status).split("\0")
        return None if path.exists() and any(one.endswith(".py") for one in edits) else inside
    return None if path.exists() or os.path.isabs(typed) else os.path.normpath(typed)
