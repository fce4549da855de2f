"""Answers `bisect --repo --good REF --bad REF`."""

from dataclasses import dataclass
from typing import NoReturn

from harness.bisect.commits.finder import (
    CommitBoundary,
    CommitFinder,
    End,
    EndsDisagree,
    NoCommit,
    OnOtherBranch,
    state_of,
)
from harness.bisect.commits.runs import CommitRuns
from harness.bisect.trials import CLEAN, Trials
from harness.envs.lock import source_label
from harness.envs.sources import history
from harness.envs.sources.repository import Repository
from harness.errors import InputError, Unavailable
from harness.judge.result import Result
from harness.spec.environment import Environment
from harness.store.answer import Answer, Change
from harness.store.differences import is_compared
from harness.store.outputs import output_change


@dataclass(frozen=True)
class Refs:
    """Two commits of one package. The good one is the later if the search is for a fix."""

    repository: Repository
    package: str
    base: Environment
    good: End
    bad: End

    @property
    def question(self) -> str:
        return f"{self.package} from {self.good.name} to {self.bad.name}"

    def runs(self, trials: Trials) -> CommitRuns:
        named = self.good.hash, self.bad.hash
        return CommitRuns(trials, self.repository, self.package, self.base, named)

    @property
    def in_order(self) -> tuple[End, End]:
        """The older end, and the newer."""
        seeks_a_fix = history.is_in(self.repository, self.bad.hash, self.good.hash)
        return (self.bad, self.good) if seeks_a_fix else (self.good, self.bad)


def search_refs(trials: Trials, refs: Refs, *, is_strict: bool = True) -> Answer:
    """Find the commit between two refs. The caller fills in the answer's `command`.

    If `is_strict`, a good end that is bad, or a bad one that is good, raises InputError.
    """
    answer = Answer(repro=trials.cell.repro.name, question=refs.question, command="")
    old, new = refs.in_order
    finder = CommitFinder(refs.runs(trials), old, new)

    def good_and_bad(*ends: Result) -> tuple[Result, ...]:
        return ends if old == refs.good else ends[::-1]

    def shows_change(*ends: Result) -> bool:
        good, bad = good_and_bad(*ends)
        is_good = trials.outcome(good) == CLEAN or (not is_strict and trials.outcome(good))
        return bool(is_good and trials.outcome(bad)) and not trials.alike(good, bad)

    try:
        boundary = finder.find(shows_change)
    except OnOtherBranch as found:
        boundary = found.boundary
    except NoCommit as reason:
        if isinstance(reason, EndsDisagree) and is_strict:
            _refuse_wrong_ends(refs, *good_and_bad(reason.old, reason.new))
        return answer.replace(notes=(*finder.notes, f"No commit: {reason}."))
    return answer.replace(changes=(_change(trials, refs, boundary),), notes=tuple(finder.notes))


def _refuse_wrong_ends(refs: Refs, good: Result, bad: Result) -> NoReturn:
    """Raise for an end that is not what the user took it for, or that could not be tried."""
    for flag, end, result in (("--good", refs.good, good), ("--bad", refs.bad, bad)):
        if result.verdict == "unavailable":
            reason = result.judgement.reason
            raise Unavailable(f"{flag} {end.name} could not be tried: {reason}. Name another ref")
    if good.verdict != "clean":
        way_on = "--bad is clean, so swap the two" if bad.verdict == "clean" else "Name another ref"
        raise InputError(f"--good {refs.good.name} is not good: it is {state_of(good)}. {way_on}")
    if bad.verdict == "clean":
        raise InputError(
            f"--bad {refs.bad.name} is not bad: it is clean, as --good {refs.good.name} is. If the "
            "bug is a line of output, pass --symptom, and if it is rare, --repeat"
        )
    raise InputError(f"--bad {refs.bad.name} does not show the symptom: it is {state_of(bad)}")


def _change(trials: Trials, refs: Refs, boundary: CommitBoundary) -> Change:
    commit, sides = boundary.commit, (boundary.before, boundary.after)
    both_print = all(is_compared(side) and side.verdict == "clean" for side in sides)
    before, after = (side.packages[refs.package] for side in sides)
    return Change(
        package=refs.package,
        before=before,
        after=after,
        outcome_before=str(trials.outcome(sides[0])),
        outcome_after=str(trials.outcome(sides[1])),
        untestable=tuple(source_label(hash, "") for hash in commit.candidates[1:]),
        cells=commit.cells,
        attempts=commit.attempts,
        output=output_change(*sides) if both_print else None,
        reason=sides[1].judgement.reason or sides[0].judgement.reason if sides[0].test else "",
        commit=commit,
        of_commits=True,
    )
