"""An issue or a pull request, from GitHub's API."""

import re
from datetime import UTC, datetime

import requests
from pydantic import BaseModel, TypeAdapter, ValidationError

from harness.errors import InputError, Unavailable
from harness.intake.thread import Post, Thread, tidy

DEFAULT_API = "https://api.github.com"
MAX_PAGES = 30

_ISSUE = re.compile(
    r"(?ai)https?://(?:www\.)?github\.com/([\w-]+/(?!\.+/)[\w.-]+)/(issues|pull)/(\d+)(?:[/?#].*)?"
)


class _User(BaseModel):
    login: str


class _Entry(BaseModel):
    """An issue or a comment, as the API gives it."""

    title: str = ""
    body: str | None
    user: _User | None = None

    def post(self) -> Post:
        return Post(self.user.login if self.user else "ghost", tidy(self.body or ""))


def fetch_thread(url: str, api: str, token: str) -> Thread:
    """The thread at an issue's or a pull request's URL, from the API whose root is `api`."""
    match = _ISSUE.fullmatch(url)
    if not match:
        raise InputError(
            "only the URL of a GitHub issue or pull request can be read, such as "
            "https://github.com/OWNER/NAME/issues/1. Save anything else to a file"
        )
    repository, kind, number = match.groups()
    url = f"https://github.com/{repository}/{kind}/{number}"
    api = api.rstrip("/") + "/"
    address = f"{api}repos/{repository}/issues/{number}"
    try:
        entries = [_Entry.model_validate_json(_get(address, api, token, url).content)]
        page: str | None = f"{address}/comments?per_page=100"
        for _ in range(MAX_PAGES):
            if page is None:
                break
            response = _get(page, api, token, url)
            entries += TypeAdapter(list[_Entry]).validate_json(response.content)
            page = response.links.get("next", {}).get("url")
    except ValidationError:
        raise Unavailable(f"{url}: the answer is not what GitHub's API gives") from None
    return Thread(tidy(entries[0].title), tuple(entry.post() for entry in entries), url)


def _get(address: str, api: str, token: str, url: str) -> requests.Response:
    """The API's answer at `address`. `url` is the issue's, for errors.

    Redirects, which a moved issue gives, are followed here so that none leaves the API.
    """
    headers = {"Accept": "application/vnd.github+json"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    for _ in range(5):
        if not address.startswith(api) or re.search(r"(?i)/(?:\.|%2e){2}", address):
            raise Unavailable(f"{url}: the API pointed outside itself, and was not followed")
        try:
            response = requests.get(address, headers=headers, timeout=30, allow_redirects=False)
        except requests.RequestException as error:
            raise Unavailable(
                f"{url}: GitHub's API could not be asked ({type(error).__name__})"
            ) from None
        if not response.is_redirect:
            _check(response, url)
            return response
        address = response.headers["Location"]
    raise Unavailable(f"{url}: too many redirects")


def _check(response: requests.Response, url: str) -> None:
    """Raise an error that says what to do, unless the answer is a success."""
    status, headers = response.status_code, response.headers
    if status in (404, 410):
        raise InputError(f"{url}: there is no such issue. If it is private, set GITHUB_TOKEN")
    if status == 401:
        raise InputError(f"{url}: GitHub refused GITHUB_TOKEN. Renew it, or unset it")
    spent = headers.get("X-RateLimit-Remaining") == "0" or "Retry-After" in headers
    if status == 429 or (status == 403 and spent):
        when = "later"
        if re.fullmatch(r"\d{1,9}", wait := headers.get("Retry-After", "")):
            when = f"in {wait} s"
        elif re.fullmatch(r"\d{1,10}", reset := headers.get("X-RateLimit-Reset", "")):
            when = f"at {datetime.fromtimestamp(int(reset), UTC):%H:%M} UTC"
        raise Unavailable(
            f"{url}: GitHub's rate limit is spent. Try again {when}; GITHUB_TOKEN raises the limit"
        )
    if status != 200:
        raise Unavailable(f"{url}: GitHub's API answered {status}")
