"""Starting containers, talking to them, and seeing that none is left behind."""

import socket
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import docker
from docker.errors import DockerException
from docker.models.containers import Container
from docker.utils.socket import STDOUT, frames_iter

from harness.errors import Unavailable
from harness.files import digest, locked
from harness.run.docker.engine import Image, docker_platform, engine_errors

OWNER_LABEL = "repro-matrix.owner"
RUN_LABEL = "repro-matrix.run"
NOBODY = "65534:65534"

_KEPT_ERROR_BYTES = 4000
_CONFINED: dict[str, Any] = {
    "user": NOBODY,
    "network_mode": "none",
    "cap_drop": ["ALL"],
    "security_opt": ["no-new-privileges"],
    "read_only": True,
    "working_dir": "/",
    "healthcheck": {"test": ["NONE"]},
    # All output comes to us. The engine would keep a second copy, without limit.
    "log_config": {"type": "none"},
}


def owner_of(cache: Path) -> str:
    """Several users and machines may share one engine."""
    return digest([socket.gethostname(), str(cache)])[:12]


class Conversation:
    def __init__(self, container: Container, stream: Any) -> None:
        self._container = container
        self._stream = stream
        self._errors = b""

    def stdout(self) -> Iterator[bytes]:
        for kind, data in frames_iter(self._stream, tty=False):  # type: ignore[no-untyped-call]
            if kind == STDOUT:
                yield data
            else:
                self._errors = (self._errors + data)[-_KEPT_ERROR_BYTES:]

    @property
    def last_error(self) -> str:
        return self._errors.decode(errors="replace").strip().rpartition("\n")[2]

    def ran_out_of_memory(self) -> bool:
        self._container.wait()
        self._container.reload()
        return bool(self._container.attrs["State"]["OOMKilled"])


class Containers:
    """A run holds a file lock for as long as it lives, so that the next can tell it has died."""

    def __init__(self, client: docker.DockerClient, cache: Path, stopping: threading.Event) -> None:
        self.client = client
        self.owner = owner_of(cache)
        self._guards = cache / "containers"
        self._run = uuid.uuid4().hex[:12]
        self._stopping = stopping
        self._locks = ExitStack()
        self._locks.enter_context(locked(self._guards / self._run))
        self._remove_abandoned()

    @contextmanager
    def converse(
        self, image: Image, command: Sequence[str], stdin: bytes, seconds: float, **options: Any
    ) -> Iterator[Conversation]:
        """Its stdin stays open for as long as we live. `options` are the SDK's."""
        if self._stopping.is_set():
            raise Unavailable("interrupted")
        with engine_errors(), ExitStack() as stack:
            container = self.client.containers.create(
                image.id,
                list(command[1:]),
                entrypoint=[command[0]],
                platform=docker_platform(image.platform),
                labels={OWNER_LABEL: self.owner, RUN_LABEL: self._run},
                stdin_open=True,
                **_CONFINED | options,
            )
            stack.callback(self._remove, str(container.id))
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            stream: Any = container.attach_socket(params=streams)
            # The SDK hands out a read-only file around the socket, except over TLS and SSH.
            connection = getattr(stream, "_sock", stream)
            stack.callback(connection.close)
            stack.callback(stream.close)
            container.start()
            over = threading.Event()
            stack.callback(over.set)
            threading.Thread(target=self._watch, args=(container, seconds, over)).start()
            with suppress(ConnectionError):  # It has died, and its stderr says why.
                connection.sendall(stdin)
            yield Conversation(container, stream)

    def ask(
        self, image: Image, command: Sequence[str], stdin: bytes, seconds: float, **options: Any
    ) -> tuple[str, str]:
        """All of stdout, and the last line of stderr."""
        with self.converse(image, command, stdin, seconds, **options) as conversation:
            return b"".join(conversation.stdout()).decode(errors="replace"), conversation.last_error

    def _watch(self, container: Container, seconds: float, over: threading.Event) -> None:
        deadline = time.monotonic() + seconds
        while not over.wait(0.1):
            if self._stopping.is_set() or time.monotonic() > deadline:
                with suppress(DockerException, OSError):
                    container.kill()
                return

    def _remove(self, container: str) -> None:
        # If this fails, the next run tries again.
        with suppress(DockerException, OSError):
            self.client.api.remove_container(container, force=True, v=True)

    def _remove_abandoned(self) -> None:
        with engine_errors():
            ours = self.client.api.containers(
                all=True, filters={"label": f"{OWNER_LABEL}={self.owner}"}
            )
        for container in ours:
            guard = self._guards / Path(container["Labels"][RUN_LABEL]).name
            with suppress(BlockingIOError), locked(guard, wait=False):
                self._remove(container["Id"])
                guard.unlink(missing_ok=True)

    def close(self) -> None:
        (self._guards / self._run).unlink(missing_ok=True)
        self._locks.close()
        # Ctrl-C may have come between the making of a container and our hearing of it.
        with suppress(Unavailable):
            self._remove_abandoned()
        self.client.close()
