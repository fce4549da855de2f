"""The frameworks that are never built from source, and how a nightly names its commit."""

import re

from harness.frameworks.names import proper_name
from harness.frameworks.packages import family

# Each takes hours to compile, with a toolchain of its own.
NOT_BUILT = ("tensorflow", "jaxlib", "torch")
# The names of their repositories.
_REPOSITORIES = {"tensorflow": "tensorflow", "pytorch": "torch"}

# By package, a script that prints what one of its nightlies was built from.
PRINTS_ITS_COMMIT = {"tensorflow": "import tensorflow as tf\nprint(tf.version.GIT_VERSION)\n"}


def why_not_built(package: str) -> str:
    """Why a package cannot come from source, and what to do instead. Empty if it can."""
    name = family(package)
    if name not in NOT_BUILT:
        return ""
    way_on = "Name a release, or give --env an interpreter that has your own build"
    if name in PRINTS_ITS_COMMIT:
        way_on += f". `bisect SCRIPT '{name}>=VERSION' --nightlies` narrows a change to two commits"
    return f"{proper_name(name)} is not built from source, which takes hours. {way_on}"


def package_of_repository(location: str) -> str:
    """The package that a path or URL has the usual name for, if it is one of those above."""
    last = re.split(r"[/:]", location.rstrip("/"))[-1].removesuffix(".git")
    return _REPOSITORIES.get(last.lower(), "")


def commit_printed_in(output: str) -> str | None:
    """The abbreviated hash in `git describe`'s words, such as `v1.12.1-98765-g0123456789a`."""
    match = re.search(r"(?m)-g([0-9a-f]{7,40})$", output)
    return match[1] if match else None
