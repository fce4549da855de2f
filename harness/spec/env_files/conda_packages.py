"""One of conda's packages as a requirement, for the formats that list them."""

import re
from dataclasses import dataclass

from harness.spec.env_files.conda_names import index_name, is_public_channel, is_python_package
from harness.spec.env_files.installed import is_placeholder
from harness.spec.env_files.listing import Listing
from harness.spec.requirements import parse_requirement, without_url

# channel::name, then a version after a space or an operator, then a build after a space or `=`.
_MATCH_SPEC = re.compile(
    r"(?:(?P<channel>\S+)::)?(?P<name>\w[\w.-]*)"
    r"(?:\s*(?P<operator>[<>!~=]=?)\s*|\s+|$)(?P<version>(?:[<>!~=]=|[^\s=\[])*)"
    r"(?:[\s=]+(?P<build>[^\s\[]+))?\s*(?:\[.*\])?"
)


@dataclass(frozen=True)
class CondaPackage:
    """A package that conda has installed, or is asked to."""

    name: str
    # In pip's syntax, such as `==1.26.*`.
    specifier: str = ""
    build: str = ""
    channel: str = ""


def parse_match_spec(text: str) -> CondaPackage:
    """A package from conda's syntax, such as `numpy=1.26`. Raises ValueError."""
    match = _MATCH_SPEC.fullmatch(re.sub(r"\s*([,|])\s*", r"\1", text.strip()))
    if not match:
        raise ValueError(f"{without_url(text)!r} is not a conda package, such as numpy=1.26")
    operator, build = match["operator"] or "", match["build"] or ""
    # A specifier cannot say "or", so the last alternative is taken.
    clauses = (operator + match["version"]).split("|")[-1].split(",")
    specifier = ",".join(filter(None, (_clause(one, is_exact=bool(build)) for one in clauses)))
    return CondaPackage(match["name"].lower(), specifier, build, match["channel"] or "")


def _clause(text: str, *, is_exact: bool) -> str:
    version = text.lstrip("<>!~=")
    operator, number = text.removesuffix(version), version.rstrip(".*")
    if not number:
        return ""
    if operator not in ("", "=", "==", "!="):
        return operator + number
    # To conda, `=1.26` is any 1.26.x. A third number leaves no choice worth the name.
    is_prefix = operator == "=" and not is_exact and re.fullmatch(r"\d+(\.\d+)?", number)
    return (
        ("!=" if operator == "!=" else "==") + number + (".*" if is_prefix or "*" in text else "")
    )


def add_conda_package(listing: Listing, package: CondaPackage) -> None:
    """Add the index's equal of a package, or leave it out. Raises ValueError."""
    if package.name == "python":
        listing.set_python(package.specifier)
    elif package.build.lower().startswith(("dev_", "<develop>")) or package.channel == "<develop>":
        listing.withhold(package.name)
    elif package.build.lower() in ("pypi_0", "<pip>"):
        requirement = parse_requirement(package.name + package.specifier)
        if not is_placeholder(requirement):
            _add_once(listing, str(requirement))
    elif not is_python_package(package.name, package.build):
        listing.leave_out(package.name, "not Python packages")
    elif not is_public_channel(package.channel):
        listing.withhold(package.name, "from a conda channel that may be private")
    elif (name := index_name(package.name)) is None:
        listing.withhold(package.name, "only conda has it")
    elif name != "pip" or package.specifier:
        try:
            _add_once(listing, name + package.specifier)
        except ValueError:
            listing.leave_out(package.name, "its version is conda's own")
        listing.optional.add(name)


def _add_once(listing: Listing, text: str) -> None:
    """Add a requirement in place of an earlier one, since conda splits some packages in parts."""
    requirement = parse_requirement(text)
    earlier = [one for one in listing.requirements if one.family == requirement.family]
    if earlier and not requirement.specifier:
        return
    listing.requirements = [
        *(one for one in listing.requirements if one not in earlier),
        requirement,
    ]
