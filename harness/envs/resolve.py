"""The cache of locks and release lists, and when the index must be asked anew."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from harness.envs.listings import load_listing, save_listing
from harness.envs.lock import Lock, LockRecord
from harness.envs.lock_inputs import LockInputs
from harness.envs.once import Once
from harness.envs.pythons import Pythons
from harness.envs.release import IndexDown, Release, Unreachable
from harness.envs.uv import Uv
from harness.errors import Unavailable
from harness.files import digest, write_atomically
from harness.frameworks.packages import TRUE_FLOORS, family

if TYPE_CHECKING:
    from harness.envs.index import Index
    from harness.envs.locker import Locker
    from harness.envs.sources.building import BuiltSource
    from harness.envs.sources.wheelhouse import Wheelhouse

# How long `latest`, `nightly` and `today` keep their meaning before the index is asked again.
FRESH_SECONDS = 3600

# Raise this when a change to the recipe should replace the locks that users have cached.
RECIPE_VERSION = 4


class Resolver:
    """Lists releases and makes locks for one platform, with a cache in `folder`.

    An environment floats if tomorrow's lock may differ, as with `latest`. Its cached lock expires
    after an hour, and any other is kept for good.
    """

    def __init__(
        self, uv: Uv, pythons: Pythons, folder: Path, platform: str, say: Callable[[str], None]
    ) -> None:
        self.platform = platform
        # Whether an old lock will do for a floating environment when the index is down.
        self.allow_stale = True
        # What the index has said of each package. Several resolvers may share it.
        self.listings: Once[list[Release]] = Once()
        self._uv = uv
        self._pythons = pythons
        self._folder = folder
        self._say_always = say
        self._said: Once[None] = Once()
        self._fresh_since = time.time() - FRESH_SECONDS
        self._listed: set[str] = set()
        # The listings handed out within `allowing_old_listings`. None outside that block.
        self._old_listings: dict[str, list[Release]] | None = None
        self._outage: Unreachable | None = None

    def _say(self, message: str) -> None:
        """Say a message once, however many locks and threads come to it."""
        self._said.get(message, partial(self._say_always, message))

    def refresh(self) -> None:
        """Resolve every floating environment anew, once."""
        self._fresh_since = time.time()

    @cached_property
    def _index(self) -> "Index":
        # Imported late: a run with nothing new never asks the index.
        from harness.envs.index import Index

        return Index(self._uv.settings, self.platform)

    @cached_property
    def _locker(self) -> "Locker":
        # Imported late: a run with nothing new resolves nothing.
        from harness.envs.locker import Locker

        return Locker(self._uv, self._pythons, self.platform, self.releases)

    @contextmanager
    def allowing_old_listings(self) -> Iterator[None]:
        """A block in which `releases` falls back on a stored listing if the index is down.

        Use it only to choose cells. A lock or a search would pass an old listing off as today's.
        """
        self._old_listings = {}
        try:
            yield
        finally:
            self._old_listings = None

    def releases(self, name: str) -> list[Release]:
        """A package's releases in version order, or none if it is unknown. Raises IndexDown."""
        old = self._old_listings
        if old is None or not self.allow_stale:
            return self._ask(name)
        if name not in old:
            cached = load_listing(self._listing_path(name), name)
            try:
                if cached and self._outage:
                    raise self._outage
                old[name] = self._ask(name)
            except IndexDown as error:
                if cached is None:
                    raise
                day, old[name] = cached
                self._say(f"{name}: {error}. Using its releases as listed on {day}.")
        return old[name]

    def _ask(self, name: str) -> list[Release]:
        try:
            releases = self.listings.get(name, lambda: self._index.releases(name))
        except Unreachable as error:
            self._outage = error
            raise
        if name not in self._listed:
            self._listed.add(name)
            # The first answer about a package is a live one, so the index is back.
            self._outage = None
            save_listing(self._listing_path(name), releases)
        return releases

    def _listing_path(self, name: str) -> Path:
        return self._folder / f"releases-{digest([name, self.platform, self._uv.settings.digest])}"

    def _raise_if_unreachable(self, lock: Lock, inputs: LockInputs) -> None:
        """Find out quickly whether the index is gone, since uv takes many seconds to give up."""
        # A source's name may be private.
        own = {source.requirement.family for source in inputs.environment.sources}
        names = [name for name in (*lock.pinned, *lock.packages) if family(name) not in own]
        if names and not self._outage:
            with suppress(IndexDown):
                self._ask(names[0])
        if outage := self._outage:
            raise outage

    def resolve(self, inputs: LockInputs) -> Lock:
        """The lock for these inputs, from the cache if it still holds. Raises Unavailable."""
        return self._resolve(inputs, lambda: self._locker)

    def has_lock(self, inputs: LockInputs) -> bool:
        """Whether these inputs have been resolved before."""
        return (self._folder / f"{self._key(self._as_served(inputs))}.json").exists()

    def resolve_with_sources(
        self, inputs: LockInputs, built: Sequence["BuiltSource"], wheelhouse: "Wheelhouse"
    ) -> Lock:
        """As `resolve`, for an environment whose sources have been built into these wheels."""
        from harness.envs.locker import Locker
        from harness.envs.sources import locking

        wheels = {one.wheel.name: wheelhouse.path(one.wheel.path) for one in built}
        releases = locking.as_releases(built, self.releases)
        locker = partial(Locker, self._uv, self._pythons, self.platform, releases, wheels)
        facts = locking.facts_for_a_lock(built, inputs.environment)
        lock = self._resolve(locking.pinned_to(built, inputs), locker, facts)
        return locking.with_wheels(lock, built)

    def _resolve(
        self, inputs: LockInputs, locker: Callable[[], "Locker"], facts: Sequence[object] = ()
    ) -> Lock:
        inputs = self._as_served(inputs)
        try:
            record = self._cached_or_new(inputs, locker, self._key(inputs, facts))
        except Unavailable:
            # What was left out, such as an index, may be the cause.
            if inputs.environment.terms and not inputs.needs:
                self._say_notes(inputs, inputs.environment.terms.all_notes)
            raise
        self._say_notes(inputs, record.file_notes)
        return record.lock

    def _as_served(self, inputs: LockInputs) -> LockInputs:
        return replace(inputs, needs=inputs.needs and inputs.needs.served_by(self._uv.settings))

    def _say_notes(self, inputs: LockInputs, notes: tuple[str, ...]) -> None:
        # A sweep's columns all come from one file, and are named for it after the release.
        name = inputs.environment.name.partition("+")[2] if inputs.environment.sweep else ""
        for note in notes:
            self._say(f"{name or inputs.environment.name}: {note}.")

    def _cached_or_new(
        self, inputs: LockInputs, locker: Callable[[], "Locker"], key: str
    ) -> LockRecord:
        path = self._folder / f"{key}.json"
        cached = None
        with suppress(OSError, ValidationError):
            cached = LockRecord.model_validate_json(path.read_bytes())
        if cached and not (cached.floats and cached.resolved_at < self._fresh_since):
            return cached
        try:
            if cached and self.allow_stale:
                self._raise_if_unreachable(cached.lock, inputs)
            record = locker().new_lock(inputs)
        except IndexDown as error:
            if cached is None or not self.allow_stale:
                raise
            day = date.fromtimestamp(cached.resolved_at)
            self._say(f"{inputs.environment.name}: {error}. Using its lock of {day}.")
            return cached
        with suppress(OSError):
            write_atomically(path, record.model_dump_json())
        return record

    def _key(self, inputs: LockInputs, facts_of_sources: Sequence[object] = ()) -> str:
        labels = {"name", "argument", "backends", "variables", "trial", "sweep", "sources"}
        unset = {name for name in ("terms", "untrusted") if not getattr(inputs.environment, name)}
        asked = inputs.environment.model_dump(exclude=labels | unset)
        rest = [inputs.platform, inputs.backend, inputs.device, inputs.requires_python]
        torch_backend = self._uv.variables.get("UV_TORCH_BACKEND")
        sources = [self._uv.settings.digest, torch_backend, RECIPE_VERSION]
        # Only where they count, so that other locks keep their keys.
        if inputs.needs:
            floors = list(map(asdict, TRUE_FLOORS))
            rest.append(digest([asdict(inputs.needs), bool(inputs.environment.argument), floors]))
        if inputs.for_tests and inputs.environment.is_frozen:
            rest.append("tests")
        return digest([asked, sorted(inputs.dependencies), rest, sources, *facts_of_sources])
