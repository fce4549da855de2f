"""The harness's handle on one parent process, whose own code is `inside/parent.py`."""

import logging
import marshal
import os
import select
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from harness.envs.cache import Installed
from harness.frameworks.packages import FRAMEWORK_MODULES
from harness.run.local import sandbox
from harness.run.local.scratch import temporary_folder
from harness.run.notes import read_notes
from harness.run.observation import Fork, Observation
from harness.run.protocol import (
    GRACE_SECONDS,
    CellLayout,
    encode_job,
    frame,
    inside_source,
    probe_files,
    read_answer,
    read_chunks,
    start_supervisor,
)
from harness.run.request import Request

MAX_OUTPUT_BYTES = 1_000_000
STOPPING_SECONDS = 5
# What a parent is started with in place of a script.
PLACEHOLDER = "repro-matrix-placeholder"

# In a parent, this stands where each cell's layer will. A backend that looks for that package
# learns its place, and does without it.
_NOT_YET = b"raise ImportError('each cell brings its own')"
_END_OF_OUTPUT = b"\0the imports are done\0"
_MODULES = (
    "__init__ parent compiling inheritance namespaces placeholder randomness serving supervisor"
)
_SERVE = """
sys.path.insert(0, _FOLDER)
from _repro_matrix.parent import serve
del sys.path[0]
serve({channel}, {imports!r}, {end!r}, marshal.dumps(_PARTS))
"""


class Parent:
    """A sandboxed Python that runs some imports once, and then forks a cell for each request."""

    def __init__(self, installed: Installed, folder: Path, stopping: threading.Event) -> None:
        self._installed = installed
        self._folder = folder
        self._stopping = stopping
        self._layout = CellLayout(
            installed.python,
            sandbox.ROOT,
            sandbox.DOWNLOADS,
            installed.folders,
            installed.variables,
        )
        self._under_tmp = sandbox.mounted_under_tmp(installed.folders)
        self._channel, self._their_channel = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._process: subprocess.Popen[bytes] | None = None
        self._output = b""
        # The modules that the imports looked for in the script's folder.
        self._sought: set[str] = set()
        # What the imports cost. None until it can fork, and for ever if it cannot.
        self.fork: Fork | None = None
        # The sources that its imports compiled, each with its bytecode.
        self.compiled: list[tuple[str, Path]] = []
        # The frameworks that its imports loaded.
        self.loaded: list[str] = []

    def start(self, request: Request, prefix: list[str], starter: Executor) -> None:
        """Start the process and wait for its imports. `fork` is set if it is safe to fork.

        `prefix` is the command of its sandbox, and `starter` has the thread that it will die with.
        """
        began, channel = time.monotonic(), self._their_channel.fileno()
        probe = probe_files() | {
            f"_repro_matrix/{name}.py": inside_source(f"{name}.py") for name in _MODULES.split()
        }
        serve = _SERVE.format(channel=channel, imports=request.imports, end=_END_OF_OUTPUT)
        probe["sitecustomize.py"] += serve
        with self._their_channel:
            started = starter.submit(start_supervisor, prefix, self._layout, [channel])
            self._process = process = started.result()
        assert process.stdin
        layer = {f"{name}/__init__.py": _NOT_YET for name in request.hidden_modules}
        job = replace(request, script=PLACEHOLDER, files=request.data_files, args=(), layer=layer)
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(encode_job(job, self._layout, probe))
        if not (logs := self._wait_for_imports(process, request)):
            _kill(process)
            return
        facts = marshal.loads((self._folder / "facts").read_bytes())
        bytecode = self._folder / "bytecode"
        self.compiled = [(source, bytecode / name) for name, source in facts["compiled"].items()]
        notes = (self._folder / "probe" / "notes").read_text(encoding="ascii")
        self.loaded = list(read_notes(notes, FRAMEWORK_MODULES).loaded)
        if reason := facts["reason_not_to_fork"] or _reason_in_output(logs):
            logging.getLogger(__name__).debug("%s is not forked: %s", request.script, reason)
            return
        stdout, stderr = (log.removesuffix(_END_OF_OUTPUT) for log in logs)
        self._output = frame(b"o", stdout) + frame(b"e", stderr)
        self._sought = facts["sought"]
        seconds = round(time.monotonic() - began, 3)
        self.fork = Fork(import_seconds=seconds, import_memory_bytes=facts["memory"])

    def _wait_for_imports(self, process: Any, request: Request) -> list[bytes] | None:
        """The imports' stdout and stderr. None if they failed or passed a limit of the cell."""
        logs = {process.stdout.fileno(): b"", process.stderr.fileno(): b""}
        deadline, ready = time.monotonic() + request.timeout_seconds, False
        watcher = select.poll()
        for pipe in (*logs, self._channel.fileno()):
            watcher.register(pipe, select.POLLIN)
        while not self._stopping.is_set() and time.monotonic() < deadline:
            events = watcher.poll(0 if ready else 200)
            if not events and ready:
                return list(logs.values())
            if not events and _resident_bytes(process.pid) > request.memory_bytes:
                return None
            for pipe, _ in events:
                if not (data := os.read(pipe, 1 << 16)):
                    return None
                if pipe in logs:
                    logs[pipe] += data
                else:
                    ready = True
            if sum(map(len, logs.values())) > MAX_OUTPUT_BYTES:
                return None
        return None

    def can_serve(self, request: Request) -> bool:
        """Whether the cell has no file that the imports looked for, and so would have loaded."""
        return not (request.own_modules & self._sought)

    def run(self, request: Request) -> Observation | None:
        """Run a cell in a fork. A fresh request gets a new Python there, and inherits nothing.

        Returns None if there was no answer, as where a sandbox may not make namespaces.
        """
        output, fork = (b"", None) if request.is_fresh else (self._output, self.fork)
        with temporary_folder(self._folder) as cell, ExitStack() as pipes:
            try:
                self._hand_down_files(cell, ("work", "home", "tmp") if fork else ())
            except OSError:
                return None
            jobs, their_jobs = map(pipes.enter_context, socket.socketpair())
            answers, their_answers = map(pipes.enter_context, socket.socketpair())
            try:
                with their_jobs, their_answers:
                    asked = marshal.dumps((cell.name, self._under_tmp), 4)
                    socket.send_fds(
                        self._channel, [asked], [their_jobs.fileno(), their_answers.fileno()]
                    )
                jobs.sendall(encode_job(request, self._layout))
                patience = request.timeout_seconds + GRACE_SECONDS
                chunks = read_chunks(answers.fileno(), patience, self._stopping)
                observation = read_answer(chain([output], chunks), request, self._layout)
            except ConnectionError:
                return None
            finally:
                # The supervisor then kills what is left of its script, and exits.
                jobs.close()
                for _ in read_chunks(answers.fileno(), STOPPING_SECONDS, threading.Event()):
                    pass
        if not (observation and fork):
            return observation
        # The compiler's warnings come before the script has its name back.
        stderr = observation.stderr.replace(PLACEHOLDER.encode(), os.fsencode(request.script_path))
        return observation.replace(fork=fork, stderr=stderr)

    def _hand_down_files(self, cell: Path, written_by_imports: tuple[str, ...]) -> None:
        """Copy what the imports wrote into the cell's folder, where its own would have."""
        # `system` also holds the mount points of an environment under /tmp.
        for name in ("system", *written_by_imports):
            shutil.copytree(self._folder / name, cell / name, symlinks=True)
        if written_by_imports:
            (cell / "probe").mkdir()
            shutil.copy(self._folder / "probe" / "notes", cell / "probe")

    def close(self) -> None:
        self._channel.close()
        self._their_channel.close()
        if self._process:
            with self._process, suppress(subprocess.TimeoutExpired):
                try:
                    self._process.wait(STOPPING_SECONDS)
                finally:
                    _kill(self._process)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """Kill a process and its group. A child of a bubblewrap that dies early would wait for ever."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)


def _reason_in_output(logs: list[bytes]) -> str:
    """Why the imports' output rules out forking. Empty if it does not."""
    if not all(log.endswith(_END_OF_OUTPUT) for log in logs):
        return "the imports print each time that they are run"
    if any(PLACEHOLDER.encode() in log for log in logs):
        return "the imports' output names the script"
    return ""


def _resident_bytes(pid: int) -> int:
    import psutil

    with suppress(psutil.Error):
        return sum(p.memory_info().rss for p in psutil.Process(pid).children(recursive=True))
    return 0
