"""Where a thread comes from: a file, text in hand, or the URL of a GitHub issue."""

import os
import re
from pathlib import Path

from harness.intake.thread import Thread, from_notebook, from_script, from_text
from harness.spec.user_files import read_text

_URL = re.compile(r"\w+://")
_NOTEBOOK_START = re.compile(r'\s*\{\s*"(?:cells|nbformat|metadata)"')


def read_thread(source: str) -> Thread:
    """The thread in a file or at a URL. GITHUB_API_URL and GITHUB_TOKEN apply to a URL."""
    if not _URL.match(source):
        return thread_of_text(read_text(Path(source)), source)
    # requests is slow to import, and a file does not need it.
    from harness.intake.github import DEFAULT_API, fetch_thread

    api = os.environ.get("GITHUB_API_URL") or DEFAULT_API
    return fetch_thread(source, api, os.environ.get("GITHUB_TOKEN", "").strip())


def thread_of_text(text: str, name: str) -> Thread:
    """The thread in a notebook, a script or an issue's text.

    `name` is shown in errors, and its suffix tells a script or a notebook from prose.
    """
    if name.endswith(".ipynb") or _NOTEBOOK_START.match(text):
        return from_notebook(text, name)
    return from_script(text) if name.endswith(".py") else from_text(text)
