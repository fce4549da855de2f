"""The part of a finding that says what happens on which range of releases, within one lane."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from harness.frameworks.legacy import unused_packages
from harness.frameworks.names import proper_name
from harness.judge.outcome import SHOWS_SYMPTOM, Outcome
from harness.judge.result import Result
from harness.report.model.grid import Grid
from harness.report.model.marks import VERDICT_ORDER
from harness.report.model.problems import general_outcomes
from harness.report.model.versions import cell_on_newest_release, version_order
from harness.text import counted, listed

MAX_FAILURES = 3

# Neighbouring releases that have the same outcome.
Streak = list[Result]


def outcome_in_finding(result: Result) -> Outcome:
    """The outcome as far as a finding goes: failures differ only where no symptom is declared."""
    named_failure = result.verdict == "failed" and not result.cell.settings.symptom
    return result.outcome if named_failure else Outcome(result.verdict)


def lane_sentence(grid: Grid, results: list[Result], brief: bool) -> str:
    """A clause for each outcome: `reproduces on Keras 3.6.0; not seen on 3.7.0`.

    If `brief` and the symptom was seen, the other outcomes are left out. Environments with
    variables are no plain releases, so they get clauses of their own.
    """
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.cell.environment.variables_in_words, []).append(result)
    parts = []
    for variables, group in sorted(groups.items()):
        clauses = _clauses(grid, group, brief)
        # A semicolon would seem to end what is said of the variables.
        parts += [f"with {variables}, {', and '.join(clauses)}"] if variables else clauses
    return "; ".join(parts)


def _clauses(grid: Grid, results: list[Result], brief: bool) -> list[str]:
    package = _distinguishing_package(grid, results)
    if package:
        results = sorted(results, key=lambda result: version_order(result.packages.get(package)))
    streaks: dict[Outcome, list[Streak]] = {}
    general = general_outcomes(results)

    def outcome_of(result: Result) -> Outcome:
        outcome = outcome_in_finding(result)
        return general[outcome] if outcome.problem else outcome

    def place_of(result: Result) -> tuple[Outcome, str]:
        # A commit has no place among the releases, so it is never the end of a range.
        is_source = result.lock and package in result.lock.source_labels
        return outcome_of(result), result.cell.id if is_source else ""

    for (outcome, _), streak in groupby(results, place_of):
        streaks.setdefault(outcome, []).append(list(streak))
    outcomes = sorted(streaks, key=lambda outcome: VERDICT_ORDER.index(outcome.verdict))
    left_out = [outcome for outcome in outcomes if outcome.problem][MAX_FAILURES:]
    declared = results[0].cell.settings.symptom is not None
    seen = any(result.verdict in SHOWS_SYMPTOM for result in results)
    newest = _newest_version(grid, package) if package else None
    clauses: list[str] = []
    for outcome in outcomes:
        if outcome in left_out or (brief and seen and not outcome.shows_symptom):
            continue
        own = streaks[outcome]
        negated = declared and outcome.verdict == "clean"
        where = _releases(own, package, name_package=not clauses, negated=negated)
        versions = [result.packages.get(package or "") for streak in own for result in streak]
        beside_bug = seen and outcome == Outcome("failed")
        if newest and versions[-1] == newest:
            where += ", the newest," if beside_bug else ", the newest"
        elif beside_bug and all(versions) and _precede_the_bug(own, results):
            where = f"earlier ones ({versions[0]} to {versions[-1]})"
        if beside_bug:
            clauses.append(f"{where} {'fail' if len(versions) > 1 else 'fails'} differently")
        else:
            clauses.append(_clause(outcome, where, declared))
    if left_out:
        clauses.append(f"fails in {counted(len(left_out), 'more way')}")
    return clauses


def _clause(outcome: Outcome, where: str, symptom_declared: bool) -> str:
    if outcome.verdict == "reproduced":
        return f"reproduces on {where}"
    if outcome.verdict == "flaky":
        return f"reproduces in some attempts on {where}"
    if outcome.verdict == "clean":
        return f"not seen on {where}" if symptom_declared else f"exits 0 on {where}"
    if outcome.verdict == "unavailable":
        return f"could not be tried on {where}"
    if symptom_declared:
        return f"no evidence from {where}, where it fails for another reason"
    return f'fails on {where} with "{outcome.problem}"'


def _releases(streaks: list[Streak], package: str | None, name_package: bool, negated: bool) -> str:
    """The streaks in words: `every Keras tried from 3.0 to 3.4 and 3.6`.

    The package is named once at most. After a "not", the words are "any" and "or".
    """
    name = proper_name(package) if package else "environment"
    every, conjunction = ("any", "or") if negated else ("every", "and")
    parts: list[str] = []
    for streak in streaks:
        versions = [result.packages.get(package or "") for result in streak]
        if len(streak) > 2 and all(versions):
            which = f"{every} {name}" if name_package else "those"
            parts.append(f"{which} tried from {versions[0]} to {versions[-1]}")
            name_package = False
            continue
        for result, version in zip(streak, versions, strict=True):
            named = f"{name} {version}" if name_package and version else version
            parts.append(named or result.cell.environment.name)
            name_package = name_package and not version
    return listed(parts, conjunction)


def _distinguishing_package(grid: Grid, results: Sequence[Result]) -> str | None:
    """The first subject that has a different version in each of these cells, if any has."""
    unused = {name for result in results for name in unused_packages(result.loaded)}
    for package in (name for name in grid.subjects if name not in unused):
        versions = [result.packages[package] for result in results if package in result.packages]
        if versions and len(set(versions)) == len(versions):
            return package
    return None


def _precede_the_bug(streaks: list[Streak], results: list[Result]) -> bool:
    """Whether the streaks are just the oldest three or more releases, and the next reproduces."""
    following = [result.verdict for result in results[len(streaks[0]) :][:1]]
    oldest = len(streaks) == 1 and streaks[0][0] is results[0]
    return oldest and len(streaks[0]) > 2 and following == ["reproduced"]


@lru_cache(maxsize=8)
def _newest_version(grid: Grid, package: str) -> str | None:
    newest = cell_on_newest_release(grid.results, package)
    return newest.packages[package] if newest else None
