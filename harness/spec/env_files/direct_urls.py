"""Requirements that name a URL or a path: `name @ URL`, `-e PATH`, or a bare wheel or folder."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

from packaging.utils import parse_sdist_filename, parse_wheel_filename

from harness.errors import InputError
from harness.spec.day_and_python import parse_python
from harness.spec.env_files.conda_names import index_name
from harness.spec.env_files.listing import Listing
from harness.spec.env_files.notes import NOT_ON_AN_INDEX
from harness.spec.env_files.pyproject import read_pyproject
from harness.spec.requirements import Requirement, parse_requirement

_NAME = r"[A-Za-z0-9][\w.-]*"
_NAMED = re.compile(rf"({_NAME})\s*(\[[^\]]*\])?\s*@\s*(\w[\w+.-]*:\S+|[./~$]\S*)\s*(;.*)?")
_BARE = re.compile(
    r"[\w+.-]+://.*|file:.*|[./~\\].*|[A-Za-z]:[/\\].*|[\w.+-]+[/\\]\S*|\S+\.(whl|zip|gz)"
)
# conda builds in a folder that is named for the package and the time.
_CONDA_BUILD = re.compile(r"file:.*_(\d{10})\d{0,3}/work\b")
# The same on a person's own machine, and not on a public channel's.
_OWN_CONDA_BUILD = re.compile(
    r"/(home|users)/(?!conda/|runner/|builder/|task_).*conda\w*/conda-bld/"
)


def names_a_place(text: str) -> bool:
    return bool(_NAMED.fullmatch(text) or _BARE.fullmatch(text.lower()))


def add_direct(listing: Listing, text: str, folder: Path, known_name: str = "") -> None:
    """Add the index's equal of such a requirement if there is one, or else leave it out."""
    named = _NAMED.fullmatch(text)
    place = unquote(named[3] if named else text).replace("\\", "/")
    filename = re.split(r"[#?;\s]", place)[0].rstrip("/").rpartition("/")[2]
    file_name, version, python = _read_filename(filename.lower())
    name = named[1] if named else known_name or file_name or _name_of_source(place, folder)
    if not name:
        listing.leave_out("a folder or URL with no name", NOT_ON_AN_INDEX)
        return
    marker = (named and named[4]) or ""
    requirement = parse_requirement(name + (version and f"=={version}") + marker)
    if python and not marker:
        listing.python = listing.python or python
    built = _CONDA_BUILD.match(place.lower())
    if built and not _OWN_CONDA_BUILD.search(place.lower()):
        _add_conda_build(listing, requirement, int(built[1]))
    else:
        listing.add_from_elsewhere(requirement)


def _add_conda_build(listing: Listing, requirement: Requirement, timestamp: int) -> None:
    listing.gaps = "fill"
    if index_name(requirement.name) is None:
        listing.withhold(requirement.name, "only conda has it")
        return
    listing.add(requirement)
    listing.optional.add(requirement.name)
    if not requirement.exact:
        listing.built[requirement.name] = str(datetime.fromtimestamp(timestamp, UTC).date())


def _read_filename(filename: str) -> tuple[str, str, str]:
    """The name, the version and the one Python of a wheel or sdist. What it lacks is empty."""
    with suppress(ValueError):
        name, version, _, tags = parse_wheel_filename(filename)
        abis = {match[1] for tag in tags if (match := re.fullmatch(r"cp3(\d+)m?", tag.abi))}
        return name, str(version), parse_python(f"3.{abis.pop()}") if len(abis) == 1 else ""
    with suppress(ValueError):
        name, version = parse_sdist_filename(filename)
        return name, str(version), ""
    return "", "", ""


def _name_of_source(place: str, folder: Path) -> str:
    """The name of a checkout: its `#egg=`, its pyproject's, or else the last part of its path."""
    if egg := re.search(rf"[#&]egg=({_NAME})", place):
        return egg[1]
    path = re.split(r"[#?\[;]", place)[0].strip().rstrip("/")
    if "://" not in path:
        with suppress(InputError):
            if name := read_pyproject(folder / path / "pyproject.toml").name:
                return name
    last = re.search(r"/([A-Za-z][\w-]*)(\.git)?(@[^/]*)?$", path)
    return last[1].rstrip("_-") if last else ""
