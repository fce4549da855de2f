"""A project's tests on the page, in real Chromium."""

import pytest
from playwright.sync_api import expect
from support.browser import LOOKS, assert_accessible, unfold
from support.suite_results import PASS, fails, suite_cell, upgrade_story

from harness.report.write import write_report
from harness.store.results import Results

pytestmark = pytest.mark.e2e

DETAILS = "E   </pre><img src=x onerror=f()> in /home/somebody/x with token=abcdefgh1234"


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return write_report(upgrade_story(DETAILS), tmp_path_factory.mktemp("story")).as_uri()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """400 tests, of which 200 fail for 20 reasons."""
    old = {f"t{n:03}": PASS for n in range(400)}
    new = old | {f"t{n:03}": fails(f"KeyError: k{n // 10:02}") for n in range(200)}
    results = Results([suite_cell("keras==3.1", old), suite_cell("keras==3.2", new)], [])
    return write_report(results, tmp_path_factory.mktemp("large")).as_uri()


def shown(page):
    return page.locator("tr[data-states] > th:visible")


def test_the_answer_leads_and_a_failure_opens_by_keyboard_and_leads_to_its_cell(visit, story):
    page = visit(story)
    expect(page.locator("h1")).to_have_text(["Can shop upgrade?"])
    expect(page.locator(".pins pre").first).to_contain_text("tensorflow==2.15.0\nkeras==2.15.0")
    expect(page.locator(".grid, .findings")).to_have_count(0)
    link = page.get_by_role("link", name="logs_twice")
    link.press("Enter")
    scrubbed = "E   </pre><img src=x onerror=f()> in ~/x with token=<hidden>"
    expect(page.locator(".panel:visible pre")).to_have_text(scrubbed)
    page.keyboard.press("Escape")
    expect(link).to_be_focused()
    page.locator("td.failed").first.click()
    page.locator(".panel:visible").get_by_role("link", name="2.17.0").click()
    expect(page.locator(".panel:visible .command")).to_contain_text("tests/test_a.py --env")


def test_text_and_states_filter_even_what_is_folded_and_the_address_keeps_them(visit, large):
    page = visit(large)
    expect(shown(page)).to_have_count(12 * 3)
    page.get_by_role("searchbox").fill("T399")
    expect(shown(page)).to_have_text(["test_a.py::t399"])
    page.get_by_role("searchbox").fill("k19 net.py")
    expect(shown(visit(page.url))).to_have_count(10)
    page.get_by_role("button", name="200 always passed").click()
    expect(page.locator(".matches")).to_have_text("0 tests match.")
    page.get_by_role("searchbox").fill("")
    expect(shown(page)).to_have_count(150)
    page.get_by_role("button", name="Show all").click()
    expect(shown(page)).to_have_count(200)
    page.get_by_role("button", name="200 always passed").click()
    expect(shown(page)).to_have_count(12 * 3)


def test_every_test_and_its_failure_can_be_read_without_javascript(visit, large):
    page = visit(large, java_script_enabled=False)
    page.get_by_text("8 more reasons").click()
    page.get_by_text("7 more tests").last.click()
    expect(shown(page)).to_have_count(20 * 3 + 7)
    page.get_by_role("link", name="t199").click()
    expect(page.locator(".panel:visible pre")).to_have_text("E   KeyError: k19")


@LOOKS
def test_the_page_is_accessible_and_fits(visit, story, scheme, width):
    page = visit(story, color_scheme=scheme, viewport={"width": width, "height": 800})
    unfold(page)
    assert_accessible(page)
    page.get_by_role("link", name="logs_twice").press("Enter")
    assert_accessible(page)
