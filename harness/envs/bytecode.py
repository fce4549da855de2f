"""Bytecode, written once for each wheel and linked into every environment that has the wheel.

A cell cannot write to its environment, and without bytecode an import of TensorFlow takes three
times as long. Python checks each file against its source's time and size, so a stale one is
only ignored.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.utils import canonicalize_name

from harness.envs.lock import Lock
from harness.envs.uv import Programs
from harness.files import digest, draft_path, remove_tree, walk_files
from harness.frameworks.packages import FRAMEWORK_MODULES

_WARM_UP_SECONDS = 300


def warm_up(
    environment: Path, lock: Lock, pool: Path | None, programs: Programs, keep_open: Sequence[int]
) -> None:
    """Import the frameworks once, which compiles just the files that a cell will load."""
    site = next(environment.glob("lib/python*/site-packages"))
    modules = [name for name in FRAMEWORK_MODULES if (site / name).is_dir()]
    if not modules:
        return
    wheels = dict(_wheels(site, lock, pool)) if pool else {}
    for pooled in wheels.values():
        for path, _ in walk_files(pooled):
            _link(Path(path), site / os.path.relpath(path, pooled))
    if wheels and all(pooled.exists() for pooled in wheels.values()):
        return
    backend = next((name for name in ("tensorflow", "jax", "torch") if name in modules), "numpy")
    with tempfile.TemporaryDirectory(prefix="repro-matrix-") as home:
        variables = {"HOME": home, "KERAS_BACKEND": backend, "CUDA_VISIBLE_DEVICES": "-1"}
        code = "".join(f"try: import {name}\nexcept Exception: pass\n" for name in modules)
        command = [str(environment / "bin" / "python"), "-c", code]
        done = programs.run(
            command, variables, cwd=home, keep_open=keep_open, timeout=_WARM_UP_SECONDS
        )
    for record, pooled in wheels.items():
        if done.returncode == 0 and not pooled.exists():
            _add_to_pool(site, record, pooled)


def pool_name(lock: Lock, name: str) -> str:
    package = lock.packages[name]
    return f"{name}-{package.version}-{digest([lock.python, package.hashes])[:8]}"


def _wheels(site: Path, lock: Lock, pool: Path) -> Iterator[tuple[Path, Path]]:
    """Each installed wheel's RECORD, and its folder in the pool."""
    for record in site.glob("*.dist-info/RECORD"):
        name = canonicalize_name(record.parent.name.partition("-")[0])
        source = next(_sources(site, record), None)
        if name in lock.packages and source:
            # Bytecode is valid for one unpacking of a wheel, since that sets the files' times.
            yield record, pool / f"{pool_name(lock, name)}-{int(source.stat().st_mtime)}"


def _sources(site: Path, record: Path) -> Iterator[Path]:
    for line in record.read_text(encoding="utf-8").splitlines():
        name = line.partition(",")[0]
        if name.endswith(".py") and not name.startswith("..") and (site / name).exists():
            yield site / name


def _add_to_pool(site: Path, record: Path, pooled: Path) -> None:
    tag = "cpython-" + site.parent.name.removeprefix("python").replace(".", "")
    draft = draft_path(pooled)
    draft.mkdir(parents=True)
    for source in _sources(site, record):
        compiled = source.parent / "__pycache__" / f"{source.stem}.{tag}.pyc"
        if compiled.exists():
            _link(compiled, draft / compiled.relative_to(site))
    with suppress(OSError):  # Another build was first.
        draft.rename(pooled)
    remove_tree(draft)


def _link(source: Path, target: Path) -> None:
    with suppress(OSError):
        target.parent.mkdir(parents=True, exist_ok=True)
        os.link(source, target)
