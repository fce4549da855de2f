"""A script as a page shows it."""

from dataclasses import dataclass

from markupsafe import Markup, escape

from harness.report.privacy import scrub_code
from harness.text import printable

# In characters.
SCRIPT_ROOM = 50_000


@dataclass(frozen=True)
class Script:
    """A script, scrubbed."""

    filename: str
    code: Markup
    is_cut: bool
    # To its file, from the page. Empty if it is not beside the page.
    link: str = ""


def shown_script(filename: str, source: str, link: str = "") -> Script:
    # Whole lines only, since half a secret would not be recognised.
    shown = source if len(source) <= SCRIPT_ROOM else source[:SCRIPT_ROOM].rpartition("\n")[0]
    return Script(filename, escape(scrub_code(printable(shown))), shown != source, link)
