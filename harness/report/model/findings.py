"""A few sentences for each repro, which never say more than was run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from harness.frameworks.names import proper_name
from harness.frameworks.packages import HEADLINE, NO_BACKEND
from harness.judge.result import Result
from harness.report.model.grid import Column, Grid, column_of, grid_of, name_order, version_order
from harness.spec.environment import TODAY
from harness.spec.repro import DEFAULT_VARIANT, Repro
from harness.store.results import Results
from harness.text import counted, listed, one_line

MAX_OTHER_VARIANTS = 2
MAX_SIGNATURES = 3
MAX_GAPS = 5
MAX_NAMED = 4

_SEEN = ("reproduced", "flaky")
_EVIDENCE = (*_SEEN, "clean")
_ORDER = (*_EVIDENCE, "failed", "unavailable")
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

# What became of a workaround, said of one and of several.
_HOLDS = ("holds", "hold")
_PARTLY = ("holds only in part", "hold only in part")
_FAILS = ("fails", "fail")
_BREAKS = ("ends in another failure", "end in another failure")
_UNTESTED = ("is untested", "are untested")

Row = dict[Column, Result]
# A verdict, and the signature where no symptom tells failures apart.
Outcome = tuple[str, str]


def finding(repro: Repro, results: Results | Iterable[Result]) -> str:
    return finding_of(grid_of(repro, results.cells if isinstance(results, Results) else results))


def finding_of(grid: Grid) -> str:
    default = grid.rows.get(DEFAULT_VARIANT, {})
    others = _other_variants(grid, default)
    if _ran(default):
        sentences, told = _row_sentences(grid, default) + others, [default]
    else:
        lead = others or _controls(grid)
        why = _row_sentences(grid, default)[0] if default else "was not run"
        needs = why.replace("could not be tried: needs ", "needs ")
        sentences = [*lead, f"the default variant {needs}" if lead or not default else why]
        told = [row for row in _rows(grid, "repro").values() if _ran(row)]
    if default and not grid.repro.variants[DEFAULT_VARIANT].symptom:
        sentences.insert(0, "no symptom is declared")
    sentences += _workarounds(grid, default) + _not_tried(grid, told)
    return one_line(" ".join(f"{s[0].upper()}{s[1:].rstrip('.')}." for s in sentences))


def _ran(row: Row) -> bool:
    return any(result.verdict != "unavailable" for result in row.values())


def _rows(grid: Grid, role: str) -> dict[str, Row]:
    return {name: row for name, row in grid.rows.items() if grid.repro.variants[name].role == role}


def _controls(grid: Grid) -> list[str]:
    """All the evidence there is when no variant that should show the bug could run."""
    ran = [name for name, row in grid.rows.items() if _ran(row)]
    if not ran or not set(ran) <= set(_rows(grid, "control")):
        return []
    counts = Counter[str](r.verdict for name in ran for r in grid.rows[name].values())
    cells = ", ".join(f"{counts[v]} {v}" for v in _ORDER if counts[v] and v != "unavailable")
    return [f"only controls ran ({cells}), so the bug itself is untested"]


def _not_tried(grid: Grid, rows: list[Row]) -> list[str]:
    results = [result for row in rows for result in row.values()]
    if not results:
        return []
    missing = []
    if any(package in HEADLINE for package in grid.subjects):
        allowed = results[0].cell.settings.applies.devices or ("cpu", "gpu")
        # A device that was asked for in vain has been told of already.
        asked = {result.cell.device for result in results}
        asked |= {"gpu"} if grid.repro.variants[DEFAULT_VARIANT].gpus else set()
        missing += [device.upper() for device in allowed if device not in asked]
    if grid.subjects and (gaps := _gaps(results, grid.subjects[0])):
        more = ["others"] * (len(gaps) > MAX_GAPS)
        missing.append(f"{proper_name(grid.subjects[0])} {listed(gaps[:MAX_GAPS] + more)}")
    return [f"not tried: {'; '.join(missing)}"] if missing else []


def _gaps(results: list[Result], package: str) -> list[str]:
    """Skipped minor versions. Which patch releases exist, only the index could say."""
    known = (version_order(result.packages.get(package)) for result in results)
    minors = sorted({(version.major, version.minor) for unknown, version in known if not unknown})
    gaps = []
    for (major, minor), (next_major, next_minor) in pairwise(minors):
        first, last = minor + 1 if major == next_major else 0, next_minor - 1
        if first <= last:
            gaps.append(f"{next_major}.{first}" + f" to {next_major}.{last}" * (first < last))
    return gaps


def _row_sentences(grid: Grid, row: Row, brief: bool = False) -> list[str]:
    """One for each backend and device, since a range of versions holds only within one."""
    if not _ran(row):
        reasons = {result.judgement.reason for result in row.values()}
        return [
            f"could not be tried: {reasons.pop()}" if len(reasons) == 1 else "could not be tried"
        ]
    if any(column.writer for column in row):
        return _writer_sentences(grid, row)
    lanes: dict[tuple[str, str], list[Result]] = {}
    for column, result in row.items():
        lanes.setdefault((column.backend, column.device), []).append(result)
    if not any(column.unusual for column in row) and len(lanes) == 1:
        return [_lane_sentence(grid, list(row.values()), brief)]
    alike: dict[str, list[str]] = {}
    for (backend, device), results in lanes.items():
        parts = [backend] * (backend != NO_BACKEND) + ["GPU"] * (device == "gpu")
        alike.setdefault(_lane_sentence(grid, results, brief), []).append(" ".join(parts) or "CPU")
    return [f"on {listed(names)}, {sentence}" for sentence, names in alike.items()]


def _writer_sentences(grid: Grid, row: Row) -> list[str]:
    alike: dict[str, list[str]] = {}
    for writer in sorted({column.writer for column in row}, key=name_order):
        own = {c._replace(writer=""): result for c, result in row.items() if c.writer == writer}
        alike.setdefault("; ".join(_row_sentences(grid, own)), []).append(writer)
    return [f"written by {listed(names)}: {sentence}" for sentence, names in alike.items()]


def _lane_sentence(grid: Grid, results: list[Result], brief: bool) -> str:
    """A brief one tells only where the symptom was seen, if it was."""
    package = _telling_package(grid, results)
    if package:
        results = sorted(results, key=lambda result: version_order(result.packages.get(package)))
    runs: dict[Outcome, list[list[Result]]] = {}
    for outcome, run in groupby(results, _outcome):
        runs.setdefault(outcome, []).append(list(run))
    outcomes = sorted(runs, key=lambda outcome: _ORDER.index(outcome[0]))
    signatures = [outcome for outcome in outcomes if outcome[1]]
    declared = results[0].cell.settings.symptom is not None
    seen = any(result.verdict in _SEEN for result in results)
    newest = _newest(grid, package) if package else None
    clauses: list[str] = []
    for outcome in outcomes:
        if outcome in signatures[MAX_SIGNATURES:] or (brief and seen and outcome[0] not in _SEEN):
            continue
        own = runs[outcome]
        where = _where(own, package, introduce=not clauses)
        versions = [result.packages.get(package or "") for run in own for result in run]
        if newest and versions[-1] == newest:
            where += ", the newest"
        elif outcome == ("failed", "") and all(versions) and _before_the_bug(own, results):
            where = f"earlier ones ({versions[0]} to {versions[-1]})"
        clauses.append(_clause(outcome, where, len(versions) > 1, declared, seen))
    if rest := signatures[MAX_SIGNATURES:]:
        clauses.append(f"fails in {counted(len(rest), 'more way')}")
    return "; ".join(clauses)


def _before_the_bug(runs: list[list[Result]], results: list[Result]) -> bool:
    """Whether these are the oldest few releases, and the very next one reproduces."""
    following = [result.verdict for result in results[len(runs[0]) :][:1]]
    oldest = len(runs) == 1 and runs[0][0] is results[0]
    return oldest and len(runs[0]) > 2 and following == ["reproduced"]


@lru_cache(maxsize=8)
def _newest(grid: Grid, package: str) -> str | None:
    """What `latest` gave, unless a date or a Python held it back, or a cell shows a newer one."""
    asked, finals = set(), []
    for result in grid.results:
        environment, text = result.cell.environment, result.packages.get(package)
        unknown, version = version_order(text)
        if unknown or version.is_prerelease:
            continue
        finals.append((version, text))
        free = environment.as_of in (None, TODAY) and not environment.python
        if free and any(
            w.family == package and w.channel == "latest" for w in environment.parsed_requirements
        ):
            asked.add(text)
    return max(finals)[1] if asked and max(finals)[1] in asked else None


def _outcome(result: Result) -> Outcome:
    grouped = result.verdict == "failed" and not result.cell.settings.symptom
    return result.verdict, result.judgement.signature or result.judgement.reason if grouped else ""


def _clause(outcome: Outcome, where: str, several: bool, declared: bool, seen: bool) -> str:
    verdict, signature = outcome
    if verdict == "reproduced":
        return f"reproduces on {where}"
    if verdict == "flaky":
        return f"reproduces in some attempts on {where}"
    if verdict == "clean":
        return (
            f"not seen on {where.replace('every ', 'any ').replace(' and ', ' or ')}"
            if declared
            else f"exits 0 on {where}"
        )
    if verdict == "unavailable":
        return f"could not be tried on {where}"
    if not declared:
        return f'fails on {where} with "{signature}"'
    if seen:
        where += "," * where.endswith("the newest")
        return f"{where} {'fail' if several else 'fails'} differently"
    return f"no evidence from {where}, where it fails for another reason"


def _telling_package(grid: Grid, results: Sequence[Result]) -> str | None:
    """The first package whose version tells these cells apart, if any does."""
    for package in grid.subjects:
        versions = [result.packages[package] for result in results if package in result.packages]
        if versions and len(set(versions)) == len(versions):
            return package
    return None


def _where(runs: list[list[Result]], package: str | None, introduce: bool) -> str:
    name = proper_name(package) if package else "environment"
    parts: list[str] = []
    for run in runs:
        versions = [result.packages.get(package or "") for result in run]
        if len(run) > 2 and all(versions):
            which = f"every {name}" if introduce else "those"
            parts.append(f"{which} tried from {versions[0]} to {versions[-1]}")
            introduce = False
            continue
        for result, version in zip(run, versions, strict=True):
            named = f"{name} {version}" if introduce and version else version
            parts.append(named or result.cell.environment.name)
            introduce = introduce and not version
    return listed(parts)


def _other_variants(grid: Grid, default: Row) -> list[str]:
    alike: dict[str, list[str]] = {}
    usual = grid.repro.variants.get(DEFAULT_VARIANT)
    for name, row in grid.rows.items():
        variant = grid.repro.variants[name]
        if name == DEFAULT_VARIANT or variant.role != "repro":
            continue
        if not default or any(_adds_evidence(result, default) for result in row.values()):
            own = variant.symptom and usual and variant.symptom != usual.symptom
            told = (" (a symptom of its own): " if own else ": ") + "; ".join(
                _row_sentences(grid, row, brief=_ran(default))
            )
            alike.setdefault(told, []).append(name)
    groups = list(alike.items())
    sentences = [f"with {listed(names)}{told}" for told, names in groups[:MAX_OTHER_VARIANTS]]
    if rest := [name for _, names in groups[MAX_OTHER_VARIANTS:] for name in names]:
        sentences.append(f"see also {listed(rest)}")
    return sentences


def _adds_evidence(result: Result, default: Row) -> bool:
    usual = default.get(column_of(result))
    verdict = usual.verdict if usual else "unavailable"
    if not result.cell.settings.symptom:
        return result.verdict != "unavailable" and (
            not usual or _outcome(usual) != _outcome(result)
        )
    if result.verdict in _SEEN:
        return verdict not in _SEEN
    return result.verdict == "clean" and verdict not in _EVIDENCE


def _workarounds(grid: Grid, default: Row) -> list[str]:
    rows = _rows(grid, "workaround")
    fates = {name: _workaround(row, default) for name, row in rows.items()}
    counts = Counter(fates.values())
    holding = [name for name, fate in fates.items() if fate == _HOLDS]
    affected = [column for column, result in default.items() if result.verdict == "reproduced"]
    everywhere = all(
        column in rows[name] and rows[name][column].verdict == "clean"
        for name in holding
        for column in affected
    )
    detail = " where tried" * (not everywhere)
    detail += f" ({', '.join(holding)})" * (len(holding) <= MAX_NAMED)
    clauses: list[str] = []
    for words in (_HOLDS, _PARTLY, _FAILS, _BREAKS, _UNTESTED):
        if count := counts[words]:
            number = _NUMBERS[count] if count < len(_NUMBERS) else str(count)
            noun = "" if clauses else " workarounds" if count > 1 else " workaround"
            clauses.append(f"{number}{noun} {words[count > 1]}{detail * (words == _HOLDS)}")
    return [", ".join(clauses)] if clauses else []


def _workaround(row: Row, default: Row) -> tuple[str, str]:
    """A clean cell counts only beside one in which the bug showed every time."""
    verdicts = {
        result.verdict
        for column, result in row.items()
        if result.verdict in _SEEN
        or (column in default and default[column].verdict == "reproduced")
    } - {"unavailable"}
    if "clean" in verdicts:
        return _HOLDS if len(verdicts) == 1 else _PARTLY
    if verdicts.intersection(_SEEN):
        return _FAILS
    return _BREAKS if verdicts else _UNTESTED
