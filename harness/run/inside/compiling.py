"""Keeps the bytecode that imports make, since the environment itself cannot be written to."""

import marshal
import os
import sys
import warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MACHINERY = sys.modules["_frozen_importlib_external"]
# PEP 552's unchecked kind, which suits every copy of a source, whatever its time stamp.
_HEADER = _MACHINERY.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
_IGNORE_ALL = ("ignore", None, Warning, None, 0)


class Recording:
    """Gives a list of the sources that were compiled. Their bytecode is in files 0, 1, 2…"""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def __enter__(self) -> "list[str]":
        sources = []  # type: list[str]
        compile_source = _MACHINERY.SourceFileLoader.source_to_code
        os.mkdir(self._folder)

        def source_to_code(
            loader: "Any", data: "Any", path: str, *more: "Any", **named: "Any"
        ) -> "Any":
            # With bytecode there would be no SyntaxWarning. `catch_warnings` would make Python
            # forget which warnings it has shown.
            filters = warnings.filters  # type: Any
            filters.insert(0, _IGNORE_ALL)
            try:
                code = compile_source(loader, data, path, *more, **named)
            finally:
                filters.remove(_IGNORE_ALL)
            if type(loader) is _MACHINERY.SourceFileLoader and type(data) is bytes:
                with open(os.path.join(self._folder, str(len(sources))), "wb") as file:
                    file.write(_HEADER + marshal.dumps(code))
                sources.append(path)
            return code

        _MACHINERY.SourceFileLoader.source_to_code = source_to_code
        return sources

    def __exit__(self, *error: object) -> None:
        del _MACHINERY.SourceFileLoader.source_to_code
