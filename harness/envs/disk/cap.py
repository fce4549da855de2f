"""Keeping the cache under its cap, by making room before each build."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial

from harness.envs.cache import Cache, Installed
from harness.envs.disk.estimate import Stock
from harness.envs.disk.eviction import Candidate, Eviction, by_last_use
from harness.envs.disk.inventory import Inventories, Storage, total_size
from harness.envs.disk.ledger import Build, Ledger, read_ledger
from harness.errors import Unavailable
from harness.files import free_space, human_size, locked, write_atomically

LEDGER = "usage.json"
DEFAULT_CAP_BYTES = 30_000_000_000
# Builds fill the cap only this far. The rest is for what cells add: bytecode, kernels, downloads.
HIGH_WATER = 0.9
# Room is made down to here, so that the next small build need not measure again.
LOW_WATER = 0.8
# What is left free on the disk, for results and for a cell's own files.
SPARE_BYTES = 100_000_000


class NoRoomYet(Unavailable):
    """A build does not fit under the cap beside the environments that are in use."""


def cap_for(setting: int | None, used: int, free: int) -> int:
    """The cap in bytes, given the user's setting, the cache's size and the disk's free space."""
    return min(DEFAULT_CAP_BYTES, (used + free) // 2) if setting is None else setting


def recorded_cap(cache: Cache) -> int:
    """The cap, by the size that the ledger has for the cache. Nothing is measured."""
    return cap_for(cache.cap, read_ledger(cache / LEDGER).size, free_space(cache.root))


def growing_by_at_most(cache: Cache, size: int) -> Cache:
    """The cache with a cap so many bytes above what it holds, if that is below its usual one.

    What it holds now is dropped last. A cap that the user has set stays, and so does that of
    a cache whose size is not on record.
    """
    ledger = read_ledger(cache / LEDGER)
    if cache.cap is not None or (not ledger.accounts and any(cache.built())):
        return cache
    cap = ledger.size + size
    return (
        replace(cache, cap=cap, spares_before=time.time()) if cap < recorded_cap(cache) else cache
    )


class CacheCap:
    """The cap on a cache folder and its volumes together. Runs that share them share it too."""

    def __init__(
        self,
        cache: Cache,
        open_storages: Callable[[], AbstractContextManager[Sequence[Storage]]],
        say: Callable[[str], None],
        stopped: Callable[[], bool],
    ) -> None:
        self._cache = cache
        self._open_storages = open_storages
        # Each message is said once, however many builds there are.
        self._say = lru_cache(say)
        self._locked = partial(locked, stopped=stopped)
        self._ledger_path = cache / LEDGER
        self._stopped = stopped
        self._is_used = self._may_have_downloaded = False

    def stock(self, storage: str) -> Stock:
        """What a storage holds, by the ledger."""
        return read_ledger(self._ledger_path).stock(storage)

    def build(
        self,
        build: Build,
        install: Callable[[], Installed],
        *,
        within_cap: bool,
        free: int | None = None,
    ) -> Installed:
        """Make room for an environment, and call `install`. Builds run side by side.

        If what is in use leaves no room, a build that must stay `within_cap` raises NoRoomYet, and
        any other goes over. Raises Unavailable if the disk is too full. `free` is the free space
        on the storage's disk, where that can be known without a measurement.
        """
        with ExitStack() as building:
            with self._turn():
                if not self._fits(read_ledger(self._ledger_path), build, free):
                    self._make_room(build, within_cap)
                guard = self._cache.guard("cache", "build")
                building.enter_context(self._locked(guard, shared=True))
                needed = read_ledger(self._ledger_path).needed_for(build)
                self._update(lambda ledger: ledger.grown(build.storage, needed))
            installed = install()
            self._update(lambda ledger: ledger.finished(build, needed, installed.sizes))
            return installed

    @contextmanager
    def using(self, entry: str, *, downloads: bool = False) -> Iterator[None]:
        """A block in which an entry is safe from eviction, and after which it counts as recent."""
        with self._locked(self._cache.guard(entry, "use"), shared=True):
            self.mark_used(entry)
            self._may_have_downloaded |= downloads
            yield

    def mark_used(self, entry: str) -> None:
        """Make an entry, whose guard the caller holds, the most recently used."""
        self._is_used = True
        self._cache.guard(entry, "use").touch()

    def trim(self) -> None:
        """Come back under the cap at the end of a run. This never fails."""
        if self._is_used and not self._stopped():
            ledger = read_ledger(self._ledger_path)
            if ledger.size > self._cap(ledger) or (self._may_have_downloaded and ledger.is_old):
                # If another run is building, that one sees to the cap.
                with suppress(OSError, Unavailable):
                    self._trim()

    def _trim(self) -> None:
        """Drop what is over the cap, but not the last environment, which the next run will want."""
        with self._turn(wait=False), self._evicting(wait=False) as eviction:
            cap = self._cap(Ledger().measured(eviction.before))
            if total_size(eviction.before) > cap:
                candidates = by_last_use(self._cache, eviction.before)
                last = [one for one in candidates if one.entry.lock][-1:]
                others = [one for one in candidates if one not in last]
                eviction.choose(others, lambda _, left: total_size(left) > cap * LOW_WATER)
                self._carry_out(eviction)

    def prune(self, should_go: Callable[[Candidate, Inventories], bool]) -> Eviction:
        """Drop the idle entries that `should_go`, which is also given what would be left."""
        with self._turn(), self._evicting() as eviction:
            eviction.choose(by_last_use(self._cache, eviction.before), should_go)
            self._carry_out(eviction)
        return eviction

    def measure(self) -> tuple[Inventories, int]:
        """What the storages hold now, and the cap."""
        with self._open_storages() as storages:
            inventories = self._survey(storages, None)
        return inventories, self._cap(Ledger().measured(inventories))

    def _cap(self, ledger: Ledger, free: int | None = None) -> int:
        if free is None:
            free = max((account.free for account in ledger.accounts.values()), default=0)
        return cap_for(self._cache.cap, ledger.size, free)

    def _fits(self, ledger: Ledger, build: Build, free: int | None = None) -> bool:
        if ledger.is_old or build.storage not in ledger.accounts:
            return False
        booked, needed = ledger.accounts[build.storage].free, ledger.needed_for(build)
        free = booked if free is None else min(booked, free)
        is_under_cap = ledger.size + needed <= self._cap(ledger, free) * HIGH_WATER
        return is_under_cap and needed + SPARE_BYTES <= free

    def _make_room(self, build: Build, within_cap: bool) -> None:
        with self._evicting(build) as eviction:
            ledger = read_ledger(self._ledger_path).measured(eviction.before)
            if self._fits(ledger, build):
                return
            needed = ledger.needed_for(build)
            cap = self._cap(ledger, eviction.before[build.storage].free)

            def is_full(left: Inventories) -> bool:
                return left[build.storage].free < needed + SPARE_BYTES

            def is_over(left: Inventories, level: float) -> bool:
                return total_size(left) + needed > cap * level

            def should_go(candidate: Candidate, left: Inventories) -> bool:
                # Another storage may be on another disk.
                frees_disk = candidate.storage == build.storage and is_full(left)
                return frees_disk or is_over(left, LOW_WATER)

            eviction.choose(by_last_use(self._cache, eviction.before), should_go)
            if within_cap and (is_full(eviction.left) or is_over(eviction.left, HIGH_WATER)):
                raise NoRoomYet(f"the cache's cap of {human_size(cap)} leaves no room")
            if is_full(eviction.left):
                raise Unavailable(
                    f"the disk is too full: this needs about {human_size(needed + SPARE_BYTES)}, "
                    f"and {human_size(eviction.left[build.storage].free)} would be free even after "
                    "`repro-matrix prune`. Free some, or set REPRO_MATRIX_CACHE"
                )
            if eviction.chosen:
                self._say("Dropping what was used longest ago, to make room in the cache.")
            try:
                self._carry_out(eviction)
            except Unavailable as error:
                if self._stopped():
                    raise
                # The engine keeps a volume that someone else's container has mounted.
                self._say(f"The cache may go over its cap: {error}.")
            if is_over(eviction.left, 1):
                self._say(
                    f"The cache goes over its cap of {human_size(cap)} to hold what is in use. "
                    "REPRO_MATRIX_CACHE_CAP sets the cap."
                )

    @contextmanager
    def _evicting(self, build: Build | None = None, *, wait: bool = True) -> Iterator[Eviction]:
        """Measure the storages, once the running builds have ended, and start an eviction."""
        builds = self._cache.guard("cache", "build")
        with self._locked(builds, wait=wait), self._open_storages() as storages:
            inventories = self._survey(storages, build)
            self._update(lambda ledger: ledger.measured(inventories))
            with closing(Eviction(self._cache, storages, inventories, build)) as eviction:
                yield eviction

    def _carry_out(self, eviction: Eviction) -> None:
        # Should we be killed midway, the ledger must neither list what has gone nor be trusted.
        self._update(lambda ledger: ledger.measured(eviction.left).replace(measured_at=0))
        eviction.carry_out()
        self._update(lambda ledger: ledger.measured(eviction.left))

    def _survey(self, storages: Sequence[Storage], build: Build | None) -> Inventories:
        """The inventory of each storage that can be reached, and of the build's in any case."""
        inventories = {}
        for storage in storages:
            incoming = build.lock if build and build.storage == storage.name else None
            try:
                inventories[storage.name] = storage.survey(incoming)
            except Unavailable as error:
                if incoming:
                    raise
                self._say(f"The volume {storage.name} is not counted: {error}.")
        if build and build.storage not in inventories:
            raise Unavailable(f"the volume {build.storage} cannot be found: run again")
        return inventories

    def _turn(self, *, wait: bool = True) -> AbstractContextManager[int]:
        """The right to decide, which one has at a time, or two would count on the same room."""
        return self._locked(self._cache.guard("cache", "turn"), wait=wait)

    def _update(self, change: Callable[[Ledger], Ledger]) -> None:
        with locked(self._cache.guard("cache", "ledger")):
            ledger = change(read_ledger(self._ledger_path))
            try:
                write_atomically(self._ledger_path, ledger.model_dump_json())
            except OSError:
                # A full disk must not keep us from freeing it. With no ledger, we measure again.
                self._ledger_path.unlink(missing_ok=True)
