"""Reports on GitHub: one issue by its URL, or all those of a tracker."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from harness.errors import InputError, Unavailable
from harness.files import write_atomically
from harness.intake.github.addresses import IssueAddress, parse_issue_url
from harness.intake.github.client import Client
from harness.intake.github.fetch import Fetched, fetch_comments, fetch_issue, list_issues
from harness.intake.github.issue import Comment, Issue
from harness.intake.thread import Thread
from harness.triage.batch.report import Group, Groups, Report

COMMENTS_FILE = "comments.json"


class _KeptComments(BaseModel):
    """An issue's comments, and the state of the issue when they were fetched."""

    updated_at: str
    count: int | None
    comments: list[Comment]


def issue_report(url: str, client: Client) -> Report:
    """The report at a URL. Nothing is asked yet. Raises InputError if it is no issue's URL."""
    try:
        address = parse_issue_url(url)
    except InputError as error:
        raise InputError(f"{url}: {error}") from None
    return _report(url, address, partial(fetch_issue, address, client), client)


def tracker_reports(repository: str, state: str, labels: Sequence[str], client: Client) -> Groups:
    """A tracker's issues, a page at a time."""

    def report_of(fetched: Fetched) -> Report:
        url = fetched.address.url
        with suppress(Unavailable):
            url = fetched.issue().url or url
        return _report(url, fetched.address, lambda: fetched, client)

    for page, more_follow in list_issues(repository, state, labels, client):
        yield Group(list(map(report_of, page)), more_follow)


def _report(
    source: str, address: IssueAddress, fetch: Callable[[], Fetched], client: Client
) -> Report:
    def read(folder: Path) -> Thread:
        try:
            fetched = fetch()
            issue = fetched.issue()
            return issue.thread(_comments(issue, fetched, folder, client), issue.url or address.url)
        except (InputError, Unavailable) as error:
            raise Unavailable(str(error).removeprefix(f"{address.url}: ")) from None

    repository = address.repository.lower()
    stem = f"{repository.partition('/')[2]}_{address.number}"
    return Report(source, f"github:{repository}#{address.number}", stem, read)


def _comments(issue: Issue, fetched: Fetched, folder: Path, client: Client) -> list[Comment]:
    """An issue's comments, which cost a request only if it has changed since they were kept."""
    if issue.comments == 0:
        return []
    path, count = (
        folder / COMMENTS_FILE,
        issue.comments if isinstance(issue.comments, int) else None,
    )
    with suppress(OSError, ValueError):
        kept = _KeptComments.model_validate_json(path.read_bytes())
        if issue.updated_at and (kept.updated_at, kept.count) == (issue.updated_at, count):
            return kept.comments
    comments = fetch_comments(fetched, client)
    kept = _KeptComments(updated_at=issue.updated_at, count=count, comments=comments)
    write_atomically(path, kept.model_dump_json())
    return comments
