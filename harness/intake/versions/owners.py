"""Which package a version belongs to, when no name stands before it."""

import re
from dataclasses import replace

from packaging.version import Version

from harness.frameworks.reported import (
    SUBJECTS,
    could_be,
)
from harness.intake.versions.claim import Claim
from harness.intake.versions.numbers import NAME, OTHER, PYTHON, Number, package_named

_NAME = re.compile(rf"(?ai){NAME}(?![\w-]|\.\w)")
_LABEL = re.compile(rf"(?ai){NAME}(?: \w+)?[ ._]+versions?(?: used)?")
_ASKS_VERSION = re.compile(rf"(?ai){NAME}\.(?:__version__|version\.VERSION|VERSION|version\(\))")
_SHOWN_BY_PIP = re.compile(rf"(?ai)Name: (?:{NAME}|[\w.-]+)")
_GENERAL_LABEL = re.compile(
    r"(?i)$|version|expected|describe|.*backend"
    r"|.*\b(?:package|library|software|framework|good|bad|my|the|following|\w+ed|\w+ing) version"
)


def asked_in(line: str) -> list[str]:
    """The packages whose versions should follow a line: it prints them, or is from `pip show`."""
    if shown := _SHOWN_BY_PIP.fullmatch(line):
        return [package_named(shown["name"]) if shown["name"] else OTHER]
    return [package_named(name) for name in _ASKS_VERSION.findall(line)]


def owner_of_field(label: str, asked: list[str]) -> str:
    """The package whose version a field asks for, or OTHER. Empty if the label does not say."""
    if named := _LABEL.search(label):
        return package_named(named["name"])
    if label.lower() == "version" and asked:
        return asked.pop()
    return "" if _GENERAL_LABEL.match(label) else OTHER


def answered(asked: list[str], version: Version) -> str:
    """The first package whose version was printed and could be this one. It is struck off."""
    package = next((name for name in asked if could_be(name, version)), "")
    if package:
        asked.remove(package)
    return package


def named_nearby(text: str, number: Number, numbers: list[Number]) -> str:
    """The package that a sentence last gave a version for, or named, if this could be of it."""
    owners = [n.owner for n in numbers if n.owner and n.span < number.span]
    names = [package_named(name) for name in _NAME.findall(text[: number.span[0]])]
    if {*owners, *names} == {PYTHON} and re.fullmatch(r"3\.\d+", str(number.version)):
        return PYTHON
    candidates = [*reversed(owners), *(name for name in reversed(names) if name in SUBJECTS)]
    fitting = (n for n in candidates if n not in (OTHER, PYTHON) and could_be(n, number.version))
    return next(fitting, "")


def owned(
    claim: Claim, named: list[Claim], subject: str | None, pythons: set[tuple[int, ...]]
) -> Claim:
    """A version with no name, given to the framework that the report names such versions of."""
    version = claim.version
    if version.major == 0 or any(p[: len(version.release)] == version.release for p in pythons):
        return claim
    alike = [c.package for c in named if c.version.major == version.major]
    usual = SUBJECTS if version.major > 2 else SUBJECTS[::-1]
    candidates = [*sorted(set(alike) & {*SUBJECTS, subject}, key=alike.index), *usual]
    return replace(claim, package=next((n for n in candidates if n and could_be(n, version)), ""))
