"""The page in real Chromium."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from support.stored import CLEAN, CRASH, HEADER, NO_GPU, StoredRun, ran

from harness.report.write import write_report

pytestmark = pytest.mark.e2e

OLD = "cell/bug/default/keras-3.6.0/tensorflow/cpu"
NEW = "cell/bug/default/keras-3.7.0/tensorflow/cpu"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    def noise(second):
        return "".join(
            f"2024-01-01 10:00:0{second}.123: I core/{name}.cc:1] {name} is at 0x{second}f\n"
            for name in ("pool", "device")
        )

    run = StoredRun(tmp_path_factory.mktemp("report"))
    run.add("3.10.0", CRASH).add("3.6.0", ran("METRIC step_ms=9\n", noise(1) + "a BUG appears\n"))
    run.add("3.7.0", ran("METRIC step_ms=2\n", noise(2) + "all is well\n"))
    run.add("3.6.0", NO_GPU, variant="ops").add("3.7.0", CLEAN, backend="jax")
    return write_report(run.results(), run.out).as_uri()


def in_grid(page, cell):
    return page.locator(f'.grid a[href="#{cell}"]')


def shown_verdicts(page):
    return page.locator(".grid td a:visible")


def test_the_grid_is_in_version_order_with_its_boundary_marked(visit, report):
    page = visit(report)
    headings = ["Variant", "keras-3.6.0", "keras-3.7.0", "keras-3.10.0"]
    expect(page.locator(".grid thead th")).to_contain_text(headings)
    expect(page.locator(".boundary")).to_have_text(["✓ clean, was reproduced on keras-3.6.0"])


def test_a_count_filters_the_grid_and_the_address_keeps_the_filter(visit, report):
    page = visit(report)
    page.get_by_role("button", name="1 reproduced").click()
    expect(shown_verdicts(page)).to_have_text(["● reproduced"])
    page.get_by_role("button", name="1 failed").click()
    assert page.url.endswith("#?show=reproduced,failed")
    expect(shown_verdicts(visit(page.url))).to_have_text(["● reproduced", "! failed"])
    page.go_back()
    expect(shown_verdicts(page)).to_have_count(1)
    page.get_by_role("button", name="1 reproduced").click()
    expect(shown_verdicts(page)).to_have_count(5)


def test_a_link_opens_a_cell_with_the_match_first_and_noise_folded(visit, report):
    panel = visit(f"{report}#{OLD}").locator(".panel:visible")
    expect(panel.locator("pre").first).to_have_text("a BUG appears")
    expect(panel.get_by_text("pool is at")).to_be_hidden()
    panel.get_by_text("2 routine framework lines").click()
    expect(panel.get_by_text("pool is at")).to_be_visible()
    expect(panel.locator(".command")).to_contain_text("run bug.py --env keras==3.6.0")


def test_a_claim_leads_to_its_cell(visit, report):
    page = visit(report)
    page.get_by_text("1 confirmed claim").click()
    page.locator(".claims summary").click()
    page.locator(".claims").get_by_role("link", name="keras-3.7.0/tensorflow").click()
    expect(page.locator(".panel:visible")).to_have_id(NEW)


def test_the_keyboard_opens_a_cell_and_returns_to_its_place(visit, report):
    page = visit(report)
    in_grid(page, OLD).focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(f'[id="{NEW}"]')).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".panel:visible")).to_have_count(0)
    expect(in_grid(page, NEW)).to_be_focused()


def test_two_cells_compare_without_times_and_addresses_and_the_address_keeps_it(visit, report):
    page = visit(report)
    in_grid(page, OLD).click()
    page.get_by_role("link", name="Compare with").click()
    in_grid(page, NEW).click()
    for shown in (page, visit(page.url)):
        panel = shown.locator(".panel:visible")
        expect(panel.locator(".same")).to_have_count(2)
        expect(panel.locator(".removed, .added")).to_have_text(["− a BUG appears", "+ all is well"])
        expect(panel.locator(".packages td")).to_have_text(["keras", "3.6.0", "3.7.0"])
        expect(panel.locator(".measures td")).to_have_text(["step_ms", "9 ms", "2 ms"])


def test_a_broken_address_shows_the_whole_report(visit, report):
    page = visit(f"{report}#cell/%zz?show=nothing&against=shared")
    expect(shown_verdicts(page)).to_have_count(5)
    expect(page.locator(".panel:visible")).to_have_count(0)


def test_findings_and_cells_read_without_javascript(visit, report):
    page = visit(report, java_script_enabled=False)
    expect(page.locator(".findings")).to_contain_text("on Keras 3.6.0")
    in_grid(page, OLD).click()
    expect(page.locator(".panel:visible")).to_contain_text("a BUG appears")
    page.get_by_role("link", name="Close").click()
    expect(page.locator(".panel:visible")).to_have_count(0)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_axe_finds_nothing_serious_and_the_page_fits(visit, report, scheme, width):
    page = visit(report, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    for view in ("", OLD, f"{NEW}?against={OLD}"):
        page.goto(f"{report}#{view}")
        expect(page.locator(".panel:visible")).to_have_count(1 if view else 0)
        found = Axe().run(page).response["violations"]
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_hostile_log_stays_text_in_a_cell_and_in_a_comparison(visit, tmp_path):
    markup = "BUG </pre></script><!--<script>document.title=1</script><img src=x onerror=f()>"
    run = StoredRun(tmp_path, HEADER.replace("State is lost", "<img src=y>"))
    run.add("3.6.0", ran(stderr=f"{markup}\n\x1b[2Jin /home/somebody/x\n"))
    path = write_report(run.add("3.7.0", ran(raises=f'"{markup[4:]}')).results(), run.out)
    page = visit(f"{path.as_uri()}#{OLD}")
    expect(page.locator(".panel:visible pre")).to_have_text([markup, markup, "in ~/x"])
    page.goto(f"{path.as_uri()}#{NEW}?against={OLD}")
    expect(page.locator(".removed").first).to_contain_text("<!--<script>document.title=1")
    assert page.title() == "repro-matrix report"
    assert page.locator("img").count() == 0
    assert "somebody" not in path.read_text()
