"""An issue as a title and posts, from pasted text, a script or a notebook."""

import re
from dataclasses import dataclass
from datetime import date

from pydantic import BaseModel, ValidationError

from harness.errors import InputError
from harness.text import printable

_ODD_SPACES = str.maketrans({"\xa0": " ", "\u200b": None, "\ufeff": None})
# What stands alone in brackets as a heading or a printed list, and is nobody's name.
_NO_NAME = (
    r"edit(?:ed)?|update|note|code|script|example|repro\w*|output|result|logs?|error|traceback"
    r"|expected|actual|describe|description|summary|environment|bug|snip|truncated"
    r"|nan|inf|true|false|none"
)
_AUTHOR = re.compile(
    rf"(?m)(?:(?<=\n\n)|\A)\[(?!(?i:{_NO_NAME})s?\])([A-Za-z][A-Za-z0-9-]{{1,38}})\] *$(?=\n *\n)"
)
_SPACES_ALONE = re.compile(r"(?m)^[ \t]++$")
# Markup or code. A title may well hold a setting, as in "Wrong result for axis=0".
_NO_TITLE = re.compile(
    r"##|[`~<!%>$]|import |from \S+ import|(?:def|class|export) \w+[(:=]|(?:with|for|if) .*:$"
    r"|[^\s=(]+(?:, ?\w+)* ?=|[\w.]+\(.*=.*\)$"
)
# Sites that mirror issues put this between the report and the comments.
_END_OF_REPORT = re.compile(r"(?m)^About this issue *$")


@dataclass(frozen=True)
class NotebookCell:
    """A notebook's code cell, as it was typed."""

    source: str
    # Whether its stored output is an error.
    raised: bool = False


@dataclass(frozen=True)
class Post:
    """An issue's report, or one comment on it."""

    author: str
    text: str
    # Set where the code is already apart from the text, as in a script or a notebook.
    code: str | None = None
    # The same code cell by cell, if it is a notebook's.
    cells: tuple[NotebookCell, ...] = ()


@dataclass(frozen=True)
class Thread:
    """An issue: its title, its report and its comments."""

    title: str
    # The report comes first.
    posts: tuple[Post, ...]
    url: str = ""
    # Known only where a tracker gave them.
    opened: date | None = None
    labels: tuple[str, ...] = ()

    @property
    def reporters_posts(self) -> list[Post]:
        return [post for post in self.posts if post.author == self.posts[0].author]


def tidy(text: str) -> str:
    """Text without control codes, or the odd spaces that a web page leaves in code."""
    return printable(text).translate(_ODD_SPACES)


def from_text(text: str) -> Thread:
    """The thread in an issue's pasted text. A line such as `[name]` starts a comment."""
    text, *rest = _END_OF_REPORT.split(_SPACES_ALONE.sub("", tidy(text)), maxsplit=1)
    opening, *marked = _AUTHOR.split(text)
    posts = [Post(name, body) for name, body in zip(marked[::2], marked[1::2], strict=True)]
    if not posts or "\n" in opening.strip():
        posts.insert(0, Post("", opening))
    posts += [Post("another commenter", comments) for comments in rest]
    first = opening.strip().partition("\n")[0].rstrip()
    is_title = " " in first and not _NO_TITLE.match(first[:300])
    return Thread(first.removeprefix("# ") if is_title else "", tuple(posts))


def from_script(text: str) -> Thread:
    """A thread of one script. Its comments, where people paste errors, are the text."""
    code = tidy(text)
    comments = re.findall(r"(?m)^[^\S\n]*# ?(.*)", code)
    return Thread("", (Post("", "\n".join(comments), code),))


class _Output(BaseModel):
    text: str | list[str] = ""
    ename: str = ""
    evalue: str = ""


class _Cell(BaseModel):
    cell_type: str
    source: str | list[str] = ""
    outputs: list[_Output] = []


class _Notebook(BaseModel):
    cells: list[_Cell]


def from_notebook(text: str, name: str) -> Thread:
    """A thread of one notebook: its code cells are the script, and all the rest is the text."""
    try:
        cells = _Notebook.model_validate_json(text).cells
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f"{name}: this is not a notebook of format 4: {cause}") from None
    code, prose = [], []
    for cell in cells:
        source = "".join(cell.source)
        if cell.cell_type != "code":
            prose.append(source)
        elif re.match(r"\s*%%(?!time|capture)", source):
            code.append("\n".join(f"!{line}" for line in source.split("\n")))
        else:
            code.append(source)
        prose += [f"{o.ename}: {o.evalue}" if o.ename else "".join(o.text) for o in cell.outputs]
    heading = re.match(r"# (.+)", prose[0]) if prose else None
    typed = tuple(
        NotebookCell(tidy("".join(cell.source)), any(output.ename for output in cell.outputs))
        for cell in cells
        if cell.cell_type == "code"
    )
    post = Post("", tidy("\n\n".join(prose)), tidy("\n\n".join(code)), typed)
    return Thread(tidy(heading[1]) if heading else "", (post,))
