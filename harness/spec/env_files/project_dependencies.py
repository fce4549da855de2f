"""A pyproject.toml as an environment: the project's dependencies, without the project."""

from collections.abc import Mapping
from pathlib import Path

from packaging.requirements import Requirement as Pep508
from packaging.utils import canonicalize_name

from harness.errors import InputError
from harness.frameworks.packages import PUBLIC_PACKAGES
from harness.spec.env_files.direct_urls import add_direct
from harness.spec.env_files.listing import Listing, mistakes_at
from harness.spec.env_files.markers import targets
from harness.spec.env_files.notes import OTHER_INDEX, PART_OF_THE_PROJECT
from harness.spec.env_files.pyproject import pyproject_of
from harness.spec.requirements import parse_requirement


def read_dependencies(tables: Mapping[str, object], path: Path) -> Listing:
    """The dependencies that every install of the project gets."""
    project = pyproject_of(tables, path)
    if "dependencies" in project.dynamic or not project.dependencies:
        raise InputError(
            f"{path}: this pyproject.toml does not list the project's dependencies. "
            "Give its requirements file or lock, or install the project with --project"
        )
    listing = Listing(is_direct_only=True, requires_python=project.requires_python)
    if project.default_index:
        listing.replace_pypi(project.default_index)
    with mistakes_at(f"{path}: this pyproject.toml cannot be used"):
        targets(project.requires_python)
        for text in project.dependencies:
            name = canonicalize_name(Pep508(text).name)
            source = project.sources.get(name)
            if Pep508(text).url:
                add_direct(listing, text, path.parent)
            elif source is None or (source.kind == "index" and name in PUBLIC_PACKAGES):
                listing.add(parse_requirement(text))
            elif source.kind == "index":
                listing.withhold(name, OTHER_INDEX)
            else:
                listing.withhold(name)
        listing.constraints = [parse_requirement(text) for text in project.constraints]
    others = [f"the extra {name}" for name in project.extras]
    others += [f"the group {name}" for name in project.groups]
    for what in ("the project itself", *others):
        listing.leave_out(what, PART_OF_THE_PROJECT)
    if project.name:
        listing.withheld.add(project.name)
    return listing
