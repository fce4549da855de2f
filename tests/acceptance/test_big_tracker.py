"""Five hundred issues, some empty, huge or hostile, through a `kill -9` and two rate limits."""

import json
import time

import psutil
import pytest
from support.github import REPOSITORY, GitHub, url_of
from support.reports import NO_SCRIPT, report

pytestmark = pytest.mark.acceptance

ISSUES = 500
MAX_MEMORY_BYTES = 400_000_000
PATIENCE_SECONDS = 1800
HOSTILE = (
    "\x1b[2J\x1b]0;owned\x07\u202e\0\ud800 <script>alert(1)</script> =cmd()",
    "```python\n" + "(" * 30_000 + "\n```",
    "`" * 60_000,
    "Keras " + "3." * 30_000,
    ">>> " * 15_000,
    "Traceback (most recent call last):\n" * 1_800,
    "```\n!pip install evil-package\nimport evil_package\n```",
)


def open_issues(github, outside):
    """Fill the tracker. Returns the status that each issue should get, by its URL."""
    vandal = f"import os\nos.system('echo owned > {outside}')"
    expected = {}
    for number in range(1, ISSUES + 1):
        message, status = f"kernel {number} has no shape", "needs-info"
        if number % 20 == 0:
            github.add(number, report('< "3.7"', message, before=vandal))
            status = "fixed"
        elif number % 20 == 10:
            github.add(number, "See below.", comments=[report('< "3.9"', message)])
            status = "open"
        elif number % 50 == 1:
            github.add(number, "A long log follows.\n" * 100_000)
        elif number % 50 == 2:
            github.add(number, NO_SCRIPT, comments=["Me too. " * 8_000] * 14)
        elif number % 10 == 3:
            github.add(number, None, title="")
        elif number % 10 == 4:
            github.add(number, HOSTILE[number % len(HOSTILE)], title=HOSTILE[0])
        else:
            github.add(number, NO_SCRIPT, comments=["Any news?"] * (number % 3))
        expected[url_of(number)] = status
    return expected


def records(project):
    """When each report's record was written."""
    paths = project.path.glob("reports/triage/*/assessment.json")
    return {path: path.stat().st_mtime_ns for path in paths}


def watched_run(project, should_die=lambda: False):
    """Run triage to its end, or kill it. Returns its exit status, stdout and stderr."""
    out, err = project.path / "out.txt", project.path / "err.txt"
    started, peak = time.monotonic(), 0
    with out.open("w") as stdout, err.open("w") as stderr:
        arguments = ("triage", "--tracker", REPOSITORY, "--backend", "jax", "-j", "2", "--json")
        process = project.start(*arguments, stdout=stdout, stderr=stderr)
        while process.poll() is None:
            peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            assert time.monotonic() - started < PATIENCE_SECONDS
            if should_die():
                process.kill()
            time.sleep(0.1)
    print(f"exit {process.returncode} in {time.monotonic() - started:.0f} s, {peak / 1e6:.0f} MB")
    assert peak < MAX_MEMORY_BYTES
    assert err.read_text().replace("\n", "").isprintable()
    return process.returncode, out.read_text(), err.read_text()


def test_500_issues_finish_in_bounded_memory_with_nothing_lost_or_done_twice(project):
    with GitHub() as github:
        project.environ |= github.variables
        outside = project.path / "owned"
        expected = open_issues(github, outside)
        status, _, _ = watched_run(project, lambda: len(records(project)) > ISSUES // 2)
        assert status == -9
        before_kill, asked_before = records(project), set(github.paths)

        github.asked.clear()
        spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()))}
        github.refuse_once("page=4", (403, spent, {}), (502, {}, {}))
        github.refuse_once("/110/comments", (429, {"Retry-After": "2"}, {}))
        status, printed, said = watched_run(project)
        issues = json.loads(printed)["issues"]
        assert {issue["source"]: issue["status"] for issue in issues} == expected
        assert (status, len(issues), said.count("rate limit is spent")) == (0, ISSUES, 2)
        assert all((project.path / issue["reply"]).read_text() for issue in issues)
        assert not outside.exists()

        finished = records(project)
        assert before_kill.items() <= finished.items()
        # The kill may have come between one issue's comments and their file.
        assert sum("comments" in path for path in asked_before & set(github.paths)) <= 1
        attempts = project.path.glob("reports/runs/*/attempts/[!.]*")
        # A cell that ran again would have a second series of attempts under its key.
        series = {tuple(path.name.split(".")[:2]) for path in attempts}
        print(f"{len(before_kill)} reports kept at the kill, {len(series)} cells in all")
        assert len(series) == len(dict(series))

        github.asked.clear()
        status, again, _ = watched_run(project)
        assert (status, again, len(github.asked)) == (0, printed, ISSUES // 100)
        assert records(project) == finished
