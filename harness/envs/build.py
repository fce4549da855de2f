"""Building an environment from its lock, once, and lending it to cells."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from harness.envs import conda
from harness.envs.bytecode import can_pool, write_in_place
from harness.envs.cache import READY, Cache, Installed, read_ready, usual_uv_cache
from harness.envs.disk.cap import CacheCap
from harness.envs.disk.estimate import Stock, download_size
from harness.envs.disk.folder import LOCAL
from harness.envs.disk.inventory import stock_of
from harness.envs.disk.ledger import Build
from harness.envs.disk.wheels import installed_sizes, unpacked_wheels
from harness.envs.install import install_arguments
from harness.envs.interpreter import describe, fingerprint
from harness.envs.lock import Lock
from harness.envs.pythons import Pythons
from harness.envs.release import IndexDown
from harness.envs.sources.wheelhouse import Wheelhouse
from harness.envs.uv import Uv
from harness.errors import Unavailable
from harness.files import free_space, locked, remove_tree, write_atomically

BIG_WHEEL_BYTES = 5_000_000
CHEAP_COPY_BYTES = 50_000_000
MAX_COPIES = 16


class Builder:
    """Builds environments in the cache, and lends them to cells.

    Where cells see an environment read-only, it is `shared`: hard-linked from uv's cache. Elsewhere
    a write would go through those links to every other environment. So each cell has a copy to
    itself, called a seat, and a copy that a cell has changed is built again.

    In a container there is no `cap`, since the harness outside has made the room.
    """

    def __init__(
        self,
        uv: Uv,
        pythons: Pythons,
        cache: Cache,
        cap: CacheCap | None,
        *,
        shared: bool,
        wheelhouse: Wheelhouse | None = None,
    ) -> None:
        self._wheelhouse = wheelhouse or Wheelhouse.of(cache)
        self._cap = cap
        self._uv = uv
        self._pythons = pythons
        self._cache = cache
        self._shared = shared
        self._locked = partial(locked, stopped=uv.programs.is_stopped)

    def seats(self, lock: Lock) -> int:
        """How many cells can use the environment at once."""
        if self._shared:
            return sys.maxsize
        small = sum(package.size for package in lock.packages.values()) < CHEAP_COPY_BYTES
        return MAX_COPIES if small or sys.platform == "darwin" else 1

    def download_size(self, locks: list[Lock]) -> int:
        """The bytes that building these locks would download."""
        distinct = {lock.digest: lock for lock in locks}.values()
        if not (unbuilt := [lock for lock in distinct if not read_ready(self._folder(lock, 0))]):
            return 0
        built = [installed.lock for _, installed in self._cache.built()]
        stock = stock_of(built, self._wheels_here())
        return download_size(unbuilt, Stock(wheels=stock.wheels))

    @contextmanager
    def lend(self, lock: Lock, *, within_cap: bool = False) -> Iterator[Installed]:
        """The environment, built if need be, and safe from pruning while it is lent.

        With `within_cap`, raises NoRoomYet if a build would take the cache over its cap.
        """
        with ExitStack() as stack:
            folder = self._take_seat(lock, stack)
            installed = self._usable(folder)
            if installed is None:
                with self._locked(self._cache.guard(folder.name, "build")) as build_lock:
                    installed = self._usable(folder) or self._build(
                        folder, lock, build_lock, within_cap
                    )
            if self._cap:
                self._cap.mark_used(folder.name)
            yield installed

    def _folder(self, lock: Lock, seat: int) -> Path:
        return self._cache / "envs" / (lock.digest if self._shared else f"{lock.digest}-copy{seat}")

    def _take_seat(self, lock: Lock, stack: ExitStack) -> Path:
        """The folder of a free copy, locked until `stack` closes. Waits if all are taken."""
        for seat in () if self._shared else range(self.seats(lock)):
            folder = self._folder(lock, seat)
            with suppress(BlockingIOError):
                stack.enter_context(locked(self._cache.guard(folder.name, "use"), wait=False))
                return folder
        folder = self._folder(lock, 0)
        stack.enter_context(
            self._locked(self._cache.guard(folder.name, "use"), shared=self._shared)
        )
        return folder

    def _usable(self, folder: Path) -> Installed | None:
        """The environment in a folder, unless it is half built or a cell has changed it."""
        installed = read_ready(folder)
        if installed and not self._shared and installed.fingerprint != fingerprint(folder / "venv"):
            return None
        return installed

    def _build(self, folder: Path, lock: Lock, build_lock: int, within_cap: bool) -> Installed:
        (folder / READY).unlink(missing_ok=True)
        remove_tree(folder)
        build = partial(self._build_afresh, folder, lock, build_lock)
        if self._cap is None:
            return build()
        wanted = Build(lock=lock, storage=LOCAL, copied=not self._shared)
        free = free_space(self._cache.root)
        return self._cap.build(wanted, build, within_cap=within_cap, free=free)

    def _build_afresh(self, folder: Path, lock: Lock, build_lock: int) -> Installed:
        folder.mkdir(parents=True)
        try:
            installed = self._install(folder / "venv", lock, build_lock)
            write_atomically(folder / "lock.txt", lock.text())
            write_atomically(folder / READY, installed.model_dump_json())
        except BaseException:
            remove_tree(folder)
            raise
        return installed

    def _install(self, venv: Path, lock: Lock, build_lock: int) -> Installed:
        # uv inherits the file lock, so that if we are killed no other run builds here beside it.
        keep_open = [build_lock]
        base = self._pythons.get(lock.python)
        installed = _fill_from_first_source(partial(self._fill, venv, base, lock, keep_open), lock)
        if lock.libraries:
            conda.install(lock.libraries, venv / "cuda", self._uv.programs, self._uv.settings)
        if not (lock.untrusted or (self._shared and can_pool(lock))):
            write_in_place(venv, self._uv.programs, keep_open)
        installed = installed.replace(sizes=installed_sizes(venv))
        return installed if self._shared else installed.replace(fingerprint=fingerprint(venv))

    @contextmanager
    def _turn_to_download(self, lock: Lock, install: Callable[[Lock], object]) -> Iterator[None]:
        """A block in which no other install downloads a big wheel that this one lacks too.

        Each would keep a copy of it. Before waiting for another, this gets the rest of its big
        wheels, through `install`.
        """
        with ExitStack() as guards:
            lacking, free = self._guards_of_downloads(lock), {}
            for name, guard in lacking.items():
                with suppress(BlockingIOError):
                    guards.enter_context(locked(guard, wait=False))
                    free[name] = lock.packages[name]
            if len(free) < len(lacking):
                if free:
                    install(lock.replace(packages=free, sources={}))
                # Guards are waited for in one order, so that no two installs wait for each other.
                guards.close()
                for guard in self._guards_of_downloads(lock).values():
                    guards.enter_context(self._locked(guard))
            yield

    def _guards_of_downloads(self, lock: Lock) -> dict[str, Path]:
        """The lock file of each big wheel that is still to be downloaded, in order of name."""
        here = self._wheels_here()
        return {
            name: self._cache / "guards" / f"{name}-{package.version}"
            for name, package in sorted(lock.packages.items())
            if package.size >= BIG_WHEEL_BYTES and (name, package.version) not in here
        }

    def _wheels_here(self) -> set[tuple[str, str]]:
        return {(one.package, one.version) for one in unpacked_wheels(self._uv.wheel_cache)}

    def _fill(
        self, venv: Path, base: Path, lock: Lock, keep_open: list[int], *flags: str
    ) -> Installed:
        """Make a new virtual environment, and install the lock into it."""
        # uv would take what a failed try has left for a package that is installed.
        remove_tree(venv)
        self._uv("venv", "--no-project", "--python", base, venv, keep_open=keep_open)
        # While it is empty: a package's .pth file would run here, outside any sandbox.
        installed = describe(venv / "bin" / "python", self._uv.programs, lock)
        wheels = {name: self._wheelhouse.path(one.wheel) for name, one in lock.sources.items()}
        own_files = "clone" if sys.platform == "darwin" else "copy"

        def install(part: Lock) -> None:
            self._uv(
                *install_arguments(part),
                *flags,
                f"--python={venv / 'bin' / 'python'}",
                f"--link-mode={'hardlink' if self._shared else own_files}",
                files={"lock.txt": part.text(wheels)},
                keep_open=keep_open,
            )

        with nullcontext() if "--offline" in flags else self._turn_to_download(lock, install):
            install(lock)
        return installed


def _fill_from_first_source(fill: Callable[..., Installed], lock: Lock) -> Installed:
    """Call `fill` with uv's flags for our wheels, for the index, and for the user's own wheels."""
    # uv would ask the index about each cached wheel. With a hash, the answer cannot matter.
    if all(package.hashes for package in lock.packages.values()):
        with suppress(Unavailable):
            return fill("--offline")
    try:
        return fill()
    except IndexDown:
        # A machine with no index may have had uv's usual cache filled for it.
        if (usual := usual_uv_cache()).is_dir():
            with suppress(Unavailable):
                return fill("--offline", f"--cache-dir={usual}")
        raise
