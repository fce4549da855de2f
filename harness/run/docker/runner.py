"""The runner for containers."""

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress

from harness.envs.cache import Cache, Installed
from harness.envs.disk.cap import CacheCap
from harness.envs.disk.folder import FolderStorage
from harness.envs.disk.inventory import Storage
from harness.envs.lock import Lock
from harness.envs.once import Once
from harness.envs.sources.wheelhouse import Wheelhouse
from harness.envs.uv import Uv
from harness.errors import Unavailable
from harness.run.docker.as_is import describe_image
from harness.run.docker.cell import run_cell
from harness.run.docker.containers import Containers
from harness.run.docker.engine import Image, connect, find_image
from harness.run.docker.gpus import GpuAccess, find_gpus
from harness.run.docker.image import OUR_IMAGES, our_image
from harness.run.docker.mounts import shared_volume_of, volume_name
from harness.run.docker.storage import volume_storages
from harness.run.docker.volume import Volume
from harness.run.observation import Observation
from harness.run.request import Request
from harness.run.runner import Gpu
from harness.spec.environment import Environment


class DockerRunner:
    """Runs each cell in a container of its own. It connects to the engine on first use.

    `image` takes the place of our own CPU and GPU images.
    """

    def __init__(
        self, uv: Uv, cache: Cache, platform: str, image: str | None, say: Callable[[str], None]
    ) -> None:
        self.platform = platform
        self._uv = uv
        self._cache = cache
        self._image = image
        self._stopping = threading.Event()
        self._cap = CacheCap(cache, self._storages, say, self._stopping.is_set)
        self._connection: Once[Containers] = Once(remember=Unavailable)
        # By the name of their image.
        self._volumes: Once[Volume] = Once()
        # By the id of the image that they were found with.
        self._gpu_access: Once[GpuAccess] = Once(remember=Unavailable)
        # The images that are taken as they are, by the digest of their lock.
        self._as_is: dict[str, tuple[Image, Installed]] = {}

    @property
    def _containers(self) -> Containers:
        # Or a runner that is closed would connect again.
        if self.stopped:
            raise Unavailable("interrupted")
        return self._connection.get(
            "engine", lambda: Containers(connect(), self._cache.root, self._stopping)
        )

    def _storages(self) -> AbstractContextManager[list[Storage]]:
        folder = FolderStorage(self._cache, self._uv.wheel_cache, self._stopping.is_set)
        return nullcontext([folder, *volume_storages(self._containers)])

    def _volume(self, device: str) -> Volume:
        """The volume that holds the environments of this device's image."""
        name = self._image or OUR_IMAGES[device]

        def open_volume() -> Volume:
            image = our_image(self._containers.client, name, self.platform)
            wheelhouse = Wheelhouse.of(self._cache)
            return Volume(self._containers, image, self._uv.settings, self._cap, wheelhouse)

        return self._volumes.get(name, open_volume)

    def inspect(self, environment: Environment) -> Lock:
        if not environment.is_image:
            raise Unavailable("an interpreter of this machine needs --runner local")
        name = environment.location
        image = find_image(self._containers.client, name)
        if image is None:
            raise Unavailable(f"there is no image {name}: fetch it with `docker pull {name}`")
        installed = describe_image(self._containers, image)
        self._as_is[installed.lock.digest] = image, installed
        return installed.lock

    def identity(self, lock: Lock, device: str) -> Sequence[str]:
        return ["container", self._full_image_id(lock, device)]

    def image_id(self, lock: Lock, device: str) -> str:
        return self._full_image_id(lock, device).removeprefix("sha256:")[:12]

    def _full_image_id(self, lock: Lock, device: str) -> str:
        return lock.contents if lock.image else self._volume(device).image.id

    def gpus(self) -> Sequence[Gpu]:
        # The engine adds nvidia-smi to any image, so a run of images alone needs none of ours.
        as_is = list(self._as_is.values())
        image = as_is[0][0] if as_is else self._volume("gpu").image
        return self._access(image).gpus

    def _access(self, image: Image) -> GpuAccess:
        return self._gpu_access.get(image.id, lambda: find_gpus(self._containers, image))

    def download_size(self, builds: Sequence[tuple[Lock, str]]) -> int:
        # An error is left for the build to meet, which reports it in each of its cells.
        locks: defaultdict[Volume, dict[str, Lock]] = defaultdict(dict)
        for lock, device in builds:
            with suppress(Unavailable):
                if not lock.image:
                    locks[self._volume(device)][lock.digest] = lock
        return sum(volume.download_size(list(wanted.values())) for volume, wanted in locks.items())

    def prepare(self, lock: Lock, device: str, *, within_cap: bool = False) -> None:
        if not lock.image:
            with self._volume(device).lend(lock, within_cap=within_cap):
                pass

    def seats(self, lock: Lock) -> int:
        return sys.maxsize

    def run(self, request: Request) -> Observation:
        with ExitStack() as stack:
            if request.lock.image:
                (image, installed), mounts = self._as_is[request.lock.digest], []
            else:
                volume = self._volume(request.device)
                installed = stack.enter_context(volume.lend(request.lock))
                image, mounts = volume.image, [volume.mount()]
            if shared := shared_volume_of(request):
                name = volume_name(self._containers.owner, shared)
                stack.enter_context(self._cap.using(name, downloads=True))
            gpus = self._access(image) if request.gpu_ids else None
            return run_cell(self._containers, image, installed, mounts, request, gpus)

    @property
    def stopped(self) -> bool:
        return self._stopping.is_set()

    def stop(self) -> None:
        self._stopping.set()
        self._uv.programs.stop()

    def close(self) -> None:
        try:
            self._cap.trim()
        finally:
            self.stop()
            for containers in self._connection.values():
                containers.close()
