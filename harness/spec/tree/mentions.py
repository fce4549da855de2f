"""Whether a project's code or settings may lead to a path. Pure."""

import posixpath
from collections.abc import Mapping
from functools import cached_property
from os import fsencode

# The files in which a project may name others, unless they are so large that they are data.
_SETTINGS = (".toml", ".cfg", ".ini", ".yaml", ".yml", ".json", ".sh")
_MAX_BYTES = 1_000_000


class Mentions:
    """Searches a project's files for the names of others."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self._written: dict[str, bool] = {}

    def may_lead_to(self, name: str) -> bool:
        """Whether code or settings have any part of a path, or its type, as in `*.h5`."""
        stem, suffix = posixpath.splitext(name)
        words = [*stem.split("/"), *([f"*{suffix}", f"}}{suffix}"] if suffix else [])]
        return any(map(self._is_written, words))

    def quote(self, name: str) -> bool:
        """Whether a string in the code has the path's last part, or its type.

        It is the stricter test, for names such as `build` that are also everyday words.
        """
        last = posixpath.basename(name.rstrip("/"))
        suffix = posixpath.splitext(last)[1]
        texts = [f"{before}{last}{after}" for before in '"/' for after in '"/']
        texts += [f'*{suffix}"'] if suffix else []
        return any(fsencode(text) in self._code for text in texts)

    def _is_written(self, word: str) -> bool:
        if word not in self._written:
            self._written[word] = fsencode(word) in self._code_and_settings
        return self._written[word]

    @cached_property
    def _code(self) -> bytes:
        """The Python files, with one kind of quotation mark."""
        return self._joined((".py",)).replace(b"'", b'"')

    @cached_property
    def _code_and_settings(self) -> bytes:
        return self._joined((".py", *_SETTINGS))

    def _joined(self, suffixes: tuple[str, ...]) -> bytes:
        return b"\n".join(
            data
            for name, data in self._files.items()
            if name.endswith(suffixes) and len(data) < _MAX_BYTES
        )
