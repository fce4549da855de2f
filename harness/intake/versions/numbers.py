"""The version numbers in a line, and the name that stands before each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.version import Version

from harness.frameworks.reported import (
    BUNDLED_SUFFIX,
    PACKAGE_NAMES,
    TAG_OF_MASTER,
    WITH_GENERATIONS,
)

PYTHON = "python"
# The owner of a number that follows some other word, as in `CUDA 11.2` or `loss 2.5`.
OTHER = "other"


def _squeezed(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


_PACKAGES = {_squeezed(name): package for name, package in PACKAGE_NAMES.items()} | {PYTHON: PYTHON}
_SPELT = "|".join(
    re.escape(name).replace(r"\-", "[-_ ]?")
    for name in sorted([*PACKAGE_NAMES, PYTHON], key=lambda name: (-len(name), name))
)
# A package's name, which is not the end of a longer name.
NAME = rf"(?<![a-z\d.-])(?<!\w_)(?P<name>{_SPELT})"

_NUMBER = re.compile(
    r"(?ai)(?<![\d.])(?P<release>\d{1,2}(?:\.\d{1,3}){0,2})(?P<any>(?:\.[x*]){1,2}(?![a-z]))?"
    r"(?:[-._ ]?(?P<pre>rc|alpha|beta|(?<=\d)[ab](?=\d))[-.]?(?P<serial>\d{1,2})?(?![a-z]))?"
    r"(?:[-._ ]?(?P<dev>dev|nightly)[-.]?(?P<day>\d{1,14})?)?(?P<post>\.post\d)?"
    r"(?:-(?P<commits>\d{1,7})-g[\da-f]{5,40})?(?:\+(?P<local>[a-z\d]{1,20}(?:\.[a-z\d]{1,20})?))?"
    r"(?![a-z\d%]|\.\d|-preview)"
)
_NAME_BEFORE = re.compile(
    rf"(?ai){NAME}(?:\[[\w,-]{{1,20}}\]|-2\.0-preview)?(?:'s)?(?: backend)?"
    r"(?:[ ._(-]{1,3}(?:version|ver|release)s?(?:__|\.VERSION|\(\))?\)?"
    r"(?: used| installed| I(?:'m| am)? (?:use|using|have)| returns| gives| prints| shows)?)?"
    r"""(?P<glue>(?:[ :=|'"(\[@,~_-]|[<>]=?|->|\b(?:is|was|from|to|of|at)\b){0,9})[vr]?\.?$"""
)
# Between two numbers of one list.
_JOINT = re.compile(
    r"(?i)(?:[ ,/&|~'\"()+–→-]|[-=]>|\b(?:and|or|to|through|vs\.?|also|an?|but|not|in|on)\b){1,9}v?"
)
_WORD_BEFORE = re.compile(r"(?i)([a-z][\w+-]*)(?: versions?)?[ :=(\['\"<>]{0,4}$")
_PLAIN_WORDS = re.compile(
    r"(?i)in|on|with|since|from|to|until|till|before|after|than|under|using|use[sd]?|and|or|but|of"
    r"|versions?|releases?|the|an?|for|also|while|whereas|both|nightly|latest|stable|tried|tested"
    r"|same|this|that|my|current|previous|older|newer|earlier|later|all|at|is|not|only|even|[vr]"
    r"|works|worked|working|fails|failing|broken|good|bad|affected|affects|running|unlike|unknown|preview|b"
    r"|(?:al)?though|however|then|so|yet|now|as|like|between|except"
)
_UNIT = re.compile(r"(?i) ?(?:[kmg]i?b|m?s|sec\w*|times|x|hours?|minutes?|%)(?![\w.])")


@dataclass(frozen=True)
class Number:
    """What may be a version, in a line."""

    version: Version
    # A package's everyday name, PYTHON or OTHER. None if the words before it do not say.
    owner: str | None
    # Where it stands in the line, with its name.
    span: tuple[int, int]
    # Whether it can be nothing but a version, unlike `2.5`.
    is_evident: bool
    # Whether it is the tag in the output of `git describe`, and not the version that was built.
    is_tag: bool = False

    @property
    def is_master(self) -> bool:
        return self.is_tag and self.version == TAG_OF_MASTER


def package_named(name: str) -> str:
    """The everyday name of the package that NAME matched."""
    return _PACKAGES[_squeezed(name)]


def numbers_in(line: str) -> Iterator[Number]:
    """Each number in a line that may be a version."""
    last: Number | None = None
    for match in _NUMBER.finditer(line):
        done = last.span[1] if last else 0
        start = max(done, match.start() - 70)
        is_dotted = "." in match["release"] or bool(match["any"])
        if not is_dotted and (
            match["release"] not in ("1", "2", "3") or _UNIT.match(line, match.end())
        ):
            continue
        named = _NAME_BEFORE.search(line, start, match.start())
        if named and "," in named["glue"]:
            named = None
        owner = package_named(named["name"]) if named else None
        if not is_dotted and not (named and owner in WITH_GENERATIONS and len(named["glue"]) < 2):
            continue
        begin = match.start()
        if named:
            # A word such as `from` or `<` stays in the sentence, whose sense it bears on.
            begin = named.start() if re.fullmatch(r"[^a-z<>]*|.*=", named["glue"]) else begin
        elif last and _JOINT.fullmatch(line, done, begin):
            owner = last.owner
        elif _follows_another_name(line[start:begin]) or _UNIT.match(line, match.end()):
            owner = OTHER
        if named and named["glue"].strip() in (":", "=") and _is_a_value(match, named[0]):
            owner = OTHER
        if line.startswith(BUNDLED_SUFFIX, match.end()):
            owner = OTHER
        has_prefix = line[begin - 1 : begin] in ("v", "V")
        is_nightly = bool(named and "nightly" in named["name"].lower())
        version = _version(match, is_nightly=is_nightly)
        is_evident = has_prefix or len(version.release) == 3 or match[0] != match["release"]
        span = (begin - has_prefix, match.end())
        last = Number(version, owner, span, is_evident, bool(match["commits"]))
        yield last


def _is_a_value(number: re.Match[str], label: str) -> bool:
    """Whether a number is rather a result that a script printed, as in `keras: 1.0`."""
    return "ver" not in label.lower() and bool(re.fullmatch(r"\d\.0|[01]\.\d|\d\.\d{3}", number[0]))


def _follows_another_name(before: str) -> bool:
    if re.search(
        r"(?i)(?:[a-z][-_/]?|[-/\\=])$", re.sub(r"(?i)(?<![a-z])[vr]$|-{2,}$", "", before)
    ):
        return True
    word = _WORD_BEFORE.search(re.sub(r"(?i)\bv$", "", before))
    return bool(word and not _PLAIN_WORDS.fullmatch(word[1]))


def _version(match: re.Match[str], *, is_nightly: bool) -> Version:
    """The version that a match of _NUMBER spells."""
    text = match["release"]
    # Commits after a release candidate's tag are those of the release itself.
    if match["pre"] and not int(match["commits"] or 0):
        text += ".0" * (2 - text.count(".")) + match["pre"] + (match["serial"] or "0")
    text += match["post"] or ""
    if match["dev"] or is_nightly:
        # Keras puts the hour after the day.
        text += f".dev{(match['day'] or '0')[:8]}"
    return Version(text + (f"+{match['local']}" if match["local"] else ""))
