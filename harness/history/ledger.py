"""Reading an output folder's history: a `Track` for each selection, kept in two kinds of file.

OUT/history/SELECTION-TIME.json  a checkpoint: a track up to that time, left by `prune --runs`
OUT/.history-cache.json          all tracks, with the files that they came from; safe to delete
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from harness.files import write_atomically
from harness.history.compare import Moment, Track
from harness.history.runs import Memo, run_of
from harness.store.confirmation import read_confirmation
from harness.store.format import FORMAT, MALFORMED, Damaged, Json
from harness.store.shards import has_every_shard, join_shards
from harness.store.store import Store, manifest_order
from harness.value import Value

# Raise this when the rules of comparison change, so that cached tracks are worked out again.
RULES_VERSION = 4


class _HistoryFile(Value):
    """The contents of a checkpoint, or of the cache."""

    format: int = FORMAT
    rules: int = RULES_VERSION
    # By selection: the track, and the place in time of the last manifest that it holds.
    tracks: dict[str, Track] = {}
    through: dict[str, str] = {}
    # The name and size of each file that the tracks were made from.
    sources: list[str] = []
    # Manifests of shards whose run still lacks another shard, relative to `runs/`.
    waiting: list[str] = []
    # Whether the newest run was interrupted or lacks a shard.
    unfinished: bool = False


@dataclass(frozen=True)
class Ledger:
    """The history of a whole output folder."""

    # By selection.
    tracks: dict[str, Track]
    # The selection of the newest complete run.
    newest: str | None
    # Whether the newest run was interrupted or lacks a shard.
    unfinished: bool

    @property
    def moments(self) -> list[Moment]:
        """Every change, newest first. One that two selections both saw is given once."""
        found = [moment for track in self.tracks.values() for moment in track.moments]
        first_seen: dict[object, Moment] = {}
        for moment in sorted(found, key=lambda moment: moment.run):
            change = moment.change
            same = (
                (change.id, change.kind, change.moved, change.tests) if change.moved else id(moment)
            )
            first_seen.setdefault((same, moment.started[:10]), moment)
        return list(reversed(first_seen.values()))


def read_ledger(store: Store) -> Ledger:
    """The history of a store. Only the runs that are not cached yet are read."""
    saved = _current_history(store)
    newest = max(saved.through, key=saved.through.__getitem__, default=None)
    return Ledger(saved.tracks, newest, saved.unfinished)


def write_checkpoints(store: Store) -> None:
    """Store each track as it stands, so that the runs which it came from can be removed."""
    folder, saved = store.out / "history", _current_history(store)
    for selection, track in saved.tracks.items():
        through = saved.through[selection]
        path = folder / f"{selection}-{through.partition('/')[0]}.json"
        _write(path, _HistoryFile(tracks={selection: track}, through={selection: through}))
        for older in folder.glob(f"{selection}-*.json"):
            if older < path:
                older.unlink()


def _current_history(store: Store) -> _HistoryFile:
    checkpoints = sorted((store.out / "history").glob("*.json"))
    files = checkpoints + store.manifest_paths()
    sources = [f"{path.parent.name}/{path.name} {path.stat().st_size}" for path in files]
    cache = store.out / ".history-cache.json"
    saved = _read_cache(cache, sources) or _from_checkpoints(store, checkpoints)
    if new := files[max(len(saved.sources), len(checkpoints)) :]:
        saved = _with_manifests(store, saved, new).replace(sources=sources)
        with suppress(OSError):
            _write(cache, saved)
    return saved


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector.

    Parsed JSON has no cycles, and seeking them takes a third of the time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def _with_manifests(store: Store, saved: _HistoryFile, paths: list[Path]) -> _HistoryFile:
    """The history after these manifests. A run counts once all of its shards are complete."""
    tracks, through, unfinished = dict(saved.tracks), dict(saved.through), saved.unfinished
    waiting: dict[tuple[str, str, int], dict[int, tuple[Path, Json]]] = {}
    memo: Memo = {}
    for path in [*(store.runs / name for name in saved.waiting), *paths]:
        part = store.read_json(path) or {}
        selection = str(part.get("selection", ""))
        # A search has no selection: it asks for other cells each time.
        if not selection.isalnum() or manifest_order(path) <= through.get(selection, ""):
            continue
        unfinished = True
        try:
            index, count = part.get("shard") or (1, 1)
            group = (part["run"], selection, count)
            if part["complete"]:
                waiting.setdefault(group, {})[index] = path, part
            shards = [shard for _, shard in waiting.get(group, {}).values()]
            if has_every_shard(shards):
                del waiting[group]
                run = run_of(join_shards(shards), memo, read_confirmation(store, path.parent))
                tracks[selection] = tracks.get(selection, Track()).after(run)
                through[selection], unfinished = manifest_order(path), False
        except MALFORMED:
            store.skip(Damaged(path, "it is not a manifest"))
    left = sorted((p for group in waiting.values() for p, _ in group.values()), key=manifest_order)
    names = [path.relative_to(store.runs).as_posix() for path in left]
    return _HistoryFile(tracks=tracks, through=through, waiting=names, unfinished=unfinished)


def _read_cache(path: Path, sources: list[str]) -> _HistoryFile | None:
    """The cached history, if it has the present rules and only later runs were added since."""
    try:
        saved = _HistoryFile.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None
    holds = saved.sources == sources[: len(saved.sources)] and saved.rules == RULES_VERSION
    return saved if holds else None


def _from_checkpoints(store: Store, paths: list[Path]) -> _HistoryFile:
    tracks: dict[str, Track] = {}
    through: dict[str, str] = {}
    for path in paths:
        try:
            saved = _HistoryFile.model_validate(store.read_json(path) or {})
        except ValidationError:
            store.skip(Damaged(path, "it is not a history"))
            continue
        tracks |= saved.tracks
        through |= saved.through
    return _HistoryFile(tracks=tracks, through=through)


def _write(path: Path, saved: _HistoryFile) -> None:
    write_atomically(path, saved.model_dump_json())
