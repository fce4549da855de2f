"""Environments that are built in one of our images, and kept in a volume that lasts."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from docker.types import Mount

from harness.envs.cache import Installed
from harness.envs.disk.cap import CacheCap
from harness.envs.disk.estimate import download_size
from harness.envs.disk.folder import entry_name
from harness.envs.disk.ledger import Build
from harness.envs.lock import Lock
from harness.envs.settings import IndexSettings
from harness.envs.sources.wheelhouse import Wheelhouse
from harness.files import digest
from harness.run.docker.containers import OWNER_LABEL, Containers
from harness.run.docker.engine import Image, engine_errors
from harness.run.docker.in_volume import VOLUME
from harness.run.docker.mounts import named_volume, volume_name
from harness.run.docker.storage import IMAGE_LABEL
from harness.run.docker.tasks import run_task


class Volume:
    """The cache of one image: a Docker volume, and the containers that build environments in it."""

    def __init__(
        self,
        containers: Containers,
        image: Image,
        settings: IndexSettings,
        cap: CacheCap,
        wheelhouse: Wheelhouse,
    ) -> None:
        self._wheelhouse = wheelhouse
        self.image = image
        self._containers = containers
        self._settings = settings
        self._cap = cap
        # Named for the image and not for its id, or each new build of it would strand gigabytes.
        self._suffix = digest([image.name, image.platform])[:8]
        self._name = volume_name(containers.owner, self._suffix)
        self._built: dict[str, Installed] = {}
        self._turns: dict[str, threading.Lock] = {}

    def mount(self) -> Mount:
        """The volume as a cell has it."""
        return named_volume(self._containers.owner, self._suffix, str(VOLUME), read_only=True)

    def download_size(self, locks: list[Lock]) -> int:
        return download_size(locks, self._cap.stock(self._name))

    @contextmanager
    def lend(self, lock: Lock, *, within_cap: bool = False) -> Iterator[Installed]:
        """The environment, built if need be, and safe from pruning while it is lent."""
        with self._cap.using(entry_name(self._name, lock.digest)):
            with self._turns.setdefault(lock.digest, threading.Lock()):
                # Asked each time, since any run may have dropped it since its last cell.
                is_there = lock.digest in self._cap.stock(self._name).environments
                if not (is_there and lock.digest in self._built):
                    self._built[lock.digest] = self._find_or_build(lock, is_there, within_cap)
            yield self._built[lock.digest]

    def _find_or_build(self, lock: Lock, is_there: bool, within_cap: bool) -> Installed:
        # Made now, so that it has its labels and can be measured. If it exists, it is kept.
        labels = {OWNER_LABEL: self._containers.owner, IMAGE_LABEL: self.image.name}
        with engine_errors():
            self._containers.client.volumes.create(self._name, labels=labels)
        if is_there:
            return self._install(lock)
        build = Build(lock=lock, storage=self._name)
        return self._cap.build(build, partial(self._install, lock), within_cap=within_cap)

    def _install(self, lock: Lock) -> Installed:
        wheels = self._wheelhouse.wheels_of(lock)
        job = {"task": "build", "lock": lock.model_dump_json(), "wheels": wheels}
        answer = run_task(self._containers, self.image, self._name, job, self._settings)
        return Installed.model_validate_json(answer)
