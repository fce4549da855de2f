"""The types of flags' values. Each reads what users type, and writes it back the same way."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from harness.files import parse_size
from harness.spec.assignments import (
    abbreviate_home,
    shown_value,
    with_home_expanded,
    without_secrets,
)
from harness.spec.inputs import Text
from harness.spec.repro import Word
from harness.spec.source_packages import without_logins
from harness.text import percent

# Docker's names for platforms, and ours.
_PLATFORMS = {"linux/amd64": "linux-x86_64", "linux/arm64": "linux-aarch64"}


def _parse_seconds(value: object) -> float:
    text = str(value)
    number = re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d+)?)s?", text)
    if not (number and 0 < float(number[1]) < math.inf):
        raise ValueError(f"{text!r} is not a number of seconds above 0")
    return float(number[1])


def _parse_percentage(value: object) -> float:
    # The sign is required, since a bare 0.5 could mean half or a two-hundredth.
    number = re.fullmatch(r"(\d{0,6}\.?\d+) ?%", str(value).strip())
    if not number:
        raise ValueError(f"{value!r} is not a percentage from 0 up, such as 20%")
    return float(number[1]) / 100


def _parse_bytes(value: object) -> object:
    if isinstance(value, int | float) and value < 1_000_000:
        raise ValueError(f"{value} bytes cannot be meant: write a size, such as '{value}GB'")
    return parse_size(value) if isinstance(value, str) else value


def _spell_bytes(size: int) -> str:
    """A size as text that parses back to the very same number, which is part of a result's key."""
    megabytes = f"{size / 1e6:f}".rstrip("0").rstrip(".")
    # Sizes are parsed as floats and rounded down, so half a byte more makes up for what is lost.
    spellings = (f"{megabytes}MB", f"{size / 1e9:.3f}GB", f"{(size + 0.5) / 1e6:.7f}MB")
    return next((text for text in spellings if parse_size(text) == size), spellings[-1])


def _parse_platform(text: str) -> str:
    if text not in (*_PLATFORMS, *_PLATFORMS.values()):
        raise ValueError(f"{text!r} is not {' or '.join(_PLATFORMS)}")
    return _PLATFORMS.get(text, text)


def _spell_platform(platform: str) -> str:
    return next(text for text, ours in _PLATFORMS.items() if ours == platform)


def _parse_shard(value: Any) -> tuple[int, int]:
    text = "/".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text)
    if not (match and 1 <= int(match[1]) <= int(match[2])):
        raise ValueError(f"{text!r} is not I/N with I from 1 to N, such as 2/3")
    return int(match[1]), int(match[2])


def _check_run_id(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", text, re.ASCII) or ".." in text:
        raise ValueError(f"{text!r} is not a name of up to 100 letters, digits, - _ and single .")
    return text


def _parse_repository(text: str) -> str:
    if not text.strip():
        raise ValueError("name a clone's folder, or a URL")
    return text.removeprefix("git+")


def _spell_repository(text: str) -> str:
    return abbreviate_home(without_logins(text))


def _parse_variables(value: Any) -> dict[str, object]:
    """From a mapping, or from `NAME=VALUE` texts."""
    if isinstance(value, Mapping):
        assignments = [(str(name), "=", setting) for name, setting in value.items()]
    else:
        texts = value if isinstance(value, tuple | list) else [value]
        assignments = [str(text).partition("=") for text in texts]
    variables: dict[str, object] = {}
    for name, equals, setting in assignments:
        if not (equals and name.isidentifier()):
            raise ValueError(f"{name!r} is not NAME=VALUE")
        text = os.fspath(setting) if isinstance(setting, os.PathLike) else setting
        variables[name] = with_home_expanded(name, text) if isinstance(text, str) else text
    return variables


def _spell_variables(variables: Mapping[str, str]) -> list[str]:
    return [f"{name}={shown_value(name, value)}" for name, value in variables.items()]


Seconds = Annotated[float, BeforeValidator(_parse_seconds)]
Percentage = Annotated[float, BeforeValidator(_parse_percentage), PlainSerializer(percent, str)]
Bytes = Annotated[
    int, Field(ge=0), BeforeValidator(_parse_bytes), PlainSerializer(_spell_bytes, str)
]
UserPath = Annotated[
    Path,
    AfterValidator(lambda path: Path(os.path.expanduser(path))),
    PlainSerializer(lambda path: abbreviate_home(str(path)), str),
]
Platform = Annotated[str, AfterValidator(_parse_platform), PlainSerializer(_spell_platform, str)]
Shard = Annotated[
    tuple[int, int],
    BeforeValidator(_parse_shard),
    PlainSerializer(lambda shard: f"{shard[0]}/{shard[1]}", str),
]
Variables = Annotated[
    dict[str, Word], BeforeValidator(_parse_variables), PlainSerializer(_spell_variables, list[str])
]
# What `--env` takes, which may set variables too.
EnvironmentText = Annotated[Text, PlainSerializer(without_secrets, str)]
# What `--repo` takes.
RepositoryText = Annotated[
    Text, AfterValidator(_parse_repository), PlainSerializer(_spell_repository, str)
]

RunId = Annotated[str, AfterValidator(_check_run_id)]
