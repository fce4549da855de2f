"""The store's format version. Every JSON file in it carries one."""

import json
from pathlib import Path
from typing import Any

from harness.errors import InputError

FORMAT = 1

# A stored file's contents, parsed but not validated.
Json = dict[str, Any]
# What reading such contents raises when they have the wrong shape.
MALFORMED = (KeyError, TypeError, ValueError, AttributeError)


class Damaged(Exception):
    """A stored file cannot be used. Readers warn of it and go on without it."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"skipped the damaged file {path}: {cause}")


def read_versioned(path: Path) -> Json:
    """A stored JSON file. Raises Damaged if it is unreadable, and InputError if it is too new."""
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise Damaged(path, error.strerror or "") from None
    except ValueError:
        raise Damaged(path, "it is not valid JSON") from None
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise Damaged(path, "it has no format version")
    if data["format"] > FORMAT:
        raise InputError(
            f"{path} is in format {data['format']}, and this repro-matrix reads up to {FORMAT}. "
            "Upgrade repro-matrix, or choose another --out"
        )
    return data
