"""Answers `bisect SCRIPT RANGE`: where along a range of releases the outcome changes, and why."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.bisect.axis import release_axis
from harness.bisect.bisection import Bisection
from harness.bisect.blame.explain import find_blame
from harness.bisect.boundary import Boundary
from harness.bisect.commits.releases import narrow_to_commit
from harness.bisect.metric import calibrate
from harness.bisect.nightlies import narrow_to_nightlies
from harness.bisect.trials import Trials
from harness.envs.release import Release
from harness.envs.sources.repository import Repository
from harness.spec.environment import Environment
from harness.store.answer import Answer, Change


@dataclass(frozen=True)
class SearchOptions:
    """How far a search of a range goes."""

    # Run every release, to find every change.
    every: bool = False
    # Swap packages between the two sides of each change, to find its cause.
    blame: bool = True
    # Narrow each change to two nightly builds.
    nightlies: bool = False
    # Narrow each change to its commit in this.
    repository: Repository | None = None
    # A metric to follow in place of a symptom, and by how many times it must grow.
    metric: str | None = None
    factor: float | None = None


def search_range(
    trials: Trials,
    releases: Sequence[Release],
    environments: Sequence[Environment],
    options: SearchOptions,
    question: str,
) -> Answer:
    """Bisect the releases, each in the environment at its index, and explain each change.

    `question` says in words what is searched. The caller fills in the answer's `command`.
    """
    answer = Answer(repro=trials.cell.repro.name, question=question, command="")
    axis = release_axis(releases, environments)
    notes: list[str] = []
    if options.metric:
        calibration = calibrate(trials, environments, options.metric, options.factor)
        if calibration.trials is None:
            rest = (p.label for p in axis.points if p.environment.name not in calibration.tried)
            return answer.replace(notes=(calibration.note,), not_run=tuple(rest))
        trials, notes = calibration.trials, [calibration.note]
    bisection = Bisection(trials, axis, every=options.every)
    boundaries = bisection.search()
    notes += bisection.notes if boundaries else [*bisection.notes, bisection.no_change_note()]
    explained = [explain(trials, boundary, options) for boundary in boundaries]
    return answer.replace(
        changes=tuple(change for change, _ in explained),
        not_run=bisection.not_run,
        untestable=bisection.untestable,
        other_failures=bisection.other_failures,
        notes=(*notes, *(note for _, more in explained for note in more)),
    )


def explain(trials: Trials, boundary: Boundary, options: SearchOptions) -> tuple[Change, list[str]]:
    """The change with its blame, nightlies and commit, as far as they are asked for, and notes."""
    change = boundary.change
    if options.blame:
        blame = find_blame(trials, boundary.before, boundary.after, change.package)
        change = change.replace(blame=blame)
    if not (options.nightlies or options.repository):
        return change, []
    if change.blamed and change.package not in change.blamed:
        which = "Commits" if options.repository else "Nightlies"
        return change, [f"{which} were not run: {change.package} is not the cause."]
    notes: list[str] = []
    if options.nightlies:
        nightlies, notes = narrow_to_nightlies(trials, boundary)
        change = change.replace(nightlies=nightlies, commit=nightlies and nightlies.commit)
    if options.repository:
        commit, more = narrow_to_commit(trials, boundary, options.repository)
        change, notes = change.replace(commit=commit), [*notes, *more]
    return change, notes
