"""Bytecode, written once for each source text and linked into every environment that has it.

A cell cannot write to its environment, and without bytecode an import of TensorFlow takes three
times as long. The pool's files are named by the hash of their source, as a wheel's RECORD gives
it, so two releases also share the bytecode of every file that did not change between them.
"""

import hashlib
import os
import tempfile
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.version import Version

from harness.envs.lock import Lock
from harness.envs.programs import Programs
from harness.files import walk_files
from harness.frameworks.backends import backend_among
from harness.frameworks.packages import FRAMEWORK_MODULES
from harness.frameworks.variables import backend_variables

COMPILING_SECONDS = 300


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

    Errors are ignored throughout, since missing bytecode costs only time. What an `untrusted`
    environment compiles goes into a pool apart, from which no other takes.
    """

    def __init__(self, environment: Path, pool: Path, *, untrusted: bool = False) -> None:
        self._site = _site(environment)
        self._tag = "cpython-" + self._site.parent.name.removeprefix("python").replace(".", "")
        self._pools = [pool / self._tag, *[pool / f"{self._tag}-untrusted"] * untrusted]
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
        """Link in the bytecode of every source that the pool already has."""
        pooled: dict[str, Path] = {}
        for pool in reversed(self._pools):
            with suppress(OSError):
                pooled |= dict.fromkeys(os.listdir(pool), pool)
        with suppress(OSError):
            for source, name in self._sources() if pooled else ():
                if name in pooled:
                    self._link(f"{pooled[name]}/{name}", source)

    def add(self, compiled: Iterable[tuple[str, Path]]) -> None:
        """Put new bytecode in the pool and link it here. Each pair is a source and its bytecode."""
        pool = self._pools[-1]
        with suppress(OSError):
            pool.mkdir(parents=True, exist_ok=True)
            for source, bytecode in compiled:
                if os.path.normpath(source).startswith(f"{self._site}/"):
                    name = _hash(Path(source).read_bytes())
                    with suppress(FileExistsError):
                        os.link(bytecode, pool / name)
                    self._link(f"{pool}/{name}", source)

    def mark_compiled(self, imported: Iterable[str]) -> None:
        """Record that these modules have been imported once, so that none is tried again."""
        with suppress(OSError):
            self._marks.mkdir(exist_ok=True)
            for name in imported:
                (self._marks / name).touch()

    def _sources(self) -> Iterator[tuple[str, str]]:
        """Each installed source file, with the hash that its wheel's RECORD gives."""
        for record in self._site.glob("*.dist-info/RECORD"):
            for line in record.read_text(encoding="utf-8", errors="replace").splitlines():
                path, is_source, rest = line.partition(".py,sha256=")
                if is_source and not path.startswith(("..", "/")):
                    yield f"{self._site}/{path}.py", rest.partition(",")[0]

    def _cached(self, source: str) -> str:
        folder, filename = os.path.split(source)
        return f"{folder}/__pycache__/{filename.removesuffix('.py')}.{self._tag}.pyc"

    def _link(self, pooled: str, source: str) -> None:
        target = self._cached(source)
        with suppress(OSError):
            try:
                os.link(pooled, target)
            except FileNotFoundError:
                os.mkdir(os.path.dirname(target))
                os.link(pooled, target)


def _hash(source: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(source).digest()).rstrip(b"=").decode()


def drop_unused(pool: Path) -> None:
    """Remove the pool's files that no environment links to."""
    for path, stat in walk_files(pool):
        if stat.st_nlink == 1:
            Path(path).unlink(missing_ok=True)
