"""The files and folders that never come along with a script, whatever asks for them."""

import os
import re
from enum import Enum
from pathlib import Path

# A larger file is not searched for a key, unless it is a notebook, whose outputs make it large.
MAX_SECRET_BYTES = 20_000

_TOOLS_FOLDERS = {".git", ".hg", ".svn", ".bzr", "__pycache__", "node_modules", "__MACOSX"}
_TOOLS_FOLDERS |= {".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".nox", ".tox"}
_SECRET_FOLDERS = {".ssh", ".aws", ".gnupg", ".kube", ".docker", "secrets", "credentials"}
# `tokens.txt` and `tokenizer.json` are a model's vocabulary, and no secret.
# These are compiled at their first use, which a script with no neighbour never comes to.
_SECRET_NAME = (
    r"(?i)\.env(\..*|rc)?|[._]netrc|\.(pypirc|npmrc|pgpass|git-credentials)|kaggle\.json"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|.*\.(env|pem|key|p12|pfx|jks|kdbx|ppk|token|secret)"
    r"|(.*[._-])?(secrets?|credentials|api_?keys?)\.py|tokens\.json"
    r"|(.*[._-])?(secrets?|credentials?|creds|token|passwords?|(api|access|private)[_-]?keys?)"
    r"(\.(txt|json|ya?ml|toml|ini|cfg|conf|csv|pickle))?"
    r"|(client[_-]secret|service[_-]?account).*\.json"
)
_SECRET_TEXT = (
    rb"-----BEGIN [A-Z ]*PRIVATE KEY|aws_secret_access_key\s*=|\bAKIA[A-Z0-9]{16}\b"
    rb"|\b(?:gh[pousr]_|hf_)[A-Za-z0-9]{30,}|\b(?:github_pat_|glpat-|xox[abprs]-)[\w-]{20,}"
    rb"|\bsk-(?:[A-Za-z0-9]{32}|(?:proj|ant)-[\w-]{32})|\bAIza[\w-]{35}"
)
_HEADER = re.compile(rb"(?m)^(\xef\xbb\xbf)?# /// script\s*$")
_SHARED_NAMES = ("Downloads", "Desktop", "Documents")


class Reason(Enum):
    """Why a file stays behind, in the words that follow its name."""

    SECRET = "may hold a secret"
    ENVIRONMENT = "a virtual environment"
    HIDDEN = "hidden"
    LINK = "a link that leads out of its folder"
    OUTSIDE = "outside its folder"
    REPRO = "another repro"
    TOO_LARGE = "past the size limit"
    TOO_MANY = "too many files"
    SHARED = "its folder is a general one, such as your home"
    SETTINGS = "settings of pytest, which the header's `files` can bring"
    IGNORED = "ignored by git, and not named in the code"
    OUTPUT = "taken for a log or a tool's output"
    UNREADABLE = "not readable"
    # Version control, caches and our own output. No script misses these, so they are not named.
    TOOLS = ""


def exclusion(path: Path, *, is_folder: bool) -> Reason | None:
    """Why this file or folder stays behind, apart from where it lies. None if it may come."""
    if not is_folder:
        name = re.sub(r"(~|\.(bak|backup|old|orig|save))$", "", path.name)
        return Reason.SECRET if re.fullmatch(_SECRET_NAME, name) else None
    if os.path.exists(path / "pyvenv.cfg") or os.path.isdir(path / "conda-meta"):
        return Reason.ENVIRONMENT
    if path.name in _TOOLS_FOLDERS or os.path.exists(path / "CACHEDIR.TAG") or _is_our_cache(path):
        return Reason.TOOLS
    return Reason.SECRET if path.name.lower() in _SECRET_FOLDERS else None


def holds_secret(name: str, data: bytes) -> bool:
    """Whether a small file or a notebook holds a private key or a well-known kind of token."""
    is_searched = len(data) <= MAX_SECRET_BYTES or name.endswith(".ipynb")
    return is_searched and bool(re.search(_SECRET_TEXT, data))


def is_repro(path: Path) -> bool:
    """Whether a file is a script with a header, and so an experiment of its own."""
    if path.suffix != ".py" or not os.path.isfile(path):
        return False
    try:
        with path.open("rb") as file:
            return bool(_HEADER.search(file.read(20_000)))
    except OSError:
        return False


def is_shared(folder: Path) -> bool:
    """Whether a folder holds all sorts of files, so that lying beside a script means nothing."""
    general = ("~", "/tmp", "/var/tmp", os.environ.get("TMPDIR") or "/")
    places = [Path(os.path.realpath(os.path.expanduser(place))) for place in general]
    return folder.name in _SHARED_NAMES or any(place.is_relative_to(folder) for place in places)


def _is_our_cache(folder: Path) -> bool:
    cache = os.environ.get("REPRO_MATRIX_CACHE")
    return bool(cache) and os.path.realpath(os.path.expanduser(cache or "")) == str(folder)
