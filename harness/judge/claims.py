"""Whether the cells bear out the claims in a repro's header, such as "3.7 fixes it"."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from packaging.version import InvalidVersion, Version

from harness.judge.result import Result
from harness.spec.comparison import (
    OTHER_CELL,
    Undecided,
    holds,
    metric_names,
    metrics_of_other_cell,
)
from harness.spec.patterns import PatternTooSlow, search
from harness.spec.repro import DEFAULT_VARIANT, CellFilter, Claim, Repro
from harness.spec.requirements import parse_requirement, satisfied

Status = Literal["confirmed", "refuted", "untested"]
# The lines of a result's output that a pattern may match.
ReadLines = Callable[[Result], Sequence[str]]


@dataclass(frozen=True)
class CheckedClaim:
    """A claim from a header, and what the results say about it."""

    repro: str
    # The claim in the header's own words.
    says: str
    status: Status
    # What we saw, or why it is untested, in a sentence.
    saw: str
    # The ids of the cells that show it. For an untested claim, the id of the nearest result.
    cells: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Evidence:
    """What one cell says about a claim."""

    result: Result
    # None if the cell says nothing either way.
    agrees: bool | None
    saw: str


def check_claims(repro: Repro, results: Sequence[Result], read: ReadLines) -> list[CheckedClaim]:
    """Each of a repro's claims, checked against those of the results that belong to it."""
    own = [result for result in results if result.cell.repro.name == repro.name]
    # A claim is about releases as they come, which an environment with variables is not.
    own = [result for result in own if not result.cell.environment.variables]
    return [CheckedClaim(repro.name, c.says, *_check(c, own, read)) for c in repro.claims]


def _check(
    claim: Claim, results: Sequence[Result], read: ReadLines
) -> tuple[Status, str, tuple[str, ...]]:
    """A claim's status, the sentence that explains it, and the ids of the cells that show it."""
    if claim.untestable:
        return "untested", claim.untestable, ()
    several = len(claim.on.variant) > 1
    named = [result for result in results if _matches(claim.on, result)]
    evidence = [item for result in named for item in _evidence_from(claim, result, results, read)]
    if against := [item for item in evidence if item.agrees is False]:
        return "refuted", _summary(against, several), _ids(against)
    agreeing = [item for item in evidence if item.agrees]
    silent = [item for item in evidence if item.agrees is None]
    gaps = _uncovered(claim.on, [item.result for item in agreeing], named)
    if agreeing and not gaps:
        untried = f". No evidence from {_summary(silent, several)}" if silent else ""
        return "confirmed", _summary(agreeing, several) + untried, _ids(agreeing)
    why = f"not run: {', '.join(gaps) or _describe(claim.on)}"
    if silent:
        why = (f"no evidence for {', '.join(gaps)}; " if gaps else "") + _summary(silent, several)
    nearest = _nearest(claim.on, results)
    if nearest is None:
        return "untested", why, _ids(silent)
    shown = f"{nearest.verdict} on {_place(nearest)}"
    return "untested", f"{why}. Nearest result: {shown}", (nearest.cell.id,)


def _matches(cells: CellFilter, result: Result) -> bool:
    platform = result.lock.platform if result.lock else ""
    return (
        result.cell.variant in (cells.variant or (DEFAULT_VARIANT,))
        and satisfied(cells.releases, result.packages)
        and cells.backend in (None, result.cell.backend)
        and cells.device in (None, result.cell.device)
        and cells.platform in (None, platform, *platform.split("-"))
    )


def _evidence_from(
    claim: Claim, result: Result, results: Sequence[Result], read: ReadLines
) -> Iterator[_Evidence]:
    """What one result says about a claim. With `versus`, there is an item for each partner."""
    verdict, reason = result.verdict, result.judgement.reason
    saw = f"{verdict} ({reason})" if reason else verdict
    if verdict == "unavailable":
        yield _Evidence(result, None, saw)
        return
    if claim.expect and verdict != claim.expect:
        if verdict == "flaky" and claim.expect == "reproduced":
            yield _Evidence(result, True, saw)
            return
        decisive = verdict != "failed" or _workaround_broke_it(result, results)
        yield _Evidence(result, False if decisive else None, saw)
        return
    if claim.output and (absence := _missing_line(claim.output, result, read)):
        yield absence
        return
    if not claim.metric:
        yield _Evidence(result, True, saw if claim.expect else "the line is in the output")
        return
    others = [
        other for other in results if claim.versus and _is_partner(claim.versus, result, other)
    ]
    if not others:
        yield _compare(claim.metric, result, None)
    for other in others:
        yield _compare(claim.metric, result, other)


def _missing_line(pattern: str, result: Result, read: ReadLines) -> _Evidence | None:
    """The evidence if no line of the output matches the pattern, and None if one does."""
    try:
        if next(search(pattern, read(result)), None):
            return None
    except PatternTooSlow as error:
        return _Evidence(result, None, str(error))
    observation = result.observation
    # A script that exits 0 has a signature if one of its threads or tests failed.
    if not observation or observation.ending.status != 0 or result.judgement.signature:
        return _Evidence(result, None, "the script stopped early, without that line")
    if observation.cut_after_searching is not None:
        return _Evidence(result, None, "no such line in what was kept of the log")
    return _Evidence(result, False, "no such line in the output")


def _workaround_broke_it(result: Result, results: Sequence[Result]) -> bool:
    """Whether this is a workaround that raises where the script without it runs."""
    raised = result.observation and result.observation.seen.exception
    return bool(raised and result.cell.settings.role == "workaround") and any(
        other.cell.variant == DEFAULT_VARIANT
        and other.verdict in ("reproduced", "clean", "flaky")
        and other.cell.environment.name == result.cell.environment.name
        and other.cell.lane == result.cell.lane
        for other in results
    )


def _is_partner(versus: CellFilter, result: Result, other: Result) -> bool:
    """Whether `versus` names `other`. What it leaves open must be the same as in `result`."""
    cell = result.cell
    filled = versus.replace(
        variant=versus.variant or (cell.variant,),
        backend=versus.backend or cell.backend,
        device=versus.device or cell.device,
    )
    same_environment = other.cell.environment.name == cell.environment.name
    return (
        other is not result
        and other.verdict != "unavailable"
        and _matches(filled, other)
        and bool(versus.releases or same_environment)
    )


def _compare(comparison: str, result: Result, other: Result | None) -> _Evidence:
    metrics = dict(result.judgement.metrics)
    if other:
        metrics |= {OTHER_CELL + name: value for name, value in other.judgement.metrics.items()}
    names = metric_names(comparison)
    missing = [name for name in names if name not in metrics]
    if other is None and missing and missing == metrics_of_other_cell(comparison):
        return _Evidence(result, None, "nothing to compare with")
    try:
        agrees = holds(comparison, metrics)
    except Undecided as error:
        return _Evidence(result, None, str(error))
    labels = {name: name.replace(OTHER_CELL, "the other cell's ") for name in names}
    return _Evidence(result, agrees, ", ".join(f"{labels[n]} = {metrics[n]:.6g}" for n in names))


def _uncovered(cells: CellFilter, agreeing: Sequence[Result], named: Sequence[Result]) -> list[str]:
    """The releases and variants that a claim names and that no agreeing cell covers."""
    releases = [r for r in cells.releases if not any(satisfied([r], a.packages) for a in agreeing)]
    variants = [v for v in cells.variant if all(a.cell.variant != v for a in agreeing)]
    if not agreeing:
        return []
    return releases + [v for v in variants if not _cannot_run_here(v, agreeing, named)]


def _cannot_run_here(variant: str, agreeing: Sequence[Result], named: Sequence[Result]) -> bool:
    """Whether this machine could not run a variant, such as the GPU twin of a CPU one."""
    if verdicts := {result.verdict for result in named if result.cell.variant == variant}:
        return verdicts == {"unavailable"}
    devices = agreeing[0].cell.repro.variants[variant].applies.devices
    return bool(devices) and all(result.cell.device not in devices for result in agreeing)


def _describe(cells: CellFilter) -> str:
    parts = (*cells.variant, *cells.releases, cells.backend, cells.device, cells.platform)
    return ", ".join(part for part in parts if part) or DEFAULT_VARIANT


def _nearest(cells: CellFilter, results: Sequence[Result]) -> Result | None:
    """The result whose release is closest to those that an untested claim names."""
    variants = cells.variant or (DEFAULT_VARIANT,)
    tried = [r for r in results if r.cell.variant in variants and r.verdict != "unavailable"]
    return min(tried, key=lambda result: _distance(cells, result), default=None)


def _distance(cells: CellFilter, result: Result) -> tuple[float, bool]:
    distances = [0.0] if satisfied(cells.releases, result.packages) else []
    for requirement in map(parse_requirement, cells.releases):
        named = requirement.specifier.split(",")[0].lstrip("<>=!~").removesuffix(".*")
        try:
            distances.append(abs(_position(named) - _position(result.packages[requirement.family])))
        except (KeyError, InvalidVersion):
            continue
    return min(distances, default=float("inf")), cells.backend not in (None, result.cell.backend)


def _position(text: str) -> float:
    version = Version(text)
    return version.major * 1e6 + version.minor * 1e3 + version.micro


def _place(result: Result) -> str:
    """A cell's environment, with its backend and device unless they go without saying."""
    unusual = ", ".join(result.cell.lane.unusual)
    return result.cell.environment.name + (f" ({unusual})" if unusual else "")


def _summary(evidence: Sequence[_Evidence], name_variants: bool) -> str:
    """What was seen and where, with cells that saw the same thing named together."""
    places: dict[str, list[str]] = {}
    for item in evidence:
        variant = f"{item.result.cell.variant} on " if name_variants else ""
        places.setdefault(item.saw, []).append(variant + _place(item.result))
    parts = [f"{', '.join(dict.fromkeys(names))}: {saw}" for saw, names in places.items()]
    return "; ".join(parts[:3]) + (f"; and {len(parts) - 3} more" if len(parts) > 3 else "")


def _ids(evidence: Sequence[_Evidence]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item.result.cell.id for item in evidence))
