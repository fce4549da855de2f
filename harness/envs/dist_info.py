"""Which packages an environment holds, read from the names of their metadata folders."""

import os
from collections.abc import Iterable

from packaging.utils import canonicalize_name


def installed_versions(entries: Iterable[str]) -> dict[str, str]:
    """Versions by package, from names such as `keras-3.6.0.dist-info`. Other names are skipped.

    `entries` lists the folders on `sys.path` in order. The first of a name wins, as in an import.
    """
    versions: dict[str, str] = {}
    for entry in entries:
        stem, suffix = os.path.splitext(entry)
        name, _, rest = stem.partition("-")
        if suffix in (".dist-info", ".egg-info") and rest:
            versions.setdefault(canonicalize_name(name), rest.partition("-")[0])
    return dict(sorted(versions.items()))
