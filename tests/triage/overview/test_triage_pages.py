"""The overview and a report's evidence, from stored runs, in a folder that was then moved."""

import re
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect
from support.assessments import assessed, trial
from support.browser import LOOKS, assert_accessible
from support.stored import CLEAN, CRASH, StoredRun, ran

from harness.report.model.marks import SYMBOLS
from harness.triage.overview.evidence import write_evidence
from harness.triage.overview.write import write_overview
from harness.triage.reply import reply_to

MARKUP = "<img src=x onerror=alert(1)>" + "w" * 150
FIXED = assessed(
    "fixed",
    title=MARKUP,
    reason=f"It gave `{MARKUP}`.",
    symptom=MARKUP,
    cause="x",
    fixed_in="3.16.0",
    edits=("Added `import keras`.",),
    trials=(
        trial("3.9.0", "bug", MARKUP),
        trial("3.16.0", "right"),
        trial("3.10.0", "other", "ValueError"),
        trial("3.11.0", "untested", "no wheel"),
    ),
)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """The overview's path and the evidence's."""
    run = StoredRun(place := tmp_path_factory.mktemp("triage"))
    long = "".join(f"line {number}\n" for number in range(30_000))
    run.add("3.9.0", ran(stderr=f"{long}a BUG appears\n"), backend="jax")
    run.add("3.16.0", CLEAN, backend="jax").add("3.10.0", CRASH, backend="jax")
    folder = run.out / "triage" / "bug #1"
    folder.mkdir(parents=True)
    (folder / "bug.py").write_text('login(token="abcdefgh1234")\nprint("</pre><b>")\n')
    files = {"script": "bug.py", "reply": "reply.md", "evidence": "index.html"}
    fixed = FIXED.replace(**{key: str(folder / name) for key, name in files.items()})
    write_evidence(fixed, run.results().cells, folder)
    others = [assessed(status, cause="x", complete=False) for status in SYMBOLS]
    write_overview([fixed, *others], folder.parent)
    moved = run.out.rename(place / "moved") / "triage"
    return moved / "index.html", moved / folder.name / "index.html"


def test_every_link_leads_to_a_file_and_no_folder_or_secret_is_given_away(pages):
    for page in pages:
        text = page.read_text()
        links = re.findall(r'<a [^>]*href="([^"#]+)', text)
        assert links and all((page.parent / unquote(link)).is_file() for link in links)
        assert str(pages[0].parents[2]) not in text
        assert "abcdefgh1234" not in text and "<img" not in text and "</pre><b>" not in text
        assert len(text) < 100_000


def test_a_report_with_no_runs_and_a_lost_script_still_gets_its_page(tmp_path):
    lost = assessed("untested", script=str(tmp_path / "gone.py"), caveats=("A caveat.",))
    text = write_evidence(lost, [], tmp_path / "bug").read_text()
    assert "The reason." in text and "A caveat." in text
    assert "<h2>" not in text


@pytest.mark.e2e
def test_the_keyboard_leads_from_a_count_to_a_log_without_javascript(visit, pages):
    page = visit(pages[0].as_uri(), java_script_enabled=False)
    page.get_by_role("link", name="2 to close").press("Enter")
    expect(page.locator(".issue:visible > .mark")).to_have_text(["✓ fixed"] * 2)
    expect(page.get_by_text("2 reports seem to share a cause").first).to_be_in_viewport()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".copy:visible")).to_have_count(0)
    releases = [f"Keras {version}" for version in ("3.9.0", "3.10.0", "3.11.0", "3.16.0")]
    expect(page.locator(".strip b")).to_have_text(releases)
    page.locator(".strip a").first.press("Enter")
    expect(page.locator(".matched:visible")).to_have_text("a BUG appears")
    expect(page.locator(".command:visible")).to_contain_text("run bug.py --env keras==3.9.0")


@pytest.mark.e2e
def test_the_button_copies_the_reply_as_it_is(visit, pages):
    page = visit(pages[1].as_uri(), permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the reply").press("Enter")
    expect(page.locator("#reply button")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == reply_to(FIXED)


@pytest.mark.e2e
@LOOKS
def test_the_pages_are_accessible_and_fit(visit, pages, scheme, width):
    for path in pages:
        page = visit(path.as_uri(), color_scheme=scheme, viewport={"width": width, "height": 800})
        assert_accessible(page)
