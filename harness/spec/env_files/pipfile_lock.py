"""Pipfile.lock, read as `pipenv sync --dev` installs it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import Field

from harness.spec.day_and_python import parse_python
from harness.spec.env_files.listing import Listing, mistakes_at
from harness.spec.env_files.markers import Target, holds
from harness.spec.env_files.toml_text import ForeignTable, checked
from harness.spec.env_files.universal import Locked, universal_listing


class _Package(ForeignTable):
    version: str = ""
    markers: str = ""
    index: str = ""
    git: str = ""
    path: str = ""
    file: str = ""


class _Index(ForeignTable):
    name: str = ""
    url: str = ""


class _Meta(ForeignTable):
    requires: dict[str, str] = {}
    sources: list[_Index] = []


class _Lock(ForeignTable):
    meta: _Meta = Field(alias="_meta")
    default: dict[str, _Package] = {}
    develop: dict[str, _Package] = {}


def read_pipfile_lock(tables: Mapping[str, object], path: Path) -> Listing:
    """What the lock installs, on the Python that it names."""
    lock = checked(_Lock, tables, path, "Pipfile.lock")
    urls = {source.name: source.url for source in lock.meta.sources}
    first = next(iter(urls.values()), "")

    def installed(target: Target) -> Iterator[Locked]:
        for name, one in (lock.develop | lock.default).items():
            if holds(one.markers, target):
                index = None if one.git or one.path or one.file else urls.get(one.index, first)
                yield Locked(name, one.version.lstrip("="), index)

    with mistakes_at(f"{path}: this Pipfile.lock cannot be used"):
        listing = universal_listing("", installed)
        if "." in (python := lock.meta.requires.get("python_version", "")):
            listing.python = parse_python(python)
    return listing
