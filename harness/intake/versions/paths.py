"""The versions that a traceback's paths and a report's links give, or hint at."""

import re
from collections.abc import Iterator

from packaging.version import Version

from harness.frameworks.reported import (
    ENVIRONMENT_NAME,
    PATH_HINTS,
)
from harness.intake.versions.claim import Claim, Source, named_claims
from harness.intake.versions.numbers import NAME, PYTHON

_IN_PATH = re.compile(rf"(?ai)[/\\]{NAME}[-/]\d\.\d[\w.+]*(?=[-/\\])")
_IN_LINK = re.compile(rf"(?ai)github\.com/[\w-]+/{NAME}/(?:blob|tree)/([vr]\d\.[\w.-]+)/")


def claims_in_link(url: str) -> Iterator[Claim]:
    """The release whose source a link leads to."""
    if link := _IN_LINK.search(url):
        yield from named_claims(f"{link['name']} {link[2]}", Source.LINK)


def claims_in_paths(text: str) -> Iterator[Claim]:
    """The versions that the paths in a line give, or hint at."""
    if "/" not in text and "\\" not in text:
        return
    if named := ENVIRONMENT_NAME.search(text):
        yield from named_claims(f"{named[1]} {named[2]}.{named[3]}", Source.ENVIRONMENT_NAME)
    else:
        for path in _IN_PATH.finditer(text):
            claims = named_claims(path[0][1:].replace("/", "-"), Source.PATH)
            yield from (claim for claim in claims if claim.package != PYTHON)
    for pattern, package, versions in PATH_HINTS:
        if pattern.search(text):
            yield from (Claim(package, Version(version), Source.LAYOUT) for version in versions)
