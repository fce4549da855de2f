"""A track as a strip of releases: where the bug is, where it is not, and where nothing is known."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from packaging.version import Version

from harness.frameworks.logs import only_turns_up_logging
from harness.report.model.grid import Grid
from harness.report.model.marks import Showing
from harness.report.model.places import lane_among
from harness.report.model.status import Conclusion
from harness.report.model.tracks import Step, Track
from harness.report.model.versions import cell_on_newest_release, minors_between
from harness.spec.repro import DEFAULT_VARIANT

MOST_STRIPS = 4
# A longer strip joins like releases across those that were not tried.
MOST_SEGMENTS = 9


class Segment(NamedTuple):
    """Neighbouring releases that showed the same."""

    label: str
    showing: Showing
    # That of the last of them. None for releases that were not run.
    cell: str | None = None
    # What they did, if there are better words than the usual ones for `showing`.
    words: str = ""


class Strip(NamedTuple):
    """One row of segments."""

    # What tells it from the repro's other strips. Empty if it is the only one.
    name: str
    segments: list[Segment]


def strips_of(grid: Grid, conclusion: Conclusion) -> list[Strip]:
    """The strips of a conclusion's tracks, less any that only repeats a part of the first."""
    tracks = list(conclusion.tracks)
    seen = {(step.label, step.showing) for track in tracks[:1] for step in track.steps}
    tracks[1:] = [t for t in tracks[1:] if {(s.label, s.showing) for s in t.steps} - seen]
    # A release that came with the newest of any package counts as the newest.
    newest = (cell_on_newest_release(grid.results, name) for name in _asked_for(grid))
    label = next((cell.packages.get(conclusion.package) for cell in newest if cell), None)
    strips = []
    for track in tracks:
        name = _name(track, tracks)
        commits = [step for step in track.steps if step.result.cell.environment.sources]
        if releases := [step for step in track.steps if step not in commits]:
            strips.append(Strip(name, _segments(releases, label)))
        if commits:
            name = ", ".join(filter(None, [name, "commits, in no order"]))
            strips.append(Strip(name, _segments(commits, label)[:MOST_SEGMENTS]))
    return strips[:MOST_STRIPS]


def _asked_for(grid: Grid) -> list[str]:
    environments = (result.cell.environment for result in grid.results)
    return list(dict.fromkeys(one.family for e in environments for one in e.parsed_requirements))


def _name(track: Track, tracks: Sequence[Track]) -> str:
    parts = []
    if len({other.variant for other in tracks}) > 1:
        is_logged = only_turns_up_logging(track.steps[0].result.cell.settings.env)
        other = "with debug logging" if is_logged else "the variation"
        parts.append("as reported" if track.variant == DEFAULT_VARIANT else other)
    parts += lane_among(track.lane, [other.lane for other in tracks])
    return ", ".join([*parts, *track.conditions])


def _segments(steps: Sequence[Step], newest: str | None) -> list[Segment]:
    row = list(_with_gaps(steps, newest))
    if all(step.showing == "untested" for step in steps):
        return _joined([one for one in row if one.cell], over_gaps=True)
    if len(joined := _joined(row, over_gaps=False)) <= MOST_SEGMENTS:
        return joined
    # Only the gaps that lie between unlike releases are kept.
    kept = [
        one
        for index, one in enumerate(row)
        if one.cell or not row[index + 1 :] or row[index - 1].showing != row[index + 1].showing
    ]
    return _joined(kept, over_gaps=True)


def _with_gaps(steps: Sequence[Step], newest: str | None) -> Iterator[Segment]:
    """A segment for each step, and one wherever whole series of releases were passed over."""
    last: Version | None = None
    placed = [step for step in steps if step.version]
    for step in steps:
        if last and step.version and (gap := minors_between(last, step.version, "–")):
            yield Segment(gap, "untested")
        yield Segment(step.label, step.showing, step.result.cell.id, _words(step))
        last = step.version
        if placed and step is placed[-1] and newest not in [one.label for one in placed]:
            yield Segment("later", "untested")


def _words(step: Step) -> str:
    if step.showing == "other":
        return "other error" if step.result.cell.settings.symptom else "fails"
    return "sometimes" if step.result.verdict == "flaky" else ""


def _joined(row: Sequence[Segment], *, over_gaps: bool) -> list[Segment]:
    """Neighbours that are alike as one segment, which says how many ran if it may span gaps."""

    def kind(segment: Segment) -> tuple[Showing, str, str]:
        # A gap or a commit is no end of a range.
        if not (segment.cell and segment.label[:1].isdigit()):
            return segment.showing, segment.words, f"only {segment.label}"
        # Only the index knows with which release a major version ended.
        return segment.showing, segment.words, "" if over_gaps else segment.label.split(".")[0]

    joined = []
    for first, *rest in (list(run) for _, run in groupby(row, kind)):
        tried = f" ({len(rest) + 1} tried)" * (over_gaps and first.showing != "untested")
        label = f"{first.label}–{rest[-1].label}{tried}" if rest else first.label
        joined.append([first, *rest][-1]._replace(label=label))
    return joined
