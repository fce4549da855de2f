"""A pasted script's packages, pinned to the versions that its reporter gave."""

import re
from collections.abc import Iterator

from packaging.version import Version

from harness.frameworks.backends import implied_packages
from harness.frameworks.packages import KNOWN_PACKAGES, PACKAGE_OF_IMPORT
from harness.intake.versions.claims import claims_in
from harness.intake.versions.cues import Stance
from harness.intake.versions.passages import passages_of
from harness.intake.versions.releases import failing_and_working
from harness.spec.requirements import Requirement, parse_requirement
from harness.spec.source import CodeFacts, packages_of

_FROM_SOURCE = re.compile(r"(?im)(?:installed from[^:\n]{0,40}:\**|^### Source)\s{0,9}source *$")
_PIP = re.compile(r"(?m)^[\s!%$#`]{0,9}(?:python3? -m |uv )?pip3? install +([^\n#`]+)")
_TAKES_A_VALUE = re.compile(r"-[ifrec]|--(?:(?:extra-)?index-url|find-links|requirement|editable)")


def dependencies_of(facts: CodeFacts, text: str) -> tuple[list[str], list[str], list[str]]:
    """A script's requirements, notes on how they were chosen, and what the user must mend.

    `text` is what its reporter wrote.
    """
    installed, obstacles = _pip_installs(text)
    reported = _reported_versions(text)
    names = [*packages_of(facts.imports), *(requirement.family for requirement in installed)]
    names += implied_packages(names, facts.own_backend, reported)
    asked = {
        requirement.family: requirement
        for requirement in installed
        if requirement.specifier or requirement.name != requirement.family
    }
    notes: list[str] = []
    requirements = []
    for name in dict.fromkeys(names):
        if name in asked and "nightly" not in asked[name].name:
            requirements.append(name + asked[name].specifier)
        elif name in asked:
            requirements.append(name)
            obstacles.append(f"The report installs {asked[name].name}, so {name} is not pinned.")
        elif versions := reported.get(name):
            pin = _pin(versions[0])
            requirements.append(name + pin)
            if not pin:
                obstacles.append(
                    f"{name} {versions[0]} is a nightly, source or unknown build: it is not pinned."
                )
            elif versions[1:]:
                others = ", ".join(map(str, versions[1:]))
                notes.append(f"Took the first {name} named; also seen: {others}.")
        else:
            requirements.append(name)
    if not reported.keys() & set(names) and not asked:
        notes.append("No version was reported, so the newest releases will run.")
    if "python" in reported:
        notes.append(f"Python {reported['python'][0]} was reported. It is not pinned.")
    if _FROM_SOURCE.search(text):
        obstacles.append("The reporter built from source, and the released wheel may differ.")
    if unknown := [name for name in facts.imports if name not in PACKAGE_OF_IMPORT]:
        obstacles.append(
            f"No known package gives these imports: {', '.join(unknown)}. "
            "Add those that you trust to `dependencies`."
        )
    return requirements, notes, obstacles


def _reported_versions(text: str) -> dict[str, list[Version]]:
    """The versions of each package that the text says have the bug, likeliest first.

    Nothing is run to check a pin, so what is only hinted at, or as wide as `Keras 3`, is left out.
    """
    claims = claims_in(list(passages_of(text)))
    failing, _ = failing_and_working(claims)
    # With no other to go by, a version that is only asked about is likely the reporter's own.
    known = {claim.package for claim in failing}
    asked_about = [c for c in claims if c.stance is Stance.UNTRIED and c.package not in known]
    versions: dict[str, list[Version]] = {}
    for claim in (*failing, *asked_about):
        if not claim.source.is_a_hint and len(claim.version.release) > 1:
            versions.setdefault(claim.package, []).append(claim.version)
    return versions


def _pin(version: Version) -> str:
    """A specifier for a reported version: `==2.15.*` for `2.15`. Empty if it is no release."""
    if version.is_devrelease or not re.fullmatch(r"|cpu|cu\d+", version.local or ""):
        return ""
    series = len(version.release) == 2 and not version.is_prerelease
    return f"=={version.public}{'.*' * series}"


def _pip_installs(text: str) -> tuple[list[Requirement], list[str]]:
    """The requirements in the text's `pip install` commands, and a sentence on any left out.

    Only a known name and its version are taken: no option, URL, extra or marker.
    """
    requirements, left_out = [], []
    for word in _pip_words(text):
        try:
            requirement = parse_requirement(word)
        except ValueError:
            left_out.append(word)
            continue
        if requirement.name in KNOWN_PACKAGES and re.fullmatch(
            r"[\w.*,<>=!~+]*", requirement.specifier
        ):
            requirements.append(requirement)
        else:
            left_out.append(word)
    said = f"Left out of `pip install`, as unknown or not a package: {', '.join(left_out)}"
    return requirements, [said] if left_out else []


def _pip_words(text: str) -> Iterator[str]:
    """The arguments of each `pip install`, with an option and its value as one."""
    for command in _PIP.findall(text):
        words = iter(word.strip("'\"") for word in re.split(r"&&|\|| > ", command)[0].split())
        for word in words:
            if _TAKES_A_VALUE.fullmatch(word):
                yield f"{word} {next(words, '')}"
            elif not word.startswith("-") or "=" in word:
                yield word
