"""Which of a project's declared requirements its cells get. Pure."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.requirements import InvalidRequirement
from packaging.requirements import Requirement as Pep508
from packaging.utils import canonicalize_name

from harness.errors import InputError
from harness.spec.env_files.pyproject import Source
from harness.spec.project.metadata import Metadata
from harness.spec.requirements import Requirement, without_url

# The names of extras and groups. Those for development count only if there is none for tests.
FOR_TESTS = ("test", "tests", "testing")
FOR_DEVELOPMENT = ("dev", "develop", "development")


def requirements_with_tests(metadata: Metadata) -> list[Requirement]:
    """The project's dependencies, and those of its tests."""
    texts = (*metadata.dependencies, *for_tests(metadata))
    return list(_expanded(metadata, texts, frozenset()))


def for_tests(metadata: Metadata) -> list[str]:
    """What the project's extras and groups list for its tests."""
    for names in (FOR_TESTS, FOR_DEVELOPMENT):
        tables = (metadata.extras, metadata.groups)
        if texts := [text for table in tables for name in names for text in table.get(name, ())]:
            return texts
    return []


def requirements_of(metadata: Metadata, asked: Requirement) -> list[Requirement]:
    """What a local package brings with it, when it is asked for with these extras and marker."""
    own = _expanded(metadata, (*metadata.dependencies, str(replace(asked, marker=""))), frozenset())
    return [_only_if(asked.marker, requirement) for requirement in own]


def merged(requirements: Iterable[Requirement]) -> tuple[str, ...]:
    """The requirements as text, with one for each name and marker."""
    found: dict[tuple[str, str], Requirement] = {}
    for one in requirements:
        other = found.get((one.name, one.marker), one)
        bounds = {*one.specifier.split(","), *other.specifier.split(",")} - {""}
        found[one.name, one.marker] = replace(
            one,
            specifier=",".join(sorted(bounds, reverse=True)),
            extras=tuple(sorted({*one.extras, *other.extras})),
        )
    return tuple(map(str, found.values()))


def url_sources(texts: Iterable[str]) -> dict[str, Source]:
    """The places of those requirements that are written as `name @ URL`."""
    named = (re.match(r"\s*([\w.-]+)\s*(?:\[[^\]]*\])?\s*@\s*(\S+)", text) for text in texts)
    return {canonicalize_name(match[1]): Source("url", match[2]) for match in named if match}


def _expanded(
    metadata: Metadata, texts: Iterable[str], within: frozenset[str]
) -> Iterator[Requirement]:
    """The requirements, with each on the project itself replaced by the extras that it names."""
    for requirement in (_parsed(text, metadata) for text in texts):
        if requirement.name != metadata.name:
            yield requirement
            continue
        for extra in (name for name in requirement.extras if name not in within):
            inner = _expanded(metadata, metadata.extras.get(extra, ()), within | {extra})
            yield from (_only_if(requirement.marker, one) for one in inner)


def _only_if(marker: str, requirement: Requirement) -> Requirement:
    both = f"({marker}) and ({requirement.marker})" if marker and requirement.marker else ""
    return replace(requirement, marker=both or marker or requirement.marker)


def _parsed(text: str, metadata: Metadata) -> Requirement:
    """A requirement without its URL, which `Metadata.sources` has."""
    try:
        parsed = Pep508(text)
    except InvalidRequirement:
        raise InputError(f"{metadata.name}: {without_url(text)!r} is not a requirement") from None
    return Requirement(
        name=canonicalize_name(parsed.name),
        specifier=",".join(sorted(map(str, parsed.specifier), reverse=True)),
        extras=tuple(sorted(map(canonicalize_name, parsed.extras))),
        marker=str(parsed.marker or ""),
    )
