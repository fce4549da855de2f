"""How users name a GitHub issue or repository."""

import re
from dataclasses import dataclass

from harness.errors import InputError

_SITE = r"https?://(?:www\.)?github\.com/"
_REPOSITORY = r"([\w-]+/(?!\.+(?:/|$))[\w.-]+)"
_ISSUE = re.compile(rf"(?ai){_SITE}{_REPOSITORY}/(issues|pull)/(\d{{1,12}})(?:[/?#].*)?")
_TRACKER = re.compile(rf"(?ai)(?:{_SITE})?{_REPOSITORY}(?:/issues)?/?")


@dataclass(frozen=True)
class IssueAddress:
    """Which issue or pull request is meant."""

    # OWNER/NAME.
    repository: str
    number: int
    kind: str = "issues"

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}/{self.kind}/{self.number}"


def parse_issue_url(url: str) -> IssueAddress:
    """The issue or pull request that a URL names. Raises InputError for any other URL."""
    match = _ISSUE.fullmatch(url)
    if not match:
        raise InputError(
            "only the URL of a GitHub issue or pull request can be read, such as "
            "https://github.com/OWNER/NAME/issues/1. Save anything else to a file"
        )
    return IssueAddress(match[1], int(match[3]), match[2].lower())


def parse_repository(text: str) -> str:
    """OWNER/NAME, from that or from the repository's URL. Raises ValueError."""
    match = _TRACKER.fullmatch(text.strip().removesuffix(".git"))
    if not match:
        raise ValueError(f"{text!r} is not a GitHub repository's OWNER/NAME")
    return match[1]
