"""The JSON of an issue, as GitHub's API gives it or `gh issue view --json` saves it."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from harness.errors import InputError
from harness.intake.thread import Post, Thread, tidy

_PAGE = re.compile(r"(?a)https://[\w.-]+/[\w-]+/[\w.-]+/(?:issues|pull)/\d+")

# GitHub gives null for a body that was left empty.
_Text = Annotated[str, BeforeValidator(lambda v: tidy(v) if isinstance(v, str) else v or "")]
# A label is an object, or its name alone.
_Label = Annotated[_Text, BeforeValidator(lambda v: v.get("name") if isinstance(v, dict) else v)]


class _User(BaseModel):
    login: _Text = ""


class Comment(BaseModel):
    """One comment, or the report that opens an issue."""

    body: _Text
    user: _User | None = Field(None, validation_alias=AliasChoices("user", "author"))

    def post(self) -> Post:
        return Post((self.user and self.user.login) or "ghost", self.body)


class Issue(Comment):
    """An issue, without the fields that say nothing about its bug."""

    number: int | None = None
    title: _Text = ""
    # The API has its own address under `url`, and `gh` the page's.
    page: _Text = Field("", validation_alias=AliasChoices("html_url", "url"))
    labels: list[_Label] | None = None
    created_at: datetime | None = Field(
        None, validation_alias=AliasChoices("created_at", "createdAt")
    )
    updated_at: _Text = ""
    # The API gives their number, and `gh` the comments themselves.
    comments: int | list[Comment] | None = None

    @property
    def url(self) -> str:
        """The address of its page, which is not on github.com for a company's own server."""
        return self.page if _PAGE.fullmatch(self.page) else ""

    def thread(self, comments: Sequence[Comment], url: str) -> Thread:
        posts = tuple(entry.post() for entry in (self, *comments))
        opened = self.created_at.date() if self.created_at else None
        return Thread(self.title, posts, url, opened, tuple(self.labels or ()))


def from_saved_issue(text: str, name: str) -> Thread:
    """The thread in the JSON of one issue. `name` is shown in errors."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: this is not valid JSON: {error}") from None
    if isinstance(data, list) and len(data) > 1:
        raise InputError(f"{name}: this is a list. Save each issue to a file of its own")
    try:
        issue = Issue.model_validate(data[0] if isinstance(data, list) and data else data)
    except ValueError:
        raise InputError(f"{name}: this is not the JSON of a GitHub issue with its body") from None
    comments = issue.comments if isinstance(issue.comments, list) else []
    return issue.thread(comments, issue.url)
