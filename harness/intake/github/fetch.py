"""The requests for one issue, for its comments, and for the issues of a tracker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from pydantic import TypeAdapter, ValidationError

from harness.intake.github.addresses import IssueAddress, parse_issue_url
from harness.intake.github.client import Client, not_from_github
from harness.intake.github.issue import Comment, Issue
from harness.intake.github.refusals import Subject
from harness.intake.thread import Thread
from harness.spec.user_files import MAX_FILE_BYTES

MAX_PAGES_OF_COMMENTS = 30
# The most that GitHub gives in one answer. Without a token, it answers only 60 times an hour.
PAGE_SIZE = 100


@dataclass(frozen=True)
class Fetched:
    """An issue as the API gave it, without its comments."""

    address: IssueAddress
    # Its place in the API. A transferred issue has another, and its comments went with it.
    location: str
    data: object

    def issue(self) -> Issue:
        """Raises Unavailable if this is not an issue's JSON."""
        try:
            return Issue.model_validate(self.data)
        except ValidationError:
            raise not_from_github(Subject(self.address.url)) from None


def fetch_thread(url: str, client: Client) -> Thread:
    """The thread at an issue's or a pull request's URL."""
    fetched = fetch_issue(parse_issue_url(url), client)
    issue = fetched.issue()
    comments = fetch_comments(fetched, client) if issue.comments != 0 else []
    return issue.thread(comments, fetched.address.url)


def fetch_issue(address: IssueAddress, client: Client) -> Fetched:
    """One issue or pull request."""
    page = client.get(_location(address, client), Subject(address.url))
    return Fetched(address, page.address, page.data)


def fetch_comments(fetched: Fetched, client: Client) -> list[Comment]:
    """An issue's comments. No further page is asked for once they are more than a file may be."""
    subject = Subject(fetched.address.url)
    address = f"{fetched.location}/comments?per_page={PAGE_SIZE}"
    comments: list[Comment] = []
    for _ in range(MAX_PAGES_OF_COMMENTS):
        page = client.get(address, subject)
        try:
            comments += TypeAdapter(list[Comment]).validate_python(page.data)
        except ValidationError:
            raise not_from_github(subject) from None
        if not page.next_address or sum(len(one.body) for one in comments) > MAX_FILE_BYTES:
            break
        address = page.next_address
    return comments


def list_issues(
    repository: str, state: str, labels: Sequence[str], client: Client
) -> Iterator[tuple[list[Fetched], bool]]:
    """A tracker's issues, newest first, a page at a time, each with whether another follows.

    An issue must have all of the labels. A page is asked for only when it is wanted.
    """
    subject = Subject(f"https://github.com/{repository}", "repository")
    query = {"state": state, "per_page": str(PAGE_SIZE)}
    query |= {"labels": ",".join(labels)} if labels else {}
    address: str | None = f"{client.root}repos/{repository}/issues?{urlencode(query)}"
    asked = set()
    while address:
        asked.add(address)
        page = client.get(address, subject)
        if not isinstance(page.data, list) or page.next_address in asked:
            raise not_from_github(subject)
        issues = []
        for data in page.data:
            if not (isinstance(data, dict) and isinstance(data.get("number"), int)):
                raise not_from_github(subject)
            # To the API, a pull request is an issue too.
            if data.get("pull_request") is None:
                which = IssueAddress(repository, data["number"])
                issues.append(Fetched(which, _location(which, client), data))
        address = page.next_address
        yield issues, address is not None


def _location(address: IssueAddress, client: Client) -> str:
    return f"{client.root}repos/{address.repository}/issues/{address.number}"
