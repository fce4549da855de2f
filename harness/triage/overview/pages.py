"""What the overview and the evidence pages share: their templates and relative links."""

import os
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from harness.report.html.rendering import safe_templates
from harness.triage.naming import label_of, title_of, tracker_link
from harness.triage.quoting import prose_and_code, tidied
from harness.triage.statuses import ACTION_OF, key_release


def triage_template(name: str) -> jinja2.Template:
    """One of triage's templates, which can use those of the report."""
    templates = safe_templates("harness.triage.overview")
    templates.globals.update(action_of=ACTION_OF)
    templates.filters.update(title_of=title_of, label_of=label_of, tracker_link=tracker_link)
    templates.filters.update(key_release=key_release, tidied=tidied, prose=_prose)
    return templates.get_template(name)


def relative_path(path: str | Path | None, folder: Path) -> str:
    """The way from a folder to a file, which stays right if both are moved. Empty with no file."""
    return os.path.relpath(path, folder) if path else ""


def relative_link(path: str | Path | None, folder: Path) -> Markup:
    """A `relative_path` for an `href`. It is Markup, since scrubbing it would break the link."""
    return Markup(quote(os.fsencode(relative_path(path, folder))))


def _prose(sentence: str) -> Markup:
    """A sentence as HTML, with what stood between backticks as code."""
    return Markup().join(
        Markup("<code>{}</code>").format(part) if is_code else part
        for part, is_code in prose_and_code(sentence)
    )
