"""Cells' working folders. A run that was killed leaves its own for the next run to remove."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness.files import locked, remove_tree


def remove_abandoned(root: Path) -> None:
    """Remove the folders of runs that have died, which no longer hold their lock."""
    for guard in root.glob("*.lock"):
        with suppress(BlockingIOError), locked(guard, wait=False):
            remove_tree(guard.with_suffix(""))
            guard.unlink(missing_ok=True)


@contextmanager
def temporary_folder(within: Path) -> Iterator[Path]:
    """A new folder for a script to write in, removed at the end whatever it has left there.

    Not `TemporaryDirectory`, whose clean-up follows a script's links to reset permissions before
    Python 3.11.8.
    """
    path = Path(tempfile.mkdtemp(dir=within))
    try:
        yield path
    finally:
        remove_tree(path)


class Scratch:
    """One run's folder of working folders, locked for as long as the run lives."""

    def __init__(self, root: Path) -> None:
        self._folder = root / uuid.uuid4().hex[:12]
        self._locks = ExitStack()
        # So that no other run takes our guard for abandoned between its making and its locking.
        with locked(root / "tidying"):
            remove_abandoned(root)
            self._locks.enter_context(locked(self._folder.with_suffix(".lock")))

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A new folder for one cell or parent, removed at the end of the block."""
        self._folder.mkdir(exist_ok=True)
        with temporary_folder(self._folder) as path:
            # For a sandbox's /tmp, which is not TMPDIR: it may have to hold mount points.
            (path / "system").mkdir()
            yield path

    def close(self) -> None:
        remove_tree(self._folder)
        self._folder.with_suffix(".lock").unlink(missing_ok=True)
        self._locks.close()
