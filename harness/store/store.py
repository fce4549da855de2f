"""The output folder's runs. Files are only ever added, so two folders merge by copying.

OUT/runs/RUN/manifest-PART.json
OUT/runs/RUN/attempts/KEY.SERIES.NONCE/{attempt.json,stdout.txt,stderr.txt}
OUT/locks/DIGEST.txt
"""

import os
import re
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from harness.envs.lock import Lock
from harness.errors import InputError
from harness.files import write_atomically
from harness.run.observation import Attempt
from harness.store.attempts import read_attempt, write_attempt
from harness.store.format import MALFORMED, Damaged, Json, read_versioned
from harness.store.manifest import Manifest, holds_only
from harness.store.shards import has_every_shard, join_shards


def new_run_id() -> str:
    """A unique id for a run. Ids sort by time."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(2)}"


def manifest_order(path: Path) -> str:
    """A key that sorts manifests by time.

    A shard, or a run whose id the user chose, has the time in its file's name instead.
    """
    return path.stem.partition("-at-")[2] or f"{path.parent.name}/{path.name}"


def new_series() -> str:
    """The id of a new series: attempts that are judged together. `--rerun` starts one."""
    return f"{time.time_ns():016x}"


def series_of(attempt: Path) -> str:
    """The series of the attempt in this folder."""
    return attempt.name.split(".")[1]


def _holds_only(manifest: Path, cell_ids: Collection[str]) -> bool:
    try:
        return holds_only(manifest.read_bytes(), cell_ids)
    except OSError:
        return False


class Store:
    """The runs in one output folder. A damaged file is skipped, and passed to `warn` once."""

    def __init__(self, out: Path, warn: Callable[[str], None]) -> None:
        self.out = out.absolute()
        self.runs = self.out / "runs"
        self._warn = warn
        self._warned: set[str] = set()
        self._by_key: dict[str, list[Path]] | None = None
        self._indexing = threading.Lock()

    def open_for_writing(self) -> None:
        """Raise InputError at once, not after an hour of cells, if results cannot be kept here."""
        try:
            self.runs.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"--out {self.out}: {error.strerror}") from None
        if not os.access(self.runs, os.W_OK):
            raise InputError(f"--out {self.out}: this folder cannot be written to")
        # This raises if the newest manifest is in a format that is too new.
        next(self.manifests(), None)

    def manifest_paths(self) -> list[Path]:
        """The file of every manifest, oldest first."""
        return sorted(self.runs.glob("*/manifest*.json"), key=manifest_order)

    def manifests(
        self, wanted: Callable[[Json], bool] = bool, known: Collection[str] = ()
    ) -> Iterator[Manifest]:
        """The manifests, newest first, less those that hold only the cells whose ids are `known`.

        Validation is slow, so `wanted` is asked first, with the plain JSON.
        """
        for path in reversed(self.manifest_paths()):
            if known and _holds_only(path, known):
                continue
            try:
                if (data := self.read_json(path)) and wanted(data):
                    yield Manifest.model_validate(data)
            except (ValidationError, KeyError, TypeError):
                self.skip(Damaged(path, "it is not a manifest"))

    def whole_run(self, selection: str, run_id: str) -> Manifest | None:
        """A complete run, with its shards joined. None if any of it is missing or damaged."""
        paths = [path for path in self.manifest_paths() if path.parent.name == run_id]
        parts = [
            part
            for part in map(self.read_json, paths)
            if part and part.get("complete") and part.get("selection") == selection
        ]
        try:
            return Manifest.model_validate(join_shards(parts)) if has_every_shard(parts) else None
        except MALFORMED:
            self.skip(Damaged(self.runs / run_id, "it holds a file that is not a manifest"))
            return None

    def read_json(self, path: Path) -> Json | None:
        """A stored JSON file, or None after a warning if it is damaged."""
        try:
            return read_versioned(path)
        except Damaged as error:
            self.skip(error)
            return None

    def add_manifest(self, manifest: Manifest) -> None:
        """Store a manifest in a new file, and each of its locks that is not stored yet."""
        for lock in manifest.locks.values():
            if not lock.taken_as_is and not self.lock_path(lock).exists():
                write_atomically(self.lock_path(lock), lock.text())
        timed = not manifest.shard and re.match(r"\d{8}-\d{6}", manifest.run)
        part = secrets.token_hex(4) if timed else f"at-{new_run_id()}"
        path = self.runs / manifest.run / f"manifest-{part}.json"
        write_atomically(path, manifest.to_json())

    def lock_path(self, lock: Lock) -> Path:
        return self.out / "locks" / f"{lock.digest}.txt"

    def add_attempt(self, run: str, key: str, series: str, attempt: Attempt) -> Path:
        """Store an attempt, and return its folder."""
        index = self._index()
        folder = self.runs / run / "attempts" / f"{key}.{series}.{new_series()}"
        write_attempt(folder, attempt)
        index[key].append(folder)
        return folder

    def newest_series(self, key: str) -> list[Path]:
        """The folders of the attempts in a key's newest series, oldest first.

        They are found by their names alone, so attempts count even if their run left no manifest.
        """
        folders = sorted(self._index().get(key, ()), key=lambda folder: folder.name)
        return [folder for folder in folders if series_of(folder) == series_of(folders[-1])]

    def read(self, folder: Path) -> Attempt | None:
        """The attempt in a folder, or None after a warning if it is damaged."""
        try:
            return read_attempt(folder)
        except Damaged as error:
            self.skip(error)
            return None

    def _index(self) -> dict[str, list[Path]]:
        """The folders of all attempts, by key. The disk is listed once."""
        with self._indexing:
            if self._by_key is None:
                self._by_key = defaultdict(list)
                for folder in self.runs.glob("*/attempts/[!.]*.*.*"):
                    self._by_key[folder.name.partition(".")[0]].append(folder)
            return self._by_key

    def skip(self, error: Damaged) -> None:
        """Warn that a damaged file is left out, unless that has been said already."""
        if str(error) not in self._warned:
            self._warned.add(str(error))
            self._warn(str(error))
