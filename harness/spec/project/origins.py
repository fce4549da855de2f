"""Which of a project's requirements must not be looked up on the user's index, and why. Pure."""

from collections.abc import Iterable
from typing import NamedTuple

from harness.frameworks.packages import PUBLIC_INDEXES, PUBLIC_PACKAGES
from harness.spec.env_files.listing import is_pypi
from harness.spec.project.metadata import Metadata
from harness.spec.requirements import Requirement, index_digest

_WORDS = {
    "git": "a git repository",
    "url": "a URL",
    "path": "a path that is not a project's folder",
    "workspace": "a workspace that does not have it",
}
# Public packages that builds commonly need.
_BUILD_TOOLS = {
    *("setuptools", "setuptools-scm", "setuptools-git-versioning", "wheel", "pip", "pbr"),
    *("hatchling", "hatch-vcs", "hatch-fancy-pypi-readme", "hatch-requirements-txt", "uv-build"),
    *("flit", "flit-core", "flit-scm", "pdm-backend", "poetry", "poetry-core", "versioneer"),
    *("poetry-dynamic-versioning", "uv-dynamic-versioning", "versioningit", "cython"),
    *("packaging", "toml", "tomli", "pytest-runner"),
}


class Origin(NamedTuple):
    """Where a requirement comes from, in words, and a hash of the address if that is an index."""

    words: str
    address: str = ""


def origins(metadata: Metadata, requirements: Iterable[Requirement]) -> dict[str, Origin]:
    """The origin of each requirement that is, or may be, private."""
    searched = [url for url in metadata.searched if not _is_public(url)]
    found = {}
    for one in requirements:
        source = metadata.sources.get(one.name)
        if source and source.kind != "index":
            found[one.name] = Origin(_WORDS[source.kind])
        elif one.name not in PUBLIC_PACKAGES and one.name not in _BUILD_TOOLS:
            # A project does not say which of its packages an index that it searches is there for.
            urls = [metadata.indexes.get(source.location, "")] if source else searched
            if urls and not _is_public(urls[0]):
                found[one.name] = Origin("an index of its own", index_digest(urls[0]))
    return found


def _is_public(url: str) -> bool:
    return is_pypi(url) or bool(PUBLIC_INDEXES.match(url))
