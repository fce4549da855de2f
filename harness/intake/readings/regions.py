"""A post's text, cut at its fences and freed of the markup around code.

Reporters' fences are too often unclosed, nested or on a line of code for a Markdown parser.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_FENCE = re.compile(r"`{3,}|^~{3,5}(?=\w*$)|<pre\b[^<>]*+>(?:<code\b[^<>]*+>)?|(?:</code>)?</pre>")
_LANGUAGE = re.compile(r" ?([\w+#-]{1,20}+)(?:\s*+$|(?<=python) +)")
_TAG = r"</?(?:details|p|br|code|div|b|em)(?: open| ?/)?>"
_TAGS = re.compile(rf"(?i)^(?>(?:\s*+(?:{_TAG}|</?summary>))+)|(?:{_TAG}|</summary>){{1,4}}$")
_QUOTE = re.compile(r" {0,3}>(?!>>) ?")
_TICKED = re.compile(r"(\s*+)`{0,2}([^`]*+)`{0,2}")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|nbsp|#39|#x27|#34);")
_NUMBER = re.compile(r" *+(\d{1,4})(?:[:.]| *+[|│])?(?=\s|$)")


@dataclass
class Region:
    """The lines within one fence, or between two."""

    is_fenced: bool
    language: str = ""
    lines: list[str] = field(default_factory=list)
    # What was changed in the lines.
    edits: list[str] = field(default_factory=list)


def plain_lines(text: str) -> list[str]:
    """The lines of a text, the same whether it was saved with tabs or with spaces at their ends."""
    lines = [line.rstrip() for line in text.split("\n")]
    return [line[: -len(line.lstrip())].expandtabs(4) + line.lstrip() for line in lines]


def regions_of(text: str, *, with_quotes: bool) -> list[Region]:
    """The regions of a post, in order. Without `with_quotes`, what it quotes is left out."""
    regions = [Region(is_fenced=False)]
    is_quoted = False
    for line in plain_lines(_without_comments(text)):
        quote = _QUOTE.match(line)
        is_quoted = bool(quote) and (is_quoted or not regions[-1].is_fenced)
        if quote and is_quoted:
            line = line[quote.end() :] if with_quotes else ""
        _add(line, regions)
    for region in regions:
        _unescape(region)
        _unnumber(region)
    return regions


def _without_comments(text: str) -> str:
    """The text without HTML comments, in which forms keep their instructions."""
    first, *rest = text.split("<!--")
    return first + "".join(part.partition("-->")[2] if "-->" in part else part for part in rest)


def _add(line: str, regions: list[Region]) -> None:
    """Put a line into the last region, and start a new one at each fence in it."""
    before, *pieces = _FENCE.split(line)
    if not pieces or before.strip():
        _put(before.rstrip(), regions[-1])
    for piece in pieces:
        language = _LANGUAGE.match(piece)
        # A fence that names a language opens one, even if the last was never closed.
        opens = not regions[-1].is_fenced or bool(language and not before.strip())
        regions.append(Region(opens, language[1].lower() if language and opens else ""))
        if rest := piece[language.end() if language and opens else 0 :].strip():
            _put(rest, regions[-1])


def _put(line: str, region: Region) -> None:
    line = _TAGS.sub("", line).rstrip()
    if "`" in line and not region.is_fenced:
        if ticked := _TICKED.fullmatch(line):
            line = (ticked[1] + ticked[2]).rstrip()
        elif line.count("`") == 1 and re.search(r"`(?:import|from) ", line):
            before, line = line.split("`")
            region.lines.append(before)
    region.lines.append(line)


def _unescape(region: Region) -> None:
    """Decode HTML entities, if one stands where it cannot be a part of a string."""
    if any(_ENTITY.search(re.split(r"['\"#](?!\d|x27)", line)[0]) for line in region.lines):
        decoded = (_ENTITY.sub(lambda found: html.unescape(found[0]), x) for x in region.lines)
        region.lines = [line.replace("\xa0", " ") for line in decoded]
        region.edits.append("Decoded HTML entities, such as `&lt;`.")


def _unnumber(region: Region) -> None:
    """Take the numbers off listings of a script. A traceback's listing has an arrow, and stays."""
    lines = region.lines
    for start, end in list(_numbered_stretches(lines)):
        around = lines[max(0, start - 1) : end + 1]
        if any(re.match(r"-+> *\d", line) for line in around):
            continue
        bare = [_NUMBER.sub("", line, count=1) for line in lines[start:end]]
        if any(re.match(r"\s*(?:import \w|from \S+ import )", line) for line in bare):
            lines[start:end] = plain_lines("\n".join(bare))
            region.edits.append("Took off the line numbers.")


def _numbered_stretches(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The start and end of each stretch of lines whose numbers count up by one."""
    numbers = [int(found[1]) if (found := _NUMBER.match(line)) else -9 for line in lines]
    start = 0
    for at in range(1, len(lines) + 1):
        if at == len(lines) or numbers[at] != numbers[at - 1] + 1:
            if at - start > 1:
                yield start, at
            start = at
