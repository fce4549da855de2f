"""Each version that a report gives: its package, where it stands, and what is said of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from packaging.version import Version

from harness.frameworks.reported import (
    ENVIRONMENT_NAME,
    PATH_HINTS,
    SUBJECTS,
    could_be,
    meant_package,
)
from harness.intake.versions.numbers import NAME, OTHER, PYTHON, Number, numbers_in, package_named
from harness.intake.versions.passages import Kind, Passage
from harness.intake.versions.stances import Stance, stances


class Source(IntEnum):
    """Where a version stands. The lower, the likelier it is the one that the reporter ran."""

    FIELD = 1
    LIST = 2
    TITLE = 3
    INSTALL = 4
    PROSE = 5
    PATH = 6
    LABEL = 7
    # From here on it is inferred, and counts only where the report gives nothing better.
    LINK = 8
    LAYOUT = 9
    ENVIRONMENT_NAME = 10


@dataclass(frozen=True)
class Claim:
    """A version in a report."""

    # Empty until a version with no name has been given to a package.
    package: str
    version: Version
    source: Source
    stance: Stance = Stance.NAMED
    later: bool = False


_NAME = re.compile(rf"(?ai){NAME}(?![\w-]|\.\w)")
_LABEL = re.compile(rf"(?ai){NAME}(?: \w+)?[ ._]+versions?(?: used)?")
_ASKS_VERSION = re.compile(rf"(?ai){NAME}\.(?:__version__|version\.VERSION|VERSION|version\(\))")
_SHOWN_BY_PIP = re.compile(rf"(?ai)Name: {NAME}")
_ONLY_NUMBERS = re.compile(
    r"""(?:Out ?\[\d+\]: ?|[-=]?> ?)?(?:[('" ]*v?\d\.\d[\w.+-]*[)'",]*){1,4}"""
)
_ABOUT_VERSIONS = re.compile(r"(?i)version|release|(?:up|down)grad|regression|nightly")
_PLACE = re.compile(r"(?i)(?:^|\b(?:in|on|since|until|before|up to) |\bwork\w* (?:\w+ )?with )$")
_IN_USE = re.compile(r"(?i)(?:^|\b(?:in|on|with|since|under|us(?:e|ing)|and|to) )$")
# What pip says of releases that it did not end up installing.
_NOT_INSTALLED = re.compile(
    r"(?i)uninstall|existing installation|^(?:Collecting|Downloading|Using cached)|from versions:"
)
_SATISFIED = re.compile(rf"(?ai)Requirement already satisfied: {NAME}(?![\w-]).*\(([\w.+]+)\)$")
_IN_PATH = re.compile(rf"(?ai)[/\\]{NAME}[-/]\d\.\d[\w.+]*(?=[-/\\])")
_IN_LINK = re.compile(rf"(?ai)github\.com/[\w-]+/{NAME}/(?:blob|tree)/([vr]\d\.[\w.-]+)/")


def claims_in(passages: Sequence[Passage], subject: str | None = None) -> list[Claim]:
    """The versions in a report, likeliest first. `subject` is the package that it is about."""
    claims: list[Claim] = []
    # The packages whose versions the code has printed, and that no output has answered yet.
    asked: list[str] = []
    for passage in passages:
        found = list(_claims_of(passage, asked))
        claims += [replace(claim, later=passage.later) for claim in found]
        if passage.kind in (Kind.CODE, Kind.SHELL) or not found:
            names = [*_ASKS_VERSION.findall(passage.text), *_SHOWN_BY_PIP.findall(passage.text)]
            asked[:] = [*asked, *map(package_named, names)][-8:]
    named = [claim for claim in claims if claim.package]
    nearby = list({(c.package, c.version.major): c for c in reversed(named)}.values())[::-1]
    pythons = {claim.version.release[:2] for claim in named if claim.package == PYTHON}
    owned = (
        claim if claim.package else _owned(claim, nearby, subject, pythons) for claim in claims
    )
    return sorted(
        (claim for claim in owned if claim.package),
        key=lambda claim: (claim.source >= Source.LINK, claim.later, claim.source),
    )


def named_claims(text: str, source: Source) -> Iterator[Claim]:
    """The versions in a text that have their package's name before them."""
    for number in numbers_in(text):
        owner = number.owner
        if owner and owner != OTHER and (package := meant_package(owner, number.version)):
            yield Claim(package, number.version, source)


def _claims_of(passage: Passage, asked: list[str]) -> Iterator[Claim]:
    text = passage.text
    if passage.kind is Kind.LINK:
        if link := _IN_LINK.search(text):
            yield from named_claims(f"{link['name']} {link[2]}", Source.LINK)
        return
    yield from _from_paths(text)
    if satisfied := _SATISFIED.match(text):
        yield from named_claims(f"{satisfied['name']} {satisfied[2]}", Source.INSTALL)
    elif _NOT_INSTALLED.search(text):
        return
    elif passage.kind is Kind.SHELL:
        yield from named_claims(re.sub(r"[<>!]=?[\d.]+", "", text), Source.INSTALL)
    elif passage.kind in (Kind.TITLE, Kind.PROSE):
        yield from _from_words(passage, asked)


def _from_paths(text: str) -> Iterator[Claim]:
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


def _from_words(passage: Passage, asked: list[str]) -> Iterator[Claim]:
    """The versions in a sentence, a line of a list, or the answer to a field."""
    text = passage.text
    numbers = [number for number in numbers_in(text) if number.owner != OTHER]
    if not numbers:
        return
    field = _owner_of_field(passage.label, asked)
    is_output = bool(asked and not field and _ONLY_NUMBERS.fullmatch(text))
    has_built_version = any(not number.is_tag for number in numbers)
    source = Source.FIELD if field else _source_of(passage, numbers)
    for number, stance in zip(numbers, stances(text, [n.span for n in numbers]), strict=True):
        if number.is_master or (number.is_tag and has_built_version):
            continue
        owner = number.owner or field
        if not owner and is_output:
            owner = _answered(asked, number.version)
        if not owner:
            if not _is_a_version(number, numbers, stance, passage):
                continue
            owner = _named_nearby(text, number)
        package = meant_package(owner, number.version) if owner else ""
        # A generation is often named in passing, as in `the Keras 2 guide`.
        is_aside = len(number.version.release) == 1 and stance is Stance.NAMED
        if is_aside and source is Source.PROSE and not _IN_USE.search(text[: number.span[0]]):
            continue
        if package is not None and package != OTHER:
            yield Claim(package, number.version, source, stance)


def _owner_of_field(label: str, asked: list[str]) -> str:
    """The package whose version a field asks for, or OTHER. Empty if the label does not say."""
    if named := _LABEL.search(label):
        return package_named(named["name"])
    if label.lower() == "version" and asked:
        return asked.pop()
    is_general = re.match(r"(?i)$|versions?|expected|describe|(?:package|library|\w+ed) ver", label)
    return "" if is_general or "backend" in label.lower() else OTHER


def _answered(asked: list[str], version: Version) -> str:
    """The first package whose version was printed and could be this one. It is struck off."""
    package = next((name for name in asked if could_be(name, version)), "")
    if package:
        asked.remove(package)
    return package


def _source_of(passage: Passage, numbers: list[Number]) -> Source:
    if passage.kind is Kind.TITLE:
        return Source.TITLE
    words = len(re.findall(r"[A-Za-z]{2,}", passage.text))
    is_exact = any(len(number.version.release) > 1 for number in numbers)
    return Source.LIST if is_exact and words <= 2 * len(numbers) + 1 else Source.PROSE


def _is_a_version(number: Number, numbers: list[Number], stance: Stance, passage: Passage) -> bool:
    """Whether a number with no name before it is a version, and not a value such as 2.5."""
    text = passage.text
    if number.is_evident or _ABOUT_VERSIONS.search(f"{passage.label} {text}"):
        return True
    is_judged = stance in (Stance.FAILS, Stance.WORKS)
    if any(other.owner for other in numbers) and is_judged:
        return number.version.minor > 0 or bool(_PLACE.search(text[: number.span[0]]))
    return is_judged and number.version.major > 1 and bool(_PLACE.search(text[: number.span[0]]))


def _named_nearby(text: str, number: Number) -> str:
    """The package that a sentence last gave a version for, or named, if this could be of it."""
    owners = [n.owner for n in numbers_in(text[: number.span[0]]) if n.owner]
    names = [package_named(name) for name in _NAME.findall(text[: number.span[0]])]
    candidates = [*reversed(owners), *(name for name in reversed(names) if name in SUBJECTS)]
    fitting = (n for n in candidates if n not in (OTHER, PYTHON) and could_be(n, number.version))
    return next(fitting, "")


def _owned(
    claim: Claim, named: list[Claim], subject: str | None, pythons: set[tuple[int, ...]]
) -> Claim:
    """A version with no name, given to the framework that the report names such versions of."""
    version = claim.version
    if version.release[:2] in pythons or version.major == 0:
        return claim
    alike = [c.package for c in named if c.version.major == version.major]
    usual = SUBJECTS if version.major > 2 else SUBJECTS[::-1]
    candidates = [*sorted(set(alike) & {*SUBJECTS, subject}, key=alike.index), *usual]
    return replace(claim, package=next((n for n in candidates if n and could_be(n, version)), ""))
