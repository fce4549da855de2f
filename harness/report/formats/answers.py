"""A search's answer, for the terminal and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from harness.frameworks.names import proper_name
from harness.judge.result import Result
from harness.report.formats.json import cell_json, run_json, shared_cell
from harness.report.privacy import scrubbed, without_folders
from harness.store.answer import Answer, Change
from harness.store.results import Results
from harness.text import printable


def change_sentence(change: Change) -> str:
    name, before, after = proper_name(change.package), change.outcome_before, change.outcome_after
    verb = "Fixed" if after == "clean" else "Broke" if before == "clean" else "Changed"
    if change.untestable:
        return f"{verb} after {name} {change.before}, by {change.after}"
    return f"{verb} in {name} {change.after}"


def _side_lines(change: Change, indent: str) -> Iterator[str]:
    sides = (
        (change.before, change.released_before, change.outcome_before),
        (change.after, change.released_after, change.outcome_after),
    )
    width = max(len(change.before), len(change.after))
    for (version, day, outcome), attempts in zip(sides, change.attempts or (0, 0), strict=True):
        runs = f"  ({attempts} runs)" if attempts else ""
        yield f"{indent}{version:<{width}}  {day or ''}  {outcome}{runs}"
    if change.untestable:
        yield f"{indent}Untestable, so it may lie in: {', '.join(change.untestable)}"
    if change.link:
        yield indent + change.link


def _change_lines(change: Change) -> Iterator[str]:
    if change.blamed and change.package not in change.blamed:
        name = proper_name(change.package)
        yield f"Changes between {name} {change.before} and {change.after}, but not because of it"
    else:
        yield change_sentence(change)
    yield from _side_lines(change, "  ")
    if change.blame:
        yield f"  Blame: {change.blame.summary}"
        if change.blame.repair:
            yield f"  Repair: {' '.join(change.blame.repair)}"
    if change.nightlies:
        yield "  Between these nightlies:"
        yield from _side_lines(change.nightlies, "    ")


def outage_note(lost: Sequence[Result]) -> str:
    return (
        f"This answer is incomplete: {lost[0].judgement.reason}. That says nothing of any release. "
        "Repeat the command when the index answers."
    )


def answer_text(answer: Answer) -> str:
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


def _change_json(change: Change) -> dict[str, Any]:
    verdicts = (o.partition(":")[0] for o in (change.outcome_before, change.outcome_after))
    renamed = {"outcome_before", "outcome_after", "blame", "nightlies"}
    return change.model_dump(mode="json", exclude=renamed) | {
        **dict(zip(("from", "to"), verdicts, strict=True)),
        "signatures": [o.partition(": ")[2] for o in (change.outcome_before, change.outcome_after)],
        "blame": list(change.blamed),
        "explanation": change.blame.summary if change.blame else "",
        "repair": list(change.blame.repair) if change.blame else [],
        "nightlies": change.nightlies and _change_json(change.nightlies),
    }


def answer_json(answer: Answer | None, results: Sequence[Result]) -> dict[str, Any]:
    """There is no answer after Ctrl-C."""
    told = answer or Answer(repro="", question="", command="", notes=("Interrupted.",))
    return {
        "format": 1,
        "cells": [cell_json(result) for result in results if not result.cell.environment.trial],
        "trials": [cell_json(result) for result in results if result.cell.environment.trial],
        "changes": [_change_json(change) for change in told.changes],
        **told.model_dump(mode="json", include={"not_run", "untestable", "notes", "command"}),
    }


def shared_answer(answer: Answer) -> Answer:
    return answer.replace(command=without_folders(answer.command))


def report_json(results: Results) -> dict[str, Any]:
    """What `run --json` prints, with the stored searches, and fit to be shared."""
    whole = run_json(results)
    whole["cells"] = list(map(shared_cell, whole["cells"]))
    whole["trials"] = [shared_cell(cell_json(result)) for result in results.trials]
    whole["searches"] = [
        answer.model_dump(mode="json") | {"changes": list(map(_change_json, answer.changes))}
        for answer in map(shared_answer, results.answers)
    ]
    return dict(scrubbed(whole))
