"""Finds the state that forked cells would share: it is renewed, or is a reason not to fork."""

import os
import sys

from . import randomness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STATELESS_FILES = ("/dev/null", "/dev/urandom")
_MACHINERY = sys.modules["_frozen_importlib_external"]
# These modules read sys.argv for names and flags that bear only on TensorFlow's own test runner.
_HARMLESS_READERS = (
    "tensorflow.python.distribute.combinations",
    "tensorflow.python.distribute.multi_process_lib",
)


class _Arguments(list):  # type: ignore[type-arg]
    """A sys.argv that records whether it was read."""

    was_read = False

    def __bool__(self) -> bool:
        return True


def _recording_read(name: str) -> "Any":
    """The list method of this name, wrapped to set `was_read`."""

    def method(self: _Arguments, *given: "Any") -> "Any":
        self.was_read |= sys._getframe(1).f_globals.get("__name__") not in _HARMLESS_READERS
        return getattr(list, name)(self, *given)

    return method


for _name in "getitem iter len contains repr add eq reversed".split():  # noqa: SIM905
    setattr(_Arguments, "__%s__" % _name, _recording_read("__%s__" % _name))
for _name in ("copy", "count", "index", "append", "extend", "insert", "pop", "remove"):
    setattr(_Arguments, _name, _recording_read(_name))


class _ScriptFolder(_MACHINERY.FileFinder):  # type: ignore[misc, name-defined]
    """The finder for the script's folder, which records the modules that were looked for there."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder, *_MACHINERY._get_supported_file_loaders())
        self.sought = set()  # type: set[str]

    def find_spec(self, name: str, target: object = None) -> object:
        self.sought.add(name)
        return super().find_spec(name, target)


class ImportWatch:
    """Watches what a parent's imports do to the process. Make it before they run."""

    def __init__(self) -> None:
        self._folder = os.getcwd()
        self._finder = sys.path_importer_cache[self._folder] = _ScriptFolder(self._folder)
        self.sought = self._finder.sought
        self.generators = randomness.Generators()
        self._arguments = sys.argv = _Arguments(sys.argv)
        self._references = sys.getrefcount(self._arguments)

    def reason_not_to_fork(self, own_descriptor: int) -> str:
        """Why a fork would differ from a fresh process. Empty if it would not.

        Ask after a first fork, at which OpenBLAS ends its threads until it needs them.
        """
        if self._arguments.was_read or sys.argv is not self._arguments:
            return "the arguments were read"
        if sys.getrefcount(self._arguments) > self._references:
            return "the arguments were kept"
        if os.getcwd() != self._folder:
            return "the working folder has changed"
        if sys.path_importer_cache.get(self._folder) is not self._finder:
            return "modules were looked for unseen"
        # TensorFlow and jax start theirs with the first op, and a fork after that hangs.
        if len(os.listdir("/proc/self/task")) > 1:
            return "threads are running"
        if sum(map(str.isdigit, os.listdir("/proc"))) > 2:
            return "another process is running"
        if _has_open_files(own_descriptor):
            return "a file is open"
        if _has_shared_memory():
            return "memory is shared"
        if not self.generators.can_be_renewed():
            return "random state cannot be renewed"
        if _has_user_customization():
            return "usercustomize has not run yet"
        return ""

    def renew(self, arguments: "list[str]") -> None:
        """Give a forked cell its own arguments and random state."""
        sys.argv = arguments
        if sys.version_info >= (3, 10):
            sys.orig_argv[1:] = arguments
        self.generators.renew()


def _has_open_files(own_descriptor: int) -> bool:
    """Whether a file is open, whose position and contents the cells would share."""
    numbers = set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, own_descriptor}
    paths = ["/proc/self/fd/%d" % number for number in numbers]
    return any(os.readlink(p) not in _STATELESS_FILES for p in paths if os.path.lexists(p))


def _has_shared_memory() -> bool:
    with open("/proc/self/maps", "rb") as maps:
        modes = [line.split()[1] for line in maps]
    return bool(os.listdir("/dev/shm")) or any(b"w" in mode and b"s" in mode for mode in modes)


def _has_user_customization() -> bool:
    """Whether there is a usercustomize, which would run after the imports and not before them."""
    if not sys.modules["site"].ENABLE_USER_SITE:
        return False
    return bool(_MACHINERY.PathFinder.find_spec("usercustomize"))
