"""The runner for containers. It meets the engine only when a cell needs it."""

import sys
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.envs.cache import Installed
from harness.envs.lock import Lock
from harness.envs.uv import Uv
from harness.errors import Unavailable
from harness.run.docker.as_is import describe_image
from harness.run.docker.cell import gpu_options, run_cell
from harness.run.docker.containers import Containers
from harness.run.docker.engine import Image, connect, find_image
from harness.run.docker.image import OUR_IMAGES, our_image
from harness.run.docker.volume import Volume
from harness.run.gpu.devices import QUERY, Gpu, parse_gpus
from harness.run.observation import Observation
from harness.run.request import Request
from harness.spec.environment import Environment


class DockerRunner:
    def __init__(self, uv: Uv, cache: Path, platform: str, image: str | None) -> None:
        self.platform = platform
        self._uv = uv
        self._cache = cache
        self._image = image
        self._stopping = threading.Event()
        self._guard = threading.RLock()
        self._connection: Containers | Unavailable | None = None
        self._volumes: dict[str, Volume] = {}
        self._as_is: dict[str, tuple[Image, Installed]] = {}
        # A lock does not say which device, and so which image, it is for. `identity` is told.
        self._wanted_in: defaultdict[str, set[Volume]] = defaultdict(set)

    @property
    def _containers(self) -> Containers:
        with self._guard:
            if self._connection is None:
                try:
                    self._connection = Containers(connect(), self._cache, self._stopping)
                except Unavailable as error:
                    self._connection = error
        if isinstance(self._connection, Unavailable):
            raise self._connection
        return self._connection

    def _volume(self, device: str) -> Volume:
        name = self._image or OUR_IMAGES[device]
        with self._guard:
            if name not in self._volumes:
                image = our_image(self._containers.client, name, self.platform)
                self._volumes[name] = Volume(self._containers, image, self._uv.settings)
        return self._volumes[name]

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
        if lock.image:
            return ["container", lock.contents]
        volume = self._volume(device)
        self._wanted_in[lock.digest].add(volume)
        return ["container", volume.image.id]

    def gpus(self) -> Sequence[Gpu]:
        # The engine adds nvidia-smi to any image, so a run of images alone needs none of ours.
        images = [image for image, _ in self._as_is.values()]
        image = images[0] if images else self._volume("gpu").image
        try:
            listing, error = self._containers.ask(image, QUERY, b"", 60, **gpu_options(None))
        except Unavailable as refusal:
            raise Unavailable(f"no GPU: {refusal}") from None
        if not (gpus := parse_gpus(listing)):
            said = (listing.strip() or error).partition("\n")[0]
            raise Unavailable(f"no GPU: {said or 'nvidia-smi lists none'}")
        return gpus

    def download_size(self, locks: list[Lock]) -> int:
        total = 0
        for volume in list(self._volumes.values()):
            # What is wrong here is told by the build, in each of its cells.
            with suppress(Unavailable):
                if wanted := [lock for lock in locks if volume in self._wanted_in[lock.digest]]:
                    total += volume.download_size(wanted)
        return total

    def prepare(self, lock: Lock) -> None:
        for volume in list(self._wanted_in[lock.digest]):
            volume.build(lock)

    def seats(self, lock: Lock) -> int:
        return sys.maxsize

    def run(self, request: Request) -> Observation:
        if request.lock.image:
            image, installed = self._as_is[request.lock.digest]
            return run_cell(self._containers, image, installed, [], request)
        volume = self._volume(request.device)
        installed, mounts = volume.build(request.lock), [volume.mount(read_only=True)]
        return run_cell(self._containers, volume.image, installed, mounts, request)

    @property
    def stopped(self) -> bool:
        return self._stopping.is_set()

    def stop(self) -> None:
        self._stopping.set()
        self._uv.programs.stop()

    def close(self) -> None:
        if isinstance(self._connection, Containers):
            self._connection.close()
