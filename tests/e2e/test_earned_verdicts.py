"""Small scripts that once got a wrong `clean` or `reproduced`, on real releases of six and pytest.

`six.ensure_str` is missing before six 1.12.
"""

import json
import subprocess
import sys
import textwrap

import pytest
from support.project import PATIENCE_SECONDS

pytestmark = pytest.mark.real

WORK = 'import six\ndef work():\n    six.ensure_str(b"a")\n    print("bug", "shown")\n'
PROCESS = "import multiprocessing\np = multiprocessing.Process(target={})\np.start()\np.join()"
THREAD_CRASH = WORK + "import threading\nt = threading.Thread(target=work)\nt.start()\nt.join()"
TEST = """
import sys, pytest, six

def test_text():
    assert six.ensure_str(b"a") == "a", "bytes were not decoded"
"""
CASE = "import unittest\nclass Case(unittest.TestCase):\n    {}def test_it(self):\n        work()\n"
MISSING = "AttributeError: module 'six' has no attribute 'ensure_str'"
CATCH = (
    "try:\n    raise ValueError('Unable to keep the static shape')\nexcept Exception as e:\n    "
)
ISSUE = """
# Shape is lost

```python
import six, traceback
{}
```

```
Traceback (most recent call last):
  File "a.py", line 3, in <module>
ValueError: Unable to keep the static shape
```
"""

# On six 1.11, with the symptom `bug shown`: the script, its verdict, and a part of the reason.
ROWS = {
    "thread_crash": (THREAD_CRASH, "failed", f"{MISSING} (in a thread)"),
    "process_crash": (WORK + PROCESS.format("work"), "failed", f"{MISSING} (in a child process)"),
    "child_reported": (
        WORK + PROCESS.format("work") + "\nif p.exitcode != 0:\n    print('the child failed')",
        "failed",
        f"{MISSING} (in a child process)",
    ),
    "child_segfaults": (
        "import ctypes\n" + PROCESS.format("ctypes.string_at, args=[0]"),
        "failed",
        "a child process was killed by SIGSEGV",
    ),
    "task_crash": (
        WORK + "import asyncio\nasync def later():\n    work()\nloop = asyncio.new_event_loop()\n"
        "loop.create_task(later())\nloop.run_until_complete(asyncio.sleep(0.01))",
        "failed",
        f"{MISSING} (in a task)",
    ),
    "exit_handler_crash": (
        WORK + "import atexit\natexit.register(work)",
        "failed",
        f"{MISSING} (in an exit handler)",
    ),
    "pt_noexit": (
        TEST + "if __name__ == '__main__':\n    pytest.main([__file__])",
        "failed",
        f"1 test failed: test_text: {MISSING}",
    ),
    "unittest_noexit": (
        WORK + CASE.format("") + "unittest.main(exit=False)",
        "failed",
        f"1 test failed: test_it: {MISSING}",
    ),
    "case_left_to_pytest": (WORK + CASE.format(""), "failed", f"Case::test_it: {MISSING}"),
    "main_never_called": (
        WORK + "def main():\n    work()\nprint(len(dir(six)))",
        "unavailable",
        "nothing calls them",
    ),
    "never_awaited": (WORK + "async def main():\n    work()\nmain()", "unavailable", "awaited"),
    "all_skipped": (
        WORK + CASE.format("@unittest.skip('later')\n    ") + "unittest.main()",
        "unavailable",
        "no test ran",
    ),
    "sub_quote": (
        "import subprocess, sys\n"
        "code = \"import six; assert six.nope, 'bug shown'\"\n"
        "subprocess.run([sys.executable, '-c', code], check=True)",
        "failed",
        "CalledProcessError",
    ),
}


def command(folder, *words):
    done = subprocess.run(
        [sys.executable, "-m", "harness", *words],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run(folder, scripts, *flags, environment="six==1.16.0"):
    """The cells of these scripts, by name. Each script has a folder to itself."""
    for name, source in scripts.items():
        (folder / name).mkdir(exist_ok=True)
        (folder / name / f"{name}.py").write_text(textwrap.dedent(source))
    paths = [f"{name}/{name}.py" for name in scripts]
    printed = command(folder, "run", *paths, "--env", environment, "--json", *flags)
    return {cell["repro"]: cell for cell in json.loads(printed)["cells"]}


def verdicts(cells):
    return {name: cell["verdict"] for name, cell in cells.items()}


def test_a_script_whose_work_broke_or_never_ran_is_not_clean(tmp_path):
    scripts = {name: row[0] for name, row in ROWS.items()}
    environment = "six==1.11.0 pytest==8.3.3"
    cells = run(tmp_path, scripts, "--symptom", "bug shown", environment=environment)
    assert verdicts(cells) == {name: row[1] for name, row in ROWS.items()}
    for name, (_, _, reason) in ROWS.items():
        assert reason in cells[name]["reason"]


@pytest.mark.parametrize(
    ("source", "flags", "on_newer"),
    [
        (THREAD_CRASH, ["--symptom", "bug shown"], "reproduced"),
        (
            TEST + "if __name__ == '__main__':\n    sys.exit(pytest.main([__file__]))",
            ["--symptom", "bytes were not decoded", "--env", "pytest==8.3.3"],
            "clean",
        ),
    ],
    ids=["thread_crash", "pt_quote"],
)
def test_a_bisect_blames_nothing_for_releases_that_fail_otherwise(
    tmp_path, source, flags, on_newer
):
    (tmp_path / "bug.py").write_text(source)
    found = json.loads(command(tmp_path, "bisect", "bug.py", "six>=1.10,<=1.13", "--json", *flags))
    by_release = {cell["packages"]["six"]: cell["verdict"] for cell in found["cells"]}
    assert by_release == {
        **dict.fromkeys(["1.10.0", "1.11.0"], "failed"),
        **dict.fromkeys(["1.12.0", "1.13.0"], on_newer),
    }
    assert set(found["untestable"]) == {"1.10.0", "1.11.0"}
    assert found["changes"] == []


@pytest.mark.parametrize("handler", ["traceback.print_exc()", "print('Error:', e)"])
def test_a_pasted_issue_whose_script_catches_its_error_reproduces(tmp_path, handler):
    (tmp_path / "caught.md").write_text(ISSUE.format(CATCH + handler))
    command(tmp_path, "new", "caught.md", "-o", "caught.py")
    (cell,) = json.loads(command(tmp_path, "run", "caught.py", "--env=six==1.16.0", "--json"))[
        "cells"
    ]
    assert cell["verdict"] == "reproduced"
    assert cell["matched"] == ["ValueError: Unable to keep the static shape"]
    assert "the script reports the error below." in command(tmp_path, "draft", "caught.py")


def test_a_symptom_matches_as_it_was_pasted(tmp_path):
    script = {"pasted": "print('output shape', (None, 1), 'and not [2,3]')"}
    for symptom in ("output shape (None, 1)", "not [2,3]", "shape (None,", r"shape \(\w+"):
        assert verdicts(run(tmp_path, script, "--symptom", symptom)) == {"pasted": "reproduced"}


def with_symptom(symptom, code):
    return f"# /// script\n# [tool.repro]\n# symptom = {symptom}\n# ///\n{code}"


def test_full_names_signals_of_children_and_last_metrics_count(tmp_path):
    scripts = {
        "qualified": with_symptom(
            '{ exception = "json.decoder.JSONDecodeError" }', "import json\njson.loads('x')"
        ),
        "nan_repr": with_symptom(
            "{ nan-loss = true }",
            "print('1/1 - 0s - loss: 0.5\\nMETRIC eval_loss=np.float32(nan)')",
        ),
        "crash_tested": with_symptom(
            '{ signal = "SIGABRT" }',
            "import os\n" + PROCESS.format("os.abort") + "\nprint(p.exitcode == -6)",
        ),
        "listed": with_symptom('{ metric = "d > 0.5" }', "print('METRIC d=0.0\\nMETRIC d=[0.9]')"),
        "two": with_symptom('{ metric = "d > 0.5" }', "print('METRIC d=0.0\\nMETRIC d=[0.9 1.0]')"),
    }
    cells = run(tmp_path, scripts)
    assert verdicts(cells) == dict.fromkeys(scripts, "reproduced") | {"two": "failed"}
    assert cells["two"]["reason"] == "the metric d ends as '[0.9 1.0]', not as one number"
    assert cells["two"]["metrics"] == {}


def test_a_peak_of_memory_is_not_compared_with_the_reference(tmp_path):
    script = "import six\nprint('METRIC a=1 METRIC peak_memory=%d' % (1000 + six.PY3 * {}))"
    scripts = {"memory": script.format("(six.__version__ == '1.16.0')")}
    cells = run(tmp_path, scripts, "--reference", "six==1.15.0")
    assert cells["memory"]["metrics"]["peak_memory"] == 1001
    assert verdicts(cells) == {"memory": "clean"}


def test_a_flaky_cell_runs_again_once_the_logs_that_showed_the_bug_are_emptied(tmp_path):
    script = {"flaky": "import random\nif random.random() < 0.5:\n    print('bug', 'shown')"}
    before = run(tmp_path, script, "--symptom", "bug shown", "--repeat", "30")["flaky"]
    assert before["verdict"] == "flaky"
    logs = list(tmp_path.glob("reports/runs/*/attempts/*/stdout.txt"))
    for log in logs:
        log.write_bytes(b"")

    after = run(tmp_path, script, "--symptom", "bug shown")["flaky"]
    assert after["attempts"] == 1
    assert after["stdout"] not in map(str, logs)


def test_an_environment_of_2018_gets_a_pytest_of_its_day(tmp_path):
    scripts = {"test_old": "def test_it():\n    pass\n"}
    cell = run(tmp_path, scripts, "--python", "3.6", environment="six==1.12.0")["test_old"]
    assert (cell["verdict"], cell["packages"]["pytest"]) == ("clean", "4.0.2")
