"""conda's environment.yml, typed by hand or from `conda env export`."""

import re
from pathlib import Path

from harness.errors import InputError
from harness.spec.env_files.conda_packages import add_conda_package, parse_match_spec
from harness.spec.env_files.installed import set_machine_apart
from harness.spec.env_files.listing import Listing, mistakes_at
from harness.spec.env_files.pip_requirements import add_lines
from harness.spec.yaml_text import parse_yaml

SIGN = re.compile(r"^[ \t]*[\"']?dependencies[\"']?[ \t]*:", re.IGNORECASE | re.MULTILINE)


def read_conda_yaml(text: str, path: Path) -> Listing:
    """What its `dependencies` list, with their `pip` section."""
    document = parse_yaml(text, path)
    tables = document.data if isinstance(document.data, dict) else {}
    keys = {key.lower(): key for key in tables}
    key = keys.get("dependencies", "")
    if not isinstance(entries := tables.get(key), list):
        raise InputError(
            f"{path}: conda's environment.yml lists its packages under `dependencies:`, each after "
            "a dash. A matrix goes after --matrix"
        )
    listing, from_pip = Listing(), Listing()
    for position, entry in enumerate(entries):
        with mistakes_at(f"{path}:{document.line_of((key, position))}"):
            if isinstance(entry, str):
                package = parse_match_spec(entry)
                add_conda_package(listing, package)
                if package.build and package.name == "python":
                    # Only an export names Python's build.
                    listing.gaps = "fill"
                continue
            section, lines = _pip_section(entry)
        numbers = (document.line_of((key, position, section, i)) for i in range(len(lines)))
        add_lines(from_pip, zip(numbers, lines, strict=True), path)
    if "variables" in keys:
        listing.leave_out("variables", "put NAME=VALUE after the file in --env")
    listing = _with_pip(listing, from_pip)
    set_machine_apart(listing)
    return listing


def _pip_section(entry: object) -> tuple[str, list[str]]:
    """The key and the lines of a `pip:` entry. Raises ValueError if it is anything else."""
    if isinstance(entry, dict) and [key.lower() for key in entry] == ["pip"]:
        [(key, lines)] = entry.items()
        if isinstance(lines or [], list) and all(isinstance(line, str) for line in lines):
            return key, [line.strip() for line in lines]
    raise ValueError("in environment.yml, a dependency is a package, or `pip:` with a list of them")


def _with_pip(conda: Listing, pip: Listing) -> Listing:
    """Both parts together. pip runs last, so where both pin a package its pin wins."""
    replaced = {one.family for one in pip.requirements if one.specifier} | pip.withheld
    kept = [one for one in conda.requirements if one.family not in replaced]
    named = {one.family for one in kept}
    pip.requirements = [*kept, *(one for one in pip.requirements if one.family not in named)]
    pip.optional |= conda.optional & {one.name for one in kept}
    pip.withheld |= conda.withheld
    for reason, names in conda.left_out.items():
        pip.left_out.setdefault(reason, []).extend(names)
    pip.python, pip.requires_python = conda.python or pip.python, conda.requires_python
    pip.gaps = conda.gaps
    return pip
