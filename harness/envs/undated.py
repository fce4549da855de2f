"""Packages whose files have no upload time, which uv drops when it is given a cut-off day."""

import re
from collections.abc import Iterable
from contextlib import suppress

from packaging.utils import parse_sdist_filename, parse_wheel_filename

# Deleted from PyPI and restored in 2022, so its dates are too late. pytest 3.6 to 5.2 need it.
# https://github.com/untitaker/python-atomicwrites/issues/61
UPLOADED_AGAIN = ("atomicwrites",)

_WARNING = re.compile(r"([^\s`]+)`? is missing an upload date")


def undated_packages(stderr: str) -> set[str]:
    """The packages of the files that uv says it has dropped."""
    names: set[str] = set()
    for filename in _WARNING.findall(stderr):
        parse = parse_wheel_filename if filename.endswith(".whl") else parse_sdist_filename
        with suppress(ValueError):
            names.add(parse(filename)[0])
    return names


def exemptions(names: Iterable[str]) -> list[str]:
    """uv's arguments that lift the cut-off for these packages."""
    return [f"--exclude-newer-package={name}=false" for name in sorted(names)]
