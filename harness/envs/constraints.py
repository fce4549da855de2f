"""A file's constraints, joined to the requirements whose releases we pick ourselves.

uv applies them to the rest, but it would not know that one on a package also binds its CPU build.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from harness.errors import Unavailable
from harness.spec.requirements import Requirement


def constrained(
    requirements: Iterable[Requirement], bounds: Sequence[Requirement], *, yielding: bool = False
) -> list[Requirement]:
    """Each requirement within its bounds. If `yielding`, a bound replaces a pin that is outside."""
    found = []
    for one in requirements:
        for bound in bounds:
            if bound.family == one.family and bound.specifier and not bound.marker:
                one = _within(one, bound, yielding=yielding)
        found.append(one)
    return found


def _within(one: Requirement, bound: Requirement, *, yielding: bool) -> Requirement:
    if one.channel or (one.exact and bound.allows(one.exact)):
        return one
    if bound.exact and one.allows(bound.exact):
        return replace(one, specifier=bound.specifier)
    if not (one.exact or bound.exact):
        return replace(one, specifier=",".join(filter(None, [one.specifier, bound.specifier])))
    if yielding:
        return replace(one, specifier=bound.specifier)
    raise Unavailable(f"the file asks for {one}, which its constraint {bound} rules out")
