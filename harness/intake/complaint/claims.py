"""The kinds of trouble that a report's own words claim, such as a crash or a wrong value."""

import re
from typing import Literal

from harness.frameworks.reprs import REFERENCE_LIBRARY

Claim = Literal[
    # The process dies. `crash` alone may mean that, or an exception.
    "killed",
    "crash",
    "hang",
    # An exception is raised. `fails` is weaker, and may mean any trouble.
    "raises",
    "fails",
    # No exception is raised; the report wishes that one were; one is raised, and it is a poor one.
    "no-error",
    "error-wished",
    "poor-error",
    # An error is only one of the outcomes that would do.
    "error-or-result",
    "warning",
    "wrong",
    "differ",
    # Values that should differ are the same.
    "same",
    # It shows only in some runs.
    "flaky",
    "nan",
    "precision",
    "assert-fails",
    "assert-passes",
    "plot",
    "speed",
    "memory",
    "quality",
]

_AN_ERROR = r"(?:\w{0,30}error|exception)s?\b"
_RAISE = r"(?:rais|throw|reject|error(?:ing)? out)"
_NOT = r"(?:\bnot|n't|\bnever)"
_A_CHECK = r"(?:assert\w{0,20}|check|test)s?"
_WHEREAS = r"\b(?:while|whereas|although|unlike|like) (?:all )?(?:the )?"
_THEN_RAISES = r"(?:[^.\n]|\.\w){0,120}?\b(?:raise|throw)s?\b"
_ERROR_WISHED = (
    r"(?:should|must|expect\w{0,5}|ought)"
    r"(?: (?!(?:not|no|without|but|instead|rather|yet)\b)[\w`']{1,20}){0,5}"
    rf" (?:{_RAISE}|thrown|fail\b)|should either [^.\n]{{0,80}} or {_RAISE}"
    rf"|{_NOT} validate|silently (?:accept|succeed|allow|pass)"
    r"|accepts? (?:an? )?(?:invalid|negative|illegal|out.of)"
    r"|(?:missing|lacks?|no) (?:\w{1,12} )?validation"
    r"(?![ _](?:loss|metric|data|split|acc|step|set|score|result|output))"
    rf"|fails to {_RAISE}"
    rf"|{_WHEREAS}{REFERENCE_LIBRARY}\b{_THEN_RAISES}"
    rf"|\ban? (?:\w{{1,12}} or )?{_AN_ERROR} (?:or \w{{1,12}} )?(?:is|was|would be) expected"
    r"|\b(?:check(?:er)?|validation) (?:is|may be) (?:needed|missing)"
    r"|silently (?:take|produce|return|run|work)[^.\n]{0,60}\b(?:invalid|illegal) "
    r"(?!result|output|value|shape)"
)
# "It returns 0 instead of raising" wishes for an error. "It should return 0 instead of…" does not.
_ERROR_WISHED += (
    rf"|(?:^|\. )(?:(?!should|must|expect)(?:[^.\n]|\.\w)){{0,300}}?"
    rf"instead of (?:{_RAISE}|an? `?{_AN_ERROR})"
)
_PATTERNS: dict[Claim, str] = {
    "killed": r"seg(?:ment(?:ation)?)?[ -]?fault|core[ -]dump|\babort(?:s|ed|ing)?\b(?! early)"
    r"|\bsig(?:segv|abrt|fpe|bus|ill)\b|floating[ -]point exception|\bfpe\b"
    r"|check[ -]fail|fatal (?:python )?error|bus error"
    r"|(?:kernel|session|runtime|interpreter|process|python) (?:\w{1,12} ){0,3}(?:die[sd]|crash"
    r"|restart|killed|terminat)"
    r"|(?:kills?|crash(?:es)?|terminates?) the (?:\w{1,12} )?(?:kernel|process"
    r"|interpreter)|process down|illegal instruction|double free|null ?p(?:ointe|t)r"
    r"|buffer.overflow|silent(?:ly)? (?:exit|shut|break ?down|terminat|die[sd]|quit)"
    r"|access violation|exit code (?:13[469]|-1073\d{6})|terminate called",
    "crash": r"\bcrash",
    "hang": r"\bhang(?:s|ing|ed)?\b|\bhung\b|dead ?lock|(?:infinite|endless) loop|\bunresponsive"
    r"|never (?:return|finish|end|terminate|complete|exit)s?\b(?! (?:a|an|the|any)\b)"
    r"|(?:runs?|blocks?|loops?|waits?|stalls?|running) (?:forever|indefinitely)|\bstops responding"
    r"|(?:program|process|script|training|it|python|call|fit\S{0,2}) (?:just )?(?:freezes|stalls)\b"
    r"(?! (?:the|all|a)\b)|(?:program|process|script|call|execution) (?:gets? |is )?stuck",
    "raises": rf"\b(?:raise[sd]?|raising|throw[sn]?|throwing|traceback|errors out)\b|\b{_AN_ERROR}",
    "fails": r"\bfail(?:s|ed|ing|ure)?\b|\bcan ?not\b|\bcan't|\bunable to|\bbreaks?\b|\bbroken?\b"
    rf"|{_NOT} (?:work|support\b)"
    r"|\bstops with|\brefuse|\brejects\b|\bimpossible|not supported|\bincompatible",
    "no-error": rf"{_ERROR_WISHED}|{_NOT} {_RAISE}|{_NOT} (?:be )?(?:raised|thrown)"
    rf"|\bno {_AN_ERROR} (?:is|was|gets) (?:raised|thrown)",
    "error-wished": _ERROR_WISHED,
    "poor-error": r"(?:cryptic|confusing|unclear|misleading|obscure|opaque|unhelpful|low.level|raw"
    rf"|internal|uninformative) (?:[\w`-]{{1,20}} ){{0,2}}`?(?:{_AN_ERROR}|message)"
    rf"|{_AN_ERROR}`? instead of",
    "error-or-result": rf"\b(?:either|or)\b[^.\n]{{0,30}}(?:{_RAISE}|fail\b|\ban error)"
    rf"|{_RAISE}[^.\n]{{0,80}}\bor (?:return|give|produce|handle|support|work|match|be)",
    "warning": r"warning|\bwarns\b|\b(?:log|logged|info) (?:message|line|spam)|\berror logs\b"
    r"|\bspam|\bclutter"
    r"|^messages?\b|\bnoisy log",
    # "Something goes wrong" is said of any trouble.
    "wrong": r"(?<!goes )(?<!went )(?<!doing )(?<!something )(?<!what's )\bwrong"
    r"|\bincorrect|\bmisbehav|\bunexpected(?:ly)? (?!keyword|error|exception)|\binstead of\b"
    r"|\bshould (?:be|return|give|output|print|have|equal|produce|preserve|keep|not)\b"
    r"|\bignor(?:es|ed)"
    r"|\blos(?:es|t)\b|\bdrop(?:s|ped)\b|\bswapped|\bno effect|\berroneous|\bcorrupt"
    r"|\b(?:ov|und)erflow"
    rf"|{_NOT} (?:\w{{1,12}} )?(?:preserv|respect|restor|updat|appl|propagat|honou?r|correct"
    r"|saved|kept)"
    r"|\b(?:bad|strange|weird|odd|garbage) (?:result|output|value|behavio)"
    r"|\binaccura|\binvalid (?:result|output|value)|\bsilently"
    r"|\breturns? (?:only |all )?(?:zero|none)",
    "differ": r"\bdiffer(?:s|ent|ently|ences?)?\b|\binconsisten|\bmismatch|\bdisagree|\bdiscrepanc"
    rf"|\bdiverges? from|{_NOT} (?:the same|match|equal|agree|identical|consistent)"
    r"|should (?:\w{1,12} ){0,3}(?:same|match|equal|agree|identical|consistent)",
    "same": r"(?:should|must|expect\w{0,5}) (?:\w{1,12} to |to )?"
    r"(?:be |give |return |produce |get )?"
    r"(?:differ|different|vary)\b"
    r"|(?:should|must)(?: not|n't) (?:\w{1,12} ){0,2}(?:same|identical|equal)\b",
    "flaky": r"\bflak[ey]|\bintermittent|\bsporadic|\boccasional|\bsometimes\b|\brace condition"
    r"|\brandomly (?:fail|crash|hang|rais|throw|segf|abort)|(?:fails|crashes|hangs) randomly"
    r"|\b(?:some|most|half) (?:of the )?(?:runs|times?)\b",
    "nan": r"\bnans?\b|\binf\b|\binfinity|non-?finite",
    "precision": r"precision|\bulps?\b|rounding|last digit|bit-?(?:wise|exact)",
    "assert-fails": rf"\b{_A_CHECK}\b[^.\n]{{0,60}}\bfail"
    rf"|\bfail\w{{0,4}} (?:\w{{1,9}} ){{0,2}}{_A_CHECK}\b"
    r"|assertionerror|\bassert\w{0,20}\b[^.\n]{0,40}\bshould (?:pass|hold|succeed)",
    "assert-passes": r"\bassert\w{0,20}\b[^.\n]{0,60}\b(?:should (?:fail|not (?:pass|hold))"
    r"|(?:pass|hold|succeed)e?s?\b[^.\n]{0,30}\b(?:bug|should(?: not|n't)|wrong))"
    r"|\bassert\w{0,4} (?:the )?(?:bug|wrong|incorrect|current)",
    "plot": r"\bplot(?:s|ted)?\b|\bfigure\b(?! out)|\bscreenshot|\bpicture|\bvisuali[sz]"
    r"|\bcurves?\b"
    r"|(?:image|graph|chart)s? (?:below|above)|!\[|<img |\blooks? (?:wrong|blurry|distorted)",
    "speed": r"\bslow|\bfaster\b|\bspeed\b|\blatency|\bthroughput"
    r"|performance (?:regress|drop|degrad"
    r"|issue)|takes? (?:\w{1,9} ){0,2}long",
    "memory": r"memory (?:leak|usage|consumption|grow|increas|keeps)|\bleak|\boom\b|out.of.memory",
    "quality": r"\bconverg|(?:low|poor|bad|worse|lower) (?:\w{1,12} )?(?:accuracy|performance"
    r"|results)"
    r"|(?:accuracy|loss) (?:\w{1,9} ){0,2}(?:drop|stuck|worse|low|decreas|improv|plateau)"
    rf"|{_NOT} learn|\boverfit",
}
_CLAIMS = {claim: re.compile(pattern, re.MULTILINE) for claim, pattern in _PATTERNS.items()}

# An error that is denied, wished for, another's or only measured is no claim that one is raised.
NOT_RAISED = re.compile(
    r"(?i)(?:\b(?:should|must|expect\w{0,5}|ought|no|without|instead of|rather than|would)"
    rf"|{_NOT})"
    rf"(?: [\w`'.]{{1,40}}){{0,6}}? [`\w.]{{0,40}}?(?:{_AN_ERROR}|rais\w{{1,3}}|throw\w{{0,3}}"
    r"|crash\w{0,3}"
    rf"|fail\b|hang\b)(?:(?: [\w`.]{{1,20}}){{0,3}}? [`\w.]{{0,40}}?{_AN_ERROR})?"
    rf"|{_WHEREAS}(?:other (?!backend)|{REFERENCE_LIBRARY}\b){_THEN_RAISES}"
    rf"(?: an?)?(?: [`\w.]{{0,40}}?{_AN_ERROR})?"
    rf"|{_AN_ERROR} (?:or \w{{1,12}} )?(?:is|was|would be) expected"
    r"|\b(?:squared|absolute|relative|rounding|numerical|precision|max|standard)[ _]error"
    r"|\b(?:root)?mean\w{1,30}error"
)
# A death that is denied, or a check of the reporter's own and not one in native code.
_NO_DEATH = re.compile(
    rf"(?:\bno|\bwithout|(?:does|did|is) ?{_NOT})(?: an?)? (?:seg\w{{0,9}} ?fault|abort|core dump)"
    r"|\b(?:the|this|my|our) (?:[\w`]{1,20} )?check fail(?:s|ed)\b(?!:)"
)
# "It should not raise" and "2.15 does not raise" say that an error is the bug.
_ERROR_UNWANTED = re.compile(
    rf"(?:should|must|expect\w{{0,5}}|would)(?: \w{{1,9}}){{0,3}}? ?{_NOT} (?:be )?(?:{_RAISE}"
    r"|fail)\w{0,3}"
)
_NO_ERROR_WISHED = re.compile(
    r"(?:\bno|\bwithout|instead of|rather than"
    rf"|{_NOT})(?: [\w`]{{1,20}}){{0,2}}? `?(?:{_AN_ERROR}|{_RAISE})"
)
_ABOUT_FAILING: tuple[Claim, ...] = ("raises", "fails", "crash", "hang")


def wishes_in(prose: str) -> frozenset[Claim]:
    """The claims that follow from what is said to be expected, where "it raises" is a wish."""
    claims = set[Claim]()
    for line in prose.lower().split("\n"):
        if _NO_ERROR_WISHED.search(line):
            claims.add("fails")
        elif re.search(rf"\b{_RAISE}|\ban? (?:\w{{1,12}} )?`?{_AN_ERROR}", line):
            claims |= {"no-error", "error-wished"}
        if _CLAIMS["error-or-result"].search(line):
            claims.add("error-or-result")
        if re.search(r"\b(?:same|match|equal|agree|identical|consistent)", line):
            claims.add("same" if _CLAIMS["same"].search(line) else "differ")
        elif _CLAIMS["same"].search(f"expected {line}"):
            claims.add("same")
    # The outcomes that would do may be the items of a list.
    if "error-wished" in claims and re.search(r"(?im)\beither\b|\bor$", prose):
        claims.add("error-or-result")
    return frozenset(claims)


def claims_in(prose: str) -> frozenset[Claim]:
    """The claims that some prose makes."""
    text = _ERROR_UNWANTED.sub("raises", prose.lower().replace("\u2019", "'").replace("*", ""))
    text = _NO_DEATH.sub(" ", text)
    happens = NOT_RAISED.sub(" ", text)
    return frozenset(
        claim
        for claim, pattern in _CLAIMS.items()
        if pattern.search(happens if claim in _ABOUT_FAILING else text)
    )
