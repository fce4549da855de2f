"""Dropping entries from the storages, least recently used first and never one that is in use."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from harness.envs.cache import Cache
from harness.envs.disk.inventory import Entry, Inventories, Storage
from harness.envs.disk.ledger import Build
from harness.files import locked


@dataclass(frozen=True)
class Candidate:
    """An entry, with the name of its storage and the time of its last use."""

    storage: str
    entry: Entry
    last_used: float


def by_last_use(cache: Cache, inventories: Inventories) -> list[Candidate]:
    """The entries of all storages, least recently used first.

    Half-built ones come before all, and those that the cache spares after all.
    """
    candidates = [
        Candidate(name, entry, _last_used(cache, entry))
        for name, inventory in inventories.items()
        for entry in inventory.entries
    ]
    return sorted(candidates, key=lambda c: (0 < c.last_used < cache.spares_before, c.last_used))


def _last_used(cache: Cache, entry: Entry) -> float:
    guards = [] if entry.kind == "half built" else [cache.guard(entry.name, "use")]
    guards += [cache.hold_guard(entry.lock)] if entry.lock else []
    return max((guard.stat().st_mtime for guard in guards if guard.exists()), default=0)


class Eviction:
    """A choice of entries to drop. Until it is closed, no run can start to use one of them."""

    def __init__(
        self,
        cache: Cache,
        storages: Sequence[Storage],
        inventories: Inventories,
        incoming: Build | None,
    ) -> None:
        self.before = inventories
        self.chosen: list[Candidate] = []
        # What the storages would hold afterwards.
        self.left = {name: inventory.without(()) for name, inventory in inventories.items()}
        self._cache = cache
        self._storages = [storage for storage in storages if storage.name in inventories]
        self._incoming = {incoming.storage: incoming.lock} if incoming else {}
        self._guards = ExitStack()

    def choose(
        self, candidates: Sequence[Candidate], should_go: Callable[[Candidate, Inventories], bool]
    ) -> None:
        """Take each idle candidate that is half built, or that `should_go` given what is left."""
        for candidate in candidates:
            name, entry = candidate.storage, candidate.entry
            is_wanted = entry.kind != "half built" and not should_go(candidate, self.left)
            if not is_wanted and self._claim(entry):
                self.chosen.append(candidate)
                self.left[name] = self.left[name].without([entry.name])

    def carry_out(self) -> None:
        """Drop what was chosen, and all that is unused. A storage that fails stops no other."""
        with ExitStack() as drops:
            # The folder goes first, since on a full disk no container starts.
            for storage in reversed(self._storages):
                names = [one.entry.name for one in self.chosen if one.storage == storage.name]
                if names or self.before[storage.name].unused:
                    drops.callback(storage.drop, names, self._incoming.get(storage.name))

    def close(self) -> None:
        self._guards.close()

    def _claim(self, entry: Entry) -> bool:
        guards = [self._cache.guard(entry.name, purpose) for purpose in ("use", "build")]
        with ExitStack() as taken:
            try:
                for guard in guards:
                    taken.enter_context(locked(guard, wait=False))
                # Tried and let go, since several entries may be built from one lock.
                if entry.lock and (hold := self._cache.hold_guard(entry.lock)).exists():
                    with locked(hold, wait=False):
                        pass
            except BlockingIOError:
                return False
            self._guards.enter_context(taken.pop_all())
        return True
