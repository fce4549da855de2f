"""Keeps the bytecode that imports make, since the environment itself cannot be written to."""

import _imp
import itertools
import marshal
import os
import sys
import warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MACHINERY = sys.modules["_frozen_importlib_external"]
_LOADER = _MACHINERY.SourceFileLoader
_RAISE_SYNTAX_WARNINGS = ("error", None, SyntaxWarning, None, 0)


def _as_bytecode(source: bytes, code: "Any") -> bytes:
    """A .pyc file that is checked by hash (PEP 552), and so fits any copy of its source."""
    magic = _MACHINERY.MAGIC_NUMBER  # type: bytes
    source_hash = _imp.source_hash(int.from_bytes(magic, "little"), source)
    return magic + (0b11).to_bytes(4, "little") + source_hash + marshal.dumps(code)


class Recording:
    """A block in which the bytecode of each import is saved in a folder.

    Entering it gives a dict that fills with the sources' paths, by the name of their bytecode's
    file.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def __enter__(self) -> "dict[str, str]":
        sources = {}  # type: dict[str, str]
        compile_source, numbers = _LOADER.source_to_code, itertools.count()
        os.mkdir(self._folder)

        def source_to_code(loader: "Any", data: "Any", path: str, *a: "Any", **k: "Any") -> "Any":
            # Not `catch_warnings`, which would make Python forget what it has warned of.
            filters = warnings.filters  # type: Any
            filters.insert(0, _RAISE_SYNTAX_WARNINGS)
            try:
                code = compile_source(loader, data, path, *a, **k)
            except SyntaxError:
                code = None
            finally:
                filters.remove(_RAISE_SYNTAX_WARNINGS)
            # Bytecode would hide the warning, and a log would depend on what the cache holds.
            if code is None:
                return compile_source(loader, data, path, *a, **k)
            if type(loader) is _LOADER and type(data) is bytes:
                name = str(next(numbers))
                with open(os.path.join(self._folder, name), "wb") as file:
                    file.write(_as_bytecode(data, code))
                sources[name] = path
            return code

        _LOADER.source_to_code = source_to_code
        return sources

    def __exit__(self, *error: object) -> None:
        del _LOADER.source_to_code
