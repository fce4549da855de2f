"""Running helper programs, such as uv, so that another thread can stop them."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from harness.errors import Unavailable
from harness.text import decode


class Programs:
    """Runs each program in a process group of its own, and can kill all that are still running."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False

    def run(
        self,
        command: Sequence[str | Path],
        variables: Mapping[str, str],
        *,
        cwd: Path | str = "/",
        keep_open: Sequence[int] = (),
        timeout: float | None = None,
    ) -> subprocess.CompletedProcess[str]:
        """Run a program to its end, or kill it after `timeout` seconds, and return its output.

        `variables` is its whole environment, and it inherits the descriptors in `keep_open`.
        Raises Unavailable after `stop`, so that a killed program is not taken for a broken one.
        """
        done = self.run_for_bytes(command, variables, cwd=cwd, keep_open=keep_open, timeout=timeout)
        stdout, stderr = decode(done.stdout), decode(done.stderr)
        return subprocess.CompletedProcess(command, done.returncode, stdout, stderr)

    def run_for_bytes(
        self,
        command: Sequence[str | Path],
        variables: Mapping[str, str],
        *,
        cwd: Path | str = "/",
        keep_open: Sequence[int] = (),
        timeout: float | None = None,
        given: bytes = b"",
    ) -> subprocess.CompletedProcess[bytes]:
        """As `run`, for a program that reads `given`, and whose output need not be text."""
        self._raise_if_stopped()
        with subprocess.Popen(
            command,
            env=variables,
            cwd=cwd,
            stdin=subprocess.PIPE if given else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=keep_open,
            start_new_session=True,
        ) as process:
            try:
                self._running.add(process)
                # A stop that came while it was starting did not find it in the set.
                self._raise_if_stopped()
                output = process.communicate(given or None, timeout)
            except subprocess.TimeoutExpired:
                _kill_group(process)
                output = process.communicate()
            except BaseException:
                _kill_group(process)
                raise
            finally:
                self._running.discard(process)
        self._raise_if_stopped()
        return subprocess.CompletedProcess(command, process.returncode, *output)

    def is_stopped(self) -> bool:
        return self._stopped

    def stop(self) -> None:
        """Kill what is running, and refuse to run more. It takes no lock, so it never waits."""
        self._stopped = True
        for process in list(self._running):
            _kill_group(process)

    def _raise_if_stopped(self) -> None:
        if self._stopped:
            raise Unavailable("interrupted")


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
