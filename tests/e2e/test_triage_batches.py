"""`triage` over many reports: bad ones among them, a tracker, interruptions and later runs."""

import json
import signal
import threading
from dataclasses import fields
from pathlib import Path

import pytest
from support.github import REPOSITORY, GitHub, url_of
from support.reports import FIXED, NO_SCRIPT, OPEN
from support.standins import keras_files

from harness import api
from harness.triage.assessment import Assessment
from harness.triage.batch import assess

TRACKER = ("--tracker", REPOSITORY)


@pytest.fixture
def github(project):
    with GitHub() as server:
        project.environ |= server.variables
        yield server


@pytest.fixture
def examined(project, github, monkeypatch):
    """Lets the API work in the project, and lists the sources that it examines."""
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    for name, value in project.environ.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(project.path)
    sources, examine = [], assess.examine

    def noting(thread, source, *rest):
        sources.append(source)
        if "trips us" in thread.posts[0].text:
            raise KeyError("\x1b[2Jlost")
        return examine(thread, source, *rest)

    monkeypatch.setattr(assess, "examine", noting)
    return sources


def triage(project, *args, status=0):
    done = project.cli("triage", "--json", *args)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)["issues"], done.stderr


def statuses(issues):
    return [issue["status"] for issue in issues]


def test_a_later_run_redoes_only_what_an_edit_or_a_release_touches(project, index):
    project.write("in/k11.md", OPEN)
    project.write("in/k12.md", NO_SCRIPT)
    flags = ("--no-bisect", "--backend", "jax")
    first, _ = triage(project, "in", "in/k11.md", *flags)
    assert [(one["source"], one["status"]) for one in first] == [
        ("in/k11.md", "open"),
        ("in/k12.md", "needs-info"),
    ]
    assert first[0]["script"] == "reports/triage/k11/k11.py"
    assert "3.8.0" in (project.path / first[0]["reply"]).read_text()
    manifests = list(project.path.glob("reports/runs/*/manifest*"))
    index.requests.clear()
    assert triage(project, "in", *flags)[0] == first
    assert len(index.requests) == 1

    index.down = True
    again, said = triage(project, project.path / "in", *flags, "--out", project.path / "reports")
    assert "Stored answers are kept" in said
    assert again[0]["reply"] == str(project.path / first[0]["reply"])
    assert list(project.path.glob("reports/runs/*/manifest*")) == manifests

    index.down = False
    index.publish("keras", "3.9.0", "2025-03-05", keras_files("3.9.0"), ["packaging"])
    project.write("in/k12.md", "")
    last, _ = triage(project, "in", *flags)
    assert (last[0]["status"], last[0]["newest"]) == ("fixed", "3.9.0")
    assert last[1]["reason"] == "The report cannot be read: it is empty."


def test_one_bad_report_never_ends_the_run(project, github, examined):
    bad = {
        "empty.md": (b" \r\n", "it is empty"),
        "picture.md": (b"\x89PNG\r\n\x1a\n\0\0", "it is binary data"),
        "zeros.txt": (b"ab" + b"\0\1" * 99, "it is binary data"),
        "huge.md": (b"word " * 200_001, "over the limit of 1,000,000 characters"),
        # These may hold a sound report, so their reporters are asked for nothing.
        "cut.ipynb": (b'{"cells": [', "not a notebook"),
        "windows.md": (f"{FIXED}Grüße".encode("cp1252"), "save it as UTF-8"),
        "list.json": ('[{"body": "a"}, {"body": "b"}]'.encode("utf-16"), "this is a list"),
    }
    for name, (data, _) in bad.items():
        project.write(name, data)
    project.write("trap.md", "This trips us.")
    github.answers["/api/repos/some/project/issues/2"] = (403, {}, {"message": "Blocked"})
    events = []
    sources = [*bad, url_of(1), url_of(2), "trap.md"]
    issues = api.triage(sources, text=NO_SCRIPT, jobs=2, progress=events.append).issues
    assert [issue.source for issue in issues] == [*sources, "-"]
    assert [issue.status for issue in issues] == [
        *["needs-info"] * 4,
        *["untested"] * 6,
        "needs-info",
    ]
    causes = [*(words for _, words in bad.values()), "no such issue", "403 (Blocked)", "KeyError"]
    for issue, cause in zip(issues, causes, strict=False):
        assert cause in issue.reason
    assert [(e.done, e.total) for e in events if e.issue] == [(n, 11) for n in range(1, 12)]
    assert len(Path("reports/triage/issues.csv").read_text().splitlines()) == 12
    assert not list(project.cache.glob("envs/*"))
    assert {field.name for field in fields(api.IssueResult)} == Assessment.model_fields.keys()


def test_a_stored_answer_is_dropped_when_anything_that_it_rests_on_changes(project, examined):
    def is_redone(**flags):
        examined.clear()
        api.triage("k11.md", **flags)
        return bool(examined)

    project.write("k11.md", NO_SCRIPT)
    assert is_redone()
    project.write("k11.md", NO_SCRIPT.replace("\n", "\r\n").encode("utf-16"))
    assert not is_redone(budget=5, jobs=1)
    assert is_redone(rerun=True)
    Path("reports/triage/k11/reply.md").unlink()
    assert is_redone()
    record = Path("reports/triage/k11/assessment.json")
    for damage in (('"complete": true', '"complete": false'), ("}", "")):
        record.write_text(record.read_text().replace(*damage))
        assert is_redone()
    project.write("k11.md", NO_SCRIPT + "Thanks.")
    assert is_redone()
    assert is_redone(timeout=9)
    assert is_redone(timeout=9, backend="jax")


def test_a_tracker_costs_few_requests_and_a_lost_page_keeps_the_rest(github, examined):
    github.page_size = 2
    for number in (1, 2, 3):
        github.add(number, NO_SCRIPT, comments=["Any news?"] * (number == 2))
    assert [issue.source for issue in api.triage(tracker=REPOSITORY, limit=1).issues] == [url_of(3)]
    assert len(github.asked) == 1

    def requests_for_comments():
        github.asked.clear()
        examined.clear()
        assert len(api.triage(tracker=REPOSITORY).issues) == 3
        return sum("comments" in path for path in github.paths)

    assert (requests_for_comments(), sorted(examined)) == (1, [url_of(1), url_of(2)])
    assert (requests_for_comments(), examined) == (0, [])
    github.add(2, NO_SCRIPT, comments=["Edited"], updated_at="2024-11-01T00:00:00Z")
    assert (requests_for_comments(), examined) == (1, [url_of(2)])
    assert api.triage(url_of(2)).issues[0].reply == Path("reports/triage/project_2/reply.md")

    # As when a private issue is asked for without its token.
    github.refuse_once("/issues/2", (404, {}, {}))
    assert api.triage(url_of(2)).issues[0].status == "untested"
    assert (requests_for_comments(), examined) == (0, [])

    github.refuse_once("page=2", (403, {"Retry-After": "99999"}, {}))
    with pytest.raises(api.Unavailable, match="rate limit"):
        api.triage(tracker=REPOSITORY)
    assert len(Path("reports/triage/issues.csv").read_text().splitlines()) == 3

    cancel = threading.Event()
    github.refuse_once("/issues", (403, {"Retry-After": "3000"}, {}))
    with pytest.raises(api.Cancelled):
        api.triage(tracker=REPOSITORY, cancel=cancel, progress=lambda _: cancel.set())


def test_ctrl_c_while_waiting_for_github_keeps_and_shows_what_is_finished(project, github):
    github.add(2, NO_SCRIPT, title="\x1b]0;owned\x07 \u202eTitle")
    github.add(1, FIXED, comments=["Any news?"])
    github.refuse_once("comments", (429, {"Retry-After": "3000"}, {}))
    process = project.start("triage", *TRACKER, "-j", "1")
    assert "Asking again in 50 minutes" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    printed, _ = process.communicate()
    assert process.returncode == 130
    assert printed.startswith("[1 of 2] needs-info")
    assert printed.replace("\n", "").isprintable()
    assert "Title" in (project.path / "reports/triage/index.html").read_text()


def test_without_a_sandbox_nothing_is_fetched_or_run_unless_that_is_allowed(project, github, index):
    github.add(1, NO_SCRIPT)
    github.add(2, NO_SCRIPT)
    project.environ["REPRO_MATRIX_SANDBOX"] = "off"
    done = project.cli("triage", *TRACKER)
    assert (done.returncode, github.asked, index.requests) == (2, [], [])
    assert "--no-sandbox" in done.stderr
    assert not (project.path / "reports").exists()
    github.add(3, ["not", "text"])
    issues, said = triage(project, *TRACKER, "--no-sandbox", status=3)
    assert statuses(issues) == ["untested", "needs-info", "needs-info"]
    assert said.count("without a sandbox") == 1


@pytest.mark.parametrize(
    ("sources", "flags", "words"),
    [
        ([], {}, "give a report's file"),
        ([""], {}, "name is empty"),
        (["k11.md", "gone.md"], {}, "gone.md: No such file"),
        (["k11.md", "https://example.invalid/a"], {}, "only the URL of a GitHub issue"),
        (["k11.md"], {"tracker": REPOSITORY}, "not both"),
        (["k11.md"], {"label": "bug"}, "--label selects"),
        (["k11.md"], {"cluster": "somewhere"}, "unknown keyword"),
        ([], {"tracker": "no/such"}, "no such repository"),
    ],
)
def test_bad_input_is_refused_before_any_work(project, examined, sources, flags, words):
    project.write("k11.md", NO_SCRIPT)
    with pytest.raises(api.InputError, match=words):
        api.triage(sources, **flags)
    assert not Path("reports/triage").exists()
