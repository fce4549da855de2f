"""`bisect SCRIPT RANGE`, from the row of releases to the answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.bisect.blame.explain import blame
from harness.bisect.boundary import Bisection
from harness.bisect.metric import over_threshold
from harness.bisect.nightlies import narrow
from harness.bisect.trials import Trials
from harness.envs.release import Release
from harness.spec.environment import Environment
from harness.store.answer import Answer, Change


@dataclass(frozen=True)
class SearchOptions:
    every: bool = False
    blame: bool = True
    nightlies: bool = False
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
    answer = Answer(repro=trials.cell.repro.name, question=question, command="")
    notes: list[str] = []
    if options.metric:
        judged, note = over_threshold(trials, environments, options.metric, options.factor)
        if judged is None:
            ran = {result.cell.environment.name for result in trials.session.results.values()}
            rest = (r for r, e in zip(releases, environments, strict=True) if e.name not in ran)
            return answer.replace(notes=(note,), not_run=tuple(str(r.version) for r in rest))
        trials, notes = judged, [note]
    bisection = Bisection(trials, releases, environments, options.every)
    changes = bisection.search()
    notes += bisection.notes if changes else [*bisection.notes, bisection.without_change()]
    return answer.replace(
        changes=tuple(_explained(trials, change, options, notes) for change in changes),
        not_run=bisection.not_run,
        untestable=bisection.untestable,
        notes=tuple(notes),
    )


def _explained(trials: Trials, change: Change, options: SearchOptions, notes: list[str]) -> Change:
    before, after = (trials.session.results[cell] for cell in change.cells)
    if options.blame:
        change = change.replace(blame=blame(trials, before, after, change.package))
    if not options.nightlies:
        return change
    if change.blamed and change.package not in change.blamed:
        notes.append(f"Nightlies were not run: {change.package} is not the cause.")
        return change
    nightlies, told = narrow(trials, change, after)
    notes += told
    return change.replace(nightlies=nightlies)
