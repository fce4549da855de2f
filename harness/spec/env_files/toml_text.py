"""TOML from a user's file, with errors that name the file and the format."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.errors import InputError


class ForeignTable(BaseModel):
    """A table in another tool's file. Only the keys that we need are declared and checked."""

    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"), frozen=True, defer_build=True
    )


Table = TypeVar("Table", bound=ForeignTable)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """The tables of a TOML text. Raises InputError, with the line, if it is not valid."""
    try:
        return tomllib.loads(text.replace("\xa0", " "))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def checked(table: type[Table], data: object, path: Path, format_name: str) -> Table:
    """`data` as that table. Raises InputError with the first key that does not fit."""
    try:
        return table.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise InputError(f"{path}: not a valid {format_name}: {key}: {first['msg']}") from None
