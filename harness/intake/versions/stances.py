"""What a sentence says of each thing in it: that the bug shows there, or that it does not.

The things are versions, backends or devices. Each is replaced by one mark, so that the same
rules of English serve for all of them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto


class Stance(Enum):
    """What is said of a thing."""

    FAILS = auto()
    WORKS = auto()
    # It is only named, which in a bug report is mostly where the bug was seen.
    NAMED = auto()
    # It is wished for, asked about or not tried.
    UNTRIED = auto()


MARK = "\x00"
_OPPOSITE = {Stance.FAILS: Stance.WORKS, Stance.WORKS: Stance.FAILS, Stance.NAMED: Stance.WORKS}

_CUE = re.compile(
    r"\b(?:(?P<works>(?<!'m )(?<!am )(?<!while )(?<!when )(?<!we are )(?<!^)working"
    r"|(?<!\bi )(?<!\bwe )work(?:s|ed)?(?![- ]?around)|fine(?![- ]?tun)|ok(?:ay)?|good|unaffected"
    r"|correct(?:ly)?|properly|as expected|succe(?:ed(?:s|ed)?|ss(?:ful(?:ly)?)?)|accepts?|handles"
    r"|(?<!is )(?<!are )pass(?:es|ed)?(?! (?:an?|the|it|to|as)\b)|fix(?:es|ed)|(?:re)?solve[sd]"
    r"|(?:goes|went) away|disappear(?:s|ed)?|gone|normal(?:ly)?(?! [a-z])|help(?:s|ed)|(?<=not )help"
    r"|(?<=n't )(?:help|fix|solve|run|load)|(?<=not )(?:fix|solve|run|load)|(?<=is )right"
    r"|(?<=n't )supported|(?<=not )supported|(?<=able )to(?! repro))"
    r"|(?P<fails>fail(?:s|ed|ing|ures?)?|[a-z]{0,30}errors?|crash(?:es|ed|ing)?|br(?:eaks?|oken?)"
    r"|bug(?:s|gy)?|issues?|problems?|wrong(?:ly)?|incorrect(?:ly)?|raise[sd]?|thr(?:ows?|own|ew)"
    r"|exceptions?|segfaults?|abort(?:s|ed)?|hangs?|freezes|nans?|leak(?:s|ing)?|slow(?:er)?|oom"
    r"|regress(?:ion|ed)|occur(?:s|red)?|happen(?:s|ed|ing)?|appears?|persists?|exists?"
    r"|affect\w{0,3}"
    r"|repro(?:duc\w{1,5})?|warnings?|rejects?|refuse[sd]|bad|(?:see|get) (?:this|it)|the case"
    r"|cannot(?! repro)|can't(?! repro)|unable(?! to repro)|present|observed?))\b"
    r"|(?P<tick>[✅✔✓])|(?P<cross>[❌✗✘])"
)
_NEGATION = r"(?:\b(?:not|no|never|without|cannot|unable|stop(?:s|ped)|neither|nor|none)|n't)\b"
_NEGATED = re.compile(rf"(?:{_NEGATION}(?! only)|\b(?:doesnt|dont|didnt))(?: [\w']+){{0,3}} $")
_DENIED_AFTER = re.compile(r"\??:? no\b(?! \w)")
_BARE_NEGATION = re.compile(rf"{_NEGATION}|\b(?:unlike|except)\b")
_UNTRIED = re.compile(
    r"\b(?:should|would|supposed to|expect(?:s|ing)?|hope|please|will be|maybe|whether|wonder\w*"
    r"|(?:not|n't|never) (?:yet )?(?:been )?(?:tri|test|check)(?:ed)?|(?:not|n't) try|untested"
    r"|(?:not|n't) (?:know|sure)|requires?|(?:can't|cannot) (?:up|down)grade|removed in)\b"
)
_CONTRAST = re.compile(
    r"(\b(?:but|however|whereas|while|(?:al)?though|yet|(?=unlike|except))\b|;| - |[(]|[)])"
)
_PAUSE = re.compile(r",|\b(?:and|or|so|because|which|where)\b")
_MOVED = re.compile(
    r"\b(?:(?P<back>downgrad|revert|roll(?:ed|ing)? ?back|(?<= )back(?= to)|pinn)"
    r"|upgrad|updat|migrat|switch|mov(?:e|ing)|bump|port(?:ed|ing)|went|going)"
)
_STILL = re.compile(r"\b(?:still|same|both|persists?|too|as well|either|also)\b")
_PAST = re.compile(r"\b(?:worked|used to|was|were|did|previous\w*|earlier|older|before|now)\b")
_TIGHT_BEFORE = re.compile(r"(?: [a-z]+){0,3} (?:in|on|with|for|under|using)(?: the)?[ \"']+")
# The thing is the first one on the other side of a boundary, as in `worked before 2.16`.
_BOUNDARY = re.compile(
    r"(?:\b(?:before|prior to|below|above|(?:older|newer|earlier) than)|[<>]) ?$"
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
    edges = [0, *(edge for span in spans for edge in span), len(sentence)]
    between = (sentence[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
    text = MARK.join(part.replace(MARK, " ").lower() for part in between)
    clauses = _clauses(text)
    found: list[Stance] = []
    before = Stance.NAMED
    for clause in clauses:
        phrases = [_Phrase(part, _stance_of(part)) for part in _PAUSE.split(clause)]
        for at, phrase in enumerate(phrases):
            if phrase.stance is None and _BARE_NEGATION.search(phrase.text):
                phrase.stance = _elliptic(phrase.text, before)
            if phrase.stance is None and MARK in phrase.text:
                phrase.stance = _inherited(phrases, at)
            found += _stances_in(phrase, text)
            before = phrase.stance or before
    return found


def says_it_works(sentence: str) -> bool:
    """Whether a sentence says that something works, or mends the bug."""
    return any(stance is Stance.WORKS for _, stance in _cues(sentence.lower()))


def _clauses(text: str) -> list[str]:
    """The parts of a sentence between words of contrast. A list in brackets is no part apart."""
    text = re.sub(
        r"\(([^()]*)\)",
        lambda m: m[0] if _cues(m[1]) or _BARE_NEGATION.search(m[1]) else f" {m[1]} ",
        text,
    )
    text = re.sub(rf"{MARK} ?\(([^(){MARK}]{{1,20}})\)", rf"{MARK} \1;", text)
    return [" ".join(clause.split()) for clause in _CONTRAST.split(text)[::2]]


def _cues(text: str) -> list[tuple[re.Match[str], Stance]]:
    """The words in a phrase that say whether the bug shows, and what each says."""
    cues: list[tuple[re.Match[str], Stance]] = []
    for cue in _CUE.finditer(text):
        stance = Stance.WORKS if cue["works"] or cue["tick"] else Stance.FAILS
        before = text[max(0, cue.start() - 50) : cue.start()]
        if _NEGATED.search(before) or _DENIED_AFTER.match(text, cue.end()):
            stance = _OPPOSITE[stance]
        cues.append((cue, stance))
    return cues


def _stance_of(phrase: str) -> Stance | None:
    """The stance of a phrase by its own words, if they give one."""
    if _UNTRIED.search(phrase):
        return Stance.UNTRIED
    cues = _cues(phrase)
    # A verb outweighs a noun, as in `fixes the error` and `the problem does not occur`.
    verbs = [s for cue, s in cues if cue["works"] or s is Stance.WORKS]
    if verbs and cues[0][0][0].startswith(("fail", "cannot", "can't", "unable", "crash")):
        return cues[0][1]
    return verbs[0] if verbs else Stance.FAILS if cues else None


def _elliptic(phrase: str, before: Stance) -> Stance | None:
    """The stance of a denial with no verb, as in `but not on 2.15` or `2.16 does not`."""
    short = rf"(?:not|unlike|except)(?: \w+){{0,3}}[ \"']+{MARK}|(?:not|n't)(?: anymore)?\W*$"
    return _OPPOSITE.get(before) if re.search(short, phrase) else Stance.FAILS


def _inherited(phrases: list[_Phrase], at: int) -> Stance | None:
    """The stance that a phrase takes from a list that it continues, or from the words after it."""
    earlier = phrases[at - 1] if at else None
    if earlier and earlier.stance and MARK in earlier.text and phrases[at].is_list_item:
        starts_anew = re.match(r" ?(?:in|on|with) ", phrases[at].text) and phrases[at + 1 :]
        if not starts_anew or MARK in phrases[at + 1].text:
            return earlier.stance
    for later in phrases[at + 1 :]:
        if later.stance:
            is_own_clause = MARK in later.text and not phrases[at].is_list_item
            return None if is_own_clause else later.stance
    return None


def _stances_in(phrase: _Phrase, sentence: str) -> list[Stance]:
    """The stance on each thing in a phrase, which words such as `from` and `before` may turn."""
    found = []
    cues = _cues(phrase.text)
    for mark in re.finditer(MARK, phrase.text):
        before = phrase.text[: mark.start()]
        stance = phrase.stance or Stance.NAMED
        if stance is Stance.UNTRIED:
            pass
        elif moved := _MOVED.search(before):
            stance = _after_move(stance, before, sentence, back=bool(moved["back"]))
        elif _BOUNDARY.search(before):
            stance = Stance.FAILS if stance is Stance.WORKS else Stance.UNTRIED
        elif phrase.text.count(MARK) > 1 and len({s for _, s in cues}) > 1:
            stance = _nearest(cues, mark.start(), leading=cues[0][0].start() < len(before))
        elif stance is Stance.WORKS and _contrast_is_elsewhere(before, sentence):
            stance = Stance.NAMED
        found.append(stance)
    return found


def _nearest(cues: list[tuple[re.Match[str], Stance]], at: int, *, leading: bool) -> Stance:
    """The stance of the last cue before a place if cues lead, or else of the first after it."""
    if leading:
        return [stance for cue, stance in cues if cue.start() < at][-1]
    return next(stance for cue, stance in cues if cue.start() > at)


def _after_move(stance: Stance, before: str, sentence: str, *, back: bool) -> Stance:
    """The stance on one end of an upgrade or a downgrade. `stance` is that of its phrase."""
    if stance is Stance.NAMED:
        is_mended = back and not _STILL.search(sentence)
        stance = Stance.WORKS if is_mended else Stance.FAILS
    if not re.search(r"\bfrom(?! .*\bto\b)", before):
        return stance
    return Stance.FAILS if _STILL.search(sentence) else _OPPOSITE[stance]


def _contrast_is_elsewhere(before: str, sentence: str) -> bool:
    """Whether what works and what fails differ in something other than the thing.

    So it is in `On 3.6 it works eagerly, but fails when compiled`.
    """
    if sentence.count(MARK) > 1 or _PAST.search(sentence):
        return False
    if any(_TIGHT_BEFORE.fullmatch(before, cue.end()) for cue, _ in _cues(before)):
        return False
    is_conditional = re.search(r"\b(?:if|once|only when|unless|instead)\b", sentence)
    others = [clause for clause in _clauses(sentence) if MARK not in clause]
    fails = (_stance_of(c) is Stance.FAILS or _BARE_NEGATION.search(c) for c in others)
    return (bool(is_conditional) and not before.strip().startswith("if")) or any(fails)
