"""How a report is named and linked to, wherever it is listed."""

import re

from harness.report.privacy import scrub
from harness.text import one_line, shortened
from harness.triage.assessment import Assessment

MAX_TITLE = 200

# A host with no user name before it, and then only what an address may hold unescaped.
_HTTPS = re.compile(
    r"https://[a-z\d][a-z\d.-]{0,252}(?::\d{1,5})?(?:/[\w./~%+=&?#:-]{0,2000})?", re.A | re.I
)
_ISSUE = re.compile(r"/([^/]+)/(?:issues|pull|discussions)/(\d+)/?(?:[?#]|$)")


def tracker_link(assessment: Assessment) -> str:
    """The report's address if that is a plain https link with no secret in it, or else nothing."""
    url = assessment.url
    return url if _HTTPS.fullmatch(url) and scrub(url) == url else ""


def label_of(assessment: Assessment) -> str:
    """A short name for a report: `keras#123` for an issue, or else the last part of its path."""
    if issue := _ISSUE.search(tracker_link(assessment) or assessment.source):
        return _short(f"{issue[1]}#{issue[2]}")
    if assessment.source == "-":
        return "standard input"
    return _short(scrub(assessment.source).rstrip("/").rpartition("/")[2])


def title_of(assessment: Assessment) -> str:
    """The report's title, or its label if it has none."""
    return _short(assessment.title) or label_of(assessment) or "Untitled"


def _short(text: str) -> str:
    return shortened(scrub(one_line(text)), MAX_TITLE)
