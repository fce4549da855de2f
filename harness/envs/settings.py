"""Where packages come from: the user's uv settings, else their pip settings."""

import configparser
import os
import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from harness.errors import InputError
from harness.files import digest

_URL = re.compile(r"\b(?:https?|file)://(?:[^\s/]*@)?[^\s`'\")]+")


@dataclass(frozen=True)
class IndexSettings:
    """The package indexes, find-links and certificates to use. URLs may hold credentials."""

    # None leaves the choice to uv and to the index client.
    default: str | None = None
    extra: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    # pip takes the best version from any index; uv stays with the first that has the package.
    pooled: bool = False
    certificates: str | None = None

    @property
    def digest(self) -> str:
        """A hash of where packages come from, which a change of password does not move."""
        sources = (self.default or "", *self.extra, *self.find_links)
        return digest([re.sub(r"//[^/]*@", "//", url) for url in sources] + [self.no_index])

    def for_uv(self) -> dict[str, str]:
        """The settings as variables, which unlike arguments do not show credentials in `ps`."""
        variables = {
            "UV_DEFAULT_INDEX": self.default,
            "UV_INDEX": " ".join(self.extra),
            "UV_FIND_LINKS": ",".join(self.find_links),
            "UV_INDEX_STRATEGY": "unsafe-best-match" if self.pooled else None,
            "SSL_CERT_FILE": self.certificates,
        }
        return {name: value for name, value in variables.items() if value}


def without_urls(text: str) -> str:
    """Text with each URL replaced, since its user part, path or query may hold credentials."""
    return _URL.sub("<index>", text)


def read_settings() -> IndexSettings:
    """The settings that uv's variables and files give, or else pip's. Raises InputError."""
    uv, pip, env = _uv_config(), _pip_config(), os.environ
    entries = uv.get("index", [])
    defaults = [_with_login(e.get("name"), e["url"]) for e in entries if e.get("default")]
    default = env.get("UV_DEFAULT_INDEX") or env.get("UV_INDEX_URL")
    default = _named_url(default) if default else next(iter(defaults), uv.get("index-url"))
    extra = [
        *map(_named_url, f"{env.get('UV_INDEX', '')} {env.get('UV_EXTRA_INDEX_URL', '')}".split()),
        *(
            _with_login(entry.get("name"), entry["url"])
            for entry in entries
            if not (entry.get("default") or entry.get("explicit"))
        ),
        *uv.get("extra-index-url", []),
    ]
    pooled = "best-match" in env.get("UV_INDEX_STRATEGY", uv.get("index-strategy", ""))
    if not (default or extra):
        default, extra = pip.get("index-url"), pip.get("extra-index-url", "").split()
        pooled = bool(extra)
    links = [*env.get("UV_FIND_LINKS", "").split(","), *uv.get("find-links", [])]
    links += pip.get("find-links", "").split()
    return IndexSettings(
        default=default and _absolute(default),
        extra=tuple(map(_absolute, extra)),
        find_links=tuple(
            _absolute(link)
            for link in dict.fromkeys(links)
            if "://" in link or os.path.exists(os.path.expanduser(link))
        ),
        no_index=str(env.get("UV_NO_INDEX", uv.get("no-index", pip.get("no-index")))).lower()
        in ("1", "true", "yes"),
        pooled=pooled,
        certificates=env.get("SSL_CERT_FILE") or pip.get("cert") or env.get("REQUESTS_CA_BUNDLE"),
    )


def _absolute(location: str) -> str:
    return location if "://" in location else Path(location).expanduser().absolute().as_uri()


def _named_url(text: str) -> str:
    """The URL in uv's `NAME=URL`, with that index's login."""
    match = re.fullmatch(r"([\w.-]+)=(.*)", text)
    return _with_login(match[1], match[2]) if match else text


def _with_login(name: str | None, url: str) -> str:
    """A URL with the login that `UV_INDEX_<NAME>_USERNAME` and `_PASSWORD` give."""
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", name or "").upper()
    user, password = (os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@"
    return url.replace("://", f"://{login}", 1) if name and (user or password) else url


def _user_config() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _uv_config() -> dict[str, Any]:
    if os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true"):
        return {}
    paths = [Path("/etc/uv/uv.toml"), _user_config() / "uv" / "uv.toml"]
    paths += [Path("pyproject.toml"), Path("uv.toml")]
    if named := os.environ.get("UV_CONFIG_FILE"):
        paths = [Path(named)]
    config: dict[str, Any] = {}
    for path in filter(os.path.isfile, paths):
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: cannot read the index settings: {error}") from None
        if path.name == "pyproject.toml":
            table = table.get("tool", {}).get("uv", {})
        config |= table | table.get("pip", {})
    return config


def _pip_config() -> dict[str, str]:
    named = os.environ.get("PIP_CONFIG_FILE", "")
    paths = [Path("/etc/xdg/pip/pip.conf"), Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf"]
    paths += [Path.home() / "Library/Application Support/pip/pip.conf"]
    paths += [_user_config() / "pip" / "pip.conf", Path(sys.prefix, "pip.conf"), Path(named)]
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read([] if named == os.devnull else paths, encoding="utf-8")
    except (configparser.Error, ValueError) as error:
        raise InputError(f"cannot read pip's settings: {without_urls(str(error))}") from None
    items = [
        item for s in ("global", "install") if parser.has_section(s) for item in parser.items(s)
    ]
    items += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.lower().replace("_", "-"): value for key, value in items}
