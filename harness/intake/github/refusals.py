"""What an answer of GitHub's API means, when it is no success."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from pydantic import BaseModel, ValidationError

from harness.errors import InputError, ReproMatrixError, Unavailable
from harness.text import one_line, shortened


class Hiccup(Unavailable):
    """GitHub did not answer, or had a fault of its own. Asking again may help."""


class RateLimited(Unavailable):
    """GitHub wants no request for a while."""

    # For how long. None if it does not say.
    seconds: float | None = None


class _Refusal(BaseModel):
    message: str


@dataclass(frozen=True)
class Subject:
    """What a request is about, for errors."""

    url: str
    noun: str = "issue"


def refusal(
    status: int, headers: Mapping[str, str], body: bytes, subject: Subject, *, has_token: bool
) -> ReproMatrixError:
    """An error that says what to do about this answer."""
    url, message = subject.url, _message(body)
    because = f" ({message})" if message else ""
    if status == 404:
        advice = "GITHUB_TOKEN has no access to it" if has_token else "set GITHUB_TOKEN"
        return InputError(f"{url}: there is no such {subject.noun}. If it is private, {advice}")
    if status == 410:
        return InputError(f"{url}: the {subject.noun} is gone{because}")
    if status == 401 and has_token:
        return InputError(f"{url}: GitHub refused GITHUB_TOKEN. Renew it, or unset it")
    if status == 401:
        return InputError(f"{url}: GitHub refused the request{because}. Set GITHUB_TOKEN")
    if end := _end_of_rate_limit(status, headers, message):
        advice = "" if has_token else "; GITHUB_TOKEN raises the limit"
        limited = RateLimited(f"{url}: GitHub's rate limit is spent. Try again {end[0]}{advice}")
        limited.seconds = end[1]
        return limited
    kind = Hiccup if status >= 500 else Unavailable
    return kind(f"{url}: GitHub's API answered {status}{because}")


def _message(body: bytes) -> str:
    """The API's own words on a refusal, such as that an organisation requires single sign-on."""
    try:
        return shortened(one_line(_Refusal.model_validate_json(body).message), 300)
    except ValidationError:
        return ""


def _end_of_rate_limit(
    status: int, headers: Mapping[str, str], message: str
) -> tuple[str, float | None] | None:
    """When to try again, in words and in seconds. None if the refusal is for another reason."""
    if status not in (403, 429):
        return None
    if re.fullmatch(r"\d{1,9}", wait := headers.get("Retry-After", "")):
        return f"in {wait} s", int(wait)
    # Every answer has the time of the hourly reset, but it bears only on the hourly limit.
    if headers.get("X-RateLimit-Remaining") == "0":
        if not re.fullmatch(r"\d{1,10}", reset := headers.get("X-RateLimit-Reset", "")):
            return "later", None
        words = f"at {datetime.fromtimestamp(int(reset), UTC):%H:%M} UTC"
        # Both times are in whole seconds, and the limit holds until after the reset.
        return words, max(int(reset) - _time_at_github(headers), 0) + 1
    # A secondary limit may show in the message alone.
    is_limit = status == 429 or "Retry-After" in headers or "rate limit" in message.lower()
    return ("in a minute", None) if is_limit else None


def _time_at_github(headers: Mapping[str, str]) -> float:
    """The time of an answer by the server's clock, since ours may be off."""
    with suppress(ValueError):
        return parsedate_to_datetime(headers.get("Date", "")).timestamp()
    return time.time()
