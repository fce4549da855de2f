"""A repro's finding: a few sentences that sum up its grid, and never say more than was run.

The helpers return sentences with no capital and no full stop, which `finding_of` adds.
"""

from collections import Counter
from itertools import pairwise

from harness.frameworks.names import proper_name
from harness.frameworks.packages import HEADLINE
from harness.judge.outcome import SHOWS_SYMPTOM
from harness.judge.result import Result
from harness.plan.cell import Lane
from harness.report.model.caveats import caveat_sentences
from harness.report.model.command import search_threshold
from harness.report.model.comparisons import comparison_sentences
from harness.report.model.grid import Grid, Row
from harness.report.model.marks import EVIDENCE, VERDICT_ORDER
from harness.report.model.outputs import changed_outputs
from harness.report.model.places import column_of, lane_in_a_list
from harness.report.model.ranges import lane_sentence, outcome_in_finding
from harness.report.model.versions import minors_between, name_order, version_order
from harness.report.model.workarounds import workaround_sentences
from harness.spec.repro import DEFAULT_VARIANT
from harness.text import counted, listed, one_line

MAX_OTHER_VARIANTS = 2
MAX_GAPS = 5
MAX_OUTPUT_CHANGES = 3


def finding_of(grid: Grid) -> str:
    """What the default variant showed, then other variants, workarounds, and what was not tried."""
    if grid.repro.slower is not None and (compared := comparison_sentences(grid)):
        return paragraph(compared + caveat_sentences(grid))
    default = grid.rows.get(DEFAULT_VARIANT, {})
    others = _other_variants(grid, default)
    if _ran(default):
        sentences, described = _row_sentences(grid, default) + others, [default]
    else:
        sentences = others or _only_controls(grid)
        alone = default and not sentences
        sentences.append(_untried(default) if alone else _default_did_not_run(default))
        described = [row for row in grid.rows_with_role("repro").values() if _ran(row)]
    if default and not grid.repro.variants[DEFAULT_VARIANT].symptom:
        sentences.insert(0, "no symptom is declared")
    elif default and (threshold := search_threshold(next(iter(default.values())).cell)):
        sentences.insert(0, f"here the symptom is just a bisect's threshold, {threshold}")
    sentences += output_sentences(grid)
    sentences += workaround_sentences(grid, default) + _not_tried(grid, described)
    return paragraph(sentences + caveat_sentences(grid))


def paragraph(sentences: list[str]) -> str:
    """Sentences on one line, each with its capital and full stop."""
    return one_line(" ".join(f"{s[0].upper()}{s[1:].rstrip('.')}." for s in sentences))


def output_sentences(grid: Grid) -> list[str]:
    """A sentence on where the output changes, if it does."""
    places = [change.place for change in changed_outputs(grid)]
    if rest := places[MAX_OUTPUT_CHANGES:]:
        places[MAX_OUTPUT_CHANGES:] = [f"in {counted(len(rest), 'more place')}"]
    return [f"the output changes {'; '.join(places)}"] if places else []


def _ran(row: Row) -> bool:
    return any(result.verdict != "unavailable" for result in row.values())


def _shared_reason(row: Row) -> str:
    """The reason that all of a row's cells give. Empty if they differ."""
    reasons = {result.judgement.reason for result in row.values()}
    return reasons.pop() if len(reasons) == 1 else ""


def _untried(row: Row) -> str:
    reason = _shared_reason(row)
    return f"could not be tried: {reason}" if reason else "could not be tried"


def _default_did_not_run(default: Row) -> str:
    if not default:
        return "the default variant was not run"
    # A reason such as "needs a GPU" completes the sentence by itself.
    reason = _shared_reason(default)
    return f"the default variant {reason if reason.startswith('needs ') else _untried(default)}"


def _only_controls(grid: Grid) -> list[str]:
    """A sentence that warns that nothing but controls ran, if that is so."""
    ran = [name for name, row in grid.rows.items() if _ran(row)]
    if not ran or not set(ran) <= set(grid.rows_with_role("control")):
        return []
    counts = Counter(result.verdict for name in ran for result in grid.rows[name].values())
    cells = ", ".join(f"{counts[v]} {v}" for v in VERDICT_ORDER if counts[v] and v != "unavailable")
    return [f"only controls ran ({cells}), so the bug itself is untested"]


def _not_tried(grid: Grid, rows: list[Row]) -> list[str]:
    """A sentence on the devices and minor versions that these rows leave out, if there are any."""
    results = [result for row in rows for result in row.values()]
    if not results:
        return []
    missing = []
    if any(package in HEADLINE for package in grid.subjects):
        allowed = results[0].cell.settings.applies.devices or ("cpu", "gpu")
        # A device that was asked for and was unavailable is named in an earlier sentence.
        asked = {result.cell.device for result in results}
        asked |= {"gpu"} if grid.repro.variants[DEFAULT_VARIANT].gpus else set()
        missing += [device.upper() for device in allowed if device not in asked]
    plain = [result for result in results if not result.cell.environment.variables]
    if grid.subjects and (gaps := _gaps(plain or results, grid.subjects[0])):
        more = ["others"] * (len(gaps) > MAX_GAPS)
        missing.append(f"{proper_name(grid.subjects[0])} {listed(gaps[:MAX_GAPS] + more)}")
    return [f"not tried: {'; '.join(missing)}"] if missing else []


def _gaps(results: list[Result], package: str) -> list[str]:
    """The minor versions that were skipped."""
    known = (version_order(result.packages.get(package)) for result in results)
    versions = (version for unknown, version in known if not unknown)
    ordered = sorted(versions, key=lambda version: (version.major, version.minor))
    return [gap for old, new in pairwise(ordered) if (gap := minors_between(old, new, " to "))]


def _row_sentences(grid: Grid, row: Row, brief: bool = False) -> list[str]:
    """A sentence for each lane, since a range holds only within one. Lanes that agree share one."""
    if not _ran(row):
        return [_untried(row)]
    if any(column.writer for column in row):
        return _writer_sentences(grid, row)
    lanes: dict[Lane, list[Result]] = {}
    for column, result in row.items():
        lanes.setdefault(column.lane, []).append(result)
    if len(lanes) == 1 and not any(lane.unusual for lane in lanes):
        return [lane_sentence(grid, list(row.values()), brief)]
    alike: dict[str, list[str]] = {}
    for lane, results in lanes.items():
        alike.setdefault(lane_sentence(grid, results, brief), []).append(lane_in_a_list(lane))
    return [f"on {listed(names)}, {sentence}" for sentence, names in alike.items()]


def _writer_sentences(grid: Grid, row: Row) -> list[str]:
    """A sentence for each writer. Writers whose readers agree share one."""
    alike: dict[str, list[str]] = {}
    for writer in sorted({column.writer for column in row}, key=name_order):
        own = {column.reader: result for column, result in row.items() if column.writer == writer}
        alike.setdefault("; ".join(_row_sentences(grid, own)), []).append(writer)
    return [f"written by {listed(names)}: {sentence}" for sentence, names in alike.items()]


def _other_variants(grid: Grid, default: Row) -> list[str]:
    """Sentences on the variants that should show the bug, where they add to the default."""
    alike: dict[str, list[str]] = {}
    usual = grid.repro.variants.get(DEFAULT_VARIANT)
    for name, row in grid.rows_with_role("repro").items():
        if name == DEFAULT_VARIANT:
            continue
        if not default or any(_adds_evidence(result, default) for result in row.values()):
            symptom = grid.repro.variants[name].symptom
            differs = symptom and usual and symptom != usual.symptom
            aside = " (a symptom of its own)" if differs else ""
            clauses = "; ".join(_row_sentences(grid, row, brief=_ran(default)))
            alike.setdefault(f"{aside}: {clauses}", []).append(name)
    groups = list(alike.items())
    sentences = [f"with {listed(names)}{text}" for text, names in groups[:MAX_OTHER_VARIANTS]]
    if rest := [name for _, names in groups[MAX_OTHER_VARIANTS:] for name in names]:
        sentences.append(f"see also {listed(rest)}")
    return sentences


def _adds_evidence(result: Result, default: Row) -> bool:
    """Whether a variant's cell shows something that the default's cell in its column does not."""
    usual = default.get(column_of(result))
    verdict = usual.verdict if usual else "unavailable"
    if not result.cell.settings.symptom:
        return result.verdict != "unavailable" and (
            not usual or not outcome_in_finding(usual).is_like(outcome_in_finding(result))
        )
    if result.verdict in SHOWS_SYMPTOM:
        return verdict not in SHOWS_SYMPTOM
    return result.verdict == "clean" and verdict not in EVIDENCE
