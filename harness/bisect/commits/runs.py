"""Runs a search's script on the commits of one package, with its other packages held still."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from packaging.requirements import Requirement as Pep508

from harness.bisect.trials import Trials
from harness.engine.job import Overlay
from harness.envs.lock import Lock
from harness.envs.sources.repository import Repository
from harness.errors import Unavailable
from harness.files import digest
from harness.judge.result import Result
from harness.plan.sweep import with_source
from harness.spec.environment import Environment
from harness.spec.requirements import parse_requirement
from harness.spec.source_packages import SourcePackage

_FAILED_IMPORT = re.compile(r"\b(ImportError|ModuleNotFoundError)\b")


class Hold(NamedTuple):
    """The day as of which commits get their dependencies, and their Python."""

    as_of: str | None
    python: str | None

    @classmethod
    def of(cls, lock: Lock) -> Self:
        return cls(lock.as_of, lock.python)


# Each commit gets the dependencies of its own day.
OWN_DAY = Hold(None, None)


@dataclass(frozen=True)
class CommitRuns:
    """Trials on the commits of a repository."""

    trials: Trials
    repository: Repository
    package: str
    # Has the other packages that the user named.
    base: Environment
    # The commits that the user named, which get a column in the report.
    named: tuple[str, ...] = ()

    def environment(self, commit: str, hold: Hold, extra: Sequence[str] = ()) -> Environment:
        """A commit with the dependencies that it declares, and those in `extra`."""
        source = SourcePackage(name=self.package, location=self.repository.location, ref=commit)
        plain = with_source(self.base, source, [parse_requirement(text) for text in extra])
        held = plain.replace(as_of=hold.as_of or plain.as_of, python=hold.python or plain.python)
        # One commit may be run with several sets of other packages, and each needs its own id.
        name = f"{source.column}+{digest(held.model_dump())[:6]}"
        return held.replace(name=name, trial=commit not in self.named)

    def own_hold(self, commit: str) -> Hold:
        """The day and the Python that a commit comes to by itself. Nothing is run."""
        cell = self.trials.cell_in(self.environment(commit, OWN_DAY))
        locks = (job.lock for job in self.trials.session.resolve([cell]) if job.lock)
        return next(map(Hold.of, locks), OWN_DAY)

    def run(
        self, commits: Sequence[str], hold: Hold, extra: Sequence[str] = (), *, fresh: bool = False
    ) -> list[Result]:
        """The result of each commit."""
        environments = [self.environment(commit, hold, extra) for commit in commits]
        return self.trials.run(environments, fresh=fresh)

    def overlay(self, commit: str, like: str) -> Overlay:
        """The overlay of a commit's files, unbuilt, and laid out as another's wheel is."""
        sources, location = self.trials.session.sources, self.repository.location
        return Overlay(f"commit {commit}", lambda _: sources.layer_at(location, commit, like))

    def lacking(self, result: Result, ends: Sequence[str]) -> list[str]:
        """If an import failed, the packages that either end requires and that it did not have.

        A commit may import a package before it declares it, or after it has dropped it.
        """
        if not (result.lock and _FAILED_IMPORT.search(result.judgement.reason)):
            return []
        required = {name for end in ends for name in self._required_by(end)}
        return sorted(required - result.lock.versions.keys())

    def _required_by(self, commit: str) -> list[str]:
        with suppress(Unavailable):
            built = self.trials.session.sources.built_at(self.repository.location, commit)
            required = map(Pep508, built.wheel.requires)
            return [parse_requirement(one.name).name for one in required if not one.marker]
        return []
