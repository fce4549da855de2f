"""Recognising a file's format, by its contents where they tell, and reading it."""

import json
import re
from pathlib import Path

from harness.errors import InputError
from harness.spec.env_files import conda_list, conda_yaml, pip_list
from harness.spec.env_files.listing import Listing
from harness.spec.env_files.pip_requirements import read_requirements
from harness.spec.env_files.pipfile_lock import read_pipfile_lock
from harness.spec.env_files.poetry_lock import read_poetry_lock
from harness.spec.env_files.project_dependencies import read_dependencies
from harness.spec.env_files.pylock_toml import read_pylock_toml
from harness.spec.env_files.toml_text import parse_toml
from harness.spec.env_files.uv_lock import read_uv_lock
from harness.spec.user_files import MAX_FILE_BYTES, read_text

# A lock has the URL and the hash of every wheel for every platform.
MAX_LOCK_BYTES = 20_000_000

# Files that are not read, by name: what each is, and what to give in its place.
_UNREAD = {
    r"pipfile": ("Pipenv's Pipfile", "its Pipfile.lock"),
    r"setup\.(py|cfg)": ("a setuptools project", "its folder to --project"),
    r"pdm\.lock": ("PDM's lock", "the output of `pdm export`"),
    r"pixi\.(lock|toml)": ("pixi's file", "the output of `pip list` in that environment"),
    r".*conda-lock\.ya?ml": ("conda-lock's file", "the output of `conda list --export`"),
    r"dockerfile.*|.*\.dockerfile": ("a Dockerfile", "the built image, as image:NAME"),
    r".*\.ipynb": ("a notebook", "the output of `pip freeze` in its kernel"),
}
_TOML_TABLE = re.compile(r"^[ \t]*\[\[?[\w.\"-]+\]\]?[ \t]*$", re.MULTILINE)
_JSON_START = re.compile(r"\s*(\{|\[\s*[{\]])")


def read_listing(path: Path) -> Listing:
    """What a file of any of the formats lists. Raises InputError."""
    name = path.name.lower()
    for pattern, (what, instead) in _UNREAD.items():
        if re.fullmatch(pattern, name):
            raise InputError(f"{path}: this is {what}, which is not read. Give {instead}")
    is_lock = name.endswith((".lock", ".toml"))
    # Text from a web page or a chat has no-break spaces.
    text = read_text(path, MAX_LOCK_BYTES if is_lock else MAX_FILE_BYTES).replace("\xa0", " ")
    listing = _read(text, path, name)
    if not (listing.requirements or listing.private):
        notes = "".join(f"; {note}" for note in listing.terms().all_notes)
        raise InputError(f"{path}: there are no requirements in this file{notes}")
    return listing


def _read(text: str, path: Path, name: str) -> Listing:
    if name.endswith((".yml", ".yaml")):
        return conda_yaml.read_conda_yaml(text, path)
    if name.endswith(".json") or _JSON_START.match(text):
        return _read_json(text, path)
    if name.endswith(".toml") or name in ("uv.lock", "poetry.lock") or _TOML_TABLE.search(text):
        return _read_toml(text, path, name)
    if conda_yaml.SIGN.search(text):
        return conda_yaml.read_conda_yaml(text, path)
    if conda_list.SIGN.search(text):
        return conda_list.read_conda_list(text, path)
    if pip_list.HEADING.search(text):
        return pip_list.read_pip_list(text, path)
    return read_requirements(text, path)


def _read_toml(text: str, path: Path, name: str) -> Listing:
    tables = parse_toml(text, path)
    if "lock-version" in tables or name.startswith("pylock."):
        return read_pylock_toml(tables, path)
    if "version" in tables or name == "uv.lock":
        return read_uv_lock(tables, path)
    if "package" in tables or name == "poetry.lock":
        return read_poetry_lock(tables, path)
    return read_dependencies(tables, path)


def _read_json(text: str, path: Path) -> Listing:
    try:
        # pip's notices may follow it.
        data, _ = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if isinstance(data, dict) and "_meta" in data:
        return read_pipfile_lock(data, path)
    # mamba puts the list in a table.
    data = data.get("packages") if isinstance(data, dict) else data
    if not isinstance(data, list):
        raise InputError(
            f"{path}: this JSON is not a Pipfile.lock, or from `pip list` or `conda list`. "
            "Give the output of `pip freeze`"
        )
    if data and isinstance(data[0], dict) and "build_string" in data[0]:
        return conda_list.read_conda_json(data, path)
    return pip_list.read_pip_json(data, path)
