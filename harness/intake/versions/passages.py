"""A report as short passages of known kinds, without the words of the form that it was typed in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from harness.frameworks.logs import MESSAGE_PREFIX
from harness.frameworks.reported import PACKAGE_NAMES
from harness.intake.thread import Thread
from harness.intake.versions.cues import Stance, stance_of

# Of a longer post only the two ends are read, since its middle is a log or data.
MAX_POST = 70_000
MAX_REPORT = 140_000
# No pattern sees more than this at once, which keeps the work linear in the size of a report.
MAX_PASSAGE = 500
# More words than this make a sentence, and not an item of a list.
MAX_ITEM_WORDS = 4


class Kind(Enum):
    """What a passage is."""

    TITLE = auto()
    # A sentence, a line of a list, a comment in code, or what a script printed.
    PROSE = auto()
    CODE = auto()
    SHELL = auto()
    LOG = auto()
    LINK = auto()


@dataclass(frozen=True)
class Passage:
    """A sentence or a line of a report."""

    kind: Kind
    text: str
    # The field that it answers, or the heading straight above it.
    label: str = ""
    # Whether it is from a later post than the report.
    later: bool = False
    # The words that lead to its paragraph, such as `Works with:`.
    lead: str = ""

    @property
    def is_words(self) -> bool:
        return self.kind in (Kind.TITLE, Kind.PROSE)

    def or_leads(self, stance: Stance) -> Stance:
        """A stance, or the lead's where the passage is an item or a command that takes none."""
        is_item = self.kind is Kind.SHELL or len(self.text.split()) <= MAX_ITEM_WORDS
        if stance is Stance.NAMED and is_item:
            return stance_of(self.lead.lower()) or stance
        return stance


_COMMENT = re.compile(r"(?s)<!--.{0,2000}?-->")
_FENCE = re.compile(r"(?:`{3,}|~{3,}) ?[\w-]*")
_URL = re.compile(r"https?://[^\s<>)\]]+")
_MARKUP = re.compile(r"\*{2,}|`+|</?(?:details|summary|b|p|br|code|pre|li|ul|strong|em) ?/?>")
_BULLET = re.compile(r"^(?:(?:[-*•+>]|\d\d?[.)]|\[[xX]\]) )+")
# The examples and instructions in the forms, some of which hold versions.
_BOILERPLATE = re.compile(
    r"(?i)\((?:e\.g\.?|for example|use command|if compiling|source or binary|as opposed"
    r"|or github SHA|if possible|you are using)[^)]{0,80}\)(?=.{0,60}:|\W*$)"
    r"|(?:\d\. )?TF [12]\.0: python -c.*|(?:^|(?<=: ))e\.g\.,? .*|^\[ \] .*|^_?No response_?$"
    r"|.*(?:You can (?:also )?obtain the TensorFlow version|our environment capture"
    r"|that you are up-to-date with).*"
)
_FIELD = re.compile(
    r"(?i)(?:[\w./-]{1,30} ){0,3}versions?(?: used)?|(?:\w+ )?backend"
    r"|GPU(?: model(?: and |/)memory)?"
    r"|CUDA(?:/cuDNN)?|OS(?: platform and distribution)?|Have you reproduced the bug with .{1,30}"
    r"|Mobile device.{0,50}|Expected \w{1,12}|Describe the expected \w{1,12}"
)
_SHELL = re.compile(
    r"(?:\([\w.-]{1,40}\) )?(?:[\w.@:~/-]{0,80}\$ |!|%(?=[a-z]))"
    r"|(?:(?:python3? -m |uv )?pip3?|conda|mamba) (?:un)?install |docker (?:run|pull) |FROM \w+/"
    r"|(?:export|set|env|ENV) [A-Z]\w+=|[A-Z][A-Z\d_]+=\S+ (?:[A-Z]\w+=|python|pytest)"
)
_LOG = re.compile(
    r"""File ["/~]|Traceback \(|-*> ?\d+ |\[?(?:[/~]|[A-Z]:\\)\S+\.(?:py|cc|so|h)"""
    r"|#\d+ 0x|E {1,9}\w"
    r"|[\w.]*(?:Error|Exception|Warning)(?: ?:| Traceback)|(?:WARNING|ERROR|INFO)\b"
    r"|[IWEF] \w+/"
    r"|\S+\.(?:py|cc):\d+|\[\[|\(\d\) [A-Z]|Instructions for updating|Node: '|\d+/\d+ [\[━]"
)
_CODE = re.compile(
    r"(?:>>>|In ?\[\d*\]:) |import [\w.]+(?:$|,|;| as | #)|from [\w.]+ import |@[\w.]+(?:\(|$)"
    r"|(?:def|class) \w+[(:]|(?:for|with|if|elif|while) .*[(\[=<>].*:(?: #.*)?$|(?:return|assert) "
    r"""|[\w.]+(?:\[[^\]]{1,60}\])?(?:, ?[\w.]+)* ?[-+*/]?=(?!=)(?! ?['"v]?\d+\.\d+\.\d)"""
    r"|[a-z_][\w.]*\((?:.*[,()\[\]];?)?(?: ?#.*)?$"
)
_END_OF_SENTENCE = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)(?<!ver\.) (?=\D|\d\.\d)")
_TABLE_RULE = re.compile(r"\|? ?:?-+:? ?\|[ |:-]*")
_PLAIN_COLUMN = re.compile(
    r"(?i)|versions?|packages?|name|library|component|result|status|backend|value|output|notes?"
)


def reporters_passages(thread: Thread) -> list[Passage]:
    """The passages of a thread's title, and of all that its reporter wrote."""
    passages = [Passage(Kind.TITLE, _plain(thread.title[:MAX_PASSAGE]))]
    room = MAX_REPORT
    for number, post in enumerate(thread.reporters_posts):
        if room <= 0:
            break
        for text in (post.code or "", post.text):
            passages += passages_of(text, later=number > 0)
            room -= min(len(text), MAX_POST)
    return passages


def passages_of(text: str, *, later: bool = False) -> Iterator[Passage]:
    """The passages of one post. What a later post quotes is someone else's, and is left out."""
    lines = _COMMENT.sub("", _ends(text)).split("\n")
    label = lead = ""
    # A label and a lead hold to the end of the first paragraph under them.
    has_begun = False
    for line in _with_tables_in_words(" ".join(line.split()) for line in lines):
        if _FENCE.fullmatch(line) or (later and line.startswith("> ")):
            continue
        yield from (Passage(Kind.LINK, url[:MAX_PASSAGE]) for url in _URL.findall(line))
        line = _plain(line)
        if has_begun and not line:
            label = lead = ""
        name, _, answer = (part.strip() for part in line.lstrip("# ").partition(":"))
        is_field = bool(_FIELD.fullmatch(name.rstrip(" .")))
        if is_field:
            label, line, has_begun = name, answer, False
        elif line.startswith("##") or (has_begun and ":" in line):
            label = ""
        for kind, part in _parts(line) if line else ():
            yield Passage(kind, part[:MAX_PASSAGE], label, later, lead)
            has_begun = True
            if kind is Kind.PROSE and (part.endswith(":") or line.startswith("##")):
                lead, has_begun = part[:MAX_PASSAGE], False
            elif kind is not Kind.SHELL and len(part.split()) > MAX_ITEM_WORDS:
                lead = ""
        if is_field and answer:
            label = ""


def _ends(text: str) -> str:
    half = MAX_POST // 2
    return text if len(text) <= MAX_POST else f"{text[:half]}\n{text[-half:]}"


def _plain(line: str) -> str:
    """A line without markup, links, or a form's examples."""
    line = _MARKUP.sub("", _URL.sub("", line)).replace("’", "'").replace("\\_", "_")
    line = _BULLET.sub("", line.strip()) if not line.startswith(">>>") else line
    head = _BOILERPLATE.sub("", line[:MAX_PASSAGE])
    return " ".join((head + line[MAX_PASSAGE:]).split())


def _parts(line: str) -> Iterator[tuple[Kind, str]]:
    """A line's passages: itself, its sentences, or its code and then its comment."""
    start = line[:MAX_PASSAGE]
    if _SHELL.match(start):
        yield Kind.SHELL, line
    elif _LOG.match(start) or MESSAGE_PREFIX.match(start):
        yield Kind.LOG, line
    elif _CODE.match(start) and not _is_a_pin(start):
        code, _, comment = line.partition(" #")
        yield Kind.CODE, code
        # In `import keras  # 3.2.1`, the comment needs the name before it.
        about = code.removeprefix("import ").split()[0] if re.match(r" ?v?\d", comment) else ""
        if comment:
            yield Kind.PROSE, f"{about} {comment.strip()}".strip()
    else:
        yield from ((Kind.PROSE, part) for part in _END_OF_SENTENCE.split(line.lstrip("# ")))


def _is_a_pin(line: str) -> bool:
    """Whether an assignment gives a package's version, as `keras = 2.9` does."""
    name, _, value = line.partition("=")
    return name.strip().lower() in PACKAGE_NAMES and value.strip()[:1].isdigit()


def _with_tables_in_words(lines: Iterable[str]) -> Iterator[str]:
    """The lines, with each cell of a Markdown table after the name of its column."""
    columns: list[str] = []
    previous = ""
    for line in lines:
        if "|" not in line:
            columns = []
        elif _TABLE_RULE.fullmatch(line):
            columns = [name[:40] for name in _cells(previous)]
            previous = line = ""
        elif columns:
            line = "".join(
                f" {cell}" if _PLAIN_COLUMN.fullmatch(name) else f", {name}: {cell}"
                for name, cell in zip(columns, _cells(line), strict=False)
            ).strip(", ")
        yield previous
        previous = line
    yield previous


def _cells(row: str) -> list[str]:
    return [cell.strip(" *`") for cell in row.strip("|").split("|")]
