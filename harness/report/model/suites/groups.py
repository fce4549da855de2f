"""Failing tests, grouped by their reason and by what the releases have to do with it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.judge.variation import ANY_NUMBER, ANY_TEXT, alike
from harness.report.model.suites.columns import SuiteColumn
from harness.report.model.suites.states import FAILING, LEFT_OUT
from harness.report.model.suites.table import Entry, Row

Kind = Literal["upgrade", "everywhere", "flaky", "other", "older"]

# In the order in which they are shown.
KIND_TITLES: dict[Kind, str] = {
    "upgrade": "Broken by an upgrade",
    "everywhere": "Failing everywhere",
    "flaky": "Flaky",
    "other": "Failing",
    "older": "Failing only on older releases",
}

# Each signature with a wildcard is compared with all the others, which is slow.
MAX_WILDCARD_SIGNATURES = 20


@dataclass(eq=False)
class Group:
    """Tests that fail for one reason. A test with several reasons is in a group for each."""

    kind: Kind
    signature: str
    rows: list[Row] = field(default_factory=list)
    # For each row, its first entry with this reason.
    examples: list[Entry] = field(default_factory=list)
    # The indexes of the columns in which some of the tests fail for this reason.
    columns: set[int] = field(default_factory=set)

    @property
    def reason(self) -> str:
        """The reason as its tests give it. If they word it differently, then their signature."""
        reasons = {entry.case.reason for entry in self.examples}
        signature = self.signature.removesuffix(f" at {self.examples[0].case.place}")
        return (reasons.pop() if len(reasons) == 1 else "") or signature

    @property
    def places(self) -> list[str]:
        """The lines of the user's code that the failures came through, the commonest first."""
        counts = Counter(entry.case.place for entry in self.examples if entry.case.place)
        return [place for place, _ in counts.most_common()]


def groups_of(rows: Iterable[Row], columns: Sequence[SuiteColumn]) -> list[Group]:
    """The groups by kind. Within a kind, what fails first comes first, and then the largest."""
    failing = [row for row in rows if row.states & FAILING]
    general = _general_signatures(
        problem_of(entry) for row in failing for entry in row.entries if entry.state in FAILING
    )
    earlier = [{i for i, old in enumerate(columns) if old.precedes(new)} for new in columns]
    groups: dict[tuple[Kind, str], Group] = {}
    for row in failing:
        by_signature: dict[str, list[int]] = {}
        for index, entry in enumerate(row.entries):
            if entry.state in FAILING:
                by_signature.setdefault(general[problem_of(entry)], []).append(index)
        for signature, where in by_signature.items():
            kind = _kind(row, where, earlier)
            group = groups.setdefault((kind, signature), Group(kind, signature))
            group.rows.append(row)
            group.examples.append(row.entries[where[0]])
            group.columns.update(where)
    kinds = list(KIND_TITLES)
    return sorted(
        groups.values(), key=lambda g: (kinds.index(g.kind), min(g.columns), -len(g.rows))
    )


def problem_of(entry: Entry) -> str:
    """What tells one failure from another."""
    return entry.case.signature or entry.case.reason or entry.state


def fails_everywhere(row: Row) -> bool:
    """Whether a test fails in every column in which it could be tried, and those are several."""
    if "passed" in row.states or "flaky" in row.states or row.states & LEFT_OUT:
        return False
    return sum(entry.state in FAILING for entry in row.entries) > 1


def _kind(row: Row, where: list[int], earlier: list[set[int]]) -> Kind:
    """The kind of a test's failures in the columns `where`. `earlier` is by column."""
    if any(row.entries[index].state == "flaky" for index in where):
        return "flaky"
    if fails_everywhere(row):
        return "everywhere"
    passed = {index for index, entry in enumerate(row.entries) if entry.state == "passed"}
    if any(earlier[index] & passed for index in where):
        return "upgrade"
    is_mended = all(any(index in earlier[later] for later in passed) for index in where)
    return "older" if is_mended else "other"


def _general_signatures(signatures: Iterable[str]) -> dict[str, str]:
    """For each signature, the one that stands for it: itself, or one whose wildcards cover it."""
    distinct = list(dict.fromkeys(signatures))
    masked = [one for one in distinct if ANY_TEXT in one or ANY_NUMBER in one]
    masked = masked[:MAX_WILDCARD_SIGNATURES]
    return {one: next((m for m in masked if alike(m, one)), one) for one in distinct}
