import json
import os
import random
import shutil
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from support.needs import needs
from support.waiting import processes_with, wait_until

import harness

WIDGET = "import widget\nprint(widget.work())\n"
BOTH = ("--env", "widget==1.1.0", "--env", "widget==1.2.0", "--symptom", "widget is broken")


def verdicts(cells):
    return [cell["verdict"] for cell in cells]


def attempts(project):
    return sorted(project.path.glob("reports/runs/*/attempts/[!.]*"))


@pytest.mark.parametrize("sandbox", ["auto", "off"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_ends_its_cells_and_keeps_the_finished_ones(project, stop, sandbox):
    slow = f"slow_{uuid.uuid4().hex}"
    project.write("done.py", "print('finished')")
    project.write(f"{slow}.py", "import time\ntime.sleep(600)")
    env = {"REPRO_MATRIX_SANDBOX": sandbox}
    run = project.start("run", ".", "--env", "widget==1.1.0", "--json", "-j", "2", env=env)
    wait_until(lambda: attempts(project) and processes_with(slow), "one cell is done, one runs")

    os.killpg(run.pid, stop)
    stdout, _ = run.communicate(timeout=60)

    wait_until(lambda: not processes_with(slow), "the script is gone")
    if stop != signal.SIGKILL:
        assert run.returncode == 130
        assert [(c["repro"], c["verdict"]) for c in json.loads(stdout)["cells"]] == [
            ("done", "clean")
        ]
        assert "finished" in (project.path / "reports/index.html").read_text()
    [finished] = attempts(project)
    [again] = project.run("done.py", "--env", "widget==1.1.0", env=env)
    assert Path(again["stdout"]).parent == finished
    assert not list(project.cache.glob("scratch/*.lock"))


def entries(*folders):
    return sum(len(dirs) + len(files) for folder in folders for _, dirs, files in os.walk(folder))


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.acceptance) for n in range(6, 50))]
)
def test_after_kill_9_at_any_point_the_same_command_resumes(project, index, seed):
    # Any one missing module fails the script, so a half-built environment cannot pass.
    parts = {f"bulky/part{n}.py": "" for n in range(100)}
    for version, code in (("1.0", ""), ("2.0", "print('the bug')")):
        index.publish("bulky", version, files=parts | {"bulky/__init__.py": code})
    project.write("bug.py", "for n in range(100): __import__('bulky.part%d' % n)")
    command = ("bug.py", "--env", "bulky==1.0", "--env", "bulky==2.0", "--symptom", "the bug")
    chance = random.Random(seed)
    # A point in the files written, not in time: most fall in an install, the rest in the store.
    folder, count = (
        (project.cache, chance.randrange(300))
        if seed % 3
        else (
            project.path / "reports",
            chance.randrange(1, 20),
        )
    )

    run = project.start("run", *command, "--repeat", "2")
    wait_until(lambda: entries(folder) >= count or run.poll() is not None, "the kill point")
    assert run.poll() is None, "the run ended before its kill point"
    run.kill()
    run.wait()
    kept = attempts(project)

    done = project.cli("run", *command, "--repeat", "2", "--json")
    assert verdicts(json.loads(done.stdout)["cells"]) == ["clean", "reproduced"]
    assert "damaged" not in done.stderr
    assert len(attempts(project)) == 4
    assert set(kept) <= set(attempts(project))


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_runs_at_once_share_the_cache_and_the_output_folder(project, sandbox):
    env = {"REPRO_MATRIX_SANDBOX": sandbox}
    for name in "abc":
        project.write(f"{name}.py", WIDGET)
    runs = [project.start("run", f"{name}.py", *BOTH, "--json", env=env) for name in "abc"]

    for run in runs:
        assert verdicts(json.loads(run.communicate()[0])["cells"]) == ["clean", "reproduced"]
    assert len(harness.load_results(project.path / "reports").cells) == 6
    if sandbox == "auto" and sys.platform == "linux":
        assert len(list(project.cache.glob("envs/*"))) == 2


def test_a_log_that_lost_its_symptom_is_named_and_never_reads_as_clean(project):
    project.write("bug.py", "print('the bug')")
    command = ("bug.py", "--env", "widget==1.1.0", "--symptom", "the bug")
    [cell] = project.run(*command)
    Path(cell["stdout"]).write_text("")

    assert cell["stdout"] in project.cli("report").stderr
    assert list(harness.load_results(project.path / "reports").cells.verdict) == ["unavailable"]
    done = project.cli("run", *command, "--json")
    assert cell["stdout"] in done.stderr
    assert verdicts(json.loads(done.stdout)["cells"]) == ["reproduced"]


@pytest.mark.parametrize("damage", ["", "{", "[]", '{"format": 1}', '{"format": "x"}', "\0\xff"])
def test_a_damaged_manifest_is_named_and_skipped(project, damage):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1", project.path / "reports")
    damaged = project.write("reports/runs/99990101/manifest-0.json", damage)

    done = project.cli("report")

    assert done.returncode == 0
    assert str(damaged) in done.stderr


def test_a_store_from_a_newer_format_is_refused(project):
    project.write("bug.py", WIDGET)
    project.write("reports/runs/20990101/manifest-0.json", '{"format": 99}')

    for command in (["report"], ["run", "bug.py", *BOTH]):
        done = project.cli(*command)
        assert done.returncode == 2
        assert "format 99" in done.stderr
        assert "Upgrade repro-matrix" in done.stderr
    assert not attempts(project)


def test_a_run_stored_in_format_1_opens_whole():
    frames = harness.load_results(Path(__file__).parents[1] / "fixtures/format-1")

    assert dict(zip(frames.cells.id, frames.cells.verdict, strict=True)) == {
        "bug/default/widget-1.1.0/none/cpu": "clean",
        "bug/default/widget-1.2.0/none/cpu": "reproduced",
        "bug/default/widget-9.0/none/cpu": "unavailable",
        "bug/crash/widget-1.1.0/none/cpu": "failed",
        "bug/crash/widget-1.2.0/none/cpu": "failed",
        "bug/crash/widget-9.0/none/cpu": "unavailable",
    }
    assert set(frames.metrics.value) == {3}
    assert list(frames.claims.status) == ["confirmed"]


@pytest.fixture
def small_disk(tmp_path):
    """Mounts a real file system of a given size."""
    folder = tmp_path / "disk"
    folder.mkdir()

    def mount(size):
        options = f"size={size}" + (",remount" if folder.is_mount() else "")
        command = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder]
        needs(subprocess.run(command, capture_output=True).returncode == 0, "the right to mount")
        return folder

    yield mount
    subprocess.run(["umount", "-l", folder], capture_output=True)


def test_free_disk_is_checked_before_building(project, small_disk):
    project.write("bug.py", WIDGET)
    env = {"REPRO_MATRIX_CACHE": small_disk("20m")}

    cells = project.run("bug.py", *BOTH, env=env)

    assert verdicts(cells) == ["unavailable", "unavailable"]
    assert "repro-matrix prune" in cells[0]["reason"]
    small_disk("500m")
    assert verdicts(project.run("bug.py", *BOTH, env=env)) == ["clean", "reproduced"]


def test_a_disk_that_fills_under_a_script_is_not_its_result(project, small_disk):
    project.write(
        "bug.py",
        """
        try:
            with open("model.bin", "wb") as file:
                file.write(bytes(150_000_000))
            print("the bug")
        except OSError:
            pass
        """,
    )
    command = ("bug.py", "--env", "widget==1.1.0", "--symptom", "the bug")
    env = {"REPRO_MATRIX_CACHE": small_disk("120m")}

    [cell] = project.run(*command, env=env)

    assert (cell["verdict"], cell["reason"]) == ("unavailable", "the disk is full")
    assert not attempts(project)
    small_disk("500m")
    assert verdicts(project.run(*command, env=env)) == ["reproduced"]


def test_a_full_output_folder_is_not_a_result(project, small_disk):
    project.write("bug.py", "print('x' * 3_000_000, 'the bug')")
    command = (
        "bug.py",
        "--env",
        "widget==1.1.0",
        "--symptom",
        "the bug",
        "--out",
        small_disk("2m"),
    )

    [cell] = project.run(*command)

    assert cell["verdict"] == "unavailable"
    assert "No space left" in cell["reason"]
    small_disk("50m")
    assert verdicts(project.run(*command)) == ["reproduced"]
