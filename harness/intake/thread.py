"""An issue as a title and posts, from pasted text, a script or a notebook."""

import re
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from harness.errors import InputError
from harness.text import plain

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]")
_AUTHOR = re.compile(r"(?m)(?:(?<=\n\n)|\A)\[([A-Za-z][A-Za-z0-9-]{1,38})\] *$(?=\n *\n)")
# Sites that mirror issues put this between the report and the comments.
_END_OF_REPORT = re.compile(r"(?m)^About this issue *$")


@dataclass(frozen=True)
class Post:
    author: str
    text: str
    # Set where the code is already apart from the text, as in a script or a notebook.
    code: str | None = None


@dataclass(frozen=True)
class Thread:
    title: str
    # The report comes first.
    posts: tuple[Post, ...]
    url: str = ""

    @property
    def reporters_posts(self) -> list[Post]:
        return [post for post in self.posts if post.author == self.posts[0].author]


def tidy(text: str) -> str:
    """Without control codes, and without the odd spaces that a web page leaves in code."""
    text = text.encode(errors="replace").decode()
    return _CONTROL.sub("", plain(text)).replace("\xa0", " ")


def from_text(text: str) -> Thread:
    text, *rest = _END_OF_REPORT.split(tidy(text), maxsplit=1)
    opening, *marked = _AUTHOR.split(text)
    posts = [Post(name, body) for name, body in zip(marked[::2], marked[1::2], strict=True)]
    if not posts or "\n" in opening.strip():
        posts.insert(0, Post("", opening))
    posts += [Post("another commenter", comments) for comments in rest]
    first = opening.strip().partition("\n")[0]
    is_title = " " in first and not re.match(r"##|[`~<!%>]|import |from \S+ import|.*=", first)
    return Thread(first.removeprefix("# ") if is_title else "", tuple(posts))


def from_script(text: str) -> Thread:
    """People paste the versions and the error into a script's comments."""
    code = tidy(text)
    comments = re.findall(r"(?m)^\s*# ?(.*)", code)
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
    post = Post("", tidy("\n\n".join(prose)), tidy("\n\n".join(code)))
    return Thread(tidy(heading[1]) if heading else "", (post,))
