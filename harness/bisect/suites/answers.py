"""Answers `bisect` for a suite, along a range of releases or from a good to a bad environment."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from harness.bisect.axis import Axis, release_axis
from harness.bisect.bisection import Bisection
from harness.bisect.commits.refs import Refs, search_refs
from harness.bisect.commits.runs import OWN_DAY
from harness.bisect.ends import on_shared_python
from harness.bisect.releases import SearchOptions, explain
from harness.bisect.suites.changing import Overview
from harness.bisect.suites.groups import GroupTrials, search_each
from harness.bisect.suites.runs import Member, SuiteRuns
from harness.bisect.trials import Trials
from harness.bisect.upgrade import explain_upgrade
from harness.envs.release import Release
from harness.spec.environment import Environment
from harness.store.answer import Answer, Change, OtherFailure
from harness.text import some_of

# The tests of each group, and what its search found.
Found = list[tuple[list[Member], Answer]]
T = TypeVar("T", Change, OtherFailure)

_OF_A_COMMIT = dict.fromkeys(("cells", "attempts", "untestable"), True)
# The fields in which two findings of one change may differ.
_EVIDENCE: Any = dict.fromkeys(("cells", "attempts", "reason"), True) | {
    "commit": _OF_A_COMMIT | {"on_default_branch": _OF_A_COMMIT}
}
_NO_ANSWER = Answer(repro="", question="", command="")


def search_suite(
    runs: SuiteRuns,
    releases: Sequence[Release],
    environments: Sequence[Environment],
    options: SearchOptions,
    question: str,
) -> Answer:
    """Find where each test changes along the releases, and why. The caller fills in `command`."""
    axis, overview = release_axis(releases, environments), Overview(runs, environments)
    if options.every:
        runs.run(runs.cells, environments)
    overview.run_ends()
    found: Found = []
    searched: set[Member] = set()

    def search(trials: GroupTrials) -> Answer:
        return _search_group(trials, axis, list(overview.row(trials.cell.repro.name)), options)

    # A search may show that another test of the same file changes between the ends.
    while (groups := overview.changing(searched)) or (not searched and overview.run_another()):
        searched.update(member for group in groups for member in group)
        found += search_each(runs, groups, search)
    labels = [point.label for point in axis.points]
    answer = _joined(runs, overview, found, labels, question)
    not_run, untestable = [], {}
    for label, environment in zip(labels, environments, strict=True):
        made = [run for file in runs.cells if (run := runs.get(file, environment))]
        if all(run.result.lost_to_index for run in made):
            not_run.append(label)
        elif not any(run.is_testable for run in made):
            untestable[label] = made[0].result.judgement.reason
    return answer.replace(not_run=tuple(not_run), untestable=answer.untestable | untestable)


def explain_suite_upgrade(runs: SuiteRuns, good: Environment, bad: Environment) -> Answer:
    """Find the package and release that change each test. The caller fills in `command`."""
    any_file = Trials(runs.session, next(iter(runs.cells.values())))
    ends = on_shared_python(any_file, [good, bad])
    overview = Overview(runs, ends)
    runs.run(runs.cells, ends)
    found = list(search_each(runs, overview.changing(), lambda t: explain_upgrade(t, *ends)))
    question = f"from {good.name} to {bad.name}"
    answer = _joined(runs, overview, found, [end.name for end in ends], question)
    # Two groups may be narrowed along different packages, whose releases would be mixed up here.
    one_package = len({change.package for change in answer.changes}) == 1
    skipped = [one.not_run for _, one in found if one.changes and one_package] or [()]
    not_run = tuple(label for label in skipped[0] if all(label in other for other in skipped))
    return answer.replace(not_run=not_run)


def search_suite_between(runs: SuiteRuns, refs: Refs) -> Answer:
    """Find the commit that changes each test between two refs. The caller fills in `command`."""
    any_file = Trials(runs.session, next(iter(runs.cells.values())))
    commits, ends = refs.runs(any_file), refs.in_order
    # The two must not differ in their dependencies, unless the older cannot run otherwise.
    for hold in (commits.own_hold(ends[1].hash), OWN_DAY):
        row = [any_file.cell_in(commits.environment(end.hash, hold)).environment for end in ends]
        runs.run(runs.cells, row)
        if any(run.is_testable for file in runs.cells if (run := runs.get(file, row[0]))):
            break
    overview = Overview(runs, row)
    search = partial(search_refs, refs=refs, is_strict=False)
    found = list(search_each(runs, overview.changing(), search))
    return _joined(runs, overview, found, [end.name for end in ends], refs.question)


def _search_group(
    trials: GroupTrials, axis: Axis[Environment], start: Sequence[int], options: SearchOptions
) -> Answer:
    bisection = Bisection(trials, axis, every=options.every, start=start)
    explained = [explain(trials, boundary, options) for boundary in bisection.search()]
    changes = tuple(change for change, _ in explained)
    if bisection.notes and not changes:
        bisection.notes.append(bisection.no_change_note())
    hiding = {label for change in changes for label in change.untestable}
    return _NO_ANSWER.replace(
        changes=changes,
        untestable={label: why for label, why in bisection.untestable.items() if label in hiding},
        other_failures=bisection.other_failures,
        notes=(*bisection.notes, *(note for _, notes in explained for note in notes)),
    )


def _joined(
    runs: SuiteRuns, overview: Overview, found: Found, labels: Sequence[str], question: str
) -> Answer:
    """One answer from those of the groups, in which what they share is said once."""
    if not runs.follows_flaky_tests:
        # The runs of a later search may have shown that a boundary was luck.
        steady = (([m for m in group if not overview.is_flaky(m)], one) for group, one in found)
        found = [(members, answer) for members, answer in steady if members]
    notes: dict[str, list[str]] = {}
    untestable: dict[str, str] = {}
    for members, answer in found:
        tests = [member.id for member in members]
        for note in answer.notes:
            notes.setdefault(note, []).extend(tests)
        for label, reason in answer.untestable.items():
            untestable.setdefault(label, f"{some_of(tests)}: {reason}")
    # A note of --good and --bad may say why tests that do change have no blame.
    answered = [members for members, answer in found if answer.changes or answer.notes]
    return Answer(
        repro=answered[0][0].file if answered else next(iter(runs.cells)),
        files=tuple(runs.cells),
        question=question,
        command="",
        changes=_merged((members, c) for members, answer in found for c in answer.changes),
        other_failures=_merged((m, f) for m, answer in found for f in answer.other_failures),
        untestable=untestable,
        notes=(
            *(f"For {some_of(tests)}: {note}" for note, tests in notes.items()),
            *overview.notes({member for members in answered for member in members}, labels),
            *overview.notes_on_files(labels),
        ),
    )


def _merged(findings: Iterable[tuple[list[Member], T]]) -> tuple[T, ...]:
    """The findings with their tests. Those that differ only in their evidence become one."""
    merged: dict[str, tuple[T, list[str]]] = {}
    for members, finding in findings:
        key = finding.model_dump_json(exclude=_EVIDENCE)
        merged.setdefault(key, (finding, []))[1].extend(member.id for member in members)
    return tuple(finding.replace(tests=tuple(tests)) for finding, tests in merged.values())
