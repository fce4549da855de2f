"""The wheels that were built from source, in a folder of the cache, each named by its content."""

import hashlib
import io
import time
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from packaging.metadata import parse_email
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from pydantic import ValidationError

from harness.envs.cache import SOURCES, Cache
from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.files import write_atomically, write_bytes_atomically
from harness.spec.project.source_task import IS_COMPILED
from harness.value import Value

# A wheel that no run has asked for in this long is dropped when another is built.
KEPT_SECONDS = 30 * 86400
# Some wheels have these by mistake. They are no part of the package, and a test needs its own.
_STRAYS = {"tests", "test", "conftest", "setup", "docs", "examples", "benchmarks", "scripts"}

# The contents of wheels, by their paths in a wheelhouse.
Wheels = Mapping[str, bytes]


class Wheel(Value):
    """What a wheel says about itself."""

    name: str
    version: str
    # From the wheelhouse: a folder that is named by its content, and the wheel's own name.
    path: str
    sha256: str
    requires: tuple[str, ...]
    requires_python: str
    # The top-level names that it makes importable.
    modules: tuple[str, ...]


class Wheelhouse:
    """Keeps wheels, and knows which one each build gave. Runs may share it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def of(cls, cache: Cache) -> "Wheelhouse":
        return cls(cache / SOURCES / "wheels")

    def find(self, key: str) -> Wheel | None:
        """The wheel that the build with this key gave, if it is still here."""
        with suppress(OSError, ValidationError):
            wheel = Wheel.model_validate_json(self._record(key).read_bytes())
            if (self._folder / wheel.path).is_file():
                self._record(key).touch()
                (self._folder / wheel.path).with_name("used").touch()
                return wheel
        return None

    def add(self, key: str, filename: str, data: bytes) -> Wheel:
        """Keep what a build gave. Raises Unavailable if that is no wheel of pure Python."""
        wheel = read_wheel(filename, data)
        self.receive({wheel.path: data})
        write_atomically(self._record(key), wheel.model_dump_json())
        return wheel

    def path(self, relative: str) -> Path:
        """Where a wheel lies. Raises Unavailable if it has been dropped."""
        path = self._folder / relative
        if not path.is_file():
            raise Unavailable(f"{path.name} was built from source, and is no longer in the cache")
        return path

    def files_of(self, wheel: Wheel) -> dict[str, bytes]:
        """The files in a wheel, by their paths. Raises Unavailable if it has been dropped."""
        with zipfile.ZipFile(self.path(wheel.path)) as archive:
            # Its build was a stranger's, and a cell writes these where their paths say.
            names = (n for n in archive.namelist() if {"", ".."}.isdisjoint(n.split("/")))
            return {name: archive.read(name) for name in names}

    def wheels_of(self, lock: Lock) -> Wheels:
        """What another machine, or a container, must `receive` in order to install a lock."""
        return {one.wheel: self.path(one.wheel).read_bytes() for one in lock.sources.values()}

    def receive(self, wheels: Wheels) -> None:
        for relative, data in wheels.items():
            # uv would unpack it again if its time changed.
            if not (path := self._folder / relative).is_file():
                self._drop_unused()
                write_bytes_atomically(path, data)
            path.with_name("used").touch()

    def _record(self, key: str) -> Path:
        return self._folder / f"{key}.json"

    def _drop_unused(self) -> None:
        oldest = time.time() - KEPT_SECONDS
        for mark in (*self._folder.glob("*.json"), *self._folder.glob("*/used")):
            with suppress(OSError):
                if mark.stat().st_mtime < oldest:
                    for path in list(mark.parent.iterdir()) if mark.name == "used" else [mark]:
                        path.unlink()
                    mark.parent.rmdir()


def read_wheel(filename: str, data: bytes) -> Wheel:
    """A wheel's facts. Raises Unavailable if it is damaged, or compiled for one Python."""
    try:
        name, version, _, tags = parse_wheel_filename(Path(filename).name)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.namelist()
            [metadata] = [m for m in members if m.endswith(".dist-info/METADATA") if _is_top(m)]
            fields, _ = parse_email(archive.read(metadata))
    except (InvalidWheelFilename, zipfile.BadZipFile, ValueError):
        raise Unavailable("its build gave no valid wheel") from None
    if any(tag.platform != "any" for tag in tags):
        raise Unavailable(IS_COMPILED)
    tops = {member.partition("/")[0].removesuffix(".py") for member in members}
    sha256 = hashlib.sha256(data).hexdigest()
    return Wheel(
        name=name,
        version=str(version),
        path=f"{sha256[:20]}/{Path(filename).name}",
        sha256=sha256,
        requires=tuple(fields.get("requires_dist", ())),
        requires_python=fields.get("requires_python", ""),
        modules=tuple(sorted(filter(str.isidentifier, tops - _STRAYS))),
    )


def _is_top(member: str) -> bool:
    """Whether a file of a dist-info folder is the wheel's own, and no vendored package's."""
    return member.count("/") == 1
