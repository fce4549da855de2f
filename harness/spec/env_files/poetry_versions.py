"""Poetry's version constraints, such as `^2.15` and `~3.4`, in the standard's syntax."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

_CLAUSE = re.compile(r"(?:(\^|~=?|[<>]=?|!=|={1,3})\s*)?([^\s,]+)")


def specifier(constraint: str) -> str:
    """A constraint as a specifier. Raises ValueError if it is not one.

    A specifier cannot say "or", so the last alternative is taken: by custom it is the newest.
    """
    return alternatives(constraint)[-1]


def alternatives(constraint: str) -> list[str]:
    """A specifier for each alternative in `a || b`. Raises ValueError."""
    try:
        found = [
            ",".join(text for clause in _CLAUSE.findall(part) for text in _standard(*clause))
            for part in re.split(r"\|\|?", constraint)
        ]
        for text in found:
            SpecifierSet(text)
    except (InvalidSpecifier, InvalidVersion):
        raise ValueError(f"{constraint!r} is not a version constraint, such as ^2.15") from None
    return found


def python_marker(constraint: str) -> str:
    """A constraint on Python as an environment marker, or "" if it allows any."""
    options = [
        " and ".join(
            f"{'python_full_version' if one.version.count('.') > 1 else 'python_version'} "
            f'{one.operator} "{one.version}"'
            for one in sorted(SpecifierSet(text), key=str)
        )
        for text in alternatives(constraint)
    ]
    return " or ".join(options) if all(options) else ""


def _standard(operator: str, text: str) -> list[str]:
    if text == "*":
        return []
    if operator not in ("^", "~"):
        return [("==" if operator in ("", "=") else operator) + text]
    release = Version(text).release
    if operator == "~":
        last = min(1, len(release) - 1)
    else:
        last = next((i for i, part in enumerate(release) if part), len(release) - 1)
    limit = (*release[:last], release[last] + 1)
    return [f">={text}", f"<{'.'.join(map(str, limit))}"]
