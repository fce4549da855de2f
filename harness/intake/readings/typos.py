"""Repairs to a statement that does not parse, for what pasting or annotating did to it."""

import re

from harness.intake.readings.rewrite import quoted
from harness.intake.statements import statement_in

_STRAIGHT = str.maketrans("“”„‘’−–", '"""\'\'--')

# Each has a pattern, what takes its place, and the edit. `{}` is the statement.
_REPAIRS = (
    (r"\\([_*\[\]#])", r"\1", "Took out Markdown's backslashes."),
    (r"\*\*([a-z]{2,12})\*\*", r"__\1__", "Put back the underscores that became bold type."),
    (r"^( *)\*\*(.+)\*\*$", r"\1\2", "Took the bold type off {}."),
    (r"(?m)(?<=\S)(?= {1,40}(?:<-|<==|←|// ))", "  #", "Made a comment of the remark in {}."),
    (r"(?m)(?<=\))(?= {1,40}(?:-{1,9}>|={1,9}>|→))", "  #", "Made a comment of the remark in {}."),
    (r"^( *)print ([^(#=>\s][^#]*+)$", r"\1print(\2)", "Wrote Python 2's `print` as a call."),
    (
        r"(_BACKEND.\] ?= ?|set_backend\()(?:<[^<>\n]{1,80}>|\?+|…|\.{2,}|(?=#|$))",
        r'\1"..."',
        "Put a string in the place of the backend's placeholder.",
    ),
    (
        r"(?i)(?<=[(=, ])<(\w{0,20}[ _/-]?(?:path|dir|folder)[\w /.-]{0,40})>",
        r'"<\1>"',
        "Put quotes around the placeholder in {}.",
    ),
)
# These parse, but Markdown has eaten their underscores.
_LOST_UNDERSCORES = re.compile(
    r"(?<=def )init(?=\(self\b)|(?<=\)\.)init(?=\()|(?<=^if )name(?= == .main.:)"
    r"|(?<=^if name == .)main(?=.:)"
)


def repaired(text: str) -> tuple[str, list[str]] | None:
    """The statement made to parse, and the edits that it took. None if it cannot be."""
    edits, first = [], quoted(text)
    if (straight := text.translate(_STRAIGHT)) != text:
        text = straight
        edits.append("Made typographic quotes and dashes plain.")
    for pattern, replacement, edit in _REPAIRS:
        if edits and statement_in(text):
            break
        text, count = re.subn(pattern, replacement, text)
        edits += [edit.format(first)] * bool(count)
    return (text, edits) if edits and statement_in(text) else None


def with_underscores(code: str) -> tuple[str, list[str]]:
    """The code with `__init__` where a rendered page showed `init`, and any edit."""
    # One name that kept them, or a call of a method `init`, shows that nothing was lost.
    if "__" in code or not re.search(r"super\([^()]*+\)\.init\(|if name == .main.:", code):
        return code, []
    lines = [_LOST_UNDERSCORES.sub(r"__\g<0>__", line) for line in code.split("\n")]
    return "\n".join(lines), ["Put back the underscores that became bold type."]
