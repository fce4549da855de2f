"""The versions in a report's fields, lists, commands and sentences."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.frameworks.reported import (
    meant_package,
)
from harness.intake.versions.claim import Claim, Source, named_claims
from harness.intake.versions.cues import Stance, stance_of
from harness.intake.versions.numbers import NAME, OTHER, PYTHON, Number, numbers_in
from harness.intake.versions.owners import answered, asked_in, named_nearby, owned, owner_of_field
from harness.intake.versions.passages import Kind, Passage
from harness.intake.versions.paths import claims_in_link, claims_in_paths
from harness.intake.versions.stances import MAX_THINGS, stances

_ONLY_NUMBERS = re.compile(
    r"""(?:Out ?\[\d+\]: ?|[-=]?> ?)?(?:[('" ]*v?\d\.\d[\w.+-]*+[)'",]*){1,4}"""
)
_ABOUT_VERSIONS = re.compile(
    r"(?i)version|release|(?:up|down)grad|regression|nightly|older|earlier"
)
_PLACE = re.compile(
    r"(?i)(?:^|\b(?:in|on|since|until|before|up to|back to|though|but|while) "
    r"|\bwork\w* (?:\w+ )?with )$"
)
_IN_USE = re.compile(r"(?i)(?:^|\b(?:in|on|with|since|under|us(?:e|ing)|and|to) )$")
_WRITTEN_BY = re.compile(
    r"(?i)\b(?:saved|trained|created|exported)(?: it| \w+ model)? (?:with|in|on|using|by) $"
)
# What pip says of releases that it did not end up installing.
_NOT_INSTALLED = re.compile(
    r"(?i)uninstall|existing installation|^(?:Collecting|Downloading|Using cached)|from versions:"
)
_SATISFIED = re.compile(rf"(?ai)Requirement already satisfied: {NAME}(?![\w-]).*\(([\w.+]+)\)$")


def claims_in(passages: Sequence[Passage], subject: str | None = None) -> list[Claim]:
    """The versions in a report, likeliest first. `subject` is the package that it is about."""
    claims: list[Claim] = []
    # The packages whose versions the code has printed, and that no output has answered yet.
    asked: list[str] = []
    for passage in passages:
        found = list(_claims_of(passage, asked))
        claims += [replace(claim, later=passage.later) for claim in found]
        if passage.kind in (Kind.CODE, Kind.SHELL) or not found:
            asked[:] = [*asked, *asked_in(passage.text)][-MAX_THINGS:]
    named = [claim for claim in claims if claim.package]
    nearby = list({(c.package, c.version.major): c for c in reversed(named)}.values())[::-1]
    pythons = {claim.version.release for claim in named if claim.package == PYTHON}
    given = (claim if claim.package else owned(claim, nearby, subject, pythons) for claim in claims)
    return sorted(
        (claim for claim in given if claim.package),
        key=lambda claim: (claim.source.is_a_hint, claim.later, claim.source, _is_passing(claim)),
    )


def _is_passing(claim: Claim) -> bool:
    """Whether a sentence only names a version, which then ranks below one that is said to fail."""
    return claim.source is Source.PROSE and claim.stance is not Stance.FAILS


def _claims_of(passage: Passage, asked: list[str]) -> Iterator[Claim]:
    text = passage.text
    if passage.kind is Kind.LINK:
        yield from claims_in_link(text)
        return
    yield from claims_in_paths(text)
    if satisfied := _SATISFIED.match(text):
        yield from named_claims(f"{satisfied['name']} {satisfied[2]}", Source.INSTALL)
    elif _NOT_INSTALLED.search(text):
        return
    elif passage.kind is Kind.SHELL or text.startswith("Successfully installed"):
        stance = Stance.WORKS if passage.or_leads(Stance.NAMED) is Stance.WORKS else Stance.NAMED
        pins = named_claims(re.sub(r"[<>!]=?[\d.]+", "", text), Source.INSTALL)
        yield from (replace(pin, stance=stance) for pin in pins)
    elif passage.is_words:
        yield from _from_words(passage, asked)


def _from_words(passage: Passage, asked: list[str]) -> Iterator[Claim]:
    """The versions in a sentence, a line of a list, or the answer to a field."""
    text = passage.text + ".x" * bool(passage.label and passage.text in ("1", "2", "3"))
    numbers = [number for number in numbers_in(text) if number.owner != OTHER][:MAX_THINGS]
    if not numbers:
        return
    field = owner_of_field(passage.label, asked)
    is_output = bool(asked and not field and _ONLY_NUMBERS.fullmatch(text))
    has_built_version = any(not number.is_tag for number in numbers)
    source = Source.FIELD if field else _source_of(passage, numbers)
    for number, stance in zip(numbers, stances(text, [n.span for n in numbers]), strict=True):
        if number.is_master or (number.is_tag and has_built_version):
            continue
        owner = number.owner or field
        if not owner and is_output and number.is_evident:
            owner = answered(asked, number.version)
        if not owner:
            if not _is_a_version(number, numbers, stance, passage):
                continue
            owner = named_nearby(text, number, numbers)
        package = meant_package(owner, number.version) if owner else ""
        if package != owner and not number.owner:
            package = ""
        # A generation is often named in passing, as in `the Keras 2 guide`.
        is_aside = len(number.version.release) == 1 and stance is Stance.NAMED
        if is_aside and source is Source.PROSE and not _IN_USE.search(text[: number.span[0]]):
            continue
        if package is not None and package != OTHER:
            if _WRITTEN_BY.search(text, 0, number.span[0]):
                yield Claim(package, number.version, Source.WRITER)
            else:
                yield Claim(package, number.version, source, _in_context(stance, passage))


def _in_context(stance: Stance, passage: Passage) -> Stance:
    """A stance on a version, once the field and the words that lead to it are allowed for."""
    if stance is Stance.NAMED and "expected" in passage.label.lower():
        return Stance.UNTRIED
    if stance is Stance.NAMED and (labelled := stance_of(passage.label.lower())):
        return labelled
    return passage.or_leads(stance)


def _source_of(passage: Passage, numbers: list[Number]) -> Source:
    if passage.kind is Kind.TITLE:
        return Source.TITLE
    words = len(re.findall(r"[A-Za-z]{2,}", passage.text))
    is_exact = any(len(number.version.release) > 1 for number in numbers)
    is_entry = numbers[0].span[0] == 0 and ":" in passage.text[: numbers[0].span[1]]
    is_list = is_entry or words <= 2 * len(numbers) + 1
    return Source.LIST if is_exact and is_list else Source.PROSE


def _is_a_version(number: Number, numbers: list[Number], stance: Stance, passage: Passage) -> bool:
    """Whether a number with no name before it is a version, and not a value such as 2.5."""
    text = passage.text
    if number.is_evident or _ABOUT_VERSIONS.search(f"{passage.label} {text}"):
        return True
    is_judged = stance in (Stance.FAILS, Stance.WORKS)
    if any(other.owner for other in numbers) and is_judged:
        return number.version.minor > 0 or bool(_PLACE.search(text[: number.span[0]]))
    return is_judged and number.version.major > 1 and bool(_PLACE.search(text[: number.span[0]]))
