"""The words by which people say that a bug shows, or that it does not. Text is in lower case."""

import re
from dataclasses import dataclass
from enum import Enum, auto


class Stance(Enum):
    """What is said of a version, a backend or a device."""

    FAILS = auto()
    WORKS = auto()
    # It is only named, which in a bug report is mostly where the bug was seen.
    NAMED = auto()
    # It is wished for, asked about or not tried.
    UNTRIED = auto()

    @property
    def opposite(self) -> "Stance":
        if self is Stance.UNTRIED:
            return self
        return Stance.FAILS if self is Stance.WORKS else Stance.WORKS


@dataclass(frozen=True)
class Cue:
    """A word that takes a stance, once any `not` before it is allowed for."""

    start: int
    end: int
    stance: Stance
    # Whether it only names the bug, and leaves the sense to a verb: `the error goes away`.
    is_noun: bool


_WORKS = (
    r"(?<!'m )(?<!am )(?<!while )(?<!when )(?<!we are )(?<!was )working(?! (?:dir|on an? |on my))"
    r"|(?<!\bi )(?<!\bwe )work(?:s|ed)?(?! (?:badly|poorly|wrongly|incorrectly))"
    r"|workaround|fine(?![- ]?tun)|ok(?:ay)?|good|unaffected"
    r"|correct(?:ly)?|properly|as (?:expected|intended|documented)"
    r"|succe(?:ed(?:s|ed)?|ss(?:ful(?:ly)?)?)|perfectly"
    r"|(?:accepts?|handles?) (?:it|this|them)|pass(?:es|ed)(?! (?:an?|the|it|to|as|into)\b)"
    r"|fix(?:es|ed)|(?:re)?solve[sd]|(?:goes|went) away|disappear(?:s|ed)?|gone|help(?:s|ed)"
    r"|normal(?:ly)?(?! [a-z])|(?<=is )right|(?<=\bable )to(?! repro)|(?<=\bi )could(?! not| repro)"
    r"|(?<!\bis )(?<!\bbe )(?<!are )used to|(?:runs?|ran) (?:well|smoothly)"
    r"|expected (?:result|output)"
    r"|(?:(?<=n't )|(?<=not ))(?:help|fix|solve|run|load|pass|supported|compatible)"
)
_FAILS = (
    r"fail(?:s|ed|ing)?|crash(?:es|ed|ing)|br(?:eaks?|oken?)|buggy|wrong(?:ly)?|incorrect(?:ly)?"
    r"|raise[sd]?|thr(?:ows?|own|ew)|segfaults|abort(?:s|ed)|hangs|freezes|leak(?:s|ing)|slow(?:er)?"
    r"|stops with"
    r"|regressed|occur(?:s|red)?|happen(?:s|ed|ing)?|appears?|persists?|exists?|affect\w{0,3}|bad"
    r"|repro(?:duc\w{1,5})?|rejects?|refuse[sd]|(?:see|get) (?:this|it)|the case|present|observed?"
    r"|(?:cannot|can't|can not|could not|couldn't|unable)(?! (?:to |be )?repro)|incompatible"
)
_NOUNS = (
    r"[a-z]{0,30}errors?|bugs?|issues?|problems?|exceptions?|failures?|crash|segfault|abort|hang"
    r"|nans?|leak|oom|regression|warnings?"
)
_CUE = re.compile(
    rf"\b(?:(?P<works>{_WORKS})|{_FAILS}|(?P<noun>{_NOUNS}))\b|(?P<tick>[✅✔✓])|[❌✗✘]"
)
NEGATION = (
    r"(?:\b(?:not|no|never|without|cannot|unable|stop(?:s|ped)(?= \w+ing)|neither|nor|none)|n't)\b"
)
_NEGATED = re.compile(rf"(?:{NEGATION}(?! only)|\b(?:doesnt|dont|didnt))(?: [\w']+){{0,3}} $")
_DENIED_AFTER = re.compile(r"\??: no\b(?! \w)")
_CONDITION = re.compile(r"\b(?:when|if)\b")
_UNTRIED = re.compile(
    r"\b(?:should|would|supposed to|expect(?:s|ing)?|hope|please|will be|maybe|whether|wonder\w*"
    r"|untested|requires?|(?:can't|cannot) (?:(?:up|down)grade|install)|removed in)\b"
    r"|(?:not|n't|never) (?:yet )?(?:been )?(?:tried|try|test|check|know|sure|use\b|ready)"
)


def cues_in(phrase: str) -> list[Cue]:
    """The words in a phrase that say whether the bug shows."""
    cues = []
    for word in _CUE.finditer(phrase):
        stance = Stance.WORKS if word["works"] or word["tick"] else Stance.FAILS
        is_negated = bool(
            _NEGATED.search(phrase, max(0, word.start() - 50), word.start())
            or _DENIED_AFTER.match(phrase, word.end())
        )
        is_noun = bool(word["noun"]) and not is_negated
        cues.append(Cue(*word.span(), stance.opposite if is_negated else stance, is_noun))
    return cues


def stance_of(phrase: str) -> Stance | None:
    """The stance of a phrase by its own words, if they take one."""
    if _UNTRIED.search(phrase):
        return Stance.UNTRIED
    cues = cues_in(_CONDITION.split(phrase)[0]) or cues_in(phrase)
    return min(cues, key=lambda cue: cue.is_noun).stance if cues else None
