"""What a sentence says of each thing in it: that the bug shows there, or that it does not.

The things are versions, backends, devices or systems. Each is replaced by one mark, so that the
same rules of English serve for all of them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.intake.versions.cues import NEGATION, Cue, Stance, cues_in, stance_of

MARK = "\x00"
# With more than this, a line is a listing and not a sentence.
MAX_THINGS = 16

_CONTRAST = re.compile(
    r"\b(?:but|however|whereas|while|(?:al)?though|(?<!not )(?<!n't )yet)\b"
    r"|\b(?=unlike|except)|[;()]| - (?=.{20})"
)
_PAUSE = re.compile(r",|\b(?:and|or|so|because|where)\b")
_DENIAL = re.compile(rf"{NEGATION}|\b(?:unlike|except)\b")
# A contrast that borrows its verb, as in `but not on 2.15` or `2.16 does not`.
_ELLIPSIS = re.compile(
    rf"(?:\bnot|unlike|except)(?: (?:so|in|on|with|for|the|when|using|under|an?)){{0,3}}"
    rf"[ \"']+{MARK}|(?:\bnot|n't)(?: anymore)?\W*$"
    rf"|{MARK} (?:did|does|is|was)\W*$"
)
_MOVED = re.compile(
    r"\b(?:(?P<back>downgrad|revert|roll(?:ed|ing)? ?back|back(?= to)|pinn)"
    r"|upgrad|updat|migrat|switch|mov(?:e|ing)|bump|port(?:ed|ing)|went|going)"
)
# Other ways to say that the bug came with a move.
_STEP = re.compile(
    rf"{MARK} ?(?:-+>|=>|→) ?{MARK}"
    rf"|(?:introduced|changed|broke|regress\w+)(?: \w+)? between {MARK} and {MARK}"
)
# `It runs on A, but` is praise, though `it runs on A` alone is not.
_RUNS_BUT = re.compile(rf"\b(?:runs|ran)(?= (?:in|on|with) (?:the )?{MARK}(?: \w+)?,? but\b)")
# That nothing is raised may be the very bug.
_SILENCE = re.compile(r"(?:not|n't) (?:raise|throw)|\bno (?:\w+ )?message|\b(?:missing|silently)\b")
_QUESTION = re.compile(r"(?:is|was|does|did|has|can|will) .*\?$")
_STILL = re.compile(
    r"\b(?:still|same (?:err|iss|prob|res|thing)\w+|both|persists?|as well|either)\b"
)
_PAST = re.compile(r"\b(?:worked|used to|was|were|did|previous\w*|earlier|older|before|now)\b")
_CONDITIONAL = re.compile(r"\b(?:if|once|only when|unless|instead)\b")
# Between a cue and the thing that it is said of: `works fine with the`.
_BOND = re.compile(r"(?: [a-z]+){0,3} (?:in|on|with|for|under|using)(?: the)?[ \"']+")
# The thing is the first one on the other side of a boundary, as in `worked before 2.16`.
_BOUNDARY = re.compile(
    r"(?:\b(?:before|prior to|below|above|(?:old|new|earli|lat)er than)|[<>]) ?$"
)
# The thing is the standard that the bug falls short of.
_STANDARD = re.compile(
    r"\b(?:(?:slower|worse|more \w+) than|compared (?:to|with)|(?:as|like)(?: it \w+)? (?:in|with))"
    r"(?: in| on| with)? $"
)


@dataclass
class _Phrase:
    """The words between two commas or conjunctions."""

    text: str
    stance: Stance | None

    @property
    def is_list_item(self) -> bool:
        return MARK in self.text and len(self.text.split()) <= 4


def stances(sentence: str, spans: Sequence[tuple[int, int]]) -> list[Stance]:
    """The stance of a sentence on each of these parts of it, which are in order and apart."""
    if not 0 < len(spans) <= MAX_THINGS:
        return [Stance.NAMED] * len(spans)
    edges = [0, *(edge for span in spans for edge in span), len(sentence)]
    between = (sentence[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    text = MARK.join(part.replace(MARK, " ").lower() for part in between)
    text = _RUNS_BUT.sub("works", _STEP.sub(f"going from {MARK} to {MARK}", text))
    phrases = list(_phrases(text))
    found = [stance for phrase in phrases for stance in _stances_in(phrase, text)]
    if set(found) == {Stance.WORKS} and _contrast_is_elsewhere(phrases, text):
        return [Stance.NAMED] * len(found)
    if _QUESTION.match(text):
        return [Stance.UNTRIED if stance is Stance.WORKS else stance for stance in found]
    return found


def _phrases(text: str) -> Iterator[_Phrase]:
    """A sentence's phrases, each with the stance that it has or takes from its neighbours."""
    before = Stance.NAMED
    for clause in _clauses(text):
        phrases = [_Phrase(part, stance_of(part)) for part in _PAUSE.split(clause)]
        for at, phrase in enumerate(phrases):
            if phrase.stance is None and _ELLIPSIS.search(phrase.text):
                phrase.stance = before.opposite
            elif phrase.stance is None and re.search(r"\bnot\b|n't|^ ?only ", phrase.text):
                phrase.stance = Stance.FAILS
            elif phrase.stance is None and MARK in phrase.text:
                phrase.stance = _inherited(phrases, at)
            before = phrase.stance or before
            yield phrase


def _clauses(text: str) -> list[str]:
    """The parts of a sentence between words of contrast. A list in brackets is no part apart."""
    text = re.sub(
        r"\(([^()]*)\)", lambda m: m[0] if cues_in(m[1]) or _DENIAL.search(m[1]) else m[1], text
    )
    text = re.sub(rf"{MARK} ?\(([^(){MARK}]{{1,20}})\)", rf"{MARK} \1;", text)
    return [" ".join(clause.split()) for clause in _CONTRAST.split(text)]


def _inherited(phrases: list[_Phrase], at: int) -> Stance | None:
    """The stance that a phrase takes from a list that it continues, or from the words after it."""
    phrase, later = phrases[at], phrases[at + 1 :]
    earlier = phrases[at - 1] if at else None
    if earlier and earlier.stance and MARK in earlier.text and phrase.is_list_item:
        starts_anew = re.match(r" ?(?:in|on|with) ", phrase.text) and later
        if not starts_anew or MARK in later[0].text:
            return earlier.stance
    following = next((other for other in later if other.stance), None)
    if following and (MARK not in following.text or phrase.is_list_item):
        return following.stance
    return None


def _stances_in(phrase: _Phrase, sentence: str) -> Iterator[Stance]:
    """The stance on each thing in a phrase, which words such as `from` and `before` may turn."""
    cues = [cue for cue in cues_in(phrase.text) if not cue.is_noun]
    stance = phrase.stance or Stance.NAMED
    for mark in re.finditer(MARK, phrase.text):
        before = phrase.text[: mark.start()]
        if _STANDARD.search(before) and not _STILL.search(before):
            yield Stance.WORKS
        elif stance is Stance.UNTRIED:
            yield stance
        elif moved := _MOVED.search(before):
            yield _after_move(stance, before, sentence, back=bool(moved["back"]))
        elif _BOUNDARY.search(before):
            yield Stance.FAILS if stance is Stance.WORKS else Stance.UNTRIED
        elif phrase.text.count(MARK) > 1 and len({cue.stance for cue in cues}) > 1:
            yield _nearest(cues, phrase.text, mark.start())
        else:
            yield stance


def _nearest(cues: list[Cue], phrase: str, at: int) -> Stance:
    """The stance of the cue before a thing, or of the one after it if the things come first."""
    before = [cue for cue in cues if cue.start < at]
    after = [cue for cue in cues if cue.start > at]
    cues_lead = cues[0].start < phrase.index(MARK)
    return (before[-1] if cues_lead or not after else after[0]).stance


def _after_move(stance: Stance, before: str, sentence: str, *, back: bool) -> Stance:
    """The stance on one end of an upgrade or a downgrade. `stance` is that of its phrase."""
    is_unchanged = _STILL.search(sentence)
    if stance is Stance.NAMED:
        stance = Stance.WORKS if back and not is_unchanged else Stance.FAILS
    if not re.search(r"\bfrom(?! .*\bto\b)", before):
        return stance
    return Stance.FAILS if is_unchanged else stance.opposite


def _contrast_is_elsewhere(phrases: list[_Phrase], sentence: str) -> bool:
    """Whether what works and what fails differ in something other than the things.

    So it is in `On 3.6 it works eagerly, but fails when compiled`.
    """
    before = sentence[: sentence.index(MARK)]
    is_bound = any(_BOND.fullmatch(before, cue.end) for cue in cues_in(before))
    if _PAST.search(sentence) or _MOVED.search(before):
        return False
    if _SILENCE.search(sentence):
        return True
    if is_bound:
        return False
    if _CONDITIONAL.search(sentence, len(before)) or re.search(r"\bbut not\b", sentence):
        return True
    first = next(at for at, phrase in enumerate(phrases) if MARK in phrase.text)
    return any(phrase.stance is Stance.FAILS for phrase in phrases[first:])
