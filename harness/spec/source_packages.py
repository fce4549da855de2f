"""Packages that come from source, as people type them: `keras @ ../keras`, `keras @ git+URL@v1`."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qs, unquote

from pydantic import PlainSerializer

from harness.frameworks.building import why_not_built
from harness.spec.requirements import Requirement, parse_requirement
from harness.value import Value

_NAMED = re.compile(
    r"""(?<![^\s,])(?P<name>[A-Za-z0-9][\w.-]*(?:\[[^\]]*\])?)\s*@\s*"""
    r"""(?P<place>"[^"]*"|'[^']*'|\S*)"""
)
# What stands before the path in `https://host/path` and in `git@host:path`.
_HOST = re.compile(r"[a-z][a-z+]*://[^/]*|[\w.-]+@[\w.-]+:")
_LOGIN = re.compile(r"(?i)(https?://)[^/\s]*@")
_PULL_REQUEST_PAGE = re.compile(r"(https?://[^/]+/[^@]+)/pull/(\d+)(/\w*)?")
_PULL_REQUEST_REF = re.compile(r"(?:refs/)?pull/(\d+)/head")
_ARCHIVE = re.compile(r"(?i).*\.(whl|zip|tar\.gz|tgz|tar\.bz2)")


def without_logins(text: str) -> str:
    """Text in which no web address has its user or password."""
    return _LOGIN.sub(r"\1", text)


# The path or URL of a repository. Its login is used, and never stored or shown.
Location = Annotated[str, PlainSerializer(without_logins, str)]


class SourcePackage(Value):
    """A package that is built from a work tree, or from a ref of a git repository."""

    name: str
    extras: tuple[str, ...] = ()
    location: Location
    # Empty for the work tree at `location`, with its edits.
    ref: str = ""
    # The package's folder within a repository that has several.
    subdirectory: str = ""

    @property
    def requirement(self) -> Requirement:
        """What stands for it among an environment's requirements."""
        return Requirement(self.name, extras=self.extras)

    @property
    def column(self) -> str:
        """Its part of a column's name, which stays the same while a branch or a work tree moves."""
        if number := pull_request_in(self.ref):
            return f"{self.name}@pr-{number}"
        folder = os.path.basename(os.path.abspath(os.path.expanduser(self.location)))
        words = self.ref or ("work-tree" if folder == self.name else folder)
        words = words[:10] if re.fullmatch("[0-9a-f]{40,}", words) else words
        return f"{self.name}@" + re.sub(r"[^\w.~^-]+", "-", words)

    def __str__(self) -> str:
        place = without_logins(self.location)
        place = f"git+{place}@{self.ref}" if self.ref else place
        place += f"#subdirectory={self.subdirectory}" if self.subdirectory else ""
        return f"{self.requirement} @ " + (f'"{place}"' if re.search(r"\s", place) else place)


def is_remote(location: str) -> bool:
    """Whether a repository is named by a URL, and not by its folder."""
    return bool(_HOST.match(location))


def usual_module(package: str) -> str:
    """The name that a package is most likely imported by, for when it has no wheel to tell."""
    return package.replace("-", "_")


def pull_request_ref(number: int) -> str:
    """The ref that GitHub keeps for a pull request, also after it is merged."""
    return f"refs/pull/{number}/head"


def pull_request_in(ref: str) -> int | None:
    """The number of the pull request that a ref stands for, if it does."""
    match = _PULL_REQUEST_REF.fullmatch(ref)
    return int(match[1]) if match else None


def split_sources(text: str, folder: Path = Path()) -> tuple[str, list[SourcePackage]]:
    """Requirements without those written as `NAME @ PLACE`, and those. Raises ValueError.

    A relative path starts at `folder`.
    """
    # A marker may hold anything.
    if ";" in text and "@" not in text.partition(";")[0]:
        return text, []
    # In quotes, a path with a space in it cannot be taken for two requirements.
    if (first := _NAMED.match(text.strip())) and " " in (
        rest := text.strip()[first.start("place") :]
    ):
        text = f"{first['name']} @ {shlex.quote(rest)}" if _is_folder(rest, folder) else text
    found = [_source(one["name"], one["place"], folder) for one in _NAMED.finditer(text)]
    return _NAMED.sub(" ", text).strip(", ") if found else text, found


def _is_folder(path: str, folder: Path) -> bool:
    return os.path.isdir(folder / os.path.expanduser(path))


def _source(name: str, typed: str, folder: Path) -> SourcePackage:
    requirement = parse_requirement(name)
    if reason := why_not_built(requirement.name):
        raise ValueError(reason)
    place = typed[1:-1] if typed[:1] in "'\"" else typed.rstrip(",")
    if not place:
        raise ValueError(f"{name} @ needs a folder or a git URL after it")
    location, ref, subdirectory = place, "", ""
    if not _is_folder(place, folder):
        place, _, fragment = place.partition("#")
        subdirectory = parse_qs(fragment).get("subdirectory", [""])[0].strip("/")
        location, ref = _location_and_ref(place, requirement.name)
    if not is_remote(location) and folder != Path():
        location = str(folder / os.path.expanduser(location))
    return SourcePackage(
        name=requirement.name,
        extras=requirement.extras,
        location=location,
        ref=ref,
        subdirectory=subdirectory,
    )


def _location_and_ref(place: str, name: str) -> tuple[str, str]:
    """The folder or the repository in a place, and its ref, which is empty for a work tree."""
    address = place.removeprefix("git+")
    if _ARCHIVE.fullmatch(address):
        raise ValueError(
            f"{name} is given as an archive. Name its folder or its git repository, "
            "or name a version and offer its wheel through find-links"
        )
    if re.fullmatch(r"v?\d+(\.\d+)+|latest|nightly", address):
        raise ValueError(f"a release is written as {name}=={address}")
    if page := _PULL_REQUEST_PAGE.fullmatch(address):
        return page[1], pull_request_ref(int(page[2]))
    if address.startswith("file:") and address == place:
        address = unquote(re.sub(r"^file:(//)?", "", address))
    host = match[0] if (match := _HOST.match(address)) else ""
    path, at, ref = address.removeprefix(host).rpartition("@")
    if at:
        return host + path, ref or "HEAD"
    return address, "HEAD" if host or place.startswith("git+") else ""
