"""The projects on GitHub: which take bug reports, what they ask for, and links to changes."""

# The repository that takes each package's bugs. Keras 2 lives on as tf-keras.
REPOSITORIES = {
    "keras": "keras-team/keras",
    "tf-keras": "keras-team/tf-keras",
    "tensorflow": "tensorflow/tensorflow",
}

# GitHub's limits on an issue's body and on a link. A link may have about 8,000 bytes, but signing
# in makes it longer.
MAX_BODY, MAX_LINK = 65_536, 7_000

# The template that a link to a new issue must name. Where blank issues are turned off, a link
# without one opens the list of templates instead.
TEMPLATES = {"tensorflow": "tensorflow_issue_template.yaml", "tf-keras": "00-bug-template.md"}

# The id and label of each field of TensorFlow's issue form, in order.
TENSORFLOW_FORM = {
    "issue-type": "Issue type",
    "tf-nightly": "Have you reproduced the bug with TensorFlow Nightly?",
    "source": "Source",
    "tfversion": "TensorFlow version",
    "Code": "Custom code",
    "OS": "OS platform and distribution",
    "Mobile": "Mobile device",
    "Python": "Python version",
    "Bazel": "Bazel version",
    "Compiler": "GCC/compiler version",
    "Cuda": "CUDA/cuDNN version",
    "Gpu": "GPU model and memory",
    "what-happened": "Current behavior?",
    "code-to-reproduce": "Standalone code to reproduce the issue",
    "logs": "Relevant log output",
}
# A link cannot be counted on to fill these fields.
DROP_DOWNS = ("issue-type", "tf-nightly", "source", "Code")
# The form itself puts these fields in a code fence. Each is given with its language.
FENCED_FIELDS = {"code-to-reproduce": "python", "logs": "text"}

# None of these requires `tensorflow` by that name, so its CPU build needs no exclusion.
INDEPENDENT_OF_TENSORFLOW = ("keras", "tensorflow", "jax", "jaxlib", "numpy", "scipy", "packaging")

# CUDA comes through extras, which a lock does not record, so these are pinned by name.
CUDA_PREFIXES = ("nvidia-", "jax-cuda")

# By package: the repository of its source, and what that repository's tags put before a version.
_SOURCES = {
    "keras": ("keras-team/keras", "v"),
    "tf-keras": ("keras-team/tf-keras", "v"),
    "keras-hub": ("keras-team/keras-hub", "v"),
    "tensorflow": ("tensorflow/tensorflow", "v"),
    "jax": ("jax-ml/jax", "jax-v"),
    "torch": ("pytorch/pytorch", "v"),
    "numpy": ("numpy/numpy", "v"),
    "scipy": ("scipy/scipy", "v"),
    "h5py": ("h5py/h5py", ""),
}


def repository_page(package: str) -> str:
    """The address of a package's source. Empty if it is not known."""
    return f"https://github.com/{_SOURCES[package][0]}" if package in _SOURCES else ""


def compare_link(package: str, before: str, after: str) -> str:
    """A link to the commits between two releases. Empty if the repository is not known."""
    if package not in _SOURCES:
        return ""
    tags = (_SOURCES[package][1] + version.partition(".post")[0] for version in (before, after))
    return f"{repository_page(package)}/compare/{'...'.join(tags)}"


def commits_link(package: str, since: str, until: str) -> str:
    """A link to the commits between two days, for nightlies, which carry a day but no commit."""
    if package not in _SOURCES:
        return ""
    return f"{repository_page(package)}/commits?since={since}&until={until}"
