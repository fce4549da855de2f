"""Looking at an image that is taken as it is."""

import ast

from packaging.utils import canonicalize_name

from harness.envs.cache import Installed
from harness.envs.lock import Lock, Package
from harness.errors import Unavailable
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
# A cell's folders, backend and device are ours to choose.
_OURS = ("HOME", "TMPDIR", "USER", *backend_variables("tensorflow", "cpu"))


def describe_image(containers: Containers, image: Image) -> Installed:
    stdout, error = containers.ask(image, ["/bin/sh", "-c", _FIRST_PYTHON, _DESCRIBE], b"", 120)
    try:
        facts = ast.literal_eval(stdout.splitlines()[-1])
    except (IndexError, SyntaxError, ValueError):
        raise Unavailable(
            f"{image.name} has no Python from 3.6 up that runs without root: {error or 'no answer'}"
        ) from None
    packages: dict[str, Package] = {}
    for entry in facts["entries"]:
        stem, _, kind = entry.rpartition(".")
        name, _, rest = stem.partition("-")
        if kind in ("dist-info", "egg-info") and rest:
            packages.setdefault(canonicalize_name(name), Package(version=rest.split("-")[0]))
    lock = Lock(
        python=facts["python"],
        platform=image.platform,
        packages=dict(sorted(packages.items())),
        image=image.name,
        contents=image.id,
    )
    return Installed(
        lock=lock,
        python=facts["executable"],
        folders={facts["prefix"]: "<env>"},
        variables={name: value for name, value in image.variables.items() if name not in _OURS},
    )
