"""A variant's course over the releases of one package, with all else alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from packaging.version import Version

from harness.frameworks.legacy import unused_packages
from harness.judge.outcome import SHOWS_SYMPTOM
from harness.judge.result import Result
from harness.plan.cell import Lane
from harness.report.model.grid import Grid
from harness.report.model.marks import Showing, Status
from harness.report.model.places import column_of, lane_order
from harness.report.model.versions import name_order, version_order

_OTHERWISE: dict[str, Showing] = {"clean": "right", "failed": "other"}
# Where several cells have one release, the first of these that any shows counts.
_WEIGHT: tuple[Showing, ...] = ("bug", "other", "right", "untested")


class Step(NamedTuple):
    """One release of a track."""

    # Its version, a commit's label, or else the name of its environment.
    label: str
    # None for a commit or an unknown version, which has no place among the releases.
    version: Version | None
    showing: Showing
    # The cell that showed that.
    result: Result

    @property
    def can_end_a_bug(self) -> bool:
        """Whether it is a release that anyone can install, and was put to the test.

        A user's own interpreter may hold a checkout, under the version of the next release. A cell
        that is its own reference cannot differ from it.
        """
        cell = self.result.cell
        is_own = cell.environment.taken_as_is and not cell.environment.is_image
        is_final = self.version is not None and not self.version.is_prerelease
        return is_final and not is_own and cell.reference != cell.environment


@dataclass(frozen=True, eq=False)
class Track:
    """The cells of one variant that differ only in their packages, oldest release first."""

    variant: str
    lane: Lane
    # What else tells it from the variant's other tracks, such as `with TF_USE_LEGACY_KERAS=1`.
    conditions: tuple[str, ...]
    steps: list[Step]

    @cached_property
    def course(self) -> list[Step]:
        """The steps from which it can be told whether the bug has ended."""
        ran = (step for step in self.steps if step.version and step.showing != "untested")
        return [step for step in ran if step.showing == "bug" or step.can_end_a_bug]

    @cached_property
    def bad(self) -> list[Step]:
        return [step for step in self.course if step.showing == "bug"]

    @property
    def after_the_bug(self) -> list[Step]:
        """The course after the last release that showed the bug."""
        return self.course[self.course.index(self.bad[-1]) + 1 :] if self.bad else []

    @property
    def ending(self) -> Status:
        """The status of a track that has shown the bug on some release."""
        if not self.after_the_bug:
            return "open"
        return "fixed" if self.course[-1].showing == "right" else "changed"

    @property
    def first_of_the_clean(self) -> Step | None:
        """The first of the clean releases that it ends with."""
        others = [index for index, step in enumerate(self.course) if step.showing != "right"]
        return next(iter(self.course[others[-1] + 1 if others else 0 :]), None)


def showing_of(result: Result) -> Showing:
    return "bug" if result.verdict in SHOWS_SYMPTOM else _OTHERWISE.get(result.verdict, "untested")


def package_of(grid: Grid) -> str:
    """The package whose releases the cells are about: the subject with the most versions."""
    ran = [result for result in grid.results if result.verdict != "unavailable"] or grid.results
    # A variable may switch a package off, but only in its own column.
    results = [result for result in ran if not result.cell.environment.variables] or ran
    subjects = [
        name
        for name in grid.subjects
        if not all(name in unused_packages(result.loaded) for result in results)
    ] or grid.subjects
    counts = {name: len({one.packages.get(name) for one in results} - {None}) for name in subjects}
    # The first is the script's own subject, whose releases bring others along.
    if subjects and counts[subjects[0]] > 1:
        return subjects[0]
    return max(subjects, key=counts.__getitem__, default="")


def tracks_of(results: Iterable[Result], package: str) -> list[Track]:
    """The tracks among one variant's cells. That of the usual backend comes first."""
    columns = [(column_of(result), result) for result in results]
    # Releases that only read what they wrote themselves are on one track.
    named_writers = {one.writer for one, _ in columns if one.writer not in ("", one.environment)}
    groups: dict[tuple[str, Lane, str], list[Result]] = {}
    for column, result in columns:
        writer = column.writer if column.writer in named_writers else ""
        key = result.cell.environment.variables_in_words, column.lane, writer
        groups.setdefault(key, []).append(result)
    tracks = []
    for variables, lane, writer in sorted(
        groups, key=lambda key: (key[0], lane_order(key[1]), name_order(key[2]))
    ):
        for pins, own in _by_other_pins(groups[variables, lane, writer], package).items():
            words = (("with", variables), ("beside", pins), ("written by", writer))
            conditions = tuple(f"{start} {name}" for start, name in words if name)
            tracks.append(Track(own[0].cell.variant, lane, conditions, _steps(own, package)))
    return tracks


def _by_other_pins(results: Sequence[Result], package: str) -> dict[str, list[Result]]:
    """The cells, parted by their other pins if one release both shows the bug and is clean.

    Something else then decides, and a later release must be clean beside that to be a fix.
    """
    bad, clean = (
        {one.packages.get(package) for one in results if showing_of(one) == showing} - {None}
        for showing in ("bug", "right")
    )
    if not bad & clean:
        return {"": list(results)}
    parts: dict[str, list[Result]] = {}
    for result in results:
        environment = result.cell.environment
        asked = zip(environment.requirements, environment.parsed_requirements, strict=False)
        pins = [text for text, one in asked if one.family != package]
        pins += [f"Python {environment.python}"] if environment.python else []
        parts.setdefault(" ".join(sorted(pins)), []).append(result)
    return parts


def _steps(results: Sequence[Result], package: str) -> list[Step]:
    by_label: dict[str, list[Result]] = {}
    for result in results:
        label = result.packages.get(package) or result.cell.environment.name
        by_label.setdefault(label, []).append(result)
    steps = []
    for label in sorted(by_label, key=lambda label: (version_order(label), name_order(label))):
        unknown, version = version_order(by_label[label][0].packages.get(package))
        own = (Step(label, None if unknown else version, showing_of(r), r) for r in by_label[label])
        steps.append(min(own, key=lambda one: (_WEIGHT.index(one.showing), not one.can_end_a_bug)))
    return steps
