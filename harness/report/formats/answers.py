"""A bisect's answer, for the terminal and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from harness.frameworks.names import proper_name
from harness.judge.outcome import Outcome
from harness.judge.result import Result
from harness.report.formats.json import FORMAT, cell_json
from harness.report.privacy import without_folders
from harness.store.answer import Answer, Change
from harness.text import printable


def change_headline(change: Change) -> str:
    """A change in one line, such as `Broke in Keras 3.6.0`."""
    name = proper_name(change.package)
    if change.blamed and change.package not in change.blamed:
        return f"Changes between {name} {change.before} and {change.after}, but not because of it"
    before, after = (outcome.verdict for outcome in _outcomes(change))
    verb = "Fixed" if after == "clean" else "Broke" if before == "clean" else "Changed"
    if change.untestable:
        return f"{verb} after {name} {change.before}, by {change.after}"
    return f"{verb} in {name} {change.after}"


def _outcomes(change: Change) -> tuple[Outcome, Outcome]:
    return Outcome.parse(change.outcome_before), Outcome.parse(change.outcome_after)


def _side_lines(change: Change, indent: str) -> Iterator[str]:
    """Lines on the releases before and after a change, and on any untestable ones between."""
    sides = (
        (change.before, change.released_before, change.outcome_before),
        (change.after, change.released_after, change.outcome_after),
    )
    width = max(len(change.before), len(change.after))
    for (version, day, outcome), attempts in zip(sides, change.attempts or (0, 0), strict=True):
        runs = f"  ({attempts} runs)" if attempts else ""
        yield f"{indent}{version:<{width}}  {day or ''}  {outcome}{runs}"
    if change.untestable:
        yield f"{indent}Untestable, so the change may lie in: {', '.join(change.untestable)}"
    if change.link:
        yield indent + change.link


def _change_lines(change: Change) -> Iterator[str]:
    yield change_headline(change)
    yield from _side_lines(change, "  ")
    if change.blame:
        yield f"  Blame: {change.blame.summary}"
        if change.blame.repair:
            yield f"  Repair: {' '.join(change.blame.repair)}"
    if change.nightlies:
        yield "  Between these nightlies:"
        yield from _side_lines(change.nightlies, "    ")


def outage_note(lost: Sequence[Result]) -> str:
    """The warning for an answer that lacks these cells because the package index was down."""
    return (
        f"This answer is incomplete: {lost[0].judgement.reason}. That says nothing of any release. "
        "Repeat the command when the index answers."
    )


def answer_text(answer: Answer) -> str:
    """What `bisect` prints: each change, what was not tested, and the command to repeat it."""
    lines = ["", f"{answer.repro}: {answer.question}"]
    for change in answer.changes:
        lines += ["", *_change_lines(change)]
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
    return change.model_dump(mode="json", exclude=renamed) | {
        "from": before.verdict,
        "to": after.verdict,
        "signatures": [before.problem, after.problem],
        "blame": list(change.blamed),
        "explanation": change.blame.summary if change.blame else "",
        "repair": list(change.blame.repair) if change.blame else [],
        "nightlies": change.nightlies and change_json(change.nightlies),
    }


def answer_json(answer: Answer | None, results: Sequence[Result]) -> dict[str, Any]:
    """What `bisect --json` prints. `answer` is None if the search was interrupted."""
    answer = answer or Answer(repro="", question="", command="", notes=("Interrupted.",))
    return {
        "format": FORMAT,
        "cells": [cell_json(result) for result in results if not result.cell.environment.trial],
        "trials": [cell_json(result) for result in results if result.cell.environment.trial],
        "changes": [change_json(change) for change in answer.changes],
        **answer.model_dump(mode="json", include={"not_run", "untestable", "notes", "command"}),
    }


def shared_answer(answer: Answer) -> Answer:
    """The answer with no folder of this machine in its command."""
    return answer.replace(command=without_folders(answer.command))
