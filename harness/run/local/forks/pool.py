"""The parents of one run: started when a cell first needs one, and ended when it is long idle."""

import os
import threading
from collections.abc import Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.envs.bytecode import COMPILING_SECONDS, Bytecode, can_pool, importing
from harness.envs.cache import Cache, Installed
from harness.envs.lock import Lock
from harness.files import locked
from harness.frameworks.packages import FRAMEWORK_MODULES, NO_BACKEND
from harness.run.local.forks.imports import modules_named
from harness.run.local.forks.parent import PLACEHOLDER, Parent
from harness.run.local.sandbox import Sandbox
from harness.run.local.scratch import Scratch
from harness.run.observation import Observation
from harness.run.request import Request

# Idle parents, of which a shrink goes back and forth between a few. More jobs keep one each.
KEPT_AT_LEAST = 4
COMPILING_MEMORY_BYTES = 8_000_000_000


@dataclass
class _Family:
    turn: threading.Lock = field(default_factory=threading.Lock)
    held: ExitStack = field(default_factory=ExitStack)
    parent: Parent | None = None
    users: int = 0


class Parents:
    def __init__(
        self,
        box: Sandbox,
        cache: Cache,
        scratch: Scratch,
        stopping: threading.Event,
    ) -> None:
        self._box, self._cache, self._scratch, self._stopping = box, cache, scratch, stopping
        self._guard = threading.Lock()
        # Least recently used first.
        self._families: dict[Hashable, _Family] = {}
        self._kept = KEPT_AT_LEAST
        self._cannot_fork: set[Hashable] = set()
        # bubblewrap dies with the thread that started it, and a parent outlives its first cell's.
        self._starter = ThreadPoolExecutor(1)

    def run(self, request: Request, installed: Installed) -> Observation | None:
        """None if the cell needs a bubblewrap of its own, for which its bytecode is in place."""
        if request.imports and (forked := self._run_in(request, request, installed)):
            return forked
        self._compile([*FRAMEWORK_MODULES, *modules_named(request)], request, installed)
        if request.network or request.device != "cpu" or self._stopping.is_set():
            return None
        launcher = _only("pass", request.lock, NO_BACKEND, request.memory_bytes)
        return self._run_in(launcher, request.fresh(), installed)

    def _run_in(self, parent: Request, cell: Request, installed: Installed) -> Observation | None:
        # An environment may be pruned and built again while its parent is idle.
        key = parent.fork_group, os.lstat(installed.python).st_ctime_ns
        with self._family(key) as fork_group:
            with fork_group.turn:
                if key in self._cannot_fork:
                    return None
                fork_group.parent = fork_group.parent or self._start(
                    parent, installed, fork_group.held
                )
            if cell.imports and fork_group.parent.fork:
                if not fork_group.parent.suits(cell):
                    return None
                # Only now, since the parent has compiled the most of it on its way.
                self._compile(modules_named(cell), cell, installed)
            if fork_group.parent.fork and (observation := fork_group.parent.run(cell)):
                return observation
            self._cannot_fork.add(key)
            return None

    @contextmanager
    def _family(self, key: Hashable) -> Iterator[_Family]:
        with self._guard:
            fork_group = self._families.setdefault(key, _Family())
            fork_group.users += 1
            self._kept = max(self._kept, sum(other.users for other in self._families.values()))
        try:
            yield fork_group
        finally:
            with self._guard:
                fork_group.users -= 1
                self._families[key] = self._families.pop(key)
                idle = [key for key, fork_group in self._families.items() if not fork_group.users]
                useful = [key for key in idle if key not in self._cannot_fork][-self._kept :]
                ended = [self._families.pop(key) for key in idle if key not in useful]
            for old in ended:
                old.held.close()

    def _start(
        self, request: Request, installed: Installed, held: ExitStack, *, forks: bool = True
    ) -> Parent:
        folder = held.enter_context(self._scratch.folder())
        parent = held.enter_context(closing(Parent(installed, folder, self._stopping)))
        bytecode = self._bytecode(installed)
        if forks and bytecode and bytecode.lacking(FRAMEWORK_MODULES):
            bytecode.take_from_pool()
        prefix = self._box.command_for_parent(folder, installed.folders, forks=forks)
        parent.start(request, prefix, self._starter)
        if bytecode:
            bytecode.add(parent.compiled)
            bytecode.mark(parent.loaded)
        return parent

    def _bytecode(self, installed: Installed) -> Bytecode | None:
        if not can_pool(installed.lock):
            return None
        return Bytecode(Path(installed.python).parents[1], self._cache / "bytecode")

    def _compile(self, modules: list[str], request: Request, installed: Installed) -> None:
        """With parents that only import, for modules that no other has imported."""
        bytecode = self._bytecode(installed)
        if not (bytecode and bytecode.lacking(modules)):
            return
        # The script may never reach another package, so that gets no more than the script would.
        batches = (
            (FRAMEWORK_MODULES, COMPILING_SECONDS, COMPILING_MEMORY_BYTES),
            (modules, request.timeout_seconds, request.memory_bytes),
        )
        with locked(self._cache.guard(Path(installed.python).parents[2], "compile")):
            if bytecode.lacking(modules):
                bytecode.take_from_pool()
            for batch, seconds, memory in batches:
                if lacking := bytecode.lacking(name for name in modules if name in batch):
                    imports = _only(importing(lacking), request.lock, request.backend, memory)
                    with ExitStack() as held:
                        limited = replace(imports, timeout_seconds=seconds)
                        self._start(limited, installed, held, forks=False)
                    # One that does not import is not tried again for each cell.
                    if not self._stopping.is_set():
                        bytecode.mark(lacking)

    def close(self) -> None:
        for fork_group in self._families.values():
            fork_group.held.close()
        self._starter.shutdown()


def _only(imports: str, lock: Lock, backend: str, memory_bytes: int) -> Request:
    """For a parent that belongs to no script."""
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
