"""Describing the user's own image, in which nothing is built."""

import ast

from harness.envs.cache import Installed
from harness.envs.dist_info import installed_versions
from harness.envs.lock import Lock, Package
from harness.errors import Unavailable
from harness.frameworks.packages import DEFAULT_BACKEND
from harness.frameworks.variables import backend_variables
from harness.run.docker.containers import Containers
from harness.run.docker.engine import Image

_DESCRIBE = """
import os, platform, sys
assert sys.version_info >= (3, 6), "it is Python " + platform.python_version()
print(repr({
    "python": platform.python_version(),
    "executable": sys.executable,
    "prefix": sys.prefix,
    "entries": [e for f in sys.path[1:] if os.path.isdir(f) for e in sorted(os.listdir(f))],
}))
"""
_FIRST_PYTHON = 'exec "$(command -v python3 || echo python)" -c "$0"'
# The image's values of these are dropped: a cell's folders, backend and device are ours to choose.
_OURS = ("HOME", "TMPDIR", "USER", *backend_variables(DEFAULT_BACKEND, "cpu"))


def describe_image(containers: Containers, image: Image) -> Installed:
    """The Python, packages and variables of an image, found by running a container."""
    stdout, error = containers.ask(image, ["/bin/sh", "-c", _FIRST_PYTHON, _DESCRIBE], b"", 120)
    try:
        facts = ast.literal_eval(stdout.splitlines()[-1])
    except (IndexError, SyntaxError, ValueError):
        raise Unavailable(
            f"{image.name} has no Python from 3.6 up that runs without root: {error or 'no answer'}"
        ) from None
    versions = installed_versions(facts["entries"])
    lock = Lock(
        python=facts["python"],
        platform=image.platform,
        packages={name: Package(version=number) for name, number in versions.items()},
        image=image.name,
        contents=image.id,
    )
    return Installed(
        lock=lock,
        python=facts["executable"],
        folders={facts["prefix"]: "<env>"},
        variables={name: value for name, value in image.variables.items() if name not in _OURS},
    )
