"""What a storage holds, and what dropping a part of it would free."""

from collections.abc import Collection, Mapping
from typing import Literal, Protocol

from harness.envs.disk.estimate import Stock, wheel_id
from harness.envs.lock import Lock
from harness.value import Value


class Entry(Value):
    """Something that is dropped whole: an environment, cells' downloads, or the sources."""

    # Unique among all storages, since it also names the entry's guards.
    name: str
    kind: Literal["environment", "half built", "downloads"]
    lock: Lock | None = None


class Share(Value):
    """The files that exactly these entries have. Environments share files through hard links."""

    entries: frozenset[str]
    size: int


class Inventory(Value):
    """The contents of one storage. Sizes are bytes on disk, as `du` counts them."""

    entries: tuple[Entry, ...] = ()
    shares: tuple[Share, ...] = ()
    # Wheels and bytecode that no entry needs. They go whenever anything is dropped.
    unused: int = 0
    # All that stays, such as Pythons, locks, and the wheels that the next build needs.
    fixed: int = 0
    # The unpacked wheels that are not unused, by package and version.
    wheels: frozenset[tuple[str, str]] = frozenset()
    # On its disk.
    free: int = 0

    @property
    def size(self) -> int:
        return self.entries_size + self.unused + self.fixed

    @property
    def entries_size(self) -> int:
        """The bytes that the entries take together, with each shared file counted once."""
        return sum(share.size for share in self.shares)

    def size_of(self, entry: Entry) -> int:
        return sum(share.size for share in self.shares if entry.name in share.entries)

    def unshared_size_of(self, entry: Entry) -> int:
        return sum(share.size for share in self.shares if share.entries == {entry.name})

    def without(self, names: Collection[str]) -> "Inventory":
        """What is left once these entries, and all that is unused, have been dropped."""
        entries = tuple(entry for entry in self.entries if entry.name not in names)
        kept = {entry.name for entry in entries}
        shares = tuple(share for share in self.shares if share.entries & kept)
        left = self.replace(entries=entries, shares=shares, unused=0)
        return left.replace(free=self.free + self.size - left.size)

    @property
    def stock(self) -> Stock:
        return stock_of([entry.lock for entry in self.entries if entry.lock], self.wheels)


# By the name of their storage.
Inventories = Mapping[str, Inventory]


def total_size(inventories: Inventories) -> int:
    return sum(inventory.size for inventory in inventories.values())


def stock_of(built: Collection[Lock], wheels: Collection[tuple[str, str]]) -> Stock:
    """The stock of a storage with these environments and these unpacked wheels."""
    return Stock(
        environments=frozenset(lock.digest for lock in built),
        wheels=frozenset(
            wheel_id(lock, name)
            for lock in built
            for name, package in lock.packages.items()
            if (name, package.version) in wheels
        ),
    )


class Storage(Protocol):
    """A place where the cache keeps files. Each method raises Unavailable if it cannot be reached.

    `incoming` is the lock that is about to be built there, whose wheels are to stay.
    """

    @property
    def name(self) -> str:
        """`local`, or the volume's name."""

    def survey(self, incoming: Lock | None) -> Inventory:
        """Measure it."""

    def drop(self, names: Collection[str], incoming: Lock | None) -> None:
        """Remove these entries, whose guards the caller holds, and all that is then unused."""
