"""Validating what users write, and putting their mistakes into words with a file and line."""

from collections.abc import Callable, Iterator, Set
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from harness.errors import InputError, nearest
from harness.frameworks.packages import BACKENDS, SPELLINGS
from harness.value import Value

MISTAKES_SHOWN = 10

T = TypeVar("T")
# The keys and indices that lead to a value in a TOML or YAML document.
KeyPath = tuple[str | int, ...]


class Mistake(ValueError):
    """A validator's complaint about something at `place`, below the value being checked."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place = place


class UserTable(Value):
    """A TOML or YAML table that users write. Dashes in keys are underscores; unknown keys fail."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key.replace("-", "_") not in cls.model_fields:
                known = (name.replace("_", "-") for name in cls.model_fields)
                raise Mistake(f"unknown key {key!r}.{nearest(key, known)}", key)
            if "_" in key and key.replace("_", "-") in data:
                raise Mistake(f"duplicate key {key!r}, also given with dashes", key)
        return {key.replace("-", "_"): value for key, value in data.items()}


def one_or_many(value: Any) -> list[Any]:
    """The values of a list, a set or a generator, or else a list of this one value."""
    if isinstance(value, Set):
        return sorted(value)
    return list(value) if isinstance(value, list | tuple | Iterator) else [value]


def _one_of(kind: str, choices: tuple[str, ...]) -> Callable[[str], str]:
    """A parser for a word that must be one of `choices`, in any case or common spelling."""

    def check(text: str) -> str:
        word = SPELLINGS.get(text.strip().lower(), text.strip().lower())
        if word not in choices:
            raise ValueError(f"unknown {kind} {text!r}.{nearest(word, choices)}")
        return word

    return check


def _name(text: str) -> str:
    if not text or not all(letter.isalnum() or letter in "._-+" for letter in text):
        raise ValueError(f"{text!r} cannot be a name: use letters, digits and . _ - +")
    return text


parse_backend = _one_of("backend", BACKENDS)
parse_device = _one_of("device", ("cpu", "gpu"))

# A list, for which a user may also write its one item alone.
Many = Annotated[tuple[T, ...], BeforeValidator(one_or_many)]
Backend = Annotated[str, AfterValidator(parse_backend)]
Device = Annotated[str, AfterValidator(parse_device)]
Name = Annotated[str, AfterValidator(_name)]

V = TypeVar("V", bound=Value)


def validate(model: type[V], data: object, path: Path, line_of: Callable[[KeyPath], int]) -> V:
    """Turn parsed YAML or TOML into a value, or name each mistake with its file and line."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        lines = [
            f"{path}:{line_of(place)}: {_dotted(place)}{message}"
            for place, message in islice(_mistakes(error), MISTAKES_SHOWN)
        ]
        raise InputError("\n".join(lines)) from None


def _dotted(place: KeyPath) -> str:
    names = [str(part).replace("\n", " ") for part in place if isinstance(part, str)]
    return ".".join(names) + ": " if names else ""


def _mistakes(error: ValidationError) -> Iterator[tuple[KeyPath, str]]:
    """The key path and a plain message for each of pydantic's errors."""
    for detail in error.errors():
        place = tuple(part for part in detail["loc"] if part != "[key]")
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, Exception):
            yield place + getattr(cause, "place", ()), str(cause)
        elif detail["type"] == "missing":
            yield place, "this key is required"
        elif detail["type"] in ("model_type", "dict_type"):
            yield place, f"expected keys and values, got {detail['input']!r:.60}"
        else:
            yield place, f"{detail['msg']}, got {detail['input']!r:.60}"
