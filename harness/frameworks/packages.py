"""The frameworks' packages: their names, which go together, and the quirks of some releases."""

import re
from dataclasses import dataclass

from packaging.version import Version

BACKENDS = ("tensorflow", "jax", "torch", "numpy")
# The backend of a cell whose script uses no framework.
NO_BACKEND = "none"
# What Keras runs on unless it is told otherwise, and all that Keras 2 runs on.
DEFAULT_BACKEND = "tensorflow"
# The backends that are frameworks in their own right, in the order in which we prefer them.
FRAMEWORK_BACKENDS = ("tensorflow", "jax", "torch")

# Import names. A failure to import one of these is the environment's, not the script's.
FRAMEWORK_MODULES = ("keras", "tf_keras", "tensorflow", "jax", "torch")

# The packages that a column is named for, most important first.
HEADLINE = ("keras", "tensorflow", "jax", "torch")

# The packages whose versions a report gives for every cell, whatever its script is about.
ALWAYS_REPORTED = ("keras", "tensorflow")

# What to install for each backend, its own package first.
BACKEND_PACKAGES = {
    "tensorflow": ("tensorflow",),
    "jax": ("jax", "jaxlib"),
    "torch": ("torch",),
    # Keras's numpy backend borrows its convolutions and pooling from jax and scipy.
    "numpy": ("jax", "jaxlib", "scipy"),
}

# Left unpinned, a resolver would step these back by years to satisfy a bound, and say nothing.
NEVER_STEPPED_BACK = ("tensorflow", "jax", "jaxlib", "torch")

# The release series that a survey tries beside the latest: the last before Keras 3 became
# TensorFlow's default, the first after it, and one from the middle of the years since.
SURVEY_SERIES = {
    "keras": ((2, 15), (3, 0), (3, 6)),
    "tensorflow": ((2, 15), (2, 16), (2, 18)),
}

# A package, and the one that works only with a matching release of it.
FOLLOWERS = {"jax": "jaxlib"}
# The frameworks are compiled against these, and often import only with those of their own time.
TIED = ("ml-dtypes", "protobuf", "h5py", "scipy")

# What people type, and the name that they mean.
SPELLINGS = {"tf": "tensorflow", "pytorch": "torch", "sklearn": "scikit-learn"}

# Distributions that unpack into the same import package. An environment holds one of each.
TWINS = {
    "tensorflow": (
        "tensorflow",
        "tensorflow-cpu",
        "tensorflow-gpu",
        "tf-nightly",
        "tf-nightly-cpu",
        "tf-nightly-gpu",
    ),
    "keras": ("keras", "keras-nightly"),
    "tf-keras": ("tf-keras", "tf-keras-nightly"),
    "keras-hub": ("keras-hub", "keras-hub-nightly"),
    "tensorflow-text": ("tensorflow-text", "tensorflow-text-nightly"),
    "tensorboard": ("tensorboard", "tb-nightly"),
}
_FAMILY = {twin: name for name, twins in TWINS.items() for twin in twins}

# CPU builds have the same CPU kernels in a third of the download. One is installed in place of the
# full build wherever it has a wheel for the release.
CPU_BUILDS = {"tensorflow": "tensorflow-cpu", "tf-nightly": "tf-nightly-cpu"}

# From this release TensorFlow depends on the Keras that it needs; before it, Keras is tf.keras.
TENSORFLOW_BRINGS_KERAS = Version("2.5")

FIRST_MULTI_BACKEND_KERAS = Version("3.0.0.dev0")


@dataclass(frozen=True)
class Repair:
    """A dependency that some releases need and do not declare."""

    package: str
    releases: str
    add: str


REPAIRS = (
    # Keras imports it, and up to 3.3.3 counts on TensorFlow to bring it.
    Repair("keras", ">=3.0.0.dev0,<3.4", add="packaging"),
    # Keras imports jax.experimental.sparse, which still imports it.
    Repair("jax", ">=0.12.2", add="scipy"),
)

# Floors that some releases declare too low. Only a project's own bound leads a resolver below them.
TRUE_FLOORS = (
    # 2.22.0 and 2.22.1 allow NumPy 1.26, and crash with it at their first operation. 2.21 works.
    Repair("tensorflow", ">=2.22.0.dev0", add="numpy>=2"),
)

# Import names that we will install without being told. Anything else would be a guess.
PACKAGE_OF_IMPORT = {
    "PIL": "pillow",
    "absl": "absl-py",
    "cv2": "opencv-python-headless",
    "flax": "flax",
    "h5py": "h5py",
    "jax": "jax",
    "keras": "keras",
    "keras_cv": "keras-cv",
    "keras_hub": "keras-hub",
    "keras_nlp": "keras-nlp",
    "keras_tuner": "keras-tuner",
    "matplotlib": "matplotlib",
    "ml_dtypes": "ml-dtypes",
    "numpy": "numpy",
    "onnx": "onnx",
    "optax": "optax",
    "packaging": "packaging",
    "pandas": "pandas",
    "psutil": "psutil",
    "pytest": "pytest",
    "requests": "requests",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "tensorboard": "tensorboard",
    "tensorflow": "tensorflow",
    "tensorflow_addons": "tensorflow-addons",
    "tensorflow_datasets": "tensorflow-datasets",
    "tensorflow_hub": "tensorflow-hub",
    "tensorflow_probability": "tensorflow-probability",
    "tensorflow_text": "tensorflow-text",
    "tf2onnx": "tf2onnx",
    "tf_keras": "tf-keras",
    "torch": "torch",
    "torchvision": "torchvision",
    "tqdm": "tqdm",
    "transformers": "transformers",
    "yaml": "pyyaml",
}

# These run on whichever backend Keras is given.
MULTI_BACKEND_PACKAGES = ("keras", "keras-cv", "keras-hub", "keras-nlp", "keras-tuner")

# The distributions that a stranger's `pip install` line may name.
KNOWN_PACKAGES = frozenset({*PACKAGE_OF_IMPORT.values(), *_FAMILY, "jaxlib"})
# Those whose releases the public index is known to have, wherever a file says that it got them.
PUBLIC_PACKAGES = KNOWN_PACKAGES | {"torchaudio", "torchtext", "torchcodec", "triton"}
# The frameworks' own indexes, which hold nothing private.
PUBLIC_INDEXES = re.compile(
    r"https://(download\.pytorch\.org|storage\.googleapis\.com/(jax|libtpu)-releases)/"
)

# What TensorFlow installs on Windows and on Apple's chips, and that has no wheel for Linux.
PLATFORM_BUILDS = ("tensorflow-intel", "tensorflow-macos", "tensorflow-metal")

# conda's names for the frameworks and their parts, and the frameworks' own channels.
CONDA_NAMES = {
    **dict.fromkeys(("pytorch", "pytorch-cpu", "pytorch-gpu"), "torch"),
    **{f"keras-{part}": "keras" for part in ("base", "gpu")},
    **{f"tensorflow-{part}": "tensorflow" for part in ("base", "cpu", "gpu", "mkl", "eigen")},
    "torchtriton": "triton",
}
CONDA_CHANNELS = ("pytorch", "nvidia", "apple", "intel")


def family(distribution: str) -> str:
    """The everyday name of a distribution: `tensorflow` for `tf-nightly-cpu`."""
    return _FAMILY.get(distribution, distribution)


def with_families(packages: dict[str, str]) -> dict[str, str]:
    """Versions under their everyday names as well as their own."""
    return {family(name): version for name, version in packages.items()} | packages


def nightly_of(name: str) -> str:
    """The distribution that holds a package's nightly builds. Most projects have none apart."""
    return next((twin for twin in TWINS.get(name, ()) if "nightly" in twin), name)


def moves_with_tensorflow(name: str, version: Version) -> bool:
    """Whether this release works only with the TensorFlow of the same major and minor number."""
    if name == "keras":
        return Version("2.6") <= version < FIRST_MULTI_BACKEND_KERAS
    return name in ("tf-keras", "tensorflow-text")
