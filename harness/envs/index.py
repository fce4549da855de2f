"""Releases, their dates and their wheels, read from the index."""

import os
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import requests
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version
from pypi_simple import (
    PYPI_SIMPLE_ENDPOINT,
    DistributionPackage,
    Link,
    NoSuchProjectError,
    ProjectPage,
    PyPISimple,
    parse_links_stream,
)
from requests.exceptions import SSLError
from urllib3.util import Retry

from harness.envs.once import Once
from harness.envs.platforms import PYTHONS, pythons_served
from harness.envs.release import IndexDown, Release, Unreachable
from harness.envs.settings import IndexSettings

# To connect, and then to wait for data. Each request is tried three times.
TIMEOUT_SECONDS = (3, 30)


class Index:
    """The user's package indexes and find-links. Each package is asked about once."""

    def __init__(self, settings: IndexSettings, platform: str) -> None:
        self._settings = settings
        self._platform = platform
        self._listings: Once[list[Release]] = Once(remember=IndexDown)

    def releases(self, name: str) -> list[Release]:
        """A package's releases in version order, or none if it is unknown. Raises IndexDown."""
        return self._listings.get(name, lambda: self._read(name))

    def _read(self, name: str) -> list[Release]:
        try:
            return _releases(name, self._files(name), self._platform)
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else "an error"
            raise IndexDown(f"the package index answered {status} when asked for {name}") from None
        except (OSError, ValueError) as error:
            # A certificate that is refused here may still satisfy uv.
            silent = isinstance(error, requests.ConnectionError) and not isinstance(error, SSLError)
            kind = Unreachable if silent else IndexDown
            raise kind(f"the package index cannot be reached ({type(error).__name__})") from None

    def _files(self, name: str) -> list[DistributionPackage]:
        settings = self._settings
        indexes = (*settings.extra, settings.default or PYPI_SIMPLE_ENDPOINT)
        files: list[DistributionPackage] = []
        with requests.Session() as session:
            retry = Retry(2, backoff_factor=0.2, status_forcelist=(502, 503), raise_on_status=False)
            for scheme in ("http://", "https://"):
                session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
            session.verify = settings.certificates or True
            for url in () if settings.no_index else indexes:
                files += _project_files(session, url, name)
                if files and not settings.pooled:
                    break
            for url in settings.find_links:
                files += map(DistributionPackage.from_link, _flat_links(session, url))
        return files


def _local(url: str) -> Path | None:
    return Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None


def _project_files(session: requests.Session, url: str, name: str) -> list[DistributionPackage]:
    if folder := _local(url):
        page = folder / name / "index.html"
        return ProjectPage.from_html(name, page.read_bytes()).packages if page.exists() else []
    try:
        return PyPISimple(url, session=session).get_project_page(name, TIMEOUT_SECONDS).packages
    except NoSuchProjectError:
        return []


def _flat_links(session: requests.Session, url: str) -> list[Link]:
    """The files of a find-links page or folder."""
    if (path := _local(url)) is None:
        response = session.get(url, timeout=TIMEOUT_SECONDS)
        response.raise_for_status()
        return list(parse_links_stream([response.text], base_url=url))
    if path.is_file():
        return list(parse_links_stream([path.read_bytes()]))
    return [Link(text=name, url=name, attrs={}) for name in os.listdir(path) if path.is_dir()]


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
