"""Where a package's changes can be read."""

# The repository, and what its tags put before a version.
_REPOSITORIES = {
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


def compare_link(package: str, before: str, after: str) -> str:
    if package not in _REPOSITORIES:
        return ""
    repository, prefix = _REPOSITORIES[package]
    tags = (prefix + version.partition(".post")[0] for version in (before, after))
    return f"https://github.com/{repository}/compare/{'...'.join(tags)}"


def commits_link(package: str, since: str, until: str) -> str:
    """For nightlies, which carry a day but no commit."""
    if package not in _REPOSITORIES:
        return ""
    return f"https://github.com/{_REPOSITORIES[package][0]}/commits?since={since}&until={until}"
