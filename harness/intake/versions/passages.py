"""A report as short passages of known kinds, without the words of the form that it was typed in."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from harness.frameworks.logs import MESSAGE_PREFIX
from harness.intake.thread import Thread

# Of a longer post only the two ends are read, since its middle is a log or data.
MAX_POST = 120_000
MAX_REPORT = 300_000
# No pattern sees more than this at once, which keeps the work linear in the size of a report.
MAX_PASSAGE = 500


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


_COMMENT = re.compile(r"(?s)<!--.{0,2000}?-->")
_URL = re.compile(r"https?://[^\s<>)\]]+")
_MARKUP = re.compile(r"\*{2,}|`+|</?(?:details|summary|b|p|br|code|pre|li|ul|strong|em) ?/?>")
_BULLET = re.compile(r"^(?:(?:[-*•+>]|\d\d?[.)]|\[[xX]\]) )+")
# The examples and instructions in the forms, some of which hold versions.
_BOILERPLATE = re.compile(
    r"(?i)\((?:e\.g\.?|for example|use command|if compiling|source or binary|as opposed"
    r"|or github SHA|if possible|you are using)[^)]{0,80}\)"
    r"|(?:\d\. )?TF [12]\.0: python -c.*|^e\.g\.,? .*|^\[ \] .*|^_?No response_?$"
    r"|.*(?:You can (?:also )?obtain the TensorFlow version|our environment capture).*"
)
_FIELD = re.compile(
    r"(?i)(?:[\w./-]{1,30} ){0,3}(?:versions?(?: used)?|backend)|GPU(?: model(?: and |/)memory)?"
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
    r"|[\w.]*(?:Error|Exception|Warning)(?: ?:| Traceback)|(?:WARNING|ERROR|INFO)\b|[IWEF] \w+/"
    r"|\S+\.(?:py|cc):\d+|\[\[|\(\d\) [A-Z]|Instructions for updating|Node: '|\d+/\d+ [\[━]"
)
_CODE = re.compile(
    r"(?:>>>|In ?\[\d*\]:) |import [\w.]+(?:$|,|;| as | #)|from [\w.]+ import |@[\w.]+(?:\(|$)"
    r"|(?:def|class) \w+[(:]|(?:for|with|if|elif|while) .*[(\[=].*:(?: #.*)?$|(?:return|assert) "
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
        text = f"{_ends(post.code or '')}\n\n{_ends(post.text)}"
        passages += passages_of(text, later=number > 0)
        room -= len(text)
    return passages


def passages_of(text: str, *, later: bool = False) -> Iterator[Passage]:
    """The passages of one post. What a later post quotes is someone else's, and is left out."""
    lines = _COMMENT.sub("", text).split("\n")
    label = ""
    for line in _with_tables_in_words(" ".join(line.split()) for line in lines):
        if line.startswith(("```", "~~~")) and line.count("`") <= 4:
            continue
        if later and line.startswith("> "):
            continue
        yield from (Passage(Kind.LINK, url[:MAX_PASSAGE]) for url in _URL.findall(line))
        line = _plain(line)
        name, _, answer = (part.strip() for part in line.lstrip("# ").partition(":"))
        if _FIELD.fullmatch(name.rstrip(" .")):
            label, line = name, answer
        elif line.startswith("##"):
            label = ""
        if line:
            for kind, part in _parts(line):
                yield Passage(kind, part[:MAX_PASSAGE], label, later)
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
    elif _CODE.match(start):
        code, _, comment = line.partition(" #")
        yield Kind.CODE, code
        if comment:
            yield Kind.PROSE, comment.strip()
    else:
        yield from ((Kind.PROSE, part) for part in _END_OF_SENTENCE.split(line.lstrip("# ")))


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
