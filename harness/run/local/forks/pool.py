"""The parents of one run: started when a cell first needs one, and ended when it is long idle."""

import os
import threading
from collections.abc import Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.envs.bytecode import EnvironmentBytecode, can_pool, import_statements
from harness.envs.bytecode_pool import COMPILING_SECONDS
from harness.envs.cache import Cache, Installed
from harness.envs.lock import Lock
from harness.envs.programs import Programs
from harness.envs.pythons import Pythons
from harness.files import locked
from harness.frameworks.forking import loaded_with
from harness.frameworks.packages import FRAMEWORK_MODULES, NO_BACKEND
from harness.run.local.forks.imports import modules_named
from harness.run.local.forks.parent import PLACEHOLDER, Parent
from harness.run.local.sandbox import Sandbox
from harness.run.local.scratch import Scratch
from harness.run.observation import Observation
from harness.run.request import Request

# How many idle parents to keep, since a shrink goes back and forth between a few. With more jobs
# than this, one is kept for each job.
KEPT_AT_LEAST = 4
COMPILING_MEMORY_BYTES = 8_000_000_000
# To import a compiled framework only so as to compile the small packages that it loads costs as
# much as this many cells lose by compiling those for themselves.
RUNS_WITHOUT_IMPORT = 6


@dataclass
class _Slot:
    """The place of one fork group's parent in the pool."""

    starting: threading.Lock = field(default_factory=threading.Lock)
    resources: ExitStack = field(default_factory=ExitStack)
    parent: Parent | None = None
    users: int = 0


class ParentPool:
    """Runs cells through parent processes, and has those parents compile the bytecode too.

    Fresh cells start from a small parent that is already in the sandbox, so bubblewrap starts once
    and not for every cell.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        cache: Cache,
        scratch: Scratch,
        programs: Programs,
        pythons: Pythons,
        stopping: threading.Event,
    ) -> None:
        self._sandbox, self._cache, self._scratch = sandbox, cache, scratch
        self._programs, self._pythons, self._stopping = programs, pythons, stopping
        self._guard = threading.Lock()
        # Least recently used first.
        self._slots: dict[Hashable, _Slot] = {}
        self._kept = KEPT_AT_LEAST
        self._cannot_fork: set[Hashable] = set()
        # Environments with lists of modules that need no more compiling. A project's list is long.
        self._compiled: set[Hashable] = set()
        # bubblewrap dies with the thread that started it, so all parents are started by one thread
        # that lasts until `close`.
        self._starter = ThreadPoolExecutor(1)

    def run(self, request: Request, installed: Installed) -> Observation | None:
        """Run a cell through a parent.

        Returns None if it needs a bubblewrap of its own. Its bytecode is in place even then.
        """
        if request.layer and (bytecode := self._bytecode(installed)):
            request = replace(request, layer=request.layer | bytecode.for_layer(request.layer))
        if not request.is_fresh and (forked := self._run_in(request, request, installed)):
            return forked
        modules = [*FRAMEWORK_MODULES, *modules_named(request)]
        if self._spares_an_import(request, installed):
            modules = _without_frameworks(modules)
        self._compile(modules, request, installed)
        if request.network or request.device != "cpu" or self._stopping.is_set():
            return None
        launcher = _imports_only("pass", request.lock, NO_BACKEND, request.memory_bytes)
        return self._run_in(launcher, request.fresh(), installed)

    def _run_in(self, parent: Request, cell: Request, installed: Installed) -> Observation | None:
        """Run `cell` in the parent that the request `parent` starts. None if that cannot be."""
        # An environment may be pruned and built again while its parent is idle.
        key = parent.fork_group, os.lstat(installed.python).st_ctime_ns
        with self._slot(key) as slot:
            with slot.starting:
                if key in self._cannot_fork:
                    return None
                slot.parent = slot.parent or self._start(parent, installed, slot.resources)
            if not cell.is_fresh and slot.parent.fork:
                if not slot.parent.can_serve(cell):
                    return None
                # After the parent's start, since its imports have compiled most of these.
                named = modules_named(cell)
                self._compile(_without_frameworks(named) if cell.layer else named, cell, installed)
            if slot.parent.fork and (observation := slot.parent.run(cell)):
                return observation
            self._cannot_fork.add(key)
            return None

    @contextmanager
    def _slot(self, key: Hashable) -> Iterator[_Slot]:
        """Use a fork group's slot, and afterwards end the parents that are not worth keeping."""
        with self._guard:
            slot = self._slots.setdefault(key, _Slot())
            slot.users += 1
            self._kept = max(self._kept, sum(other.users for other in self._slots.values()))
        try:
            yield slot
        finally:
            with self._guard:
                slot.users -= 1
                self._slots[key] = self._slots.pop(key)
                idle = [key for key, slot in self._slots.items() if not slot.users]
                useful = [key for key in idle if key not in self._cannot_fork][-self._kept :]
                ended = [self._slots.pop(key) for key in idle if key not in useful]
            for old in ended:
                old.resources.close()

    def _start(
        self, request: Request, installed: Installed, resources: ExitStack, *, forks: bool = True
    ) -> Parent:
        folder = resources.enter_context(self._scratch.folder())
        parent = resources.enter_context(closing(Parent(installed, folder, self._stopping)))
        prefix = self._sandbox.command_for_parent(folder, installed.folders, forks=forks)
        bytecode = self._bytecode(installed)
        named = set(request.imports.split()).intersection(FRAMEWORK_MODULES)
        loads_backend = any(request.backend in loaded_with(name, request.backend) for name in named)
        with (
            bytecode.turn_to_import(request.backend)
            if bytecode and loads_backend
            else nullcontext()
        ):
            if bytecode and named and bytecode.uncompiled(FRAMEWORK_MODULES):
                bytecode.take_from_pool()
            parent.start(request, prefix, self._starter)
            if bytecode:
                bytecode.add(parent.compiled)
                bytecode.mark_compiled(parent.loaded)
        return parent

    def _bytecode(self, installed: Installed) -> EnvironmentBytecode | None:
        if not can_pool(installed.lock):
            return None
        return EnvironmentBytecode(installed, self._cache, self._programs, self._pythons)

    def _spares_an_import(self, request: Request, installed: Installed) -> bool:
        """Whether a fresh cell can do with what the pool has, which is then linked in."""
        bytecode = None if request.needs_all_bytecode else self._bytecode(installed)
        if not (bytecode and bytecode.uncompiled(FRAMEWORK_MODULES)):
            return False
        if bytecode.awaits_an_import(request.backend):
            return False
        bytecode.take_from_pool()
        return bytecode.count_run_without_import() <= RUNS_WITHOUT_IMPORT

    def _compile(self, modules: list[str], request: Request, installed: Installed) -> None:
        """Compile the modules that lack bytecode, in parents that do nothing but import them."""
        key = installed.python, os.lstat(installed.python).st_ctime_ns, tuple(modules)
        bytecode = None if key in self._compiled else self._bytecode(installed)
        if not (bytecode and bytecode.uncompiled(modules)):
            self._compiled.add(key)
            return
        # The script may never import any other package, so those get only the script's own limits.
        batches = (
            (FRAMEWORK_MODULES, COMPILING_SECONDS, COMPILING_MEMORY_BYTES),
            (modules, request.timeout_seconds, request.memory_bytes),
        )
        guard = self._cache.guard(Path(installed.python).parents[2].name, "compile")
        with locked(guard, stopped=self._stopping.is_set):
            if bytecode.uncompiled(modules):
                bytecode.take_from_pool()
            for batch, seconds, memory in batches:
                if uncompiled := bytecode.uncompiled(name for name in modules if name in batch):
                    imports = _imports_only(
                        import_statements(uncompiled), request.lock, request.backend, memory
                    )
                    with ExitStack() as resources:
                        limited = replace(imports, timeout_seconds=seconds)
                        self._start(limited, installed, resources, forks=False)
                    # A module that does not import is not tried again for each cell.
                    if not self._stopping.is_set():
                        bytecode.mark_compiled(uncompiled)

    def close(self) -> None:
        with ExitStack() as closing_all:
            closing_all.callback(self._starter.shutdown)
            with self._guard:
                for slot in self._slots.values():
                    closing_all.push(slot.resources)


def _without_frameworks(modules: list[str]) -> list[str]:
    return [name for name in modules if name.partition(".")[0] not in FRAMEWORK_MODULES]


def _imports_only(imports: str, lock: Lock, backend: str, memory_bytes: int) -> Request:
    """The request that starts a parent which belongs to no script."""
    return Request(
        lock=lock,
        script=PLACEHOLDER,
        files={},
        args=(),
        variables={},
        backend=backend,
        device="cpu",
        timeout_seconds=COMPILING_SECONDS,
        memory_bytes=memory_bytes,
        imports=imports,
    )
