"""Environment markers, evaluated for a Python and a platform that need not be this process's."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from packaging.markers import Marker, UndefinedEnvironmentName
from packaging.specifiers import SpecifierSet

# sys_platform, platform_system and platform_machine, on each platform that cells run on.
_PLATFORMS = {
    "linux-x86_64": ("linux", "Linux", "x86_64"),
    "linux-aarch64": ("linux", "Linux", "aarch64"),
    "macos-x86_64": ("darwin", "Darwin", "x86_64"),
    "macos-arm64": ("darwin", "Darwin", "arm64"),
}
_MINORS = range(6, 20)


class Target(NamedTuple):
    """A Python, such as `3.11`, on a platform, such as `linux-x86_64`."""

    python: str
    platform: str


def allows_python(specifier: str, python: str) -> bool:
    """Whether a `requires-python` allows some release of a Python such as `3.11`."""
    allowed = SpecifierSet(specifier)
    own = [
        one.version.removesuffix(".*") for one in allowed if one.version.startswith(f"{python}.")
    ]
    return any(version in allowed for version in (f"{python}.0", f"{python}.99", *own))


def targets(requires_python: str) -> list[Target]:
    """Every target that a lock for these Pythons covers. Raises ValueError if there is none."""
    pythons = [f"3.{minor}" for minor in _MINORS if allows_python(requires_python, f"3.{minor}")]
    if not pythons:
        raise ValueError(f"no Python from 3.6 up fits {requires_python}")
    return [Target(python, platform) for platform in _PLATFORMS for python in pythons]


@lru_cache(maxsize=65536)
def holds(marker: str, target: Target, groups: frozenset[str] = frozenset()) -> bool:
    """Whether a marker holds, with no extra and with these groups. Raises ValueError."""
    if not marker:
        return True
    platform, system, machine = _PLATFORMS.get(target.platform, ("", "", ""))
    full_version = f"{target.python}.99"
    facts = {
        **dict.fromkeys(("python_full_version", "implementation_version"), full_version),
        "python_version": target.python,
        "implementation_name": "cpython",
        "platform_python_implementation": "CPython",
        "os_name": "posix",
        "sys_platform": platform,
        "platform_system": system,
        "platform_machine": machine,
        "extra": "",
    }
    try:
        return _parsed(marker).evaluate({**facts, "dependency_groups": groups}, "lock_file")
    except (ValueError, UndefinedEnvironmentName):
        raise ValueError(f"{marker!r} is not an environment marker") from None


_parsed = lru_cache(maxsize=4096)(Marker)


def marker_for(chosen: Collection[Target], every: Iterable[Target]) -> str:
    """A marker that holds for the chosen targets and none of the others. Empty if all are."""
    every = list(every)
    pythons = list(dict.fromkeys(target.python for target in every))
    clauses = {
        platform: _python_clause([p for p in pythons if (p, platform) in chosen], pythons)
        for platform in _PLATFORMS
    }
    if len(set(clauses.values())) == 1:
        return clauses.popitem()[1] or ""
    return " or ".join(
        f'sys_platform == "{_PLATFORMS[platform][0]}" and '
        f'platform_machine == "{_PLATFORMS[platform][2]}"' + (clause and f" and ({clause})")
        for platform, clause in clauses.items()
        if clause is not None
    )


def _python_clause(chosen: list[str], every: list[str]) -> str | None:
    """The part of a marker that picks these Pythons: empty for all of them, and None for none."""
    if not chosen or chosen == every:
        return "" if chosen else None
    if chosen == every[-len(chosen) :]:
        return f'python_version >= "{chosen[0]}"'
    return " or ".join(f'python_version == "{python}"' for python in chosen)
