"""Whether the cells bear out what a thread says."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from packaging.version import InvalidVersion, Version

from harness.judge.result import Result
from harness.spec.comparison import Undecided, holds, metric_names
from harness.spec.patterns import PatternTooSlow, search
from harness.spec.repro import DEFAULT_VARIANT, Cells, Claim, Repro
from harness.spec.requirements import parse_requirement, satisfied

Status = Literal["confirmed", "refuted", "untested"]
# The lines of a result's output that a pattern may match.
ReadLines = Callable[[Result], Sequence[str]]


@dataclass(frozen=True)
class CheckedClaim:
    repro: str
    says: str
    status: Status
    # What we saw, or why it is untested, in a sentence.
    saw: str
    # The ids of the cells that show it. For an untested claim, of the nearest result.
    cells: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Evidence:
    result: Result
    # None if the cell says nothing either way.
    agrees: bool | None
    saw: str


def check_claims(repro: Repro, results: Sequence[Result], read: ReadLines) -> list[CheckedClaim]:
    own = [result for result in results if result.cell.repro.name == repro.name]
    return [CheckedClaim(repro.name, c.says, *_check(c, own, read)) for c in repro.claims]


def _check(
    claim: Claim, results: Sequence[Result], read: ReadLines
) -> tuple[Status, str, tuple[str, ...]]:
    if claim.untestable:
        return "untested", claim.untestable, ()
    several = len(claim.on.variant) > 1
    named = [result for result in results if _is_named(claim.on, result)]
    evidence = [item for result in named for item in _weigh(claim, result, results, read)]
    if against := [item for item in evidence if item.agrees is False]:
        return "refuted", _summary(against, several), _ids(against)
    agreeing = [item for item in evidence if item.agrees]
    silent = [item for item in evidence if item.agrees is None]
    gaps = _gaps(claim.on, [item.result for item in agreeing], named)
    if agreeing and not gaps:
        untried = f". No evidence from {_summary(silent, several)}" if silent else ""
        return "confirmed", _summary(agreeing, several) + untried, _ids(agreeing)
    why = f"not run: {', '.join(gaps) or _describe(claim.on)}"
    if silent:
        why = (f"no evidence for {', '.join(gaps)}; " if gaps else "") + _summary(silent, several)
    nearest = _nearest(claim.on, results)
    if nearest is None:
        return "untested", why, _ids(silent)
    shown = f"{nearest.verdict} on {_column(nearest)}"
    return "untested", f"{why}. Nearest result: {shown}", (nearest.cell.id,)


def _is_named(cells: Cells, result: Result) -> bool:
    platform = result.lock.platform if result.lock else ""
    return (
        result.cell.variant in (cells.variant or (DEFAULT_VARIANT,))
        and satisfied(cells.releases, result.packages)
        and cells.backend in (None, result.cell.backend)
        and cells.device in (None, result.cell.device)
        and cells.platform in (None, platform, *platform.split("-"))
    )


def _weigh(
    claim: Claim, result: Result, results: Sequence[Result], read: ReadLines
) -> Iterator[_Evidence]:
    verdict, reason = result.verdict, result.judgement.reason
    told = f"{verdict} ({reason})" if reason else verdict
    if verdict == "unavailable":
        yield _Evidence(result, None, told)
        return
    if claim.expect and verdict != claim.expect:
        if verdict == "flaky" and claim.expect == "reproduced":
            yield _Evidence(result, True, told)
            return
        decisive = verdict != "failed" or _workaround_broke_it(result, results)
        yield _Evidence(result, False if decisive else None, told)
        return
    if claim.output and (absence := _absence(claim.output, result, read)):
        yield absence
        return
    if not claim.metric:
        yield _Evidence(result, True, told if claim.expect else "the line is in the output")
        return
    others = [other for other in results if claim.versus and _pairs(claim.versus, result, other)]
    if not others:
        yield _compare(claim.metric, result, None)
    for other in others:
        yield _compare(claim.metric, result, other)


def _absence(pattern: str, result: Result, read: ReadLines) -> _Evidence | None:
    """What it means that no line matches, or None if one does."""
    try:
        if next(search(pattern, read(result)), None):
            return None
    except PatternTooSlow as error:
        return _Evidence(result, None, str(error))
    observation = result.observation
    if not observation or observation.ending.how != "exit" or observation.ending.status != 0:
        return _Evidence(result, None, "the script stopped early, without that line")
    if observation.cut_after_searching is not None:
        return _Evidence(result, None, "no such line in what was kept of the log")
    return _Evidence(result, False, "no such line in the output")


def _workaround_broke_it(result: Result, results: Sequence[Result]) -> bool:
    """A workaround that raises, where the script without it runs, does not work."""
    raised = result.observation and result.observation.seen.exception
    return bool(raised and result.cell.settings.role == "workaround") and any(
        other.cell.variant == DEFAULT_VARIANT
        and other.verdict in ("reproduced", "clean", "flaky")
        and _column(other) == _column(result)
        for other in results
    )


def _pairs(versus: Cells, result: Result, other: Result) -> bool:
    """Whatever `versus` leaves open is the same as in the cell that it is compared with."""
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
        and _is_named(filled, other)
        and bool(versus.releases or same_environment)
    )


def _compare(comparison: str, result: Result, other: Result | None) -> _Evidence:
    metrics = dict(result.judgement.metrics)
    if other:
        metrics |= {f"versus.{name}": value for name, value in other.judgement.metrics.items()}
    try:
        agrees = holds(comparison, metrics)
    except Undecided as error:
        lacks_partner = other is None and "versus." in str(error)
        return _Evidence(result, None, "nothing to compare with" if lacks_partner else str(error))
    values = ", ".join(f"{name} = {metrics[name]:.6g}" for name in metric_names(comparison))
    return _Evidence(result, agrees, values.replace("versus.", "the other cell's "))


def _gaps(cells: Cells, agreeing: Sequence[Result], named: Sequence[Result]) -> list[str]:
    """Each variant and release that a claim names needs a cell of its own."""
    releases = [r for r in cells.releases if not any(satisfied([r], a.packages) for a in agreeing)]
    variants = [v for v in cells.variant if all(a.cell.variant != v for a in agreeing)]
    if not agreeing:
        return []
    return releases + [v for v in variants if not _out_of_reach(v, agreeing, named)]


def _out_of_reach(variant: str, agreeing: Sequence[Result], named: Sequence[Result]) -> bool:
    """A claim may list a GPU variant beside its CPU twin, and a machine runs the one it can."""
    if verdicts := {result.verdict for result in named if result.cell.variant == variant}:
        return verdicts == {"unavailable"}
    devices = agreeing[0].cell.repro.variants[variant].applies.devices
    return bool(devices) and all(result.cell.device not in devices for result in agreeing)


def _describe(cells: Cells) -> str:
    parts = (*cells.variant, *cells.releases, cells.backend, cells.device, cells.platform)
    return ", ".join(part for part in parts if part) or DEFAULT_VARIANT


def _nearest(cells: Cells, results: Sequence[Result]) -> Result | None:
    variants = cells.variant or (DEFAULT_VARIANT,)
    tried = [r for r in results if r.cell.variant in variants and r.verdict != "unavailable"]
    return min(tried, key=lambda result: _distance(cells, result), default=None)


def _distance(cells: Cells, result: Result) -> tuple[float, bool]:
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


def _column(result: Result) -> str:
    cell = result.cell
    extras = [
        part for part in (cell.backend, cell.device) if part not in ("tensorflow", "cpu", "none")
    ]
    return cell.environment.name + (f" ({', '.join(extras)})" if extras else "")


def _summary(evidence: Sequence[_Evidence], name_variants: bool) -> str:
    columns: dict[str, dict[str, None]] = {}
    for item in evidence:
        variant, column = item.result.cell.variant, _column(item.result)
        columns.setdefault(item.saw, {})[f"{variant} on {column}" if name_variants else column] = (
            None
        )
    parts = [f"{', '.join(names)}: {saw}" for saw, names in columns.items()]
    return "; ".join(parts[:3]) + (f"; and {len(parts) - 3} more" if len(parts) > 3 else "")


def _ids(evidence: Sequence[_Evidence]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(item.result.cell.id for item in evidence))
