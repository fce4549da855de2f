"""What the page says first: each finding's answer, and a headline over all of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from harness.report.formats.answers import boundary_headline, by_boundary, failure_headline
from harness.report.formats.commits import commit_in_words
from harness.report.model.caveats import caveat_sentences
from harness.report.model.comparisons import comparison_sentences
from harness.report.model.findings import output_sentences, paragraph
from harness.report.model.grid import Grid
from harness.report.model.status import conclusion_of
from harness.report.model.strips import Segment, Strip, strips_of
from harness.store.answer import Answer, Change, Verified, VerifiedSide
from harness.text import counted

MOST_POINTS = 4

# A bisect's word, where nothing declares the bug and so nothing has a status.
BISECTED = "bisected"
# Each word as it follows a count, in the order in which findings are listed.
_AFTER_A_COUNT = {
    "breaks": "breaking",
    "does-not-fix": "not a fix",
    "no-evidence": "with no evidence",
    "fixes": "verified",
    "open": "still open",
    "changed": "changed",
    BISECTED: "bisected",
    "fixed": "fixed",
    "needs-gpu": "needing a GPU",
    "not-reproduced": "not reproduced",
    "untested": "untested",
}
_ALONE = {
    "needs-gpu": "It has to be tried on a GPU",
    "not-reproduced": "The bug did not show",
    "untested": "No answer: the bug is untested",
}
_VERIFIED = {
    "fixes": "{} fixes the bug",
    "does-not-fix": "{} does not fix the bug",
    "breaks": "{} breaks what worked",
    "no-evidence": "No evidence that {} is a fix",
}


class Point(NamedTuple):
    """What a search or a comparison adds to an answer."""

    text: str
    # The commit that did it, in words, with its page and its title.
    commit: str = ""
    link: str = ""
    title: str = ""


@dataclass(frozen=True)
class Lead:
    """A finding's answer."""

    title: str
    # A status, or the word of a verification or a bisect.
    word: str
    # What heads a page that has no other finding.
    headline: str
    sentence: str = ""
    # The release that matters, after the words that say why.
    why: str = ""
    release: str = ""
    strips: Sequence[Strip] = ()
    provisos: Sequence[str] = ()
    points: Sequence[Point] = ()
    # What the cells lacked or kept, on which the answer may rest.
    caveats: str = ""
    # The line that showed the bug, on the last release that had it.
    proof: str = ""

    @property
    def position(self) -> int:
        return list(_AFTER_A_COUNT).index(self.word)


def headline_of(leads: Sequence[Lead]) -> str:
    """Such as `6 findings: 2 still open, 4 fixed`."""
    if len(leads) == 1:
        return leads[0].headline
    counts = Counter(lead.word for lead in leads)
    parts = [f"{counts[word]} {words}" for word, words in _AFTER_A_COUNT.items() if counts[word]]
    return f"{counted(len(leads), 'finding')}: {', '.join(parts)}" if leads else "No findings"


def script_lead(grid: Grid, answers: Sequence[Answer]) -> Lead:
    """The answer of a script's cells, with what its bisects and comparisons add."""
    if not grid.rows:
        return search_lead(grid.repro.title, answers)
    found, searched = conclusion_of(grid, answers), _search_points(answers)
    # A bisect says where the output changes, and says it exactly.
    outputs = [] if searched else output_sentences(grid)
    compared = (comparison_sentences(grid), outputs)
    points = [*searched, *(Point(paragraph(some)) for some in compared if some)]
    bad = [step for track in found.tracks[:1] for step in track.steps if step.showing == "bug"]
    lead = Lead(
        title=grid.repro.title,
        word=found.status,
        headline=_ALONE.get(found.status, f"{found.why} {found.release}"),
        sentence=found.sentence,
        why=found.why,
        release=found.release,
        strips=strips_of(grid, found),
        provisos=found.provisos,
        points=points,
        caveats=paragraph(caveat_sentences(grid)),
        proof=next(iter(bad[-1].result.judgement.matched), "") if bad else "",
    )
    if found.status != "untested":
        return lead
    if searched:
        return replace(lead, word=BISECTED, headline=_in_one_line(searched), sentence="", why="")
    return replace(lead, headline="The releases print different things") if outputs else lead


def search_lead(title: str, answers: Sequence[Answer]) -> Lead:
    """The answer of bisects alone, such as those of a project's tests."""
    if points := _search_points(answers):
        return Lead(title, BISECTED, _in_one_line(points), points=points)
    notes = [note for answer in answers[:1] for note in answer.notes[:1]]
    return Lead(title, BISECTED, "The bisect found no change", " ".join(notes))


def verified_lead(title: str, found: Verified) -> Lead:
    """The answer of `verify`."""
    sides = (("Before the change", found.base), ("With the change", found.change))
    strip = Strip("", [_side(label, side) for label, side in sides])
    headline = _VERIFIED[found.status].format(found.subject)
    return Lead(title, found.status, headline, found.reason, "", found.subject, [strip])


def _side(label: str, side: VerifiedSide) -> Segment:
    cell = side.cells[0] if len(side.cells) == 1 else None
    return Segment(label, side.showing, cell, side.result)


def _in_one_line(points: Sequence[Point]) -> str:
    return ". ".join(point.text for point in points[:2])


def _search_points(answers: Sequence[Answer]) -> list[Point]:
    """What bisects found. Of two that found the same, the one that got to a commit counts."""
    points: dict[str, Point] = {}
    for point in (point for answer in answers for point in _points_of(answer)):
        if point.text not in points or (point.commit and not points[point.text].commit):
            points[point.text] = point
    kept = list(points.values())
    if rest := kept[MOST_POINTS:]:
        kept[MOST_POINTS:] = [
            Point(f"And {counted(len(rest), 'more change')}, given in full below")
        ]
    return kept


def _points_of(answer: Answer) -> Iterator[Point]:
    for changes in by_boundary(answer.changes):
        yield _point(boundary_headline(changes), changes[0])
    yield from (Point(failure_headline(failure)) for failure in answer.other_failures)


def _point(headline: str, change: Change) -> Point:
    if not (commit := change.commit):
        return Point(headline)
    number = f"pull request {commit.pull_request}" if commit.pull_request else "the commit"
    # A search of commits names the commit in its headline.
    words = number if change.of_commits else commit_in_words(commit)
    title = commit.title
    if (other := commit.on_default_branch) and other.hash:
        title += f". On the default branch it is {other.hash[:10]}: {other.title}"
    return Point(headline, words, commit.link, title)
