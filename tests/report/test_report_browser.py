"""The page in real Chromium."""

import re

import pytest
from playwright.sync_api import expect
from support.browser import LOOKS, assert_accessible, unfold
from support.stored import BUG, CLEAN, CRASH, HEADER, NO_GPU, StoredRun, ran

from harness.report.write import write_report
from harness.store.answer import Answer, Verified, VerifiedSide
from harness.store.results import Results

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


@pytest.fixture(scope="module")
def several(tmp_path_factory):
    """A script for each of five statuses, and a verification of a sixth."""
    cells = []
    courses = [(CRASH,), (CLEAN,), (BUG, CLEAN), (BUG, CRASH), (CLEAN, BUG), (BUG, CLEAN)]
    for number, course in enumerate(courses):
        script = tmp_path_factory.mktemp("several") / f"bug{number}.py"
        header = HEADER.replace("State is lost", f"Bug {number} loses the state of a saved model")
        header = header.replace('["cast"],', '["cast"], about = "Casts the mask.",')
        run = StoredRun(script.parent, header, name=script.name)
        for version, attempt in zip(("3.6.0", "3.7.0"), course, strict=False):
            run.add(version, attempt)
        cells += (run.add("3.6.0", CLEAN, variant="cast") if number == 2 else run).results().cells
    base, change = (
        VerifiedSide(
            commit="a" * 40,
            title="<b>Mend it</b>",
            result=result.verdict,
            showing="right" if result.verdict == "clean" else "bug",
            cells=(result.cell.id,),
        )
        for result in cells[-2:]
    )
    verified = Verified(
        status="fixes", reason="It does.", subject="Keras pull request 7", base=base, change=change
    )
    answer = Answer(repro="bug5", question="", command="repro-matrix verify", verified=verified)
    return write_report(Results(cells, [], [answer]), run.out).as_uri()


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
    page.get_by_text("What the thread says: 1 confirmed").click()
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


def test_cancelling_a_comparison_leads_back_to_the_first_cell(visit, report):
    page = visit(report)
    in_grid(page, OLD).press("Enter")
    page.get_by_role("link", name="Compare with").press("Enter")
    page.get_by_role("link", name="Cancel").press("Enter")
    expect(in_grid(page, OLD)).to_be_focused()


def test_a_broken_address_shows_the_whole_report(visit, report):
    page = visit(f"{report}#cell/%zz?show=nothing&against=shared")
    expect(shown_verdicts(page)).to_have_count(5)
    expect(page.locator(".panel:visible")).to_have_count(0)


def test_findings_and_cells_read_without_javascript(visit, report):
    page = visit(report, java_script_enabled=False)
    expect(page.locator(".finding")).to_contain_text("it shows on Keras 3.6.0")
    expect(page.locator(".proof")).to_have_text("a BUG appears")
    in_grid(page, OLD).click()
    expect(page.locator(".panel:visible")).to_contain_text("a BUG appears")
    page.get_by_role("link", name="Close").click()
    expect(page.locator(".panel:visible")).to_have_count(0)


@LOOKS
def test_the_page_is_accessible_and_fits(visit, report, several, scheme, width):
    page = visit(several, color_scheme=scheme, viewport={"width": width, "height": 800})
    assert_accessible(page)
    for view in ("", OLD, f"{NEW}?against={OLD}"):
        page.goto(f"{report}#{view}")
        unfold(page)
        expect(page.locator(".panel:visible")).to_have_count(1 if view else 0)
        assert_accessible(page)


def test_the_first_screen_has_every_answer_with_what_needs_doing_first(visit, several):
    page = visit(several)
    expect(page.locator("h1")).to_have_text(
        "6 findings: 1 verified, 1 still open, 1 changed, 1 fixed, 1 not reproduced, 1 untested"
    )
    words = ["fixes", "open", "changed", "fixed", "not-reproduced", "untested"]
    expect(page.locator(".findings .status")).to_contain_text(words)
    expect(page.locator(".findings .strip").nth(3).locator("li")).to_have_text(
        ["● 3.6.0 has the bug", "✓ 3.7.0 clean", "– later not tested"]
    )


def test_a_phone_shows_all_findings_at_once_and_what_a_workaround_does(visit, several):
    page = visit(several, viewport={"width": 360, "height": 700})
    expect(page.locator(".findings a").last).to_be_in_viewport(ratio=1)
    expect(page.locator(".workarounds li")).to_have_text(["✓ holdsCasts the mask. cast"])
    expect(page.locator(".grid").get_by_text("Casts the mask.")).to_be_visible()


def test_a_link_to_a_finding_takes_the_focus_and_its_evidence_is_one_tab_on(visit, several):
    page = visit(several)
    page.locator(".findings").get_by_role("link", name="Bug 2").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_id(OLD.replace("/bug/", "/bug2/"))


def test_tab_stays_in_a_panel_and_closing_a_linked_one_leads_to_its_cell(visit, report):
    page = visit(f"{report}#{OLD}")
    seen = set()
    for key in ["Shift+Tab"] * 2 + ["Tab"] * 12:
        page.keyboard.press(key)
        seen.add(page.get_by_role("dialog").locator(":focus").inner_text())
    assert {"Close", "Compare with…", "2 routine framework lines", "all packages"} <= seen
    page.keyboard.press("Escape")
    expect(page.locator(":focus")).to_have_attribute("href", f"#{OLD}")


def test_the_headings_of_a_wide_grid_never_cover_the_focus(visit, tmp_path):
    run = StoredRun(tmp_path, HEADER.replace('["cast"],', f'["cast"], about = "{"long " * 30}",'))
    for minor in range(20):
        run.add(f"3.{minor}.0", CLEAN, variant="cast")
    page = visit(
        write_report(run.results(), run.out).as_uri(), viewport={"width": 800, "height": 600}
    )
    page.locator(".grid a").last.focus()
    for _ in range(19):
        page.keyboard.press("Shift+Tab")
        cell, heading = (page.locator(s).bounding_box() for s in (":focus", "th[scope=row]"))
        assert cell["x"] + cell["width"] > heading["x"] + heading["width"]


def test_one_press_copies_a_command_or_the_script(visit, report):
    page = visit(f"{report}#{OLD}", permissions=["clipboard-read", "clipboard-write"])

    def copied(what):
        page.get_by_role("button", name=f"Copy {what}").press("Enter")
        expect(page.get_by_role("button", name=f"Copied {what}")).to_be_visible()
        return page.evaluate("navigator.clipboard.readText()")

    assert re.fullmatch(
        r"repro-matrix run bug.py --env keras==3.6.0 .*--rerun", copied("the command")
    )
    page.keyboard.press("Escape")
    page.get_by_text("The script", exact=True).press("Enter")
    assert copied("the script").endswith("# ///\nimport keras\n")


def test_a_hostile_log_stays_text_in_a_cell_and_in_a_comparison(visit, tmp_path):
    markup = "BUG </pre></script><!--<script>document.title=1</script><img src=x onerror=f()>"
    run = StoredRun(tmp_path, HEADER.replace("State is lost", "<img src=y>"))
    run.add("3.6.0", ran(stderr=f"{markup}\n\x1b[2Jin /home/somebody/x\n"))
    path = write_report(run.add("3.7.0", ran(raises=f'"{markup[4:]}')).results(), run.out)
    page = visit(f"{path.as_uri()}#{OLD}")
    expect(page.locator(".panel:visible .log pre")).to_have_text([markup, markup, "in ~/x"])
    page.goto(f"{path.as_uri()}#{NEW}?against={OLD}")
    expect(page.locator(".removed").first).to_contain_text("<!--<script>document.title=1")
    assert page.title() == "Last seen in Keras 3.6.0 · repro-matrix"
    assert page.locator("img").count() == 0
    assert "somebody" not in path.read_text()
