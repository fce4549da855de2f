"""Lets an image be a column of a run whose other cells stay on this machine."""

from collections.abc import Callable

from harness.envs.lock import Lock
from harness.envs.once import Once
from harness.run.runner import ForwardingRunner, Runner
from harness.spec.environment import Environment


class ImagesBeside(ForwardingRunner):
    """Sends the cells of an image to a Docker runner, and all others to the local one.

    The Docker runner is opened only when an image needs it, since its SDK is slow to import.
    """

    def __init__(self, local: Runner, open_docker: Callable[[], Runner]) -> None:
        super().__init__(local)
        self._open_docker = open_docker
        self._opened: Once[Runner] = Once()

    def _docker(self) -> Runner:
        docker = self._opened.get("docker", self._open_docker)
        # A stop that came before it was opened did not reach it.
        if self.stopped:
            docker.stop()
        return docker

    def _runner_for(self, lock: Lock) -> Runner:
        return self._docker() if lock.image else self._inner

    def inspect(self, environment: Environment) -> Lock:
        return (self._docker() if environment.is_image else self._inner).inspect(environment)

    def stop(self) -> None:
        super().stop()
        for docker in self._opened.values():
            docker.stop()

    def close(self) -> None:
        try:
            super().close()
        finally:
            for docker in self._opened.values():
                docker.close()
