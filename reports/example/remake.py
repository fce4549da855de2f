"""Remakes the example report and the README's picture from a real run: `nox -s example [-- DIR]`.

The default profile runs into DIR, whose results are reused, or else into a temporary folder.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from harness.report.frames import Frames
from harness.report.html.page import render_page
from harness.store.results import current_results
from harness.store.store import Store

HERE = Path(__file__).resolve().parent
WIDTH = 1280


def write_page(out: Path) -> Path:
    run = [sys.executable, "-m", "harness", "run", "--out", str(out)]
    subprocess.run(run, cwd=HERE.parents[1], check=True)
    results = current_results(Store(out, print))
    # Rendered for this folder, it has no links to stored logs, which are not kept.
    page = HERE / "index.html"
    page.write_text(render_page(results, Frames(results), HERE), "utf-8")
    return page


def write_picture(page: Path, chromium: str) -> None:
    """The top of the page, down to the end of its list of findings."""
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.set_viewport_size({"width": WIDTH, "height": 2000})
        tab.goto(page.as_uri())
        bottom = tab.evaluate("document.querySelector('.findings').getBoundingClientRect().bottom")
        tab.screenshot(
            path=HERE / "report.png", clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom + 24}
        )


def main() -> None:
    if not (chromium := shutil.which("chromium")):
        sys.exit("error: the picture is taken with `chromium`, which is not on PATH")
    with tempfile.TemporaryDirectory() as temporary:
        out = Path(sys.argv[1] if sys.argv[1:] else temporary).resolve()
        write_picture(write_page(out), chromium)


if __name__ == "__main__":
    main()
