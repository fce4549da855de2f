"""`harness.api` in this process, with real uv, real cells and stand-in packages on loopback."""

import json
import os
import signal
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import psutil
import pytest
from support.cells import with_header
from support.standins import module
from support.waiting import processes_with, wait_until

import harness
from harness import api

BUG = with_header(
    'dependencies = ["widget"]\n[tool.repro]\nsymptom = "widget is broken"',
    'import widget\nunused = 1\nunused += 1\nprint("METRIC answer=%d" % widget.work())\n',
)
GOOD, BAD = "widget==1.1.0", "widget==1.2.0"


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch, capfd):
    """Work in the project's folder and with its index, and check that no call leaves a trace."""
    for name in os.environ.keys() - project.environ.keys():
        monkeypatch.delenv(name)
    for name, value in project.environ.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(project.path)
    project.write("bug.py", BUG)
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    children = set(psutil.Process().children())
    yield
    assert tuple(capfd.readouterr()) == ("", "")
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == handlers
    assert set(psutil.Process().children()) <= children


def verdicts(frames):
    return dict(zip(frames.cells["environment"], frames.cells["verdict"], strict=True))


def in_a_thread(function, *args, **keywords):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args, **keywords).result()


def assert_mirrors(value, data):
    """Each plain field of a result is the JSON's key of that name."""
    for field in fields(value):
        ours, theirs = getattr(value, field.name), data[field.name.removesuffix("_")]
        assert json.loads(json.dumps(ours, default=str)) == theirs, field.name


def test_run_returns_the_frames_of_its_own_cells_and_writes_the_report(project):
    api.run("bug.py", env="widget==1.0.0")
    frames = api.run(project.path / "bug.py", env=[GOOD, BAD])
    assert verdicts(frames) == {"widget-1.1.0": "clean", "widget-1.2.0": "reproduced"}
    assert list(frames.metrics["value"]) == [42]
    stored = harness.load_results("reports")
    assert type(frames) is type(stored)
    assert list(frames.cells.columns) == list(stored.cells.columns)
    assert len(stored.cells) == 3
    assert "widget is broken" in (project.path / "reports/index.html").read_text()


def test_the_command_line_reuses_and_continues_what_the_api_ran(project):
    api.run("bug.py", env=BAD, set={"TF_CPP_MIN_LOG_LEVEL": 1}, timeout=60)
    flags = ("--env", BAD, "--set", "TF_CPP_MIN_LOG_LEVEL=1", "--timeout", "60")
    done = project.cli("nightly", "bug.py", *flags, "--json")
    assert "[1/1]" not in done.stderr
    assert json.loads(done.stdout)["since"] is not None


def test_progress_tells_of_each_cell_that_runs_and_of_none_that_is_reused():
    events = []
    api.run("bug.py", env=[GOOD, BAD], progress=events.append)
    cells = [event for event in events if event.kind == "cell"]
    assert [(event.done, event.total) for event in cells] == [(1, 2), (2, 2)]
    assert {event.cell.verdict for event in cells} == {"clean", "reproduced"}
    began, ended = ([e.text for e in events if e.kind == kind] for kind in ("began", "ended"))
    assert "building widget-1.1.0" in began
    assert sorted(began) == sorted(ended)

    events.clear()
    api.run("bug.py", env=[GOOD, BAD], progress=events.append)
    assert [event for event in events if event.kind == "cell"] == []


def test_a_callback_that_edits_a_cells_packages_changes_no_result():
    def progress(event):
        if event.kind == "cell":
            event.cell.packages.clear()

    [packages] = api.run("bug.py", env=BAD, progress=progress).cells["packages"]
    assert packages["widget"] == "1.2.0"


def test_calls_work_from_several_threads_at_once_into_one_folder():
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(api.run, "bug.py", env=env) for env in (GOOD, BAD)]
    assert [verdicts(call.result()) for call in calls] == [
        {"widget-1.1.0": "clean"},
        {"widget-1.2.0": "reproduced"},
    ]
    assert len(harness.load_results().cells) == 2


@pytest.fixture
def hanging(project):
    """A script that ends on widget 1.1.0 and hangs on later ones, and a word of its process."""
    word = uuid.uuid4().hex
    project.write(
        "hang.py",
        f"""
        import subprocess, sys, widget
        if widget.__version__ != "1.1.0":
            subprocess.run([sys.executable, "-c", "import time; time.sleep(600)", "{word}"])
        """,
    )
    return word


def test_a_cancelled_run_keeps_finished_cells_and_leaves_the_next_call_working(hanging):
    cancel, finished = threading.Event(), threading.Event()

    def progress(event):
        if event.kind == "cell":
            finished.set()

    with ThreadPoolExecutor(1) as pool:
        keywords = {"env": [GOOD, BAD], "jobs": 2, "cancel": cancel, "progress": progress}
        call = pool.submit(api.run, "hang.py", **keywords)
        wait_until(lambda: finished.is_set() and processes_with(hanging), "one cell to hang")
        cancel.set()
    assert isinstance(call.exception(), api.Cancelled)
    wait_until(lambda: not processes_with(hanging), "the cell to be ended")
    assert verdicts(harness.load_results()) == {"widget-1.1.0": "clean"}
    assert verdicts(api.run("bug.py", env=BAD)) == {"widget-1.2.0": "reproduced"}


def test_a_cancelled_bisect_stores_no_answer(project, hanging):
    cancel = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(api.bisect, "hang.py", "widget>=1.1", cancel=cancel)
        wait_until(lambda: processes_with(hanging), "a cell to hang")
        cancel.set()
    assert isinstance(call.exception(), api.Cancelled)
    manifests = project.path.glob("reports/runs/*/manifest*.json")
    assert not any(json.loads(path.read_text())["answers"] for path in manifests)


def test_ctrl_c_in_a_notebook_is_raised_and_leaves_the_next_call_working(hanging):
    def press():
        wait_until(lambda: processes_with(hanging), "a cell to hang")
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
            pool.submit(press)
            api.run("hang.py", env=BAD)
    finally:
        signal.signal(signal.SIGINT, before)
    assert verdicts(api.run("bug.py", env=BAD)) == {"widget-1.2.0": "reproduced"}


def test_a_call_that_is_cancelled_before_it_starts_does_nothing(project, index):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(api.Cancelled):
        api.run("bug.py", env=BAD, cancel=cancel)
    assert index.requests == []
    assert not (project.path / "reports").exists()


@pytest.mark.parametrize("kind", ["began", "cell"])
def test_an_error_in_the_callback_is_raised_as_it_is_and_is_no_cells_verdict(kind):
    def progress(event):
        if event.kind == kind:
            raise OSError("the caller's own")

    with pytest.raises(OSError, match="the caller's own"):
        api.run("bug.py", env=BAD, progress=progress)
    assert verdicts(api.run("bug.py", env=BAD)) == {"widget-1.2.0": "reproduced"}


def test_an_index_that_was_down_for_one_call_is_asked_again_by_the_next(index):
    index.down = True
    assert verdicts(api.run("bug.py", env=BAD)) == {"widget-1.2.0": "unavailable"}
    with pytest.raises(api.Unavailable, match=r"widget-1\.2\.0.*index"):
        api.run("bug.py", env=BAD, strict=True)
    with pytest.raises(api.Unavailable, match="index"):
        api.bisect("bug.py", "widget>=1")
    index.down = False
    assert verdicts(api.run("bug.py", env=BAD)) == {"widget-1.2.0": "reproduced"}


def test_bisect_returns_what_its_command_prints_as_json(project):
    found = in_a_thread(api.bisect, "bug.py", "widget<=1.3.0")
    [change] = found.changes
    assert (change.before, change.from_) == ("1.1.0", "clean")
    assert (change.after, change.to) == ("1.2.0", "reproduced")
    assert change.blame == ("widget",)
    assert found.command == "repro-matrix bisect bug.py 'widget<=1.3.0'"
    printed = json.loads(project.cli("bisect", "bug.py", "widget<=1.3.0", "--json").stdout)
    assert_mirrors(change, printed["changes"][0])
    cells = {cell["id"]: cell for cell in printed["cells"]}
    for cell in found.cells:
        assert_mirrors(cell, cells[cell.id])


def test_shrink_writes_a_confirmed_script(project):
    result = in_a_thread(api.shrink, "bug.py", "small.py", env=BAD, good=GOOD)
    assert result.lines_after < result.lines_before
    assert "unused" not in result.output.read_text()
    assert [cell.verdict for cell in result.cells] == ["reproduced", "clean"]


def test_pasted_text_becomes_a_repro_a_verdict_and_a_draft():
    pasted = "Keras 3.6.0 warns.\n\n```python\nimport keras\nprint('old', keras.__version__)\n```\n"
    written = api.new(text=pasted, output="pasted.py")
    assert written.output.read_text() == written.text
    with pytest.raises(api.InputError, match=r"pasted\.py exists"):
        api.new(text=pasted, output="pasted.py")
    with pytest.raises(api.InputError, match="no results"):
        api.draft("pasted.py")
    api.run(written.output, env="keras==3.6.0", backend="jax", symptom="old 3")
    draft = in_a_thread(api.draft, "pasted.py", format="comment")
    assert "old 3.6.0" in draft.text


def test_diff_confirms_a_change_with_the_options_that_it_ran_with(project, index):
    options = {"env": "widget", "refresh": True, "memory": "4.1GB"}
    options["set"] = {"XLA_FLAGS": f"--to={os.path.expanduser('~')}/dump"}
    api.run("bug.py", **options)
    broken = module("widget", "2.0.0", "def work(): raise ValueError('widget is broken')")
    index.publish("widget", "2.0.0", "2024-09-01", broken)
    api.run("bug.py", **options)
    found = in_a_thread(api.diff)
    [change] = found.changes
    assert (change.from_, change.to) == ("clean", "reproduced")
    assert change.moved["widget"] == {"from": "1.5.0", "to": "2.0.0"}
    assert_mirrors(change, json.loads(project.cli("diff", "--json").stdout)["changes"][0])
