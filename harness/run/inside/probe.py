"""Notes what a script loads, as it happens, since the script may abort at any moment.

Python loads this file as `sitecustomize`, so the script is started by a plain `python script.py`.
It imports nothing but `atexit` that Python has not loaded already, and is on no traceback.
`failures.py` and `children.py` are its parts for what goes wrong beside the main thread.
"""

import atexit
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_FRAMEWORKS = os.environ.pop("REPRO_MATRIX_FRAMEWORKS", "").split()
# The top-level modules of the packages that were built from source.
_BUILT = os.environ.pop("REPRO_MATRIX_BUILT", "").split()
_WORK = os.path.join(os.path.dirname(_FOLDER), "work", "")
_WATCHED_CALLS = os.environ.pop("REPRO_MATRIX_WATCHED_CALLS", "").split()
# For a GPU cell: its framework, two expressions that ask it, and the GPUs that it was given.
_GPU_BACKEND = os.environ.pop("REPRO_MATRIX_GPU_BACKEND", "")
_USES_GPU = os.environ.pop("REPRO_MATRIX_USES_GPU", "")
_GPU_WAS_IDLE = os.environ.pop("REPRO_MATRIX_GPU_WAS_IDLE", "")
_GIVEN_GPUS = os.environ.get("CUDA_VISIBLE_DEVICES")
# For a GPU cell on TensorFlow: the folder with ptxas and libdevice.
_XLA_DATA = os.environ.pop("REPRO_MATRIX_XLA_DATA", "")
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


def _describe(error, limit=40000):
    # type: (BaseException | None, int) -> tuple[str, str, str]
    """An exception's class, its message, and the module that a traceback names it by."""
    try:
        message = str(error)
    except Exception:
        message = ""
    if len(message) > limit:
        message = message[: limit // 2] + "\n...\n" + message[-limit // 2 :]
    module = str(type(error).__module__)
    return type(error).__name__, message, "" if module in ("builtins", "__main__") else module


def _note_loaded(name):
    # type: (str) -> None
    names = vars(sys.modules[name])
    _note("loaded", name, str(names.get("__version__", "")))
    if _USES_GPU and _gpus_hidden():
        _note("left gpu")
    if name == _GPU_BACKEND:
        # Registered now, so that it runs before the framework's own handler drops its devices.
        atexit.register(_note_idle_gpu)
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
    return hidden or ("cpu" in platforms and _GPU_BACKEND == "jax")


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


def _note_idle_gpu():
    # type: () -> None
    try:
        if os.getpid() == _PID and eval(_GPU_WAS_IDLE, dict(sys.modules)):
            _note("idle gpu")
    except Exception:
        pass


def _point_xla_at_cuda():
    # type: () -> None
    """Add the folder to XLA_FLAGS, unless they name one, or are the name of a file of flags.

    Done as TensorFlow is imported, so that it neither defeats a script's `setdefault` nor is lost
    to its assignment.
    """
    flags = os.environ.get("XLA_FLAGS", "").strip()
    if "--xla_gpu_cuda_data_dir" not in flags and flags[:1] in ("", "-"):
        os.environ["XLA_FLAGS"] = ("%s --xla_gpu_cuda_data_dir='%s'" % (flags, _XLA_DATA)).lstrip()


def _import_began(name):
    # type: (str) -> None
    if _XLA_DATA and name == "tensorflow":
        _point_xla_at_cuda()
    if not _importing:
        _note("importing", name)
    _importing.append(name)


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


def _watch_module(name):
    # type: (str) -> None
    # A file of the script's own may have the module's name, and none of its classes.
    try:
        _AFTER_IMPORT[name](sys.modules[name], _RECORDER)
    except (AttributeError, KeyError):
        pass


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
            if self.name not in _AFTER_IMPORT:
                _import_began(self.name)
            return
        object.__setattr__(self, "__class__", _WatchedSpec.__bases__[0])
        if self.name in _AFTER_IMPORT:
            _watch_module(self.name)
        else:
            _import_ended(self.name)


class _Finder:
    """Finds modules as the other finders do. It watches installed ones, and `_AFTER_IMPORT`'s."""

    def __init__(self):
        # type: () -> None
        self._finding = set()  # type: set[str]

    def find_spec(self, name, path=None, target=None):
        # type: (str, list[str] | None, object) -> object
        is_built = _starts_a_source(name)
        if (
            path is not None and name not in _AFTER_IMPORT and not is_built
        ) or name in self._finding:
            return None
        self._finding.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (f.find_spec(name, path) for f in finders)), None)
        finally:
            self._finding.discard(name)
        if is_built and spec and spec.has_location and _hides(name, spec.origin):
            _note("hidden source", name)
        if path is not None and name not in _AFTER_IMPORT:
            return spec
        if spec is None:
            if name in _FRAMEWORKS and not _importing:
                _note("missing", name)
        elif type(spec) in _WatchedSpec.__bases__:
            # A file of the script's own that hides a framework is not that framework.
            installed = "-packages" in (spec.origin or "")
            is_framework = name in _FRAMEWORKS and _outside(spec.origin)
            if installed or is_framework or name in _AFTER_IMPORT:
                spec.__class__ = _WatchedSpec
            elif name in _FRAMEWORKS and not _is_forwarder(spec.origin):
                _note("hidden", name)
        return spec


def _starts_a_source(name):
    # type: (str) -> bool
    """Whether a module has a source's name, and lies in no package but a namespace."""
    parent = sys.modules.get(name.rpartition(".")[0])
    return name.partition(".")[0] in _BUILT and not getattr(parent, "__file__", None)


def _hides(name, origin):
    # type: (str, str | None) -> bool
    """Whether one of the script's own files takes the place of an installed module."""
    if _outside(origin) or _is_forwarder(origin):
        return False
    stems = [os.path.join(one, *name.split(".")) for one in sys.path if one.endswith("-packages")]
    return any(os.path.exists(stem) or os.path.exists(stem + ".py") for stem in stems)


def _is_forwarder(origin):
    # type: (str | None) -> bool
    """Whether a module's file is `forwarder.py`, which hides nothing."""
    if not (origin and os.path.isfile(origin)):
        return False
    with _open(origin, "rb") as file:
        return file.readline() == b"# repro-matrix: forwarder\n"


def _outside(origin):
    # type: (str | None) -> bool
    """Whether a module's file is outside the script's own folder."""
    return bool(origin) and not os.path.abspath(origin or "").startswith(_WORK)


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


def _compiled_parts() -> "dict[str, Any]":
    """The code of the probe's parts, by their files' names.

    A cell that starts from a parent finds it in the file `parts`, from `serving.enter_cell`.
    """
    if os.path.exists(os.path.join(_FOLDER, "parts")):
        with _open(os.path.join(_FOLDER, "parts"), "rb") as file:
            return dict(marshal.loads(file.read()))
    parts = {}
    for name in ("_failures.py", "_children.py"):
        with _open(os.path.join(_FOLDER, name), "rb") as file:
            parts[name] = compile(file.read(), file.name, "exec", optimize=0)
    return parts


def _load_part(name: str) -> "dict[str, Any]":
    """The names in one of the probe's parts. It is no module, so the script cannot come on it."""
    names: dict[str, Any] = {"__name__": __name__}
    exec(_PARTS[name], names)
    return names


# A parent reads this too, in the lines that `local/forks/parent.py` adds to this file.
_PARTS = _compiled_parts()
_failures = _load_part("_failures.py")
_RECORDER = _failures["Recorder"](_note, _describe, _WORK)
_children = _load_part("_children.py")
_AFTER_IMPORT = dict(_failures["AFTER_IMPORT"])
_AFTER_IMPORT.update(_children["after_import"](_failures["watch_attribute"]))

_step_aside()
_note("started", "%d.%d.%d" % sys.version_info[:3], _installed())
_failures["watch_output"](_RECORDER)
_children["watch_calls"](_WATCHED_CALLS, _RECORDER)
for _name in set(_AFTER_IMPORT) & set(sys.modules):
    _watch_module(_name)
sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]
atexit.register(_note_exception)
if _USES_GPU:
    atexit.register(_note_device)
