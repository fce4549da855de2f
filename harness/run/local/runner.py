"""The runner for this machine."""

import os
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from harness.envs.build import Builder
from harness.envs.cache import DOWNLOADS, Cache, Installed
from harness.envs.disk.cap import CacheCap
from harness.envs.interpreter import describe
from harness.envs.lock import Lock
from harness.envs.once import Once
from harness.envs.platforms import host_platform
from harness.envs.pythons import Pythons
from harness.envs.uv import Uv
from harness.errors import InputError, Unavailable
from harness.run.gpu.devices import device_files, local_gpus
from harness.run.gpu.driver import Driver, link_files, start_driver
from harness.run.local import sandbox
from harness.run.local.forks.pool import ParentPool
from harness.run.local.scratch import Scratch
from harness.run.observation import Observation
from harness.run.protocol import (
    GRACE_SECONDS,
    CellLayout,
    encode_job,
    read_answer,
    read_chunks,
    start_supervisor,
)
from harness.run.request import Request
from harness.run.runner import Gpu
from harness.run.storages import open_storages
from harness.spec.environment import Environment
from harness.text import decode


class LocalRunner:
    """Runs cells on this machine: in the sandbox `box`, forked where possible, or else bare."""

    def __init__(
        self,
        uv: Uv,
        pythons: Pythons,
        cache: Cache,
        box: sandbox.Sandbox | None,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.platform = host_platform()
        self._uv = uv
        self._cache = cache
        self.sandboxed = box is not None
        self._sandbox = box
        self._stopping = threading.Event()
        storages = partial(open_storages, cache, uv.wheel_cache, self._stopping)
        self._cap = CacheCap(cache, storages, say, self._stopping.is_set)
        self._builder = Builder(uv, pythons, cache, self._cap, shared=self.sandboxed)
        self._scratch = Scratch(cache / "scratch")
        self._as_is: dict[str, Installed] = {}
        self._driver: Once[Driver] = Once()
        self._parents = box and ParentPool(
            box, cache, self._scratch, uv.programs, pythons, self._stopping
        )

    def inspect(self, environment: Environment) -> Lock:
        if environment.is_image:
            raise Unavailable("an image runs in a container: pass --runner docker")
        installed = describe(Path(environment.location), self._uv.programs)
        self._as_is[installed.lock.digest] = installed
        return installed.lock

    def identity(self, lock: Lock, device: str) -> Sequence[str]:
        return ["namespaces" if self._sandbox else "none"]

    def image_id(self, lock: Lock, device: str) -> str:
        return ""

    def gpus(self) -> Sequence[Gpu]:
        return local_gpus()

    def download_size(self, builds: Sequence[tuple[Lock, str]]) -> int:
        return self._builder.download_size([lock for lock, _ in builds if not lock.taken_as_is])

    def prepare(self, lock: Lock, device: str, *, within_cap: bool = False) -> None:
        with self._lend(lock, within_cap):
            pass

    def seats(self, lock: Lock) -> int:
        return self._builder.seats(lock)

    def _lend(self, lock: Lock, within_cap: bool = False) -> AbstractContextManager[Installed]:
        if self.stopped:
            raise Unavailable("interrupted")
        if lock.taken_as_is:
            return nullcontext(self._as_is[lock.digest])
        return self._builder.lend(lock, within_cap=within_cap)

    def run(self, request: Request) -> Observation:
        with self._lend(request.lock) as installed:
            observation = self._parents.run(request, installed) if self._parents else None
            observation = observation or self._run_without_parent(request, installed)
        if self._sandbox:
            return observation.replace(isolation="namespaces", network=request.network)
        return observation

    def _run_without_parent(self, request: Request, installed: Installed) -> Observation:
        """Run a cell under a supervisor, and a bubblewrap, of its own."""
        with self._scratch.folder() as scratch, self._downloads_for(request) as downloads:
            root, prefix = str(scratch), []
            # Before the device files are listed, since starting the driver makes some of them.
            driver = self._driver_files() if request.gpu_ids else {}
            if self._sandbox:
                prefix = self._sandbox.command(
                    scratch,
                    installed.folders,
                    downloads,
                    network=request.network,
                    gpu=device_files() if request.gpu_ids else None,
                    driver=driver,
                )
                root, downloads = sandbox.ROOT, Path(sandbox.DOWNLOADS)
            else:
                link_files(driver, scratch / sandbox.DRIVER)
            variables = dict(installed.variables)
            if request.gpu_ids:
                variables["CUDA_VISIBLE_DEVICES"] = ",".join(request.gpu_ids)
            if driver:
                variables["LD_LIBRARY_PATH"] = f"{root}/{sandbox.DRIVER}"
            layout = CellLayout(
                installed.python, root, str(downloads), installed.folders, variables
            )
            return self._converse(prefix, request, layout)

    @contextmanager
    def _downloads_for(self, request: Request) -> Iterator[Path]:
        """The folder that cells share, kept from eviction while this one can write to it."""
        folder = self._cache / DOWNLOADS
        with ExitStack() as stack:
            if request.network or request.gpu_ids:
                stack.enter_context(self._cap.using(DOWNLOADS, downloads=True))
                (folder / "cuda").mkdir(parents=True, exist_ok=True)
            yield folder

    def _driver_files(self) -> Mapping[str, str]:
        return self._driver.get("driver", lambda: start_driver(self._uv.programs)).files

    def _converse(self, prefix: list[str], request: Request, layout: CellLayout) -> Observation:
        """Start a supervisor, send it the job, and read its answer."""
        with start_supervisor(prefix, layout) as supervisor:
            assert supervisor.stdin and supervisor.stdout and supervisor.stderr
            observation = None
            try:
                with suppress(BrokenPipeError):
                    supervisor.stdin.write(encode_job(request, layout))
                    supervisor.stdin.flush()
                patience = request.timeout_seconds + GRACE_SECONDS
                chunks = read_chunks(supervisor.stdout.fileno(), patience, self._stopping)
                observation = read_answer(chunks, request, layout)
            finally:
                _end(supervisor)
                if observation is None and not self._sandbox:
                    _kill_strays(f"{layout.root}/home")
            if observation is None:
                os.set_blocking(supervisor.stderr.fileno(), False)
                words = decode(supervisor.stderr.read() or b"").strip()
                cause = words.rpartition("\n")[2].replace(str(self._cache.root), "<cache>")
                raise Unavailable(f"the cell's supervisor died: {cause or 'it was killed'}")
            return observation

    @property
    def stopped(self) -> bool:
        return self._stopping.is_set()

    def stop(self) -> None:
        self._stopping.set()
        self._uv.programs.stop()

    def close(self) -> None:
        with ExitStack() as last:
            last.callback(self._scratch.close)
            if self._parents:
                last.callback(self._parents.close)
            last.callback(self.stop)
            self._cap.trim()


def local_runner(
    uv: Uv,
    pythons: Pythons,
    cache: Cache,
    say: Callable[[str], None],
    *,
    needs_sandbox: bool = False,
) -> LocalRunner:
    """A runner with the sandbox that works on this machine. If there is none, it says why.

    With `needs_sandbox`, it raises InputError instead.
    """
    found = sandbox.find_sandbox(cache / "tools", uv.programs)
    if isinstance(found, str) and needs_sandbox:
        raise InputError(
            f"strangers' scripts run only in a sandbox, and there is none: {found}. Pass "
            "--runner docker, or --no-sandbox to run them with your files and network"
        )
    if isinstance(found, str):
        say(f"Scripts run without a sandbox, with your files and network: {found}.")
        return LocalRunner(uv, pythons, cache, None, say)
    return LocalRunner(uv, pythons, cache, found, say)


def _end(supervisor: "subprocess.Popen[bytes]") -> None:
    """Close a supervisor's pipes, at which it kills what is left of its script and exits."""
    for pipe in filter(None, (supervisor.stdin, supervisor.stdout)):
        with suppress(BrokenPipeError):
            pipe.close()
    try:
        supervisor.wait(5)
    except subprocess.TimeoutExpired:
        supervisor.kill()


def _kill_strays(home: str) -> None:
    """Kill the processes that have the cell's HOME: a bare script can kill its supervisor."""
    import psutil

    killed: set[psutil.Process] = set()
    while True:
        strays = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == home:
                    strays |= {process, *process.children(recursive=True)}
        if strays <= killed:
            return
        for stray in strays - killed:
            with suppress(psutil.Error):
                stray.kill()
        killed |= strays
