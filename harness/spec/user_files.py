"""Reading the files that users name, with errors that give the file and the cause."""

import io
import json
from pathlib import Path

from harness.errors import InputError

MAX_FILE_BYTES = 1_000_000


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """A file's contents. Raises InputError if it cannot be read or is too large."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 1_000_000} MB")
    return data


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A file's text, decoded by `text_of`."""
    return text_of(read_bytes(path, limit), str(path))


def text_of(data: bytes, name: str) -> str:
    """A user's file or standard input as text, with Unix newlines. `name` is for the error.

    It may be UTF-8, with or without a BOM, or UTF-16, as PowerShell writes `pip freeze > file`.
    """
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}:{line}: this is not {error.encoding.upper()} text; save it as UTF-8"
        ) from None
