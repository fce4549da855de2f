"""Releases, their dates and their wheels, read from the index."""

import os
from base64 import b64encode
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version
from pypi_simple import (
    ACCEPT_JSON_PREFERRED,
    DistributionPackage,
    Link,
    ProjectPage,
    RepositoryPage,
    UnsupportedRepoVersionError,
)
from requests.exceptions import SSLError

from harness.envs.certificates import certificates_in
from harness.envs.logins import Login, find_login
from harness.envs.once import Once
from harness.envs.outages import LOGIN, PROXY_LOGIN, explain, unreachable
from harness.envs.platforms import PYTHONS, pythons_served
from harness.envs.release import IndexDown, Release, Unreachable
from harness.envs.settings import IndexSettings, without_login
from harness.envs.transport import Transport
from harness.frameworks.indexes import NOT_FOUND_STATUSES


class Index:
    """The user's package indexes and find-links. Each package is asked about once."""

    def __init__(self, settings: IndexSettings, platform: str) -> None:
        self._settings = settings
        self._platform = platform
        self._transport = Transport(settings)
        self._logins: Once[Login | None] = Once()
        self._listings: Once[list[Release]] = Once(remember=IndexDown)

    def releases(self, name: str) -> list[Release]:
        """A package's releases in version order, or none if it is unknown. Raises IndexDown."""
        return self._listings.get(name, lambda: self._read(name))

    def _read(self, name: str) -> list[Release]:
        try:
            return _releases(name, self._files(name), self._platform)
        except requests.HTTPError as error:
            raise IndexDown(_refusal(error, name)) from None
        except (OSError, ValueError, UnsupportedRepoVersionError) as error:
            raise self._outage(error) from None

    def _outage(self, error: Exception) -> IndexDown:
        """An error in our own words, since those of requests may show a URL."""
        cause = explain(repr(error))
        message = f"the package index cannot be reached ({type(error).__name__})"
        message = unreachable(cause) if cause else message
        if isinstance(error, SSLError):
            empty = [path for path in self._settings.certificates if not certificates_in([path])]
            # A certificate that is refused here may still satisfy uv.
            return IndexDown(message + (f". {empty[0]} holds no PEM certificate" if empty else ""))
        return (Unreachable if isinstance(error, requests.ConnectionError) else IndexDown)(message)

    def _files(self, name: str) -> list[DistributionPackage]:
        settings = self._settings
        files: list[DistributionPackage] = []
        with self._transport.session() as session:
            for url in settings.searched:
                if settings.option(url, "format") == "flat":
                    flat = self._flat_files(session, url)
                    files += [f for f in flat if canonicalize_name(f.project or "") == name]
                else:
                    files += self._project_files(session, url, name)
                if files and not settings.pooled:
                    break
            for url in settings.find_links:
                files += self._flat_files(session, url)
        return files

    def _get(
        self, session: requests.Session, index: str, url: str, accept: str
    ) -> requests.Response:
        login = self._logins.get(index, lambda: find_login(index, self._settings))
        headers = {"Accept": accept}
        if login:
            # requests would encode it as Latin-1, and uv sends UTF-8.
            headers["Authorization"] = f"Basic {b64encode(':'.join(login).encode()).decode()}"
        return session.get(without_login(url), headers=headers)

    def _project_files(
        self, session: requests.Session, index: str, name: str
    ) -> list[DistributionPackage]:
        if folder := _local(index):
            if index == self._settings.default and not folder.is_dir():
                raise IndexDown(unreachable("it is not a URL, and there is no such folder"))
            page = folder / name / "index.html"
            return _linked_files(page.read_bytes()) if page.exists() else []
        parts = urlsplit(index)
        url = parts._replace(path=f"{parts.path.rstrip('/')}/{name}/").geturl()
        response = self._get(session, index, url, ACCEPT_JSON_PREFERRED)
        ignored = self._settings.option(index, "ignore-error-codes")
        ignored = ignored or NOT_FOUND_STATUSES.get(parts.hostname or "", ())
        if response.status_code in (404, *ignored):
            return []
        response.raise_for_status()
        if "html" in response.headers.get("Content-Type", "html"):
            return _linked_files(response.content)
        return ProjectPage.from_response(response, name).packages

    def _flat_files(self, session: requests.Session, url: str) -> list[DistributionPackage]:
        """The files of a find-links page or folder."""
        if (path := _local(url)) is None:
            response = self._get(session, url, url, "text/html")
            response.raise_for_status()
            return _linked_files(response.content)
        if path.is_file():
            return _linked_files(path.read_bytes())
        return [_file(Link(text=name, url=name, attrs={})) for name in os.listdir(path)]


def _refusal(error: requests.HTTPError, name: str) -> str:
    status = error.response.status_code if error.response is not None else "an error"
    if status == 407:
        return unreachable(PROXY_LOGIN)
    message = f"the package index answered {status} when asked for {name}"
    return f"{message}. {LOGIN}" if status in (401, 403) else message


def _local(url: str) -> Path | None:
    return Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None


def _linked_files(page: bytes) -> list[DistributionPackage]:
    return [_file(link) for link in RepositoryPage.from_html(page).links]


def _file(link: Link) -> DistributionPackage:
    """A link's file as uv reads it: named by its URL, and dated by `data-upload-time`."""
    name = url2pathname(urlsplit(link.url).path.rpartition("/")[2])
    file = DistributionPackage.from_link(Link(text=name, url=link.url, attrs=link.attrs))
    with suppress(ValueError):
        file.upload_time = datetime.fromisoformat(str(link.attrs.get("data-upload-time")))
    return file


def _releases(name: str, files: list[DistributionPackage], platform: str) -> list[Release]:
    # Keyed by public version, so a local build (2.13.0+cpu) shares its release's date.
    by_version: defaultdict[Version, list[tuple[DistributionPackage, set[str] | None]]]
    by_version = defaultdict(list)
    for file in files:
        try:
            if file.filename.endswith(".whl"):
                project, version, _, tags = parse_wheel_filename(file.filename)
                served = {python for tag in tags for python in pythons_served(tag, platform)}
            else:
                (project, version), served = parse_sdist_filename(file.filename), None
        except ValueError:
            continue
        if canonicalize_name(project) == name:
            by_version[Version(version.public)].append((file, served))
    return [_release(name, version, by_version[version]) for version in sorted(by_version)]


def _release(
    name: str, version: Version, files: list[tuple[DistributionPackage, set[str] | None]]
) -> Release:
    """One release, from its files and the Pythons that each serves (None for an sdist)."""
    # An sdist counts only where this platform has no wheel: big packages are too hard to build.
    wheels = [(file, served) for file, served in files if served]
    usable = wheels or [(file, set(PYTHONS)) for file, served in files if served is None]
    dates = [file.upload_time.date() for file, _ in files if file.upload_time]
    return Release(
        name=name,
        version=version,
        uploaded=min(dates, default=None),
        yanked=all(file.is_yanked for file, _ in files if file.upload_time or not dates),
        pythons=frozenset(p for file, served in usable for p in _allowed(served, file)),
        needs_building=not wheels,
    )


def _allowed(pythons: set[str], file: DistributionPackage) -> set[str]:
    """Those of the Pythons that the file's `Requires-Python` allows."""
    if not pythons or not file.requires_python:
        return pythons
    try:
        specifier = SpecifierSet(file.requires_python)
    except InvalidSpecifier:
        return pythons
    return {python for python in pythons if f"{python}.99" in specifier}
