"""Real Chromium, as fixtures for the tests of pages."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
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


# Each theme, and the narrowest screen that WCAG asks for.
LOOKS = pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")


def assert_accessible(page):
    """axe-core finds nothing, even by its rule for WCAG 2.2, and the page fits."""
    options = {"rules": {"target-size": {"enabled": True}}, "resultTypes": ["violations"]}
    found = Axe().run(page, options=options).response["violations"]
    assert [(one["id"], node["html"]) for one in found for node in one["nodes"][:3]] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
