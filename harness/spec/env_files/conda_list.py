"""The output of `conda list` and of mamba's: in columns, with --export, --explicit or --json."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from pydantic import Field

from harness.spec.env_files.conda_packages import CondaPackage, add_conda_package, parse_match_spec
from harness.spec.env_files.installed import set_machine_apart
from harness.spec.env_files.listing import Listing, mistakes_at
from harness.spec.env_files.toml_text import ForeignTable, checked

SIGN = re.compile(
    r"""^[ \t]*(
        [# \t]*name[ \t]+version[ \t]+build\b    # the heading of its columns
        | @explicit\b | https?://\S+\.conda(\#\S+)?[ \t]*$ # --explicit, which mamba does not mark
        | [\w.-]+=[\w.+!]+=[\w.<>]+[ \t]*$       # --export
    )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NOT_A_ROW = re.compile(r"[-─\s]*$|#|@explicit|list of packages|name\s+version|.*conda list", re.I)
_ARCHIVE = re.compile(r"(.*)/[^/]+/([^/]+)-([^/-]+)-([^/-]+)\.(?:conda|tar\.bz2)(?:#.*)?", re.I)


class _Row(ForeignTable):
    name: str
    version: str
    build: str = Field(alias="build_string")
    channel: str = ""


def read_conda_list(text: str, path: Path) -> Listing:
    """What any of the three texts lists."""
    listing = Listing(gaps="fill")
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not _NOT_A_ROW.match(line):
            with mistakes_at(f"{path}:{number}"):
                add_conda_package(listing, _package(re.sub(r"\s+#.*", "", line)))
    if re.search(r"^\s*(https?|file)://", text, re.IGNORECASE | re.MULTILINE):
        listing.notes.append("`conda list --explicit` omits what pip installed; --export has it")
    set_machine_apart(listing)
    return listing


def read_conda_json(rows: Iterable[object], path: Path) -> Listing:
    """What `conda list --json` lists."""
    listing = Listing(gaps="fill")
    for row in (checked(_Row, row, path, "`conda list --json`") for row in rows):
        with mistakes_at(path):
            package = CondaPackage(row.name.lower(), f"=={row.version}", row.build, row.channel)
            add_conda_package(listing, package)
    set_machine_apart(listing)
    return listing


def _package(line: str) -> CondaPackage:
    if archive := _ARCHIVE.fullmatch(unquote(line)):
        channel, name, version, build = archive.groups()
    elif len(cells := line.split()) in (3, 4):
        name, version, build, channel = (*cells, "")[:4]
    else:
        return parse_match_spec(line)
    return CondaPackage(name.lower(), f"=={version}", build, channel)
