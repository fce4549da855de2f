"""A repro's status: one word, the release that matters, and one sentence.

The terminal, the JSON, the page and the draft all take it from `conclusion_of`. It is `fixed` only
if the same script showed the bug on an earlier release.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from harness.frameworks.logs import only_turns_up_logging
from harness.report.model.command import search_threshold
from harness.report.model.grid import Grid
from harness.report.model.marks import Status
from harness.report.model.track_words import LONGEST_QUOTE, TrackWords
from harness.report.model.tracks import Step, Track, package_of, tracks_of
from harness.report.privacy import scrubbed_start
from harness.spec.repro import DEFAULT_VARIANT
from harness.store.answer import Answer
from harness.text import one_line

# Where tracks disagree, the first of these that any has is the status.
_WORST_FIRST: tuple[Status, ...] = ("open", "changed", "fixed")


@dataclass(frozen=True)
class Conclusion:
    """What a repro's cells say of its bug."""

    status: Status
    sentence: str
    # The release that matters, after the words that say why: `Fixed in` and `Keras 3.13.0`.
    why: str = ""
    release: str = ""
    # Whose releases were compared, and the tracks that the status rests on.
    package: str = ""
    tracks: tuple[Track, ...] = ()
    # What must not be lost where the word is shown without the sentence, in a few words each.
    provisos: tuple[str, ...] = ()

    @property
    def line(self) -> str:
        """The word and the sentence, for a place with no room for more."""
        return f"{self.status}: {self.sentence}"


def conclusion_of(grid: Grid, answers: Sequence[Answer] = ()) -> Conclusion:
    """The status of a grid. A bisect's answers tell whether a fix is known to the release."""
    return _Reader(grid, answers).conclusion()


def _worst(tracks: Sequence[Track]) -> Track:
    """The track that is furthest from fixed. Among equals, the bug lasts longest in it."""
    worst = min((track.ending for track in tracks), key=_WORST_FIRST.index)
    alike = [track for track in tracks if track.ending == worst]
    return max(alike, key=lambda track: track.bad[-1].version or 0)


def _outlasts(track: Track, main: Track) -> bool:
    """Whether a track shows the bug on a release from which the main one no longer does."""
    ended = main.after_the_bug[0].version if main.after_the_bug else None
    last = track.bad[-1].version if track.bad else None
    return bool(ended and last and last >= ended)


def _showing(steps: Iterable[Step], *showings: str) -> list[Step]:
    return [step for step in steps if step.showing in showings]


class _Reader:
    def __init__(self, grid: Grid, answers: Sequence[Answer]) -> None:
        self._grid, self._answers, self._variants = grid, answers, grid.repro.variants
        self._package = package_of(grid)
        self._words = TrackWords(grid, self._package)
        # Those of the variants that should show the bug.
        self._tracks = {
            name: tracks_of(row.values(), self._package)
            for name, row in grid.rows_with_role("repro").items()
        }

    def conclusion(self) -> Conclusion:
        judged = [name for name in self._tracks if self._has_symptom(name)]
        same = self._with_symptom_of(DEFAULT_VARIANT, judged)
        # A variant with a symptom of its own is about another fault, unless no other could run.
        names = same if any(map(self._ran, same)) else list(dict.fromkeys([*same, *judged]))
        if showing := [name for name in names if any(track.bad for track in self._tracks[name])]:
            found = self._seen(showing[0], self._with_symptom_of(showing[0], showing[1:]))
        elif outside := [name for name in names if _showing(self._steps([name]), "bug")]:
            found = self._seen_outside_releases(outside[0])
        else:
            found = self._unseen(names)
        related = self._related(found, [name for name in judged if name not in names])
        return replace(
            found,
            sentence=one_line(found.sentence + related),
            package=self._package,
            provisos=found.provisos + ("a related symptom remains",) * bool(related),
        )

    def _has_symptom(self, name: str) -> bool:
        cell = next(iter(self._grid.rows[name].values())).cell
        return bool(cell.settings.symptom) and not search_threshold(cell)

    def _with_symptom_of(self, variant: str, names: Sequence[str]) -> list[str]:
        return [n for n in names if self._variants[n].symptom == self._variants[variant].symptom]

    def _ran(self, name: str) -> bool:
        row = self._grid.rows.get(name, {})
        return any(result.verdict != "unavailable" for result in row.values())

    def _steps(self, names: Iterable[str]) -> list[Step]:
        return [step for name in names for track in self._tracks[name] for step in track.steps]

    # The bug was seen.

    def _seen(self, name: str, others: Sequence[str]) -> Conclusion:
        """The course of one variant, unless another shows that the bug did not end with it."""
        tracks = self._tracks[name]
        main = _worst([track for track in tracks if track.bad])
        covered = {(track.lane, track.conditions) for track in tracks if track.course}
        doubts = [
            track
            for other in others
            for track in self._tracks[other]
            if track.bad and main.ending != "open"
            if _outlasts(track, main)
            or ((track.lane, track.conditions) not in covered and track.ending != "fixed")
        ]
        shown = [main, *(track for track in tracks if track is not main)]
        if doubts:
            shown.insert(1, other := _worst(doubts))
            found = self._in_a_variation(main, other, shown)
        else:
            found = self._course(main, tracks)
        found = replace(found, tracks=tuple(shown))
        return found if name == DEFAULT_VARIANT else self._as_a_variation(found, name)

    def _course(self, track: Track, tracks: Sequence[Track]) -> Conclusion:
        words, last = self._words, track.course[-1]
        clean = _showing(track.after_the_bug, "right")
        if track.ending == "open":
            end, why, key = words.newness(track), "Still in", last
        elif fix := track.first_of_the_clean:
            rest = "" if fix is last else " and in all later ones that were tried"
            end, why, key = f", and is gone in {fix.label}{rest}", self._fixed_words(track), fix
        else:
            fails = f"{last.label} fails in another way"
            gone = f", and is gone in {clean[0].label}, but {fails}" if clean else ""
            end = gone or f". {fails}, so no fix has been seen"
            why, key = "Last seen in", track.bad[-1]
        sentence = f"{words.shows_on(track, tracks)}{end}.{words.beyond_releases(track)}"
        return Conclusion(track.ending, sentence, why, words.release(key))

    def _in_a_variation(self, main: Track, other: Track, tracks: Sequence[Track]) -> Conclusion:
        """The usual variant no longer shows the bug, or was not tried, where another does."""
        words, found = self._words, self._course(other, tracks)
        if found.status == "fixed" and main.ending == "changed":
            fails = f" As reported, it fails in another way on {main.course[-1].label}."
            release = words.release(other.bad[-1])
            found = Conclusion("changed", found.sentence + fails, "Last seen in", release)
        clean, last = main.after_the_bug[0], other.bad[-1]
        is_alike = (main.lane, main.conditions) == (other.lane, other.conditions)
        if not (is_alike and clean.showing == "right" and found.status != "changed"):
            variation = f" This is a variation of the script: {words.about(other.variant)}"
            return replace(found, sentence=found.sentence + variation)
        fix = other.first_of_the_clean
        shows = last.label + (f", and is gone in {fix.label}" if fix else words.newness(other))
        if self._only_logs_more(other.variant, main.variant):
            why, key = "Only hidden in", clean
            sentence = (
                f"{words.release(clean)} only hid it: with debug logging on, it still shows on "
                f"{shows}."
            )
        else:
            why, key = "Partly still in", last
            sentence = (
                f"The script as reported is clean on {words.release(clean)}, but a variation of it "
                f"shows the bug on {shows}. That is: {words.about(other.variant)}"
            )
        found = found if fix else replace(found, why=why, release=words.release(key))
        return replace(found, sentence=sentence)

    def _only_logs_more(self, name: str, than: str) -> bool:
        variant, usual = self._variants[name], self._variants[than]
        added = {n: value for n, value in variant.env.items() if usual.env.get(n) != value}
        return variant.args == usual.args and only_turns_up_logging(added)

    def _fixed_words(self, track: Track) -> str:
        """`Fixed in` only if a bisect found no release between the last bad one and the fix."""
        fix = track.first_of_the_clean
        sides = self._package, track.bad[-1].label, fix and fix.label
        changes = (one for answer in self._answers for one in answer.changes if not one.untestable)
        is_exact = any((one.package, one.before, one.after) == sides for one in changes)
        return "Fixed in" if is_exact else f"Fixed after {track.bad[-1].label}, by"

    def _as_a_variation(self, found: Conclusion, name: str) -> Conclusion:
        start, proviso = "This is a variation of the script", "in a variation of the script"
        if self._ran(DEFAULT_VARIANT) and not _showing(self._steps([DEFAULT_VARIANT]), "bug"):
            start = "Only a variation of the script shows it"
        elif self._variants[DEFAULT_VARIANT].gpus and not self._ran(DEFAULT_VARIANT):
            start = "The script as reported needs a GPU, so this is a variation"
            proviso = "not tried on a GPU"
        sentence = f"{found.sentence} {start}: {self._words.about(name)}"
        return replace(found, sentence=sentence, provisos=(*found.provisos, proviso))

    def _seen_outside_releases(self, name: str) -> Conclusion:
        """It showed only on commits, or in environments with no known release."""
        words, steps, tracks = self._words, self._steps([name]), tuple(self._tracks[name])
        bad, clean = _showing(steps, "bug"), _showing(steps, "right")
        sentence = f"It shows on {words.releases(bad)}"
        sentence += f", and not on {words.releases(clean, 'or')}." if clean else "."
        # Nothing says which of two commits is the later.
        if any(step.result.cell.environment.sources for step in clean):
            return Conclusion("untested", sentence, "Only on commits", tracks=tracks)
        return Conclusion("open", sentence, "Seen in", words.release(bad[-1]), tracks=tracks)

    def _related(self, found: Conclusion, names: Sequence[str]) -> str:
        """A sentence on another fault that is still there when the bug is fixed."""
        tracks = [track for name in names for track in self._tracks[name]]
        for track in tracks if found.status == "fixed" else ():
            if _outlasts(track, found.tracks[0]) and track.ending == "open":
                last, about = track.bad[-1].label, self._words.about(track.variant)
                return f" A related symptom is still in {last}, with this variation: {about}"
        return ""

    # It was not.

    def _unseen(self, names: Sequence[str]) -> Conclusion:
        ran = [name for name in (*names, *self._tracks) if self._ran(name)]
        tracks = tuple(self._tracks[next(iter(ran or self._tracks))] if self._tracks else ())
        if ran and not names:
            sentence = self._without_symptom(self._steps(ran[:1]))
            return Conclusion("untested", sentence, "No symptom", tracks=tracks)
        steps = self._steps(names or self._tracks)
        clean, failing = _showing(steps, "right"), _showing(steps, "other")
        lacks_gpu = any(self._variants[name].gpus and not self._ran(name) for name in names)
        if lacks_gpu and (clean or not failing):
            seen = "It did not show on the CPU. " * bool(clean)
            sentence = f"{seen}It needs a GPU, and did not run on one."
            return Conclusion("needs-gpu", sentence, tracks=tracks)
        if clean:
            sentence = f"It did not show on {self._words.releases(clean, 'or')}."
            newest = max(clean, key=lambda step: (bool(step.version), step.version or 0))
            release = self._words.release(newest)
            return Conclusion("not-reproduced", sentence, "Not seen in", release, tracks=tracks)
        if not steps:
            return Conclusion("untested", "Nothing that should show the bug was run.")
        start = "It fails for another reason" if failing else "It could not be tried"
        reason = scrubbed_start((failing or steps)[0].result.judgement.reason, LONGEST_QUOTE)
        return Conclusion("untested", f"{start}: {reason.rstrip('.')}.", tracks=tracks)

    def _without_symptom(self, steps: Sequence[Step]) -> str:
        kinds = (("fails", _showing(steps, "other")), ("exits 0", _showing(steps, "right", "bug")))
        does = [f"{verb} on {self._words.releases(some)}" for verb, some in kinds if some]
        return f"Nothing says how the bug shows. The script {', and '.join(does)}."
