"""The bytecode of an environment, which is linked in from a pool that all environments share.

A cell cannot write to its environment, and without bytecode an import of TensorFlow takes three
times as long.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path

from packaging.version import Version

from harness.envs.bytecode_pool import COMPILING_SECONDS, BytecodePool, name_for
from harness.envs.cache import Cache, Installed
from harness.envs.layers import Layer
from harness.envs.lock import Lock
from harness.envs.programs import Programs
from harness.envs.pythons import Pythons
from harness.frameworks.backends import backend_among
from harness.frameworks.forking import IMPORTED_WHOLE
from harness.frameworks.packages import BACKEND_PACKAGES, FRAMEWORK_MODULES
from harness.frameworks.variables import backend_variables


def can_pool(lock: Lock) -> bool:
    """Whether this environment can use the pool. Before 3.7, bytecode is tied to a time stamp."""
    return not lock.taken_as_is and Version(lock.python) >= Version("3.7")


def import_statements(modules: Iterable[str]) -> str:
    """Code that imports each module and ignores failures, to compile just what a cell will load."""
    return "".join(f"try: import {name}\nexcept BaseException: pass\n" for name in modules)


def _site(environment: Path) -> Path:
    return next(environment.glob("lib/python*/site-packages"))


def write_in_place(environment: Path, programs: Programs, keep_open: Sequence[int]) -> None:
    """Compile the frameworks of an environment that does not use the pool, by importing them."""
    site = _site(environment)
    if not (modules := [name for name in FRAMEWORK_MODULES if (site / name).is_dir()]):
        return
    with tempfile.TemporaryDirectory(prefix="repro-matrix-") as home:
        variables = {"HOME": home} | backend_variables(backend_among(modules), "cpu")
        command = [str(environment / "bin" / "python"), "-c", import_statements(modules)]
        programs.run(command, variables, cwd=home, keep_open=keep_open, timeout=COMPILING_SECONDS)


class EnvironmentBytecode:
    """The compiled files of one environment, linked from the shared pool.

    Errors are ignored throughout, since missing bytecode costs only time.
    """

    def __init__(
        self, installed: Installed, cache: Cache, programs: Programs, pythons: Pythons
    ) -> None:
        environment, self._lock = Path(installed.python).parents[1], installed.lock
        self._site = _site(environment)
        tag = "cpython-" + self._site.parent.name.removeprefix("python").replace(".", "")
        python = partial(pythons.get, self._lock.python)
        self._pool = BytecodePool(cache, programs, python, tag, untrusted=self._lock.untrusted)
        self._marks = environment.parent / "compiled"

    def uncompiled(self, modules: Iterable[str]) -> list[str]:
        """Those of the modules that are installed, and that an import would have to compile."""
        return [
            n for n in modules if not os.path.exists(self._marks / n) and self._is_uncompiled(n)
        ]

    def _is_uncompiled(self, module: str) -> bool:
        path = self._site.joinpath(*module.split("."))
        # One file says nothing of a framework, since each release changes only some of them.
        if module.partition(".")[0] in FRAMEWORK_MODULES:
            return module in FRAMEWORK_MODULES and path.is_dir()
        sources = (f"{path}/__init__.py", f"{path}.py")
        return any(os.path.exists(s) and not os.path.exists(self._cached(s)) for s in sources)

    def take_from_pool(self) -> None:
        """Link in all that the pool has, once it has compiled the frameworks that load whole.

        A source is compiled whole too, since the next commit will share nearly all of its files.
        """
        with suppress(OSError):
            sources, pooled = dict(self._sources()), self._pool.listing()
            folders = tuple(
                f"{self._site}/{module}/" for module in (*IMPORTED_WHOLE, *self._lock.built_modules)
            )
            whole = (path for path in sources if path.startswith(folders))
            if lacking := [path for path in whole if sources[path] not in pooled]:
                self._pool.compile(Path(path).read_bytes() for path in lacking)
                pooled = self._pool.listing()
            for source, name in sources.items():
                if name in pooled:
                    self._link(f"{pooled[name]}/{name}", source)

    def for_layer(self, layer: Layer) -> Layer:
        """The bytecode of a layer that is to lie over this environment, as more of its files."""
        sources = {path: data for path, data in layer.items() if path.endswith(".py")}
        with suppress(OSError):
            self._pool.compile(sources.values())
            names, pooled = {p: name_for(data) for p, data in sources.items()}, self._pool.listing()
            return {
                self._cached(path): (pooled[name] / name).read_bytes()
                for path, name in names.items()
                if name in pooled
            }
        return {}

    def add(self, compiled: Iterable[tuple[str, Path]]) -> None:
        """Put new bytecode in the pool and link it here. Each pair is a source and its bytecode."""
        with suppress(OSError):
            for source, bytecode in compiled:
                if os.path.normpath(source).startswith(f"{self._site}/"):
                    self._link(str(self._pool.add(Path(source).read_bytes(), bytecode)), source)

    def mark_compiled(self, imported: Iterable[str]) -> None:
        """Record that these modules have been imported once, so that none is tried again."""
        with suppress(OSError):
            self._marks.mkdir(exist_ok=True)
            for name in imported:
                (self._marks / name).touch()
                if wheel := self._wheel_to_import(name):
                    self._pool.mark_imported(wheel)

    def awaits_an_import(self, backend: str) -> bool:
        """Whether only an import can put this backend's bytecode in the pool, and none has yet."""
        wheel = self._wheel_to_import(backend)
        return bool(wheel) and not self._pool.has_imported(wheel)

    def turn_to_import(self, backend: str) -> AbstractContextManager[None]:
        """A block for an import, in which no other compiles the same release of the backend."""
        wheel = self._wheel_to_import(backend)
        return self._pool.turn_to_import(wheel) if wheel else nullcontext()

    def count_run_without_import(self) -> int:
        """Note a cell that ran before the frameworks were imported here. Returns how many have."""
        with suppress(OSError), (self._marks.parent / "runs-without-import").open("ab") as tally:
            tally.write(b".")
            return tally.tell()
        return 0

    def _wheel_to_import(self, backend: str) -> str:
        """The name and version of a backend that is compiled by importing it. Otherwise empty."""
        name = BACKEND_PACKAGES.get(backend, ("",))[0]
        version = self._lock.versions.get(name)
        return f"{name}-{version}" if version and name not in IMPORTED_WHOLE else ""

    def _sources(self) -> Iterator[tuple[str, str]]:
        """Each installed source file, with the hash that its wheel's RECORD gives."""
        for record in self._site.glob("*.dist-info/RECORD"):
            for line in record.read_text(encoding="utf-8", errors="replace").splitlines():
                path, is_source, rest = line.partition(".py,sha256=")
                if is_source and not path.startswith("/") and "../" not in path:
                    yield f"{self._site}/{path}.py", rest.partition(",")[0]

    def _cached(self, source: str) -> str:
        folder, filename = os.path.split(source)
        compiled = f"{filename.removesuffix('.py')}.{self._pool.tag}.pyc"
        return os.path.join(folder, "__pycache__", compiled)

    def _link(self, pooled: str, source: str) -> None:
        target = self._cached(source)
        with suppress(OSError):
            try:
                os.link(pooled, target)
            except FileNotFoundError:
                os.mkdir(os.path.dirname(target))
                os.link(pooled, target)
