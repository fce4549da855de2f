"""The parts of a status's sentence: releases, spans and variants, as a stranger would say them."""

from collections.abc import Sequence
from itertools import groupby

from harness.frameworks.names import proper_name
from harness.report.model.grid import Grid
from harness.report.model.places import lane_among
from harness.report.model.tracks import Step, Track
from harness.report.model.versions import cell_on_newest_release
from harness.report.privacy import scrubbed_start
from harness.text import some_of

# Of a user's text in a sentence.
LONGEST_QUOTE = 160


class TrackWords:
    """Words for the tracks of one grid, whose releases are those of `package`."""

    def __init__(self, grid: Grid, package: str) -> None:
        self._grid, self._package = grid, package

    def release(self, step: Step) -> str:
        """A step's release with its package, or else its environment."""
        is_named = self._package in step.result.packages
        return f"{proper_name(self._package)} {step.label}" if is_named else step.label

    def releases(self, steps: Sequence[Step], conjunction: str = "and") -> str:
        first, *rest = {step.label: step for step in steps}.values()
        words = some_of([self.release(first), *(step.label for step in rest)], 4)
        return words if words.endswith("more") else words.replace(" and ", f" {conjunction} ")

    def shows_on(self, track: Track, tracks: Sequence[Track]) -> str:
        """Such as `It shows on Keras 3.6.0`. The lane is named unless all of `tracks` end alike."""
        differs = any(
            other.course and not (other.bad and other.ending == track.ending) for other in tracks
        )
        lane = lane_among(track.lane, [other.lane for other in tracks]) if differs else []
        where = ", ".join([*lane, *track.conditions, "it"])
        is_flaky = any(step.result.verdict == "flaky" for step in track.bad)
        span = self._span(track) + " in some runs" * is_flaky
        return f"{where[0].upper()}{where[1:]} shows on {span}"

    def newness(self, track: Track) -> str:
        """What follows the last release of a track that ends with the bug, if it is the newest."""
        last = track.bad[-1]
        newest = cell_on_newest_release(self._grid.results, self._package)
        if newest and newest.packages[self._package] == last.label:
            return ", the newest release"
        later = track.steps[track.steps.index(last) + 1 :]
        is_last = not any(step.version and step.showing != "untested" for step in later)
        return ", the newest that was tried" * is_last

    def beyond_releases(self, track: Track) -> str:
        """A sentence on the nightlies, commits and other builds that disagree with the ending."""
        later = track.steps[track.steps.index(track.bad[-1]) + 1 :]
        wanted = "right" if track.ending == "open" else "bug"
        if not (some := [s for s in later if s.showing == wanted and s not in track.course]):
            return ""
        if wanted == "bug":
            return f" It also shows on {self.releases(some)}."
        return f" It does not show on {self.releases(some, 'or')}, but that is no released fix."

    def about(self, variant: str) -> str:
        """What a variant does, in quotation marks."""
        about = self._grid.repro.variants[variant].about or variant
        return f"“{scrubbed_start(about, LONGEST_QUOTE)}”"

    def _span(self, track: Track) -> str:
        name = proper_name(self._package)
        by_showing = groupby(track.course, lambda step: step.showing)
        runs = [list(run) for showing, run in by_showing if showing == "bug"]
        if len(track.bad) <= 2:
            return self.releases(track.bad)
        if len(runs) == 1:
            return f"every {name} tried from {track.bad[0].label} to {track.bad[-1].label}"
        spans = [run[0].label + f" to {run[-1].label}" * (len(run) > 1) for run in runs]
        return f"{name} {some_of(spans)}"
