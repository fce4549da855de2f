"""A verification for the terminal, for a pull request's summary, and as JSON."""

from collections.abc import Iterator
from typing import Any

from harness.envs.sources.repository import Commit
from harness.judge.result import Result
from harness.report.formats.json import FORMAT, cell_json
from harness.report.formats.markup import code_span, escaped, table
from harness.report.model.marks import Showing
from harness.report.privacy import scrub, without_folders
from harness.store.answer import Verified, VerifiedSide
from harness.text import counted, printable
from harness.verify.runs import Verification
from harness.verify.status import Pair

# How many tests are listed, besides in JSON.
MOST_TESTS = 20

_HEADLINES = {
    "fixes": "The change fixes the bug",
    "does-not-fix": "The change does not fix the bug",
    "breaks": "The change breaks what worked",
    "no-evidence": "There is no evidence either way",
}


def sentences(found: Verification) -> list[str]:
    """The answer as report.md has it."""
    sides = (f"{name.capitalize()}: {_named(commit)}." for name, commit in _commits(found))
    return [f"{_HEADLINES[found.status]}. {found.reason}", *sides, *found.notes]


def as_stored(found: Verification, subject: str) -> Verified:
    """What the page needs of a verification."""
    has_bug = (
        any(pair.base_shows_bug for pair in found.pairs),
        found.status in ("does-not-fix", "breaks"),
    )
    base, change = (
        VerifiedSide(
            commit=commit.hash,
            title=commit.title,
            result=_verdicts(results),
            showing="bug" if is_bad else _showing_without_the_bug(results),
            cells=tuple(result.cell.id for result in results),
        )
        for (_, commit), results, is_bad in zip(
            _commits(found), _results(found), has_bug, strict=True
        )
    )
    return Verified(
        status=found.status,
        reason=found.reason,
        subject=subject,
        base=base,
        change=change,
        tests=tuple((p.test, p.base.verdict, p.change.verdict) for p in _telling(found)),
        notes=(_conditions(found), *found.notes),
    )


def verification_text(found: Verification, command: str) -> str:
    """What `verify` prints."""
    lines = ["", f"{found.status}: {found.reason}", ""]
    for (name, commit), results in zip(_commits(found), _results(found), strict=True):
        lines.append(f"  {name:<6}  {_named(commit)}")
        lines.append(f"          {_verdicts(results)}")
    lines += [
        f"  {pair.test}: {pair.base.verdict} → {pair.change.verdict}" for pair in _telling(found)
    ]
    lines += ["", _conditions(found), *found.notes, f"Repeat: {command}"]
    return "\n".join(printable(line).replace("\n", " ") for line in lines)


def verification_markdown(found: Verification, command: str) -> str:
    """The summary for GitHub Actions. A stranger's titles and errors stay text in it."""
    rows = [
        [name, _named(commit), _verdicts(results)]
        for (name, commit), results in zip(_commits(found), _results(found), strict=True)
    ]
    blocks = [f"## {_HEADLINES[found.status]}", escaped(found.reason)]
    blocks.append(table(["Side", "Commit", "Result"], rows))
    if tests := [[p.test, p.base.verdict, p.change.verdict] for p in _telling(found)]:
        blocks.append(table(["Test", "Base", "Change"], tests))
    blocks += map(escaped, (_conditions(found), *found.notes))
    return "\n\n".join([*blocks, code_span(scrub(without_folders(command)))]) + "\n"


def verification_json(found: Verification | None, command: str) -> dict[str, Any]:
    """What `verify --json` prints. `found` is None if it was interrupted."""
    if found is None:
        empty: dict[str, Any] = {
            "cells": [],
            "tests": [],
            "notes": [],
            "base": None,
            "change": None,
        }
        return {"format": FORMAT, "status": "no-evidence", "reason": "Interrupted.", **empty}
    return {
        "format": FORMAT,
        "status": found.status,
        "reason": found.reason,
        "cells": list(map(cell_json, found.results)),
        "tests": [
            {"id": p.test, "status": p.status, "base": p.base.verdict, "change": p.change.verdict}
            for p in found.pairs
            if p.test
        ],
        "notes": list(found.notes),
        **{name: {"hash": one.hash, "title": one.title} for name, one in _commits(found)},
        "command": command,
    }


def _commits(found: Verification) -> list[tuple[str, Commit]]:
    return [("base", found.sides.base), ("change", found.sides.change)]


def _results(found: Verification) -> Iterator[list[Result]]:
    for _, commit in _commits(found):
        yield [
            r
            for r in found.results
            if any(s.ref == commit.hash for s in r.cell.environment.sources)
        ]


def _showing_without_the_bug(results: list[Result]) -> Showing:
    verdicts = {result.verdict for result in results} - {"unavailable"}
    return "right" if verdicts == {"clean"} else "other" if verdicts else "untested"


def _named(commit: Commit) -> str:
    return f"{commit.hash[:10]} {commit.title}"


def _verdicts(results: list[Result]) -> str:
    """Such as `clean (5 runs)`, or for several files `3 files clean, 1 file failed`."""
    if len(results) == 1:
        attempts = results[0].judgement.attempts
        return results[0].verdict + f" ({counted(attempts, 'run')})" * bool(attempts)
    verdicts = [result.verdict for result in results]
    return ", ".join(f"{counted(verdicts.count(v), 'file')} {v}" for v in dict.fromkeys(verdicts))


def _telling(found: Verification) -> list[Pair]:
    """The first of the tests that go wrong on either side."""
    wrong = (
        p
        for p in found.pairs
        if p.base.verdict not in ("clean", "unavailable") or p.change_goes_wrong
    )
    return [pair for pair in wrong if pair.test][:MOST_TESTS]


def _conditions(found: Verification) -> str:
    words = f"The base is {found.sides.why_this_base}."
    for result in found.results:
        if result.lock and result.observation:
            lane = f"{result.cell.lane}, Python {result.lock.python}"
            return f"{words} Both have the dependencies of {result.lock.as_of} ({lane})."
    return words
