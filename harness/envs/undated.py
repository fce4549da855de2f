"""Packages whose files have no upload time, which uv drops when it is given a cut-off day."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

from packaging.utils import parse_sdist_filename, parse_wheel_filename

# Deleted from PyPI and restored in 2022, so its dates are too late. pytest 3.6 to 5.2 need it.
# https://github.com/untitaker/python-atomicwrites/issues/61
# Each has its last release from before then, since a later one needs later build tools.
UPLOADED_AGAIN = {"atomicwrites": "1.4.0"}
UPLOADED_AGAIN_ON = date(2022, 7, 9)

_WARNING = re.compile(r"([^\s`]+)`? is missing an upload date")


def undated_packages(stderr: str) -> set[str]:
    """The packages of the files that uv says it has dropped."""
    names: set[str] = set()
    for filename in _WARNING.findall(stderr):
        parse = parse_wheel_filename if filename.endswith(".whl") else parse_sdist_filename
        with suppress(ValueError):
            names.add(parse(filename)[0])
    return names


def uploaded_again_since(cutoff: date | None) -> dict[str, str]:
    """The packages that a cut-off day would wrongly hide, each with a bound to take its place."""
    if not cutoff or cutoff > UPLOADED_AGAIN_ON:
        return {}
    return {name: f"{name}<={version}" for name, version in UPLOADED_AGAIN.items()}


def exemptions(names: Iterable[str]) -> list[str]:
    """uv's arguments that lift the cut-off for these packages."""
    return [f"--exclude-newer-package={name}=false" for name in sorted(names)]
