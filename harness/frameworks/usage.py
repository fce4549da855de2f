"""Which framework a reported script is about, and the backends on which to look for its bug."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from packaging.version import Version

from harness.frameworks.backends import frameworks_among
from harness.frameworks.legacy import LEGACY_KERAS
from harness.frameworks.packages import (
    BACKEND_PACKAGES,
    BACKENDS,
    DEFAULT_BACKEND,
    FIRST_MULTI_BACKEND_KERAS,
    MULTI_BACKEND_PACKAGES,
)

KERAS = "keras"
TENSORFLOW = "tensorflow"
# Before this, `tf.keras.__version__` named no release of the package.
FIRST_KERAS_OF_TENSORFLOW = Version("2.6")
# From this release, TensorFlow takes any Keras 3, so its own version does not tell which.
FIRST_TENSORFLOW_WITH_KERAS_3 = Version("2.16")

# Cheapest first, by download and by the time of an import.
_CHEAP_BACKENDS = ("jax", "tensorflow", "numpy")
# With no version to go by, a search tries the last patch of these series.
SERIES_TO_LOOK_THROUGH = {
    KERAS: ((3, 13), (3, 10), (3, 6), (3, 3), (3, 0), (2, 15), (2, 11)),
    TENSORFLOW: ((2, 18), (2, 15), (2, 11), (2, 6), (2, 3)),
}


_NO_DEVICE = re.compile(r"(?i)\b(?:gpus?|tpus?|cuda|cudnn\w*|nccl\w*)\b")
# TensorFlow goes on to list the op's kernels. A build for the CPU lists none of the GPU's.
_NO_KERNEL = re.compile(r"Could not find device for node|No OpKernel was registered")

_TF_KERAS = re.compile(r"\b(?:tf|tensorflow)\.keras\b|from tensorflow import .*\bkeras\b")
_LEGACY_SWITCH = "TF_USE_LEGACY_KERAS"


@dataclass(frozen=True)
class Usage:
    """The packages that a script uses."""

    # Those that it imports, and tf-keras if it switches to that.
    packages: tuple[str, ...]
    names_tf_keras: bool = False

    @classmethod
    def of(cls, code: str, packages: Sequence[str], variables: Collection[str]) -> "Usage":
        is_legacy = _LEGACY_SWITCH in variables or re.search(
            rf"(?m)^[^#\n]*{_LEGACY_SWITCH}\W+(?:1|[Tt]rue)", code
        )
        more = [LEGACY_KERAS, TENSORFLOW] if is_legacy else []
        return cls(tuple(dict.fromkeys([*packages, *more])), bool(_TF_KERAS.search(code)))

    @property
    def takes_any_backend(self) -> bool:
        return any(name in MULTI_BACKEND_PACKAGES for name in self.packages)

    @property
    def uses_keras(self) -> bool:
        """Whether the package `keras` can matter to it."""
        return self.takes_any_backend or (self.names_tf_keras and LEGACY_KERAS not in self.packages)

    @property
    def framework(self) -> str | None:
        """The backend that it imports, itself or through a library such as tensorflow-text."""
        on_tensorflow = any(name.startswith(("tensorflow-", "tf")) for name in self.packages)
        return next(iter(frameworks_among(self.packages)), TENSORFLOW if on_tensorflow else None)

    def dependencies(self, backend: str) -> tuple[str, ...]:
        """What to install for it on a backend, with no versions."""
        return tuple(dict.fromkeys([*self.packages, *BACKEND_PACKAGES.get(backend, ())[:1]]))


def package_to_follow(
    usage: Usage, backend: str, reported: Mapping[str, Version], subject: str | None
) -> str:
    """The package whose releases are searched. `subject` is the one whose tracker it is on."""
    if not usage.uses_keras:
        return backend
    if backend != TENSORFLOW:
        return KERAS
    keras = reported.get(KERAS)
    names_keras = keras and (usage.takes_any_backend or keras >= FIRST_KERAS_OF_TENSORFLOW)
    if TENSORFLOW in reported and (subject == TENSORFLOW or not names_keras):
        return TENSORFLOW
    return KERAS if names_keras or usage.takes_any_backend else TENSORFLOW


def backends_to_try(usage: Usage, failing: Sequence[str], working: Sequence[str]) -> list[str]:
    """The backends on which a script's bug may show, in the order of trying."""
    if not usage.takes_any_backend:
        return [usage.framework] if usage.framework else []
    named = [backend for backend in BACKENDS if backend in failing]
    if not named and usage.framework:
        return [usage.framework]
    if not named:
        return [b for b in (DEFAULT_BACKEND, "jax") if b not in working] or ["torch"]
    cheap = [backend for backend in _CHEAP_BACKENDS if backend in named]
    if not (cheap or usage.framework):
        # Most of Keras is the same on every backend, and torch is a download of gigabytes.
        cheap = [backend for backend in _CHEAP_BACKENDS[:2] if backend not in working][:1]
    # A script that imports a backend is written for it.
    cheap.sort(key=lambda backend: backend != usage.framework)
    return list(dict.fromkeys([*cheap, *named]))


def wants_a_device(headline: str, message: str) -> bool:
    """Whether an error says that the script needs an accelerator."""
    has_no_cpu_kernel = _NO_KERNEL.search(headline) and "device='CPU'" not in message
    return bool(_NO_DEVICE.search(headline) or has_no_cpu_kernel)


def is_cheap(backend: str) -> bool:
    return backend in _CHEAP_BACKENDS


def can_swap_keras(*versions: str | None) -> bool:
    """Whether each of these versions of Keras works with more than one release of its backend."""
    return all(version and Version(version) >= FIRST_MULTI_BACKEND_KERAS for version in versions)
