"""`envs`: what the cache and its Docker volumes hold, and how near they are to the cap."""

import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.engine.progress import Listener
from harness.envs.cache import DOWNLOADS, SOURCES, Cache, user_wheel_cache
from harness.envs.disk.cap import CacheCap
from harness.envs.disk.eviction import by_last_use
from harness.envs.disk.folder import LOCAL
from harness.envs.disk.inventory import total_size
from harness.envs.lock import Lock
from harness.run.storages import open_storages


@dataclass(frozen=True)
class ListedEnvironment:
    """A built environment. Its sizes include the wheels that it links to."""

    name: str
    # None for one in the cache folder.
    volume: str | None
    # None if its build never finished.
    lock: Lock | None
    last_used: float
    size: int
    unshared_size: int


@dataclass(frozen=True)
class CacheListing:
    """The environments, most recently used first, and the cache's size."""

    root: Path
    environments: list[ListedEnvironment]
    # Of the environments in the cache folder, with each shared file counted once.
    local_size: int
    # Of all that the cap counts.
    size: int
    cap: int


def user_cap(listener: Listener) -> CacheCap:
    """The cap on the user's cache and volumes, for work outside a run."""
    cache = Cache.of_user()
    storages = partial(open_storages, cache, user_wheel_cache(), threading.Event(), listener.say)
    return CacheCap(cache, storages, listener.say, listener.wants_to_stop)


def list_cache(listener: Listener) -> CacheListing:
    """Measure the cache and its volumes."""
    cache = Cache.of_user()
    inventories, cap = user_cap(listener).measure()
    environments = [
        ListedEnvironment(
            name=one.entry.name,
            volume=None if one.storage == LOCAL else one.storage,
            lock=one.entry.lock,
            last_used=one.last_used,
            size=inventories[one.storage].size_of(one.entry),
            unshared_size=inventories[one.storage].unshared_size_of(one.entry),
        )
        for one in reversed(by_last_use(cache, inventories))
        if one.entry.kind != "downloads"
    ]
    local = inventories[LOCAL].without([DOWNLOADS, SOURCES]).entries_size
    return CacheListing(cache.root, environments, local, total_size(inventories), cap)
