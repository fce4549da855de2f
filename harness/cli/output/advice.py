"""Advice after a survey: the command that takes the question further."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from harness.api.operations.run import Survey
from harness.frameworks.packages import NO_BACKEND
from harness.judge.result import Result
from harness.report.model.command import command_line, experiment_flags
from harness.report.model.grid import grid_of
from harness.report.model.outputs import changed_outputs
from harness.spec.repro import DEFAULT_VARIANT


def advice(survey: Survey) -> Iterator[str]:
    """Lines that say what to run next."""
    package, results = survey.package, survey.results
    path = results[0].cell.repro.typed_path
    shown = experiment_flags(results[0].cell)

    def command(verb: str, *words: str) -> str:
        return "  " + command_line(verb, path, [*words, *shown])

    tried = [r for r in results if r.verdict != "unavailable" and r.cell.variant == DEFAULT_VARIANT]
    changes = changed_outputs(grid_of(results[0].cell.repro, tried))
    changed = [(change.before, change.after) for change in changes]
    if not tried:
        yield "Nothing could be tried. To check this machine:\n  repro-matrix doctor"
    elif all(result.verdict == "clean" for result in tried) and not changed:
        yield "Nothing showed on these releases, which says nothing of others. Next, try"
        yield "your pins with today's dependencies, and your own environment as it is:"
        yield command("run", "--env", f"{package}==VERSION", "--as-of", "today")
        yield "  pip freeze > mine.txt &&" + command("run", "--env", "mine.txt")[1:]
        yield "or every release:"
        yield command("bisect", f"{package}>={tried[0].packages.get(package, '0')}")
        if not results[0].cell.settings.symptom:
            yield "If the bug is a line of output and not a failure, add --symptom REGEX."
    else:
        span, backend = _span_to_bisect(package, tried, changed)
        yield "Next, find the release:"
        yield command("bisect", span, *(("--backend", backend) if backend != NO_BACKEND else ()))


def _span_to_bisect(
    package: str, tried: Sequence[Result], changed: Sequence[tuple[Result, Result]]
) -> tuple[str, str]:
    """A range and a backend: the newest two releases that differ, at best with a clean side.

    `changed` holds the pairs of clean results that print different things.
    """
    backends = dict.fromkeys(result.cell.backend for result in tried)
    pairs = [
        (old, new)
        for backend in reversed(backends)
        for old, new in pairwise(
            r for r in tried if r.cell.backend == backend and package in r.packages
        )
        if not old.outcome.is_like(new.outcome) or (old, new) in changed
    ]
    pairs.sort(key=lambda pair: "clean" in (pair[0].verdict, pair[1].verdict))
    if pairs:
        old, new = pairs[-1]
        return f"{package}>={old.packages[package]},<={new.packages[package]}", new.cell.backend
    first = next((result for result in tried if result.verdict != "clean"), tried[0])
    major = first.packages.get(package, "0").partition(".")[0]
    return f"{package}>={major}", first.cell.backend
