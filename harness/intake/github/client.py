"""Asking GitHub's API: with the token, within its rate limits, and never anywhere else."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self
from urllib.parse import urljoin

import requests

from harness.errors import InputError, Unavailable
from harness.intake.github.refusals import Hiccup, RateLimited, Subject, refusal

DEFAULT_API = "https://api.github.com"
# A page of a hundred of the longest issues that GitHub takes is a quarter of this.
MAX_ANSWER_BYTES = 100_000_000
# The hourly limit ends within an hour.
LONGEST_WAIT_SECONDS = 3900
# GitHub asks for a minute where it names no time, and for longer after each further refusal.
_UNTOLD_WAITS = (60, 120, 240, 480, 960)
_PAUSES_AFTER_HICCUPS = (1, 4, 15)

# No version of the API is named: GitHub retires those, and we read only plain fields.
_HEADERS = {"Accept": "application/vnd.github+json", "User-Agent": "repro-matrix"}

# Takes seconds and the reason, and returns when they have passed. It may raise to end the work.
Wait = Callable[[float, str], None]


@dataclass(frozen=True)
class Page:
    """One successful answer."""

    # Where it came from, after any redirects.
    address: str
    data: object
    next_address: str | None


class Client:
    """The API whose root is `api`. Given `wait`, it waits out rate limits and retries faults."""

    def __init__(self, api: str, token: str, wait: Wait | None = None) -> None:
        if not re.fullmatch(r"[!-~]*", token):
            raise InputError("GITHUB_TOKEN holds a character that no token has")
        self.root = api.rstrip("/") + "/"
        self._token = token
        self._wait = wait
        # A limit that outlasted our patience. GitHub may ban a client that goes on asking.
        self._spent = ""
        # Whether the last request failed in spite of its retries. Hundreds more may follow it.
        self._is_down = False

    @classmethod
    def of_user(cls, wait: Wait | None = None) -> Self:
        """The client that GITHUB_API_URL and GITHUB_TOKEN describe."""
        api = os.environ.get("GITHUB_API_URL") or DEFAULT_API
        return cls(api, os.environ.get("GITHUB_TOKEN", "").strip(), wait)

    def get(self, address: str, subject: Subject) -> Page:
        """The answer at an address. Raises InputError or Unavailable, which name the subject."""
        if self._spent:
            raise RateLimited(f"{subject.url}: {self._spent}")
        pauses, waits = iter(() if self._is_down else _PAUSES_AFTER_HICCUPS), iter(_UNTOLD_WAITS)
        self._is_down = False
        while True:
            try:
                return self._follow(address, subject)
            except Hiccup as error:
                if not (self._wait and (pause := next(pauses, None))):
                    self._is_down = True
                    raise
                self._wait(pause, str(error))
            except RateLimited as error:
                untold = next(waits, None)
                seconds = untold if error.seconds is None else max(error.seconds, 1)
                if not (self._wait and untold and seconds and seconds <= LONGEST_WAIT_SECONDS):
                    self._spent = str(error).removeprefix(f"{subject.url}: ")
                    raise
                advice = "" if self._token else " (GITHUB_TOKEN raises it)"
                self._wait(seconds, f"GitHub's rate limit is spent{advice}")

    def _follow(self, address: str, subject: Subject) -> Page:
        """One try. Redirects, which a moved issue gives, are followed only within the API."""
        for _ in range(5):
            if not address.startswith(self.root) or re.search(r"(?i)/(?:\.|%2e){2}", address):
                raise Unavailable(
                    f"{subject.url}: the API pointed outside itself, and was not followed"
                )
            response, body = self._ask(address, subject)
            if response.is_redirect:
                address = urljoin(address, response.headers["Location"])
                continue
            if (status := response.status_code) != 200:
                raise refusal(status, response.headers, body, subject, has_token=bool(self._token))
            try:
                return Page(address, json.loads(body), response.links.get("next", {}).get("url"))
            except (ValueError, RecursionError):
                raise not_from_github(subject) from None
        raise Unavailable(f"{subject.url}: too many redirects")

    def _ask(self, address: str, subject: Subject) -> tuple[requests.Response, bytes]:
        auth = self._with_token if self._token else None
        body = bytearray()
        try:
            with requests.get(
                address, headers=_HEADERS, auth=auth, timeout=30, allow_redirects=False, stream=True
            ) as response:
                for chunk in response.iter_content(1 << 16):
                    body += chunk
                    if len(body) > MAX_ANSWER_BYTES:
                        raise not_from_github(subject)
        except requests.RequestException as error:
            cause = type(error).__name__
            raise Hiccup(f"{subject.url}: GitHub's API could not be asked ({cause})") from None
        return response, bytes(body)

    def _with_token(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        # As a plain header, the token would lose to a login in ~/.netrc.
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def not_from_github(subject: Subject) -> Unavailable:
    """The error for an answer of the wrong shape, as from a proxy's login page."""
    return Unavailable(f"{subject.url}: the answer is not what GitHub's API gives")
