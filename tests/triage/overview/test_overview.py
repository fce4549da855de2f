"""The overview's order, groups, links and CSV file, and its lines on the terminal."""

import csv
import re

import pytest
from support.assessments import assessed

from harness.cli.output.triage import line_for, summary_of
from harness.triage.naming import label_of, tracker_link
from harness.triage.overview.order import sections_of
from harness.triage.overview.write import write_overview
from harness.triage.statuses import key_release

IN_ORDER = ["fixed", "changed", "open", "needs-gpu", "not-reproduced", "needs-info", "untested"]


def rows_of(assessments, folder):
    write_overview(assessments, folder)
    with (folder / "issues.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_page_and_file_are_in_the_order_of_what_can_be_done(tmp_path):
    rows = rows_of([assessed(status, title=status) for status in sorted(IN_ORDER)], tmp_path)
    assert [row["status"] for row in rows] == IN_ORDER
    assert re.findall(r"<b>([a-z-]+)</b>", (tmp_path / "index.html").read_text()) == IN_ORDER


def test_an_empty_tracker_still_gets_both_files(tmp_path):
    assert rows_of([], tmp_path / "new") == []
    assert "There are no reports." in (tmp_path / "new" / "index.html").read_text()


def test_reports_are_grouped_by_cause_unless_they_contradict_each_other():
    def fixed(title, **fields):
        return assessed("fixed", title=title, **({"cause": "x", "fixed_in": "3.10.0"} | fields))

    reports = [
        fixed("no cause", cause=""),
        fixed("no cause either", cause=""),
        fixed("a"),
        fixed("another package", package="tensorflow"),
        fixed("an earlier fix", fixed_in="3.7.0"),
        fixed("fix not found", fixed_in=None),
        fixed("seen after the fix", fixed_in=None, last_bad="3.11.0"),
        fixed("b"),
        assessed("open", cause="x"),
    ]
    groups = [group for section in sections_of(reports) for group in section.groups]
    assert [[one.title for one in group] for group in groups] == [["a", "fix not found", "b"]]
    assert sum(section.count for section in sections_of(reports)) == len(reports)


def test_the_file_is_safe_in_a_spreadsheet_and_its_paths_are_relative(tmp_path):
    odd = assessed(
        "open",
        title='=HYPERLINK("x"),\né',
        reason="\t@SUM(1)",
        symptom="-1" + "0" * 40_000,
        reported="2.10",
        source="/srv/private/bug.md",
        cause="x",
        evidence=str(tmp_path / "bug" / "index.html"),
    )
    first, second = rows_of([odd, odd.replace(title="b")], tmp_path)
    assert (tmp_path / "issues.csv").read_bytes().startswith(b"\xef\xbb\xbfaction,")
    assert (first["title"], first["reason"]) == ('\'=HYPERLINK("x"), é', "'@SUM(1)")
    assert first["symptom"].startswith("'-1") and len(first["symptom"]) < 1000
    assert (first["reported"], first["evidence"]) == ("2.10.0", "bug/index.html")
    assert first["source"] == "bug.md"
    assert first["group"] == second["group"] == "1"


@pytest.mark.parametrize(
    "url",
    ["javascript:alert(1)", "http://a.example", "https://", "https://ada:pw@a.example/", "//a/b"],
)
def test_only_a_plain_https_address_is_linked(url):
    assert tracker_link(assessed("open", url=url)) == ""


def test_a_report_is_named_by_its_number_or_its_file():
    issue = assessed("open", url="https://a.example/team/keras/issues/12")
    assert (tracker_link(issue), label_of(issue)) == (issue.url, "keras#12")
    assert label_of(assessed("open", source="/srv/private/bug.md")) == "bug.md"
    assert label_of(assessed("open", source="-")) == "standard input"


def test_the_release_that_matters_claims_no_boundary_that_was_not_found():
    assert key_release(assessed("fixed", fixed_in="3.10.0")) == ("Fixed in", "Keras 3.10.0")
    assert key_release(assessed("fixed")) == ("Gone by", "Keras 3.16.0")
    assert key_release(assessed("open", last_good="3.5.0")) == ("Since", "Keras 3.6.0")
    assert key_release(assessed("open")) == ("Still in", "Keras 3.16.0")
    assert key_release(assessed("needs-info")) == ("", "")


def test_the_terminal_gets_one_harmless_line_for_a_report_and_then_the_counts():
    assert line_for(assessed("open", reason="It\n\x1b[2Jfails\u202e.")) == (
        "open            bug.md: It fails."
    )
    reports = [assessed("untested", complete=False), assessed("fixed"), assessed("fixed")]
    assert summary_of(reports).split("\n") == [
        "3 reports:",
        "  2 fixed           Close it",
        "  1 untested        No answer",
        "Run the same command again to finish 1 of them.",
    ]
    assert summary_of([]) == "0 reports."
