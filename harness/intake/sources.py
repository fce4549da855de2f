"""Where a thread comes from: a file, text in hand, or the URL of a GitHub issue."""

import re
from pathlib import Path

from harness.intake.github.issue import from_saved_issue
from harness.intake.thread import Thread, from_notebook, from_script, from_text
from harness.spec.user_files import read_text

_URL = re.compile(r"\w+://")
_NOTEBOOK_START = re.compile(r'\s*\{\s*"(?:cells|nbformat|metadata)"')
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"\w+"\s*:')
_BODY_KEY = re.compile(r'"body"\s*:')


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def read_thread(source: str) -> Thread:
    """The thread in a file or at a URL. GITHUB_API_URL and GITHUB_TOKEN apply to a URL."""
    if not is_url(source):
        return thread_of_text(read_text(Path(source)), source)
    # requests is slow to import, and a file does not need it.
    from harness.intake.github.client import Client
    from harness.intake.github.fetch import fetch_thread

    return fetch_thread(source, Client.of_user())


def thread_of_text(text: str, name: str) -> Thread:
    """The thread in a notebook, a script, or an issue's text or JSON.

    `name` is shown in errors, and its suffix tells a script or a notebook from prose.
    """
    lower = name.lower()
    if lower.endswith(".ipynb") or _NOTEBOOK_START.match(text):
        return from_notebook(text, name)
    if lower.endswith(".json") or looks_like_saved_issue(text):
        return from_saved_issue(text, name)
    return from_script(text) if lower.endswith(".py") else from_text(text)


def looks_like_saved_issue(text: str) -> bool:
    """Whether this starts as JSON does, and has the key of an issue's text."""
    return bool(_JSON_START.match(text) and _BODY_KEY.search(text))
