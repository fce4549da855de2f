"""A bisect's answer, for the terminal and as JSON."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from harness.frameworks.names import proper_name
from harness.judge.outcome import Outcome
from harness.judge.result import Result
from harness.report.formats.commits import commit_in_words, commit_lines
from harness.report.formats.json import FORMAT, cell_json
from harness.report.model.versions import version_order
from harness.report.privacy import without_folders
from harness.store.answer import Answer, Change, MetricChange, OtherFailure
from harness.text import counted, listed, number, printable, shortened, some_of

# For each boundary of a suite, so that the text stays readable.
MAX_REASONS, MAX_TESTS, MAX_REASON_LENGTH = 10, 5, 200


def change_headline(change: Change) -> str:
    """A change in one line, such as `Broke in Keras 3.6.0`."""
    name = proper_name(change.package)
    before, after = (outcome.verdict for outcome in _outcomes(change))
    if change.blamed and change.package not in change.blamed:
        between = f"between {name} {change.before} and {change.after}"
        if not change.tests:
            return f"Changes {between}, but not because of it"
        blamed = listed([proper_name(package) for package in change.blamed])
        return f"{_verb(before, after)} {between}, blamed on {blamed}"
    if change.of_commits and change.commit:
        return f"{_verb(before, after)} {commit_in_words(change.commit, name)}"
    release = _marked(change.after, change.yanked)
    if before == after == "failed" and not change.untestable:
        return f"From {release} it fails in another way"
    # Nothing says which value of a metric, or which output, is the right one.
    if change.metric:
        old, new = _values(change.metric)
        moved = "rose" if change.metric.after > change.metric.before else "fell"
        verb, name = f"{change.metric.name} {moved} from {old} to {new}", ""
    else:
        verb = _verb(before, after)
    where = [name, f"{change.before}, by", release] if change.untestable else [name, release]
    return " ".join(filter(None, [verb, "after" if change.untestable else "in", *where]))


def failure_headline(failure: OtherFailure) -> str:
    """A stretch of other failures in one line, such as `From 3.11.0 it fails in another way`."""
    first, last = (_marked(failure.releases[end], failure.yanked) for end in (0, -1))
    if failure.before is None:
        where = f"Up to {last}"
    elif failure.after is None:
        where = f"From {first}"
    else:
        where = f"In {first}" if first == last else f"From {first} to {last}"
    if failure.tests:
        verb = "fail" if failure.tests[1:] else "fails"
        return f"{where} {some_of(failure.tests)} {verb} in another way"
    if seconds := failure.stopped_after_seconds:
        return f"{where} it does not finish in {seconds:g} s"
    return f"{where} it fails in another way"


def failure_detail(failure: OtherFailure) -> str:
    """What stands under a stretch's headline."""
    if failure.stopped_after_seconds:
        return "That limit is scaled from the ends. If it may be merely slow, pass --timeout."
    return f"{failure.releases[0]}: {failure.reason}"


def side_outcomes(change: Change) -> tuple[str, str]:
    """What each side of a change did, in a few words."""
    if change.metric:
        old, new = _values(change.metric)
        return f"{change.metric.name} = {old}", f"{change.metric.name} = {new}"
    if change.tests:
        # The reasons are given with the tests.
        before, after = _outcomes(change)
        return before.verdict, after.verdict
    return change.outcome_before, change.outcome_after


def by_boundary(changes: Sequence[Change]) -> list[list[Change]]:
    """The changes, with those of a suite that differ only in their tests and reason put together.

    The earliest boundary comes first, and within one the reason with the most tests.
    """
    if not any(change.tests for change in changes):
        return [[change] for change in changes]
    together: dict[object, list[Change]] = {}
    for change in sorted(changes, key=lambda one: (version_order(one.after), -len(one.tests))):
        nightlies = change.nightlies and (change.nightlies.before, change.nightlies.after)
        commits = change.commit and change.commit.candidates
        place = change.package, change.before, change.after, nightlies, commits
        together.setdefault((place, side_outcomes(change), change.blame), []).append(change)
    return list(together.values())


def boundary_headline(changes: Sequence[Change]) -> str:
    """The headline of one of `by_boundary`'s lists, such as `Broke in Keras 3.6.0 (4 tests)`."""
    count = sum(len(change.tests) for change in changes)
    return change_headline(changes[0]) + (f" ({counted(count, 'test')})" if count else "")


def tests_reason(change: Change) -> list[str]:
    """How a change's tests fail: a line for each side on which they do."""
    before, after = _outcomes(change)
    reason = shortened(change.reason or "it shows the symptom", MAX_REASON_LENGTH)
    if before.verdict == after.verdict == "failed":
        return [reason, f"Before: {shortened(before.problem, MAX_REASON_LENGTH)}"]
    return [f"Before: {reason}" if after.verdict == "clean" else reason]


def printed_lines(lines: Sequence[str], indent: str) -> list[str]:
    """One side's part of a change of output, marked off from our own words."""
    return [f"{indent}| {line}" for line in lines] or [f"{indent}(no such line)"]


def _verb(before: str, after: str) -> str:
    """How a headline starts, for a change from one verdict to another."""
    if before == after:
        return "The output changes" if after == "clean" else "It fails in another way"
    return "Fixed" if after == "clean" else "Broke" if before == "clean" else "Changed"


def _marked(release: str, yanked: Sequence[str]) -> str:
    return f"{release} (yanked)" if release in yanked else release


def _values(metric: MetricChange) -> tuple[str, str]:
    """A metric's two values, with as many digits as it takes to tell them apart."""
    pairs = [(number(metric.before, n), number(metric.after, n)) for n in range(4, 18)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def _outcomes(change: Change) -> tuple[Outcome, Outcome]:
    return Outcome.parse(change.outcome_before), Outcome.parse(change.outcome_after)


def _side_lines(change: Change, indent: str) -> Iterator[str]:
    """Lines on the releases before and after a change, and on any untestable ones between."""
    sides = zip(
        (change.before, change.after),
        (change.released_before, change.released_after),
        side_outcomes(change),
        change.attempts or (0, 0),
        (change.output.before, change.output.after) if change.output else (None, None),
        strict=True,
    )
    width = max(len(change.before), len(change.after))
    for version, day, outcome, attempts, lines in sides:
        runs = f"  ({attempts} runs)" if attempts else ""
        dated = "" if change.of_commits else f"{day or ''}  "
        yield f"{indent}{version:<{width}}  {dated}{outcome}{runs}"
        if lines is not None:
            yield from printed_lines(lines, indent + "  ")
    if change.untestable and not change.of_commits:
        yield f"{indent}Untestable, so the change may lie in: {', '.join(change.untestable)}"
    if change.yanked:
        yield f"{indent}Yanked, so installed only if pinned: {', '.join(change.yanked)}"
    if change.link:
        yield indent + change.link


def _test_lines(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes[:MAX_REASONS]:
        reason, *earlier = tests_reason(change)
        yield f"  - {reason}"
        yield from (f"    {line}" for line in earlier)
        yield from (f"      {test}" for test in change.tests[:MAX_TESTS])
        if rest := change.tests[MAX_TESTS:]:
            yield f"      and {len(rest)} more, which --json lists"
    if others := changes[MAX_REASONS:]:
        tests = counted(sum(len(change.tests) for change in others), "test")
        yield f"  - and {tests} with {counted(len(others), 'other reason')}, which --json lists"


def _change_lines(changes: Sequence[Change]) -> Iterator[str]:
    change = changes[0]
    yield boundary_headline(changes)
    yield from _side_lines(change, "  ")
    if change.blame:
        yield f"  Blame: {change.blame.summary}"
        if change.blame.repair:
            yield f"  Repair: {' '.join(change.blame.repair)}"
    if change.nightlies:
        yield "  Between these nightlies:"
        yield from _side_lines(change.nightlies, "    ")
    if change.commit:
        yield from (f"  {line}" for line in commit_lines(change.commit))
    if change.tests:
        yield from _test_lines(changes)


def outage_note(lost: Sequence[Result]) -> str:
    """The warning for an answer that lacks these cells because the package index was down."""
    return (
        f"This answer is incomplete: {lost[0].judgement.reason}. That says nothing of any release. "
        "Repeat the command when the index answers."
    )


def answer_text(answer: Answer) -> str:
    """What `bisect` prints: each change, what was not tested, and the command to repeat it."""
    lines = ["", f"{answer.suite or answer.repro}: {answer.question}"]
    for failure in answer.other_failures:
        lines += ["", failure_headline(failure), f"  {failure_detail(failure)}"]
    for changes in by_boundary(answer.changes):
        lines += ["", *_change_lines(changes)]
    lines += ["", *answer.notes]
    reasons: dict[str, list[str]] = {}
    for version, reason in answer.untestable.items():
        reasons.setdefault(reason, []).append(version)
    lines += [
        f"Untestable: {', '.join(versions)}: {reason}" for reason, versions in reasons.items()
    ]
    if answer.not_run:
        lines.append(f"Not run: {', '.join(answer.not_run)}")
    lines.append(f"Repeat: {answer.command}")
    return "\n".join(printable(line).replace("\n", " ") for line in lines)


def change_json(change: Change) -> dict[str, Any]:
    """One change's object, as in the `changes` of `bisect --json`."""
    before, after = _outcomes(change)
    renamed = {"outcome_before", "outcome_after", "blame", "nightlies"}
    # By way of JSON text, in which an infinite metric is a string.
    return dict(json.loads(change.model_dump_json(exclude=renamed))) | {
        "headline": change_headline(change),
        "from": before.verdict,
        "to": after.verdict,
        "signatures": [before.problem, after.problem],
        "blame": list(change.blamed),
        "explanation": change.blame.summary if change.blame else "",
        "repair": list(change.blame.repair) if change.blame else [],
        "nightlies": change.nightlies and change_json(change.nightlies),
    }


def failure_json(failure: OtherFailure) -> dict[str, Any]:
    """One object in the `other_failures` of `bisect --json`."""
    return {"headline": failure_headline(failure), **failure.model_dump(mode="json")}


def answer_json(answer: Answer | None, results: Sequence[Result]) -> dict[str, Any]:
    """What `bisect --json` prints. `answer` is None if the search was interrupted."""
    answer = answer or Answer(repro="", question="", command="", notes=("Interrupted.",))
    return {
        "format": FORMAT,
        "cells": [cell_json(result) for result in results if not result.cell.environment.trial],
        "trials": [cell_json(result) for result in results if result.cell.environment.trial],
        "changes": [change_json(change) for change in answer.changes],
        "other_failures": [failure_json(failure) for failure in answer.other_failures],
        **answer.model_dump(mode="json", include={"not_run", "untestable", "notes", "command"}),
    }


def shared_answer(answer: Answer) -> Answer:
    """The answer with no folder of this machine in its command."""
    return answer.replace(command=without_folders(answer.command))
