"""The order of releases, and which cell ran the newest."""

import re
from collections.abc import Iterable
from functools import lru_cache

from packaging.version import InvalidVersion, Version

from harness.judge.result import Result
from harness.spec.environment import TODAY, Environment


@lru_cache(maxsize=1024)
def version_order(text: str | None) -> tuple[bool, Version]:
    """A sort key: whether the version is unknown, and then the version.

    Unknown versions go last, since they are mostly a `latest` that could not be resolved.
    """
    try:
        return False, Version(text or "")
    except InvalidVersion:
        return True, Version("0")


def name_order(name: str) -> list[str]:
    """A sort key that puts `keras-3.9.0` before `keras-3.10.0`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def minors_between(old: Version, new: Version, joiner: str) -> str:
    """The minor versions that lie between two, as a range with `joiner`. Empty if none does.

    Only the index knows which patch releases exist.
    """
    first, last = old.minor + 1 if old.major == new.major else 0, new.minor - 1
    if first > last:
        return ""
    return f"{new.major}.{first}" + f"{joiner}{new.major}.{last}" * (first < last)


def cell_on_newest_release(results: Iterable[Result], package: str) -> Result | None:
    """The last cell that is known to have the package's newest release, if there is one.

    Such a cell asked for `latest`, and no other cell has a later final release.
    """
    finals = []
    for result in results:
        unknown, version = version_order(result.packages.get(package))
        if not unknown and not version.is_prerelease:
            finals.append((version, result))
    highest = max((version for version, _ in finals), default=None)
    candidates = (result for version, result in reversed(finals) if version == highest)
    return next((r for r in candidates if _asks_for_latest(r.cell.environment, package)), None)


def _asks_for_latest(environment: Environment, package: str) -> bool:
    """Whether it asks for `latest`, with no date or Python that could hold the package back."""
    if environment.as_of not in (None, TODAY) or environment.python:
        return False
    return any(
        requirement.family == package and requirement.channel == "latest"
        for requirement in environment.parsed_requirements
    )
