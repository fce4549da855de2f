"""What becomes of a user's script or pasted issue, through the command."""

import pytest

ISSUE = """```
import warnings
raise ValueError('bad size of ' + str(7) + ' rows')
```
ValueError: bad size of 3 rows
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_issue_piped_in_runs_and_reproduces_with_no_edit(project, encoding):
    issue = project.path / "issue.md"
    issue.write_text(ISSUE, encoding)
    with issue.open() as piped:
        made = project.cli("new", "-", "-o", "bug.py", stdin=piped)
    assert made.returncode == 0, made.stderr
    assert [cell["verdict"] for cell in project.run("bug.py")] == ["reproduced"]


def test_a_script_that_calls_nothing_is_no_evidence_and_the_command_says_what_to_do(project):
    project.write("bug.py", "def check():\n    assert False\n")
    done = project.cli("run", "bug.py")
    assert done.returncode == 3, done.stderr
    assert "nothing calls them" in " ".join((done.stdout + done.stderr).split())


def test_a_script_that_names_the_output_folder_is_run_once(project):
    project.write("bug.py", 'print("reports")')
    for _ in range(2):
        project.run("bug.py")
    assert len(list(project.path.glob("reports/runs/*/attempts/*"))) == 1
