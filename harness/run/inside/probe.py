"""Notes what a script loads, as it happens, since the script may abort at any moment.

Python loads this file as `sitecustomize`, so the script is started by a plain `python script.py`.
It imports nothing but `atexit` that Python has not loaded already, and is on no traceback.
"""

import atexit
import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_FRAMEWORKS = os.environ.pop("REPRO_MATRIX_FRAMEWORKS", "").split()
# For a GPU cell: an expression that asks its framework, and the GPUs that it was given.
_USES_GPU = os.environ.pop("REPRO_MATRIX_USES_GPU", "")
_GIVEN_GPUS = os.environ.get("CUDA_VISIBLE_DEVICES")
_PID = os.getpid()
_importing = []  # type: list[str]
# The frameworks that failed within the outermost import.
_failed_within = []  # type: list[str]
# Kept now, since a script may patch it.
_open = open


def _note(*fields):
    # type: (*object) -> None
    try:
        with _open(os.path.join(_FOLDER, "notes"), "ab") as notes:
            notes.write(ascii(fields).encode() + b"\n")
    except OSError:
        pass


def _describe(error):
    # type: (BaseException | None) -> tuple[str, str]
    try:
        message = str(error)
    except Exception:
        message = ""
    if len(message) > 40000:
        message = message[:20000] + "\n...\n" + message[-20000:]
    return type(error).__name__, message


def _note_loaded(name):
    # type: (str) -> None
    names = vars(sys.modules[name])
    _note("loaded", name, str(names.get("__version__", "")))
    if _USES_GPU and _gpus_hidden():
        _note("left gpu")
    if name in ("keras", "tf_keras"):
        try:
            _note("backend", str(names["backend"].backend()))
        except Exception:
            pass


def _gpus_hidden():
    # type: () -> bool
    """Whether the script hid its GPUs. Asked at import, so it is noted even after an abort."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    platforms = [os.environ.get(name) for name in ("JAX_PLATFORMS", "JAX_PLATFORM_NAME")]
    hidden = visible != _GIVEN_GPUS and visible in ("", "-1")
    return hidden or ("cpu" in platforms and _USES_GPU.startswith("jax"))


def _note_device():
    # type: () -> None
    if os.getpid() != _PID:
        return
    try:
        on_gpu = eval(_USES_GPU, dict(sys.modules))
    except Exception:
        on_gpu = False
    if not on_gpu:
        _note("left gpu")


def _import_ended(name):
    # type: (str) -> None
    _importing.remove(name)
    succeeded = name in sys.modules
    if succeeded and name in _FRAMEWORKS:
        _note_loaded(name)
    elif name in _FRAMEWORKS:
        _failed_within.append(name)
    # A package may try another's import and do without it: only the outermost one counts.
    if not _importing:
        _note("imported", name, None if succeeded else _describe(sys.exc_info()[1]))
        if _failed_within and not succeeded:
            _note("needed", _failed_within[-1])
        del _failed_within[:]


class _WatchedSpec(sys.modules["_frozen_importlib"].ModuleSpec):  # type: ignore[misc]
    """A spec that notes when its module's code starts and ends.

    importlib flips `_initializing` around that code. A wrapped loader would add traceback frames.
    """

    def __setattr__(self, attribute, value):
        # type: (str, object) -> None
        before = self.__dict__.get(attribute)
        self.__dict__[attribute] = value
        if attribute != "_initializing" or bool(before) == bool(value):
            return
        if value:
            if not _importing:
                _note("importing", self.name)
            _importing.append(self.name)
        else:
            object.__setattr__(self, "__class__", _WatchedSpec.__bases__[0])
            _import_ended(self.name)


class _Finder:
    """Finds top-level modules as the other finders do, and watches the installed ones."""

    def __init__(self):
        # type: () -> None
        self._finding = set()  # type: set[str]

    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> object
        if path is not None or name in self._finding:
            return None
        self._finding.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (f.find_spec(name, None) for f in finders)), None)
        finally:
            self._finding.discard(name)
        if spec is None:
            if name in _FRAMEWORKS and not _importing:
                _note("missing", name)
        elif type(spec) in _WatchedSpec.__bases__:
            # A file of the script's own that hides a framework is not that framework.
            if "-packages" in (spec.origin or "") or (
                name in _FRAMEWORKS and _outside(spec.origin)
            ):
                spec.__class__ = _WatchedSpec
            elif name in _FRAMEWORKS:
                _note("hidden", name)
        return spec


def _outside(origin):
    # type: (str | None) -> bool
    """Whether a module's file is outside the script's own folder."""
    work = os.path.join(os.path.dirname(_FOLDER), "work", "")
    return bool(origin) and not os.path.abspath(origin or "").startswith(work)


def _note_exception():
    # type: () -> None
    error = getattr(sys, "last_value", None)
    if error is not None and os.getpid() == _PID:
        _note("exception", _describe(error))


def _installed():
    # type: () -> list[str]
    folders = [folder for folder in sys.path if os.path.isdir(folder)]
    entries = [entry for folder in folders for entry in os.listdir(folder)]
    return [entry for entry in entries if entry.endswith((".dist-info", ".egg-info"))]


def _step_aside():
    # type: () -> None
    """Leave the path as it would have been, and run the sitecustomize that this file hid."""
    sys.path[:] = [folder for folder in sys.path if folder != _FOLDER]
    rest = os.environ.pop("PYTHONPATH", "").partition(os.pathsep)[2]
    if rest:
        os.environ["PYTHONPATH"] = rest
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this


_step_aside()
_note("started", "%d.%d.%d" % sys.version_info[:3], _installed())
sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]
atexit.register(_note_exception)
if _USES_GPU:
    atexit.register(_note_device)
