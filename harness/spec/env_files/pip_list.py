"""The output of `pip list` and `uv pip list`, in columns or as JSON."""

import re
from collections.abc import Iterable
from pathlib import Path

from packaging.version import InvalidVersion, Version
from pydantic import Field

from harness.spec.env_files.installed import is_placeholder, set_machine_apart
from harness.spec.env_files.listing import Listing, mistakes_at
from harness.spec.env_files.toml_text import ForeignTable, checked
from harness.spec.requirements import parse_requirement

HEADING = re.compile(r"^[ \t]*package[ \t]+version\b.*$", re.IGNORECASE | re.MULTILINE)
# The rule under the heading, pip's own remarks, and the next prompt of a pasted terminal.
_NOT_A_ROW = re.compile(
    r"[-\s]*$|\[notice\]|(warning|deprecation|note):|you (are|should) |#|.*\$$", re.I
)


class _Row(ForeignTable):
    name: str
    version: str
    editable: str = Field("", alias="editable_project_location")


def read_pip_list(text: str, path: Path) -> Listing:
    """What the columns list. Whatever stands above their heading is skipped."""
    listing = Listing(gaps="fill")
    lines = enumerate(text.split("\n"), 1)
    heading = next(line.lower() for _, line in lines if HEADING.match(line))
    for number, line in lines:
        if _NOT_A_ROW.match(line.strip()):
            continue
        with mistakes_at(f"{path}:{number}"):
            name, *rest = line.split()
            if not rest or not rest[0][0].isdigit():
                raise ValueError("a row of `pip list` has a name and a version: mend or remove it")
            _add(listing, name, rest[0], is_editable=_is_editable(heading, rest[1:]))
    set_machine_apart(listing)
    return listing


def read_pip_json(rows: Iterable[object], path: Path) -> Listing:
    """What `pip list --format=json` lists."""
    listing = Listing(gaps="fill")
    for row in (checked(_Row, row, path, "`pip list --format=json`") for row in rows):
        with mistakes_at(path):
            _add(listing, row.name, row.version, is_editable=bool(row.editable))
    set_machine_apart(listing)
    return listing


def _is_editable(heading: str, cells: list[str]) -> bool:
    """Whether a row has a path of its own. With -v, every row has one in site-packages."""
    paths = [cell for cell in cells if re.search(r"[/\\]", cell)]
    if "installer" in heading:
        return bool(paths) and not paths[0].lower().endswith("-packages")
    return bool(paths)


def _add(listing: Listing, name: str, version: str, *, is_editable: bool) -> None:
    # An upgrade that was cut short leaves a folder such as ~umpy, which pip lists as -umpy.
    if name.startswith(("-", "~")):
        listing.leave_out(name, "left by a broken install")
        return
    try:
        requirement = parse_requirement(f"{name}=={Version(version)}")
    except InvalidVersion:
        # Such as Ubuntu's 0.23ubuntu1, which `pip freeze` writes like this.
        requirement = parse_requirement(f"{name}==={version}")
    if is_editable:
        listing.withhold(requirement.name)
    elif is_placeholder(requirement):
        listing.leave_out(f"{name.lower()}=={version}", "it installs nothing")
    else:
        listing.add(requirement)
