"""A run with nothing new: what it skips, what it must not skip, and how it does offline."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.index import Index
from support.project import Project
from support.standins import publish_standins

import harness
from harness.cli.main import verbs

SCRIPT = """
# /// script
# dependencies = ["widget"]
# [tool.repro]
# title = "The first title"
# symptom = { output = "ouch" }
# ///
import widget
print("ouch")
"""
RUN = ("run", "bug.py", "--env", "widget==1.0.0")
SWEEP = ("run", "bug.py", "--sweep", "gadget>=1")
TELL_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


def imported(done):
    return set(re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE))


def report_in(out):
    return {path.name: path.read_bytes() for path in out.glob("[!.]*.*")}


def verdicts(done):
    return {cell["id"]: cell["verdict"] for cell in json.loads(done.stdout)["cells"]}


@pytest.mark.parametrize("verb", [[], *([name] for name in verbs.commands)], ids=str)
def test_help_imports_nothing_heavy(project, verb):
    modules = imported(project.cli(*verb, "--help", env=TELL_IMPORTS))
    heavy = {"pydantic", "pandas", "numpy", "jinja2", "rich", "requests", "yaml", "regex", "docker"}
    assert "click" in modules
    assert modules & (heavy | {"psutil", "packaging", "dask", "rattler"}) == set()


@pytest.fixture
def out(project):
    project.write("bug.py", SCRIPT)
    assert project.cli(*RUN).returncode == 0
    return project.path / "reports"


def test_a_second_run_leaves_the_report_alone_and_still_tells_its_results(project, out):
    project.cli("report")
    page, summary = (out / "index.html").stat().st_ino, project.path / "summary.md"
    done = project.cli(*RUN, env=TELL_IMPORTS | {"GITHUB_STEP_SUMMARY": summary})
    assert (out / "index.html").stat().st_ino == page
    assert imported(done) & {"rich", "pandas", "numpy", "jinja2", "requests"} == {"rich"}
    assert "1 reproduced" in done.stdout and "Report: reports/index.html" in done.stdout
    assert "1 reproduced" in summary.read_text()


def test_the_report_follows_every_change_to_what_it_shows(project, out):
    def rewritten():
        before = report_in(out)
        assert project.cli(*RUN).returncode == 0
        return report_in(out) != before

    script = SCRIPT.replace("first title", "second title")
    project.write("bug.py", script)
    assert rewritten()
    script = script.replace("# ///\ni", '# claims = [{ says = "So", expect = "clean" }]\n# ///\ni')
    project.write("bug.py", script)
    assert rewritten()

    project.cli("run", "bug.py", "--env", "widget==1.1.0", "--out", "shard")
    shutil.copytree(project.path / "shard/runs", out / "runs", dirs_exist_ok=True)
    [copied] = (out / "runs" / run.name for run in project.path.glob("shard/runs/*"))
    assert rewritten()
    next(copied.glob("attempts/*/stdout.txt")).write_text("damaged")
    assert rewritten()
    shutil.rmtree(copied)
    assert rewritten()

    project.write("bug.py", script.replace('output = "ouch"', 'output = "other"'))
    assert rewritten()
    assert json.loads((out / "report.json").read_text())["cells"][0]["verdict"] == "clean"
    last = report_in(out)
    project.cli("report")
    assert report_in(out) == last


def test_a_change_in_the_history_alone_rewrites_the_report(project, index):
    index.publish("gadget", "1.0", files={"gadget.py": "print('ouch')"})
    project.write("bug.py", SCRIPT.replace("widget", "gadget").replace('print("ouch")', ""))
    night = ("bug.py", "--env", "gadget==latest")
    project.cli("nightly", *night)
    index.publish("gadget", "1.1")
    project.cli("nightly", *night)
    project.cli("run", *night)
    page = project.path / "reports/index.html"
    assert "Newly fixed" in page.read_text()
    min(project.path.glob("reports/runs/*/manifest*")).unlink()
    project.cli("run", *night)
    assert "Newly fixed" not in page.read_text()


def test_a_lost_or_damaged_file_is_written_again(project, out):
    whole = report_in(out)
    (out / "events.csv").unlink()
    project.cli(*RUN)
    assert report_in(out) == whole
    (out / "index.html").write_bytes(whole["index.html"].swapcase())
    project.cli(*RUN)
    assert report_in(out) == whole
    (out / ".report-stamp").write_bytes(b"\xff")
    assert project.cli(*RUN).returncode == 0


def test_an_edit_to_our_own_code_rewrites_the_report(project):
    # `python -m harness` takes the copy in its working folder.
    copy = shutil.copytree(Path(harness.__file__).parent, project.path / "harness")
    project.write("matrix.yaml", "environments: {old: widget==1.0.0}")
    project.write("bug.py", SCRIPT)
    project.cli(*RUN)
    with (copy / "report/html/templates/page.css").open("a") as styles:
        styles.write("/* edited */")
    project.cli(*RUN)
    assert "/* edited */" in (project.path / "reports/index.html").read_text()


def age_locks(project):
    for path in project.cache.glob("locks/*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"resolved_at": 1e9}))


@pytest.mark.parametrize(
    ("args", "told"),
    [
        (["bug.py", "--sweep", "widget>=1,<1.2"], "Using its releases as listed on"),
        (["bare.py"], "Using its releases as listed on"),
        (["bug.py", "--env", "widget==latest", "--env", "loose.txt"], "Using its lock of 2001"),
    ],
)
def test_it_works_once_the_index_has_gone_and_says_so_but_not_if_strict(tmp_path, args, told):
    with Index() as index:
        publish_standins(index)
        project = Project(tmp_path, index)
        project.write("bug.py", SCRIPT)
        project.write("bare.py", "import keras\n")
        project.write("loose.txt", "widget\n")
        online = project.cli("run", "--json", *args)
    assert len(verdicts(online)) > 1 and "unavailable" not in verdicts(online).values()
    age_locks(project)
    offline = project.cli("run", "--json", *args)
    assert (offline.returncode, offline.stdout) == (0, online.stdout)
    assert told in offline.stderr and told not in online.stderr
    strict = project.cli("run", "--strict", *args)
    assert (strict.returncode, told in strict.stderr) == (3, False)


@pytest.fixture
def swept(project, index):
    index.publish("gadget", "1.0")
    project.write("bug.py", SCRIPT)
    assert project.cli(*SWEEP).returncode == 0


def test_a_new_release_is_seen_at_once_and_remembered(project, index, swept):
    index.publish("gadget", "1.1")
    assert len(verdicts(project.cli(*SWEEP, "--json"))) == 2
    index.down = True
    assert list(verdicts(project.cli(*SWEEP, "--json")).values()) == ["reproduced"] * 2


def test_an_old_listing_is_not_for_a_search_a_shard_or_a_new_lock(project, index, swept):
    index.down = True
    for args in (
        ("bisect", "bug.py", "gadget>=1"),
        (*SWEEP, "--shard", "1/2"),
        (*SWEEP, "--list", "--strict"),
        ("run", "bug.py", "--env", "gadget==latest"),
    ):
        done = project.cli(*args)
        assert (done.returncode, "as listed on" in done.stderr) == (3, False), args
        assert "answered 503" in done.stdout + done.stderr


def test_a_damaged_listing_is_no_listing(project, index, swept):
    for path in project.cache.glob("locks/releases-*"):
        path.write_text('{"day": "2024-01-10", "releases": [["?", null, false, []]]}')
    index.down = True
    done = project.cli(*SWEEP)
    assert (done.returncode, "answered 503" in done.stderr) == (3, True)


def test_a_silent_index_is_waited_for_once(project, index):
    project.write("bug.py", SCRIPT)
    args = ("--sweep", "jax>=0.4.30", "--env", "widget==latest")
    project.run("bug.py", *args)
    age_locks(project)
    index.down = "closed"
    index.requests.clear()
    assert {cell["verdict"] for cell in project.run("bug.py", *args)} == {"reproduced"}
    assert set(index.requests) == {"/simple/jax/"}
