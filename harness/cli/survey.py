"""A first look at a script with no header: a few telling releases, and what to run next."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from harness.envs.candidates import candidates
from harness.envs.release import ReleaseLookup
from harness.errors import Unavailable
from harness.frameworks.packages import HEADLINE, NO_BACKEND, SURVEY_SERIES
from harness.judge.result import Result
from harness.report.model.command import experiment_flags
from harness.spec.environment import Environment, from_requirements
from harness.spec.repro import Repro
from harness.spec.requirements import Requirement, parse_requirement

EARLIER_RELEASES = 3


def subject_of(repro: Repro) -> str | None:
    """The package whose releases to try, for a script with no header."""
    names = [parse_requirement(text).name for text in repro.dependencies]
    if repro.has_header or not names:
        return None
    return next((name for name in HEADLINE if name in names), names[0])


def telling_environments(repro: Repro, subject: str, releases: ReleaseLookup) -> list[Environment]:
    """Oldest first."""
    versions = []
    with suppress(Unavailable):
        listed = [
            release.version
            for release in candidates(Requirement(subject), releases)
            if release.pythons
        ]
        # The last patch of each series, but for the newest series, which `latest` stands for.
        last = list({version.release[:2]: version for version in listed}.values())[:-1]
        versions = [v for v in last if v.release[:2] in SURVEY_SERIES.get(subject, ())]
        versions = versions or last[::-1][: 2 * EARLIER_RELEASES : 2][::-1]
    environments = [
        from_requirements([Requirement(subject, f"=={version}")]) for version in versions
    ]
    newest = f"{subject}==latest"
    environments.append(Environment(name="latest", argument=newest, requirements=(newest,)))
    names = [parse_requirement(text).family for text in repro.dependencies]
    if subject != "keras" or repro.own_backend or set(names) & {"tensorflow", "jax", "torch"}:
        return environments
    # torch is a download of several GB, and numpy cannot train, so those wait to be asked for.
    return [
        environment.replace(backends=("tensorflow", "jax"))
        if not environment.name.startswith("keras-2.")
        else environment
        for environment in environments
    ]


def advice(subject: str, results: Sequence[Result]) -> Iterator[str]:
    """`results` are of one script, oldest release first."""
    path = results[0].cell.repro.path
    shown = experiment_flags(results[0].cell)

    def command(verb: str, *words: str) -> str:
        return "  " + shlex.join(["repro-matrix", verb, path, *words, *shown])

    tried = [r for r in results if r.verdict != "unavailable" and r.cell.variant == "default"]
    if not tried:
        yield "Nothing could be tried. To check this machine:\n  repro-matrix doctor"
    elif all(result.verdict == "clean" for result in tried):
        yield "Nothing showed on these releases, which says nothing of others. Next, try"
        yield "your pins with today's dependencies, and your own environment as it is:"
        yield command("run", "--env", f"{subject}==VERSION", "--as-of", "today")
        yield "  pip freeze > mine.txt &&" + command("run", "--env", "mine.txt")[1:]
        yield "or every release:"
        yield command("bisect", f"{subject}>={tried[0].packages.get(subject, '0')}")
        if not results[0].cell.settings.symptom:
            yield "If the bug is a line of output and not a failure, add --symptom REGEX."
    else:
        span, backend = _span_to_bisect(subject, tried)
        yield "Next, find the release:"
        yield command("bisect", span, *(("--backend", backend) if backend != NO_BACKEND else ()))


def _span_to_bisect(subject: str, tried: Sequence[Result]) -> tuple[str, str]:
    """The newest pair that differs, with a clean side at best. Else all that was tried."""
    backends = dict.fromkeys(result.cell.backend for result in tried)
    pairs = [
        (old, new)
        for backend in reversed(backends)
        for old, new in pairwise(
            r for r in tried if r.cell.backend == backend and subject in r.packages
        )
        if (old.verdict, old.judgement.signature) != (new.verdict, new.judgement.signature)
    ]
    pairs.sort(key=lambda pair: "clean" in (pair[0].verdict, pair[1].verdict))
    if pairs:
        old, new = pairs[-1]
        return f"{subject}>={old.packages[subject]},<={new.packages[subject]}", new.cell.backend
    first = next(result for result in tried if result.verdict != "clean")
    major = first.packages.get(subject, "0").partition(".")[0]
    return f"{subject}>={major}", first.cell.backend
