"""Lets an image be a column of a run whose other cells stay on this machine."""

import threading
from collections.abc import Callable, Sequence

from harness.envs.lock import Lock
from harness.run.gpu.devices import Gpu
from harness.run.observation import Observation
from harness.run.request import Request, Runner
from harness.spec.environment import Environment


class ImagesBeside:
    def __init__(self, local: Runner, open_docker: Callable[[], Runner]) -> None:
        self.platform = local.platform
        self._local = local
        self._open_docker = open_docker
        self._docker: Runner | None = None
        self._guard = threading.Lock()

    def _runner(self, *, image: bool) -> Runner:
        if not image:
            return self._local
        with self._guard:
            self._docker = self._docker or self._open_docker()
            return self._docker

    def inspect(self, environment: Environment) -> Lock:
        return self._runner(image=environment.is_image).inspect(environment)

    def identity(self, lock: Lock, device: str) -> Sequence[str]:
        return self._runner(image=bool(lock.image)).identity(lock, device)

    def gpus(self) -> Sequence[Gpu]:
        return self._local.gpus()

    def download_size(self, locks: list[Lock]) -> int:
        return self._local.download_size([lock for lock in locks if not lock.image])

    def prepare(self, lock: Lock) -> None:
        self._runner(image=bool(lock.image)).prepare(lock)

    def seats(self, lock: Lock) -> int:
        return self._runner(image=bool(lock.image)).seats(lock)

    def run(self, request: Request) -> Observation:
        return self._runner(image=bool(request.lock.image)).run(request)

    @property
    def stopped(self) -> bool:
        return self._local.stopped

    def stop(self) -> None:
        self._local.stop()
        if self._docker:
            self._docker.stop()

    def close(self) -> None:
        self._local.close()
        if self._docker:
            self._docker.close()
