import json
import os
import subprocess
import sys
from xml.etree import ElementTree

from support.stored import BUG, CLEAN, StoredRun

from harness.report.formats.summary import CUT, LIMIT_BYTES, step_summary


def test_report_needs_only_the_stored_runs_and_names_no_local_path(tmp_path):
    run = StoredRun(tmp_path).add("3.6.0", BUG).add("3.7.0", CLEAN)
    run.results()
    (tmp_path / "bug.py").unlink()
    done = subprocess.run(
        [sys.executable, "-m", "harness", "report", "--out", str(run.out), "--format", "json"],
        env=os.environ | {"REPRO_MATRIX_CACHE": str(tmp_path / "cache"), "UV_OFFLINE": "1"},
        cwd=tmp_path,
        capture_output=True,
        check=True,
    )
    first, second = json.loads(done.stdout)["cells"]
    assert (first["verdict"], second["verdict"]) == ("reproduced", "clean")
    assert (run.out / first["stderr"]).read_text() == "a BUG appears\n"
    assert not (tmp_path / "cache").exists()
    for name in ("report.md", "report.json", "cells.csv", "events.csv", "metrics.csv"):
        assert str(tmp_path) not in (run.out / name).read_text()


def test_a_report_adds_to_the_summary_within_the_limit_and_without_old_changes(project, tmp_path):
    run = StoredRun(tmp_path).add("3.1.0", BUG).add("3.2.0", CLEAN)
    results, out = run.results(), run.out
    (out / "changes.md").write_text("yesterday's news")
    earlier = "x" * (LIMIT_BYTES - len(step_summary(results)) + 1)
    summary = project.write("summary.md", earlier)
    done = project.cli("report", "--out", out, env={"GITHUB_STEP_SUMMARY": summary})
    assert done.returncode == 0, done.stderr
    added = summary.read_text().removeprefix(earlier)
    assert added.strip().startswith("## Findings")
    assert added.endswith(CUT)
    assert summary.stat().st_size <= LIMIT_BYTES
    assert ElementTree.parse(out / "junit.xml").getroot().get("tests") == "2"


def test_a_night_leads_its_summary_with_the_changes_that_it_wrote(project):
    project.write("bug.py", "import widget\n")
    summary = project.path / "summary.md"
    done = project.cli("nightly", "bug.py", "--env", "widget", env={"GITHUB_STEP_SUMMARY": summary})
    assert done.returncode == 0, done.stderr
    changes, _, findings = summary.read_text().partition("## Findings")
    assert changes.strip() == (project.path / "reports" / "changes.md").read_text().strip() != ""
    assert "1 clean" in findings


def test_an_ascii_terminal_shows_a_question_mark_for_what_it_lacks(project):
    project.write("bug.py", "import widget\nraise ValueError('caf\\xe9')\n")
    done = project.cli("run", "bug.py", "--env", "widget", env={"PYTHONIOENCODING": "ascii"})
    assert "ValueError: caf?\n" in done.stdout, done.stderr
