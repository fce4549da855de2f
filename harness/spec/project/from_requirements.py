"""What a project lists in requirements files, for itself or for its tests."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from harness.errors import InputError
from harness.frameworks.packages import PUBLIC_PACKAGES
from harness.spec.env_files.direct_urls import names_a_place
from harness.spec.env_files.pip_requirements import logical_lines
from harness.spec.env_files.pyproject import Source
from harness.spec.project.dependencies import FOR_DEVELOPMENT, FOR_TESTS, for_tests, url_sources
from harness.spec.project.metadata import Metadata
from harness.spec.requirements import parse_requirement
from harness.spec.tree import Tree
from harness.spec.user_files import read_text

_MAIN = r"requirements\.(txt|in)|requirements/(base|main|common|prod|requirements)\.txt"
_FOR = r"requirements[-_./]({0})\.txt|({0})[-_./]requirements\.txt"
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")


def with_requirements_files(metadata: Metadata, tree: Tree) -> Metadata:
    """The metadata, with the lists in such files for whatever it does not declare itself."""
    reader = _Reader(tree, metadata.name)
    # A lock made from a hand-written list would hold every package back.
    main = sorted(_files(tree, _MAIN), key=lambda name: not name.endswith(".in"))[:1]
    dependencies = metadata.dependencies or reader.read(main)
    groups = dict(metadata.groups)
    if not any(groups.get(name) or metadata.extras.get(name) for name in FOR_TESTS):
        groups["test"] = reader.read(_files(tree, _FOR.format("|".join(FOR_TESTS))))
    if not for_tests(replace(metadata, groups=groups)):
        groups["dev"] = reader.read(_files(tree, _FOR.format("|".join(FOR_DEVELOPMENT))))
    return replace(
        metadata,
        dependencies=dependencies,
        groups=groups,
        sources=reader.sources | dict(metadata.sources),
        searched=(*metadata.searched, *reader.indexes),
    )


def with_listed_places(metadata: Metadata, tree: Tree) -> Metadata:
    """The metadata, with the places and indexes in all such files, whether or not it needs them.

    pip has no other way to say where a private package that the metadata names comes from.
    """
    reader = _Reader(tree, metadata.name)
    for name in _files(tree, f"{_MAIN}|{_FOR.format('|'.join(FOR_TESTS + FOR_DEVELOPMENT))}"):
        with suppress(InputError):
            reader.read([name])
    private = {n: source for n, source in reader.sources.items() if n not in PUBLIC_PACKAGES}
    return replace(
        metadata,
        sources=private | dict(metadata.sources),
        searched=tuple(dict.fromkeys((*metadata.searched, *reader.indexes))),
    )


def _files(tree: Tree, pattern: str) -> list[str]:
    return [name for name in tree.files if re.fullmatch(pattern, name, re.IGNORECASE)]


class _Reader:
    """Reads requirements files, and gathers the places and the indexes that they name."""

    def __init__(self, tree: Tree, project: str) -> None:
        self._root, self._project = tree.root, project
        self.sources: dict[str, Source] = {}
        self.indexes: list[str] = []

    def read(self, names: list[str]) -> tuple[str, ...]:
        return tuple(text for name in names for text in self._file(self._root / name, ()))

    def _file(self, path: Path, parents: tuple[Path, ...]) -> Iterator[str]:
        if path.resolve() in parents:
            raise InputError(f"{path}: this file includes itself")
        for number, line in logical_lines(read_text(path)):
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            option, value = match.groups() if (match := _OPTION.fullmatch(line)) else ("", line)
            if option in ("-r", "--requirement"):
                included = path.parent / value.replace("\\", "/")
                yield from self._file(included, (*parents, path.resolve()))
            elif option in ("-i", "--index-url", "--extra-index-url", "-f", "--find-links"):
                self.indexes.append(value)
            elif value and option in ("", "-e", "--editable"):
                try:
                    yield self._requirement(re.split(r"\s+--", value)[0])
                except ValueError as error:
                    raise InputError(f"{path}:{number}: {error}") from None

    def _requirement(self, text: str) -> str:
        if not names_a_place(text):
            return str(parse_requirement(text))
        if named := url_sources([text]):
            self.sources |= named
            return text
        place, bracket, extras = text.partition("[")
        if (self._root / place).resolve() == self._root:
            return self._project + bracket + extras
        egg = re.search(r"[#&]egg=([\w.-]+)", place)
        last = re.split(r"[#?@]|-\d", place.rstrip("/").rpartition("/")[2])[0].removesuffix(".git")
        name = canonicalize_name(egg[1] if egg else re.sub(r"^\W+|\W+$", "", last) or "a-folder")
        self.sources[name] = Source("url" if ":" in place else "path", place.partition("#")[0])
        return name + bracket + extras
