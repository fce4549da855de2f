"""Which CUDA each release needs, and how to tell that a framework really computes on a GPU."""

from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version


@dataclass(frozen=True)
class Stack:
    """What to install so that some releases of a package can use a GPU."""

    package: str
    releases: str
    # What to install in place of the release that was asked for.
    distribution: str | None = None
    version: str | None = None
    extra: str | None = None
    # More to install: `add` from the package index, and `libraries` from conda-forge.
    add: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    # A version of Python on which this stack cannot be installed.
    without_python: str | None = None
    # Whether to refuse a local build, such as 2.13.0+cpu, that find-links offers for the release.
    public_build: bool = False


# The first row that fits wins. A cuDNN may be a later minor version than a release was built with.
STACKS = (
    # At 2.15.0 the extra names TensorRT packages that are not on the index. post1 only mends that.
    Stack("tensorflow", "==2.15.0", version="2.15.0.post1", extra="and-cuda"),
    # Its TensorRT has no wheel for Python 3.11.
    Stack("tensorflow", "==2.14.*", extra="and-cuda", without_python="3.11"),
    Stack("tensorflow", ">=2.15.0.dev0", extra="and-cuda"),
    # Before 2.14 there is no extra. XLA also needs ptxas, which conda-forge's toolkit lacks.
    Stack(
        "tensorflow",
        ">=2.12",
        add=("nvidia-cudnn-cu11==8.6.0.163", "nvidia-cuda-nvcc-cu11"),
        libraries=("cudatoolkit 11.8.*",),
    ),
    Stack("tensorflow", ">=2.5", libraries=("cudatoolkit 11.2.*", "cudnn 8.1.*")),
    Stack("tensorflow", ">=2.4", libraries=("cudatoolkit 11.0.*", "cudnn 8.0.*")),
    Stack("tensorflow", ">=2.1", libraries=("cudatoolkit 10.1.*", "cudnn 7.6.*")),
    # Here the GPU build is a distribution of its own.
    Stack(
        "tensorflow",
        ">=1.13",
        distribution="tensorflow-gpu",
        libraries=("cudatoolkit 10.0.*", "cudnn 7.6.*"),
    ),
    # CUDA 12 needs driver 525 and CUDA 13 needs 580, so 12 runs on more machines.
    Stack("jax", ">=0.4.21", extra="cuda12"),
    # The index's own torch is the CUDA build.
    Stack("torch", ">=1", public_build=True),
)

# Several TensorFlow releases cannot find the CUDA that was installed beside them, and fall back to
# the CPU without failing. These paths, below the environment, mend that. They would harm JAX.
SEARCH_PATHS = {
    "tensorflow": {
        "LD_LIBRARY_PATH": ("lib/python*/site-packages/nvidia/*/lib", "cuda/lib"),
        "PATH": ("lib/python*/site-packages/nvidia/*/bin",),
    }
}

# A convolution needs cuDNN as well as CUDA. Each script fails unless its result came from a GPU,
# and prints the versions that it knows.
PROOFS = {
    "tensorflow": """
import tensorflow as tf

v1 = tf.compat.v1
with tf.Graph().as_default():
    image = v1.placeholder("float32", (1, 8, 8, 1))
    with tf.device("/GPU:0"):
        total = tf.reduce_sum(tf.nn.conv2d(image, tf.ones((3, 3, 1, 1)), [1] * 4, "VALID"))
    with v1.Session(config=v1.ConfigProto(allow_soft_placement=False)) as session:
        assert round(session.run(total, {image: [[[[1]] * 8] * 8]})) == 324
built = tf.sysconfig.get_build_info() if hasattr(tf.sysconfig, "get_build_info") else {}
print("PROVED cuda=%s cudnn=%s" % (built.get("cuda_version", ""), built.get("cudnn_version", "")))
""",
    "jax": """
import jax

image = jax.numpy.ones((1, 1, 8, 8))
total = jax.lax.conv(image, jax.numpy.ones((1, 1, 3, 3)), (1, 1), "VALID").sum()
assert {device.platform for device in total.devices()} == {"gpu"}, "jax computed on the CPU"
assert round(float(total)) == 324
print("PROVED cuda= cudnn=")
""",
    "torch": """
import torch

image, kernel = torch.ones(1, 1, 8, 8, device="cuda"), torch.ones(1, 1, 3, 3, device="cuda")
assert round(torch.nn.functional.conv2d(image, kernel).sum().item()) == 324
print("PROVED cuda=%s cudnn=%s" % (torch.version.cuda, torch.backends.cudnn.version()))
""",
}

# A repro's own variables may have turned off the loader's messages, or the proof's assertions.
PROOF_VARIABLES = {"TF_CPP_MIN_LOG_LEVEL": "0", "PYTHONOPTIMIZE": ""}

# Runs before each proof. TensorFlow 2.17 does not say why it found no GPU, so ask the loader too.
DRIVER_CHECK = """
import ctypes, sys

try:
    status = ctypes.CDLL("libcuda.so.1").cuInit(0)
    if status:
        print("The driver does not start: cuInit gives error %d" % status, file=sys.stderr)
except OSError as error:
    print("The driver does not load: %s" % error, file=sys.stderr)
"""

# Evaluated in the cell's own process as it exits, since a script can put itself on the CPU.
USES_GPU = {
    "tensorflow": "tensorflow.config.experimental.get_visible_devices('GPU')",
    "jax": "jax.default_backend() == 'gpu'",
    "torch": "torch.cuda.is_initialized()",
}

# The lines in which a loader says why it fell back to the CPU, most specific first.
LOADER_COMPLAINTS = (
    r"Could not (?:load|dlopen) (?:dynamic )?library '(?!libnvinfer).*",
    r"(?:failed call to cuInit|Loaded runtime CuDNN|Unable to initialize backend).*",
    r"(?:Could not find cuda drivers|Cannot dlopen some GPU libraries).*",
    r"The driver does not .*",
    r"An NVIDIA GPU may be present.*",
)

# Where CUDA comes from packages, their versions say more than the framework's build does.
VERSION_PACKAGES = {"cuda": "nvidia-cuda-runtime", "cudnn": "nvidia-cudnn"}


def stack_for(package: str, version: Version) -> Stack | None:
    """The CUDA stack of a release, or None if none is known."""
    fitting = (s for s in STACKS if SpecifierSet(s.releases).contains(version, prereleases=True))
    return next((stack for stack in fitting if stack.package == package), None)
