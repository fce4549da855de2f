"""Real Chromium, as fixtures for the tests of pages."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from support.needs import needs

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    needs(chromium, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Fails the test on a script error, a refusal by the page's policy, or a request."""
    pages, problems = [], []

    def visit(address, **options):
        pages.append(page := browser.new_page(**options))
        page.set_default_timeout(10_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda r: r.is_navigation_request() or problems.append(r.url))
        page.goto(address)
        return page

    yield visit
    for page in pages:
        page.close()
    assert problems == []
