"""Environment variables that change what a framework does."""

from collections.abc import Iterable

from harness.frameworks.packages import NO_BACKEND

# Keras reads this as it is imported.
BACKEND_VARIABLE = "KERAS_BACKEND"

_FRAMEWORK_PREFIXES = (
    "TF_CPP_",
    "TF_CUDNN_",
    "TF_DETERMINISTIC_",
    "TF_DISABLE_",
    "TF_ENABLE_",
    "TF_FORCE_",
    "TF_GPU_",
    "TF_NUM_",
    "TF_USE_",
    "TF_XLA_",
    "TF2_",
    "KERAS_",
    "XLA_",
    "JAX_",
    "TORCH_",
    "PYTORCH_",
    "CUDA_",
    "AUTOGRAPH_",
    "OMP_",
    "MKL_",
    "ONEDNN_",
    "OPENBLAS_",
)
_FRAMEWORK_NAMES = (
    "TF_CONFIG",
    "PYTHONPATH",
    "PYTHONWARNINGS",
    "PYTHONOPTIMIZE",
    "PYTHONHASHSEED",
    "PYTHONDEVMODE",
    "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION",
    "LD_PRELOAD",
    "LD_LIBRARY_PATH",
)


def framework_variables(names: Iterable[str]) -> list[str]:
    """Those of these variables that a framework reads, so that they could be why a bug shows."""
    return sorted(n for n in names if n in _FRAMEWORK_NAMES or n.startswith(_FRAMEWORK_PREFIXES))


def backend_variables(backend: str, device: str) -> dict[str, str]:
    """The variables that put a cell on its backend, and keep a CPU cell off the GPUs."""
    variables = {} if backend == NO_BACKEND else {BACKEND_VARIABLE: backend}
    return variables | ({"CUDA_VISIBLE_DEVICES": "-1"} if device == "cpu" else {})
