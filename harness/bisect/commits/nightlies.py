"""Reads the commits that two nightly builds name, for a package that is not built from source."""

from contextlib import suppress
from dataclasses import replace

from harness.bisect.boundary import Boundary
from harness.engine.job import Job
from harness.engine.session import Session
from harness.errors import Unavailable
from harness.frameworks.building import PRINTS_ITS_COMMIT, commit_printed_in
from harness.frameworks.trackers import repository_page
from harness.judge.result import Result
from harness.spec.repro import DEFAULT_VARIANT, Repro, Variant
from harness.store.answer import FoundCommit
from harness.text import decode

_SCRIPT = "print_commit.py"


def commits_of_nightlies(session: Session, boundary: Boundary) -> FoundCommit | None:
    """The two commits that a change lies between. None unless both nightlies name theirs."""
    package = boundary.change.package
    if package not in PRINTS_ITS_COMMIT:
        return None
    sides = (boundary.before, boundary.after)
    before, after = (_commit_of(session, side, PRINTS_ITS_COMMIT[package]) for side in sides)
    if not (before and after):
        return None
    link = f"{repository_page(package)}/compare/{before}...{after}"
    return FoundCommit(link=link, between=(before, after))


def _commit_of(session: Session, nightly: Result, source: str) -> str | None:
    repro = Repro(
        name="commit",
        filename=_SCRIPT,
        path=_SCRIPT,
        source=source,
        digest="",
        title="commit",
        variants={DEFAULT_VARIANT: Variant()},
        files={_SCRIPT: source.encode()},
    )
    cell = replace(nightly.cell, repro=repro, variant=DEFAULT_VARIANT, writer=None, reference=None)
    with suppress(Unavailable):
        return commit_printed_in(decode(session.run_for_files(Job(cell, nightly.lock)).stdout))
    return None
