"""How bug reports name the frameworks, their releases and their backends."""

import re

from packaging.version import Version

from harness.frameworks.packages import (
    BACKENDS,
    KNOWN_PACKAGES,
    PLATFORM_BUILDS,
    SPELLINGS,
    family,
)
from harness.frameworks.trackers import REPOSITORIES

# By each name that people write before a version, in lower case: the package's everyday name.
PACKAGE_NAMES = {
    **{name: family(name) for name in KNOWN_PACKAGES},
    **SPELLINGS,
    **{name: "tensorflow" for name in PLATFORM_BUILDS if "metal" not in name},
    **{f"tensorflow-{build}": "tensorflow" for build in ("nightly", "rocm", "base", "aarch64")},
    **dict.fromkeys(("tf-gpu", "tf-cpu", "tensor-flow", "tensorflow/tensorflow"), "tensorflow"),
    **dict.fromkeys(("tf.keras", "tensorflow.keras"), "keras"),
    **dict.fromkeys(("tensorflow/keras", "keras/tensorflow", "tf/keras", "keras/tf"), "keras"),
    "np": "numpy",
    "tfa": "tensorflow-addons",
    "tfds": "tensorflow-datasets",
    "tfp": "tensorflow-probability",
    "tf-probability": "tensorflow-probability",
    "tf-text": "tensorflow-text",
}

# The packages that a version with no name may belong to, likeliest first.
SUBJECTS = ("keras", "tensorflow")

# By major number, the highest minor that a release has or may soon have.
_SERIES = {
    "tensorflow": {0: 12, 1: 15, 2: 49},
    "keras": {1: 2, 2: 15, 3: 49},
    "tf-keras": {2: 49},
    "jax": {0: 49, 1: 49},
    "jaxlib": {0: 49, 1: 49},
    "torch": {0: 4, 1: 13, 2: 49, 3: 49},
    "numpy": {1: 26, 2: 49, 3: 49},
}
# The package that was meant, when a version is given for one that never had it.
_MISTAKEN_FOR = {"tensorflow": "keras", "keras": "tensorflow", "tf-keras": "keras"}
# Those whose generations people name, as in `Keras 3`.
WITH_GENERATIONS = ("keras", "tensorflow", "numpy")

# Before Keras had its own package again, `tf.keras.__version__` gave these.
BUNDLED_SUFFIX = "-tf"
# `git describe` counts all of TensorFlow's master branch from this tag.
TAG_OF_MASTER = Version("1.12.1")

# What a traceback's paths or a log show of a release: a pattern, a package, and likely versions.
PATH_HINTS = (
    (re.compile(r"[/\\]tensorflow_core[/\\]"), "tensorflow", ("2.1", "2.0", "1.15")),
    (re.compile(r"[/\\]keras[/\\]src[/\\]engine[/\\]"), "keras", ("2.15", "2.14", "2.13")),
    (
        re.compile(
            r"[/\\]keras[/\\]src[/\\](?:backend[/\\]|ops[/\\]|trainers[/\\]|layers[/\\]layer\.py"
            r"|models[/\\](?:model|functional|sequential)\.py)"
        ),
        "keras",
        ("3",),
    ),
    (re.compile(r"-packages[/\\]keras[/\\]engine[/\\]"), "keras", ("2",)),
)
# A virtual environment that is named for a release, such as `envs/tf215`.
ENVIRONMENT_NAME = re.compile(
    r"(?i)[/\\]\.?(?:v?env[-_])?(tf|tensorflow|keras)[-_]?(?:gpu[-_]?)?([123])[._]?(\d\d?)"
    r"(?:[._]\d)?(?:[-_]?(?:gpu|cpu|v?env|py\d{1,3}))?[/\\]lib"
)

# The label of a form's field, or of a line, whose answer is about the nightly.
NIGHTLY_FIELD = re.compile(r"(?ai)reproduced the bug with (tensorflow|tf)[ -]nightly")

# Words that only one tracker's form has, and the package that it takes reports for.
FORM_SIGNS = (
    (re.compile(r"(?i)go to TF Forum for help|Keras developers respond to issues"), "keras"),
    (
        re.compile(
            r"(?im)^ {0,3}(?:### )?(?:Tensorflow version|Have you reproduced the bug with T.{1,20}"
            r") {0,3}$|tag:\w{1,20}_template|TensorFlow installed from"
        ),
        "tensorflow",
    ),
)
SUBJECT_OF_REPOSITORY = {
    **{repository: name for name, repository in REPOSITORIES.items()},
    "keras-team/keras-core": "keras",
}

# By each name that people give a backend, in lower case.
BACKEND_NAMES = {
    **{name: name for name in BACKENDS},
    **{word: name for word, name in SPELLINGS.items() if name in BACKENDS},
}
# NumPy is nearly always named as the source of the right answer, and not as a backend.
REFERENCE_BACKEND = "numpy"
# A path in a traceback that shows which backend ran.
BACKEND_PATH = re.compile(
    rf"keras(?:_core)?[/\\.](?:src[/\\.])?backend[/\\.]({'|'.join(BACKENDS)})[/\\.]"
)
# What else only one backend writes in a log.
BACKEND_TRACES = {
    "jax": re.compile(
        r"-packages[/\\]jax[/\\]|\bjax(?:\.errors|lib\.xla_extension)\.|Traced<|JitTracer"
    ),
    "torch": re.compile(r"-packages[/\\]torch[/\\]|\btorch\.(?:Size|float32|_dynamo)\b"),
    "tensorflow": re.compile(
        r"-packages[/\\]tensorflow[/\\]python|\[Op:\w|\btf\.Tensor\b|Graph execution error"
    ),
}


def could_be(package: str, version: Version) -> bool:
    """Whether a package has, or may soon have, releases with such a number."""
    return package not in _SERIES or version.minor <= _SERIES[package].get(version.major, -1)


def meant_package(package: str, version: Version) -> str | None:
    """The package that a version given for this one belongs to: TensorFlow 3.4 is Keras 3.4."""
    candidates = (package, _MISTAKEN_FOR.get(package, package))
    return next((name for name in candidates if could_be(name, version)), None)
