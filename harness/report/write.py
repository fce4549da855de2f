"""Writes the report's files into an output folder.

Finding that a report is up to date imports neither pandas nor jinja2, which together take longer
than all the rest of a run with nothing new.
"""

import json
import threading
from pathlib import Path

from harness.files import draft_path, remove_tree, write_atomically
from harness.report.stamp import is_current, sources_digest, write_stamp
from harness.store.results import Results

PAGE = "index.html"

# Threads take turns, so that the files in a folder all come from the same results.
_WRITING = threading.RLock()


def write_report(results: Results, out: Path) -> Path:
    """Write the page and the CSV, Markdown, JSON and JUnit files. Returns the page's path."""
    with _WRITING:
        sources = sources_digest(results, out)
        # The files are stamped in a folder of their own, so that the stamp cannot vouch for a
        # file that another process wrote meanwhile.
        staging = draft_path(out / "report")
        try:
            _write_files(results, out, staging)
            write_stamp(sources, staging)
            for path in list(staging.iterdir()):
                path.replace(out / path.name)
        finally:
            remove_tree(staging)
    return out / PAGE


def update_report(results: Results, out: Path) -> Path:
    """Write the report unless the one in `out` is up to date. Returns the page's path."""
    with _WRITING:
        return out / PAGE if is_current(results, out) else write_report(results, out)


def _write_files(results: Results, out: Path, staging: Path) -> None:
    """Write into `staging` the files that will be moved to `out`."""
    from harness.report.formats.junit import junit_xml
    from harness.report.formats.markdown import report_markdown
    from harness.report.formats.report_json import report_json
    from harness.report.frames import Frames
    from harness.report.html.page import render_page

    frames = Frames(results)
    texts = {
        PAGE: render_page(results, frames, out.absolute()),
        "report.md": report_markdown(results),
        "report.json": json.dumps(report_json(results), allow_nan=False) + "\n",
        "junit.xml": junit_xml(results),
    }
    for name, text in texts.items():
        write_atomically(staging / name, text)
    frames.to_csv(staging)
