"""The files that a commit's wheel would probably hold, told from another commit's. Pure."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from harness.envs.layers import Layer

Files = Mapping[str, bytes]


class Layout:
    """Where one build put the files of its source.

    A build may take its package from `src`, or move a folder, as Keras does with `keras/api`.
    """

    def __init__(self, source: Files, wheel: Files, modules: Collection[str]) -> None:
        self._wheel, self._modules = wheel, modules
        # The wheel's folder for each of the source's.
        self._folders: dict[PurePosixPath, PurePosixPath] = {}
        in_source, in_wheel = _unique_files(source), _unique_files(wheel)
        for file in sorted(in_source.keys() & in_wheel.keys()):
            origin, place = in_source[file], in_wheel[file]
            while origin.name and origin.name == place.name:
                origin, place = origin.parent, place.parent
                self._folders.setdefault(origin, place)
        self._own = self._laid_out(source)

    def layer(self, source: Files) -> Layer:
        """Another commit's files, with those that the build made, or rewrote from the same text."""
        made = {path: data for path, data in self._wheel.items() if path not in self._own}
        return made | {
            path: self._wheel.get(path, data) if data == self._own.get(path) else data
            for path, data in self._laid_out(source).items()
        }

    def _laid_out(self, source: Files) -> Layer:
        layer: Layer = {}
        # Where two files come to one place, the one that was moved up is meant.
        for path in sorted(map(PurePosixPath, source), key=lambda path: len(path.parts)):
            if folder := next((one for one in path.parents if one in self._folders), None):
                place = self._folders[folder] / path.relative_to(folder)
                if place.parts[0].removesuffix(".py") in self._modules:
                    layer[str(place)] = source[str(path)]
        return layer


def _unique_files(files: Files) -> dict[tuple[str, bytes], PurePosixPath]:
    """The path of each file that no other has the name and the contents of."""
    paths = defaultdict(list)
    for name, data in files.items():
        paths[PurePosixPath(name).name, data].append(PurePosixPath(name))
    return {file: path for file, (path, *twins) in paths.items() if not twins}
