"""Layers: the files of one pure-Python package, to be laid over an environment that has another.

A layer takes no lock and no build, and the versions of its dependencies are not looked at. So what
a script does under one is only a guess.
"""

import sys
import tempfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from packaging.metadata import parse_email
from packaging.requirements import Requirement as Pep508
from packaging.utils import canonicalize_name

from harness.envs.cutoff import day_after, end_of_day
from harness.envs.lock import Lock
from harness.envs.platforms import UV_PLATFORMS
from harness.envs.release import Release
from harness.envs.uv import Uv
from harness.files import walk_files

# The contents of files, by their paths in site-packages.
Layer = dict[str, bytes]


def layer_of_release(uv: Uv, release: Release, under: Lock) -> Layer:
    """The files of a release, and of what it requires that `under` lacks. Raises Unavailable."""
    layer = _files_of(uv, [f"{release.name}=={release.version}"], under)
    lacking = [name for name in _required(layer) if name not in under.versions]
    return layer | (_files_of(uv, lacking, under, day_after([release])) if lacking else {})


def _required(layer: Layer) -> Iterator[str]:
    """The names of the packages that a layer always requires from the index."""
    for path, data in layer.items():
        if path.endswith(".dist-info/METADATA"):
            required = map(Pep508, parse_email(data)[0].get("requires_dist", ()))
            yield from (canonicalize_name(r.name) for r in required if not (r.marker or r.url))


def _files_of(uv: Uv, requirements: list[str], under: Lock, as_of: date | None = None) -> Layer:
    """The files of these packages' wheels for a lock's Python. None of their code is run."""
    with tempfile.TemporaryDirectory(prefix="repro-matrix-") as folder:
        uv(
            *("pip", "install", *requirements, f"--target={folder}", f"--python={sys.executable}"),
            *("--no-deps", "--no-build", "--link-mode=symlink"),
            f"--python-version={under.python}",
            f"--python-platform={UV_PLATFORMS[under.platform]}",
            *([f"--exclude-newer={end_of_day(as_of)}"] if as_of else []),
        )
        paths = [Path(path) for path, _ in walk_files(Path(folder))]
        return {str(path.relative_to(folder)): path.read_bytes() for path in paths}
