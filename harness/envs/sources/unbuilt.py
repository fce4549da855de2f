"""The files that a commit's wheel would probably hold, told from another commit's. Pure."""

import posixpath
from collections.abc import Collection, Mapping

from harness.envs.layers import Layer


def unbuilt_layer(source: Mapping[str, bytes], modules: Collection[str]) -> Layer:
    """The files of these top-level modules, from wherever in a source each is nearest the top."""
    layer: Layer = {}
    for module in modules:
        entries = (f"/{module}/__init__.py", f"/{module}.py")
        folders = [
            f"/{path}".removesuffix(entry)
            for path in source
            for entry in entries
            if f"/{path}".endswith(entry)
        ]
        folder = min(folders, key=lambda folder: folder.count("/"), default="").lstrip("/")
        start = posixpath.join(folder, "")
        layer |= {
            path.removeprefix(start): data
            for path, data in source.items()
            if path.startswith(f"{start}{module}/") or path == f"{start}{module}.py"
        }
    return layer


def made_by_the_build(wheel: Layer, source: Mapping[str, bytes], modules: Collection[str]) -> Layer:
    """The files of a wheel that its source lacks, such as its metadata and a `_version.py`."""
    own = unbuilt_layer(source, modules)
    return {path: data for path, data in wheel.items() if path not in own}
