"""Assessments in the order of what can be done, with those that share a cause together."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.report.model.versions import version_order
from harness.triage.assessment import Assessment
from harness.triage.statuses import ACTIONS, Action


@dataclass(frozen=True)
class Section:
    """The reports about which one thing can be done."""

    action: Action
    # Each has two reports or more that seem to share a cause. The largest is first.
    groups: list[list[Assessment]]
    singles: list[Assessment]

    @property
    def count(self) -> int:
        return sum(map(len, self.groups)) + len(self.singles)


def sections_of(assessments: Sequence[Assessment]) -> list[Section]:
    """A section for each action, even one with no reports. Ties stay in the order given."""
    sections = []
    for action in ACTIONS:
        own = [one for status in action.statuses for one in assessments if one.status == status]
        groups = sorted(_groups(own), key=len, reverse=True)
        grouped = {id(one) for group in groups for one in group}
        sections.append(Section(action, groups, [one for one in own if id(one) not in grouped]))
    return sections


def _groups(assessments: Sequence[Assessment]) -> list[list[Assessment]]:
    alike: dict[tuple[str, str | None], list[Assessment]] = {}
    for one in assessments:
        if one.cause:
            alike.setdefault((one.cause, one.package), []).append(one)
    return [group for some in alike.values() for group in _by_fix(some) if len(group) > 1]


def _by_fix(alike: Sequence[Assessment]) -> list[list[Assessment]]:
    """Reports with one symptom, parted by the release that fixed them: two fixes are two causes.

    One whose fix is unknown joins the only fix that came after it was last seen, if there is one.
    """
    fixes = {one.fixed_in for one in alike if one.fixed_in}
    groups: dict[str | None, list[Assessment]] = {}
    for one in alike:
        fix = one.fixed_in
        if not fix:
            later = [known for known in fixes if version_order(known) > version_order(one.last_bad)]
            fix = later[0] if len(later) == 1 else None
        groups.setdefault(fix, []).append(one)
    return list(groups.values())
