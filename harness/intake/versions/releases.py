"""Which of a report's versions have the bug, and which are said not to."""

import re
from collections.abc import Iterable, Sequence

from packaging.version import Version

from harness.frameworks.packages import HEADLINE
from harness.frameworks.reported import NIGHTLY_FIELD, SUBJECTS
from harness.intake.versions.claim import Claim, Source
from harness.intake.versions.cues import Stance
from harness.intake.versions.numbers import NAME, numbers_in, package_named
from harness.intake.versions.passages import Kind, Passage
from harness.intake.versions.stances import stances

MAX_PER_PACKAGE = 8

_NEWEST = re.compile(
    r"(?ai)\b(?:nightly|nightlies|(?<!the )master(?! node)|(?:master|main) branch"
    r"|(?<=at )HEAD|(?:latest|newest|most recent)"
    rf"(?= (?:stable |version|release|{NAME})|\W*$))\b"
)
_NAME = re.compile(rf"(?ai){NAME}(?!\w|\.\w)")


def failing_and_working(claims: Sequence[Claim]) -> tuple[list[Claim], list[Claim]]:
    """The versions that have the bug and those that do not, each likeliest first."""
    by_package: dict[str, list[Claim]] = {}
    for claim in _distinct(claims):
        by_package.setdefault(claim.package, []).append(claim)
    failing, working = [], []
    for own in by_package.values():
        bad, good = _sides(own[: MAX_PER_PACKAGE * 8])
        failing += _most_exact(bad)[:MAX_PER_PACKAGE]
        working += _most_exact(good)[:MAX_PER_PACKAGE]

    def likelihood(claim: Claim) -> tuple[bool, bool]:
        return claim.package not in HEADLINE, claim.source.is_a_hint

    return sorted(failing, key=likelihood), sorted(working, key=likelihood)


def packages_at_newest(passages: Sequence[Passage], main: str | None) -> tuple[str, ...]:
    """The packages said to fail at a nightly, master or the latest release.

    `main` is the package meant where a sentence names none.
    """
    packages = []
    for passage in passages:
        text = passage.text
        if field := NIGHTLY_FIELD.search(passage.label):
            packages += [package_named(field[1])] if text.lower().startswith("yes") else []
        elif passage.is_words or passage.kind is Kind.SHELL:
            words = list(_NEWEST.finditer(text))
            said = stances(text, [word.span() for word in words])
            if "-g" in text and any(number.is_master for number in numbers_in(text)):
                packages.append(SUBJECTS[-1])
            for word, stance in zip(words, said, strict=True):
                if stance in (Stance.FAILS, Stance.NAMED) and "uninstall" not in text:
                    near = text[max(0, word.start() - 14) : word.end() + 25]
                    name = _NAME.search(near) or _NAME.search(passage.label) or _NAME.match(text)
                    packages.append(package_named(name["name"]) if name else main or "")
    return tuple(name for name in dict.fromkeys(packages) if name in HEADLINE or name == main)


def _distinct(claims: Iterable[Claim]) -> list[Claim]:
    first: dict[tuple[str, str, Stance], Claim] = {}
    for claim in claims:
        first.setdefault((claim.package, str(claim.version), claim.stance), claim)
    return list(first.values())


def _sides(claims: list[Claim]) -> tuple[list[Claim], list[Claim]]:
    """One package's failing and working versions, where the report may say both of one."""
    said_to_fail = [claim for claim in claims if claim.stance is Stance.FAILS]
    good = [
        claim
        for claim in claims
        if claim.stance is Stance.WORKS
        and not any(_covers(claim.version, other.version) for other in said_to_fail)
    ]
    named = [claim for claim in claims if claim.stance in (Stance.FAILS, Stance.NAMED)]
    given = [claim for claim in named if not claim.source.is_a_hint]
    bad = [c for c in given if not any(_covers(other.version, c.version) for other in good)]
    if not bad and (asked := [c for c in given if c.source <= Source.LIST and not c.later]):
        # The reporter lists it as their own, so what works there is something else.
        bad = asked
        good = [c for c in good if not any(_covers(c.version, b.version) for b in bad)]
    # What is said of `Keras 2` holds for the 2.15.0 that is named elsewhere.
    good += [claim for claim in given if claim not in bad]
    if all(len(claim.version.release) == 1 for claim in bad):
        hints = [c for c in named if c.source.is_a_hint]
        hints = [c for c in hints if not any(_covers(g.version, c.version) for g in good)]
        bad += [c for c in hints if not bad or any(_covers(b.version, c.version) for b in bad)]
    else:
        bad = [c for c in bad if len(c.version.release) > 1 or c.stance is Stance.FAILS]
    return bad, good


def _covers(wide: Version, narrow: Version) -> bool:
    """Whether a version is the same as another, or the series or generation that holds it."""
    if len(wide.release) == 3 or wide.is_prerelease:
        return wide.public == narrow.public
    return narrow.release[: len(wide.release)] == wide.release


def _most_exact(claims: list[Claim]) -> list[Claim]:
    """The claims with each version once, and `2.16.1` in the place of `2.16` if both are there."""
    exact: dict[str, Claim] = {}
    for claim in claims:
        for other in claims:
            is_narrower = len(other.version.release) > len(claim.version.release)
            if is_narrower and _covers(claim.version, other.version):
                claim = other
        exact.setdefault(claim.version.public, claim)
    return list(exact.values())
