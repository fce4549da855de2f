"""Checks the names in a profile against the scripts, which the matrix alone does not know."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.errors import InputError, closest, nearest
from harness.plan.scripts import Script
from harness.spec.header import split_header
from harness.spec.matrix import Matrix, Profile, matching
from harness.spec.user_files import read_text


class Unmatched(NamedTuple):
    """A pattern of a profile that fits none of the known names."""

    kind: str
    pattern: str
    known: set[str]


def check_profile(name: str, scripts: Sequence[Script], matrix: Matrix) -> None:
    """Refuse a mistyped repro or variant. A name that may be another script's is let through."""
    only_ours = all(script.in_matrix for script in scripts)
    for kind, pattern, known in unmatched_patterns(matrix.profile(name), scripts, matrix):
        if only_ours or closest(pattern, known):
            mistake = f"no {kind} is named {pattern!r}.{nearest(pattern, known)}"
            raise InputError(f"{matrix.path}: profiles.{name}: {mistake}")


def unmatched_patterns(
    profile: Profile, scripts: Sequence[Script], matrix: Matrix
) -> Iterator[Unmatched]:
    """The repros and variants of a profile that neither these scripts nor the matrix's have."""
    repros = {*matrix.scripts(), *(script.repro.name for script in scripts)}
    variants = {name for script in scripts for name in script.repro.variants}
    for rule in (profile, *profile.exclude):
        yield from (Unmatched("repro", p, repros) for p in rule.repros if not _fits(p, repros))
        if not all(_fits(pattern, variants) for pattern in rule.variants):
            variants |= _variants_in(matrix)
        for pattern in rule.variants:
            if not _fits(pattern, variants):
                yield Unmatched("variant", pattern, variants)


def _fits(pattern: str, names: set[str]) -> bool:
    return any(matching((pattern,), name) for name in names)


def _variants_in(matrix: Matrix) -> set[str]:
    """The variants of the matrix's repros. One that does not load is refused only when it runs."""
    names: set[str] = set()
    for path in matrix.scripts().values():
        with suppress(InputError):
            names.update(split_header(read_text(path), path)[0].tool.repro.variants)
    return names
