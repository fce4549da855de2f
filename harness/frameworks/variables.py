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


_SWITCH = r"(?i:[01]|true|false)"
_COUNT = r"[1-9]\d?"
# The variables that a stranger's report may have set for its script, and the values that each may
# have. None names a file, loads code or picks a device.
REPORTABLE_VARIABLES = {
    "TF_USE_LEGACY_KERAS": _SWITCH,
    "TF_ENABLE_ONEDNN_OPTS": _SWITCH,
    "TF_DISABLE_MKL": _SWITCH,
    "TF_DETERMINISTIC_OPS": _SWITCH,
    "TF_CUDNN_DETERMINISTIC": _SWITCH,
    "TF2_BEHAVIOR": _SWITCH,
    "TF_NUM_INTEROP_THREADS": _COUNT,
    "TF_NUM_INTRAOP_THREADS": _COUNT,
    "TF_XLA_FLAGS": r"(?:(?:--tf_xla_auto_jit=[12]|--tf_xla_cpu_global_jit) ?){1,2}",
    "XLA_FLAGS": rf"--xla_force_host_platform_device_count={_COUNT}",
    "JAX_ENABLE_X64": _SWITCH,
    "JAX_DISABLE_JIT": _SWITCH,
    "JAX_DEBUG_NANS": _SWITCH,
    "JAX_NUM_CPU_DEVICES": _COUNT,
    "JAX_NUMPY_RANK_PROMOTION": r"allow|warn|raise",
    "JAX_NUMPY_DTYPE_PROMOTION": r"standard|strict",
    "KERAS_NNX_ENABLED": _SWITCH,
    "OMP_NUM_THREADS": _COUNT,
}
