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
from harness.frameworks.packages import FRAMEWORK_MODULES

COMPILING_SECONDS = 300


def can_pool(lock: Lock) -> bool:
    """Before 3.7, bytecode is tied to its source's time stamp."""
    return not lock.taken_as_is and Version(lock.python) >= Version("3.7")


def import_statements(modules: Iterable[str]) -> str:
    """An import compiles just the files that a cell will load."""
    return "".join(f"try: import {name}\nexcept BaseException: pass\n" for name in modules)


def _site(environment: Path) -> Path:
    return next(environment.glob("lib/python*/site-packages"))


def write_in_place(environment: Path, programs: Programs, keep_open: Sequence[int]) -> None:
    """For an environment that takes no part in the pool."""
    site = _site(environment)
    if not (modules := [name for name in FRAMEWORK_MODULES if (site / name).is_dir()]):
        return
    backend = next((name for name in ("tensorflow", "jax", "torch") if name in modules), "numpy")
    with tempfile.TemporaryDirectory(prefix="repro-matrix-") as home:
        variables = {"HOME": home, "KERAS_BACKEND": backend, "CUDA_VISIBLE_DEVICES": "-1"}
        command = [str(environment / "bin" / "python"), "-c", import_statements(modules)]
        programs.run(command, variables, cwd=home, keep_open=keep_open, timeout=COMPILING_SECONDS)


class EnvironmentBytecode:
    """That of one environment. Whatever fails here costs only time."""

    def __init__(self, environment: Path, pool: Path) -> None:
        self._site = _site(environment)
        self._tag = "cpython-" + self._site.parent.name.removeprefix("python").replace(".", "")
        self._pool = pool / self._tag
        self._marks = environment.parent / "compiled"

    def uncompiled(self, modules: Iterable[str]) -> list[str]:
        """Those that are installed, and whose import would have to compile them."""
        return [
            n for n in modules if not os.path.exists(self._marks / n) and self._is_uncompiled(n)
        ]

    def _is_uncompiled(self, module: str) -> bool:
        path = self._site.joinpath(*module.split("."))
        # A sweep changes some of a framework's files, whichever others the pool has.
        if module.partition(".")[0] in FRAMEWORK_MODULES:
            return module in FRAMEWORK_MODULES and path.is_dir()
        sources = (f"{path}/__init__.py", f"{path}.py")
        return any(os.path.exists(s) and not os.path.exists(self._cached(s)) for s in sources)

    def take_from_pool(self) -> None:
        with suppress(OSError):
            pooled = set(os.listdir(self._pool))
            for source, name in self._sources():
                if name in pooled:
                    self._link(name, source)

    def add(self, compiled: Iterable[tuple[str, Path]]) -> None:
        """Sources with their new bytecode."""
        with suppress(OSError):
            self._pool.mkdir(parents=True, exist_ok=True)
            for source, bytecode in compiled:
                if os.path.normpath(source).startswith(f"{self._site}/"):
                    name = _hash(Path(source).read_bytes())
                    with suppress(FileExistsError):
                        os.link(bytecode, self._pool / name)
                    self._link(name, source)

    def mark_compiled(self, imported: Iterable[str]) -> None:
        with suppress(OSError):
            self._marks.mkdir(exist_ok=True)
            for name in imported:
                (self._marks / name).touch()

    def _sources(self) -> Iterator[tuple[str, str]]:
        for record in self._site.glob("*.dist-info/RECORD"):
            for line in record.read_text(encoding="utf-8", errors="replace").splitlines():
                path, is_source, rest = line.partition(".py,sha256=")
                if is_source and not path.startswith(("..", "/")):
                    yield f"{self._site}/{path}.py", rest.partition(",")[0]

    def _cached(self, source: str) -> str:
        folder, filename = os.path.split(source)
        return f"{folder}/__pycache__/{filename.removesuffix('.py')}.{self._tag}.pyc"

    def _link(self, name: str, source: str) -> None:
        target = self._cached(source)
        with suppress(OSError):
            try:
                os.link(f"{self._pool}/{name}", target)
            except FileNotFoundError:
                os.mkdir(os.path.dirname(target))
                os.link(f"{self._pool}/{name}", target)


def _hash(source: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(source).digest()).rstrip(b"=").decode()


def drop_unused(pool: Path) -> None:
    for path, stat in walk_files(pool):
        if stat.st_nlink == 1:
            Path(path).unlink(missing_ok=True)
