"""The cache on disk: its size, pruning, its cap, and `doctor`."""

import json
import random
import uuid

import pytest
from support.waiting import processes_with, wait_until

from harness.files import walk_files

MB = 1_000_000


@pytest.fixture
def heavy(index):
    """Releases of 6 MB each that do not compress."""
    for number in range(1, 6):
        weights = random.Random(number).randbytes(6 * MB)
        index.publish("heavy", f"{number}.0", files={"heavy/__init__.py": "", "heavy/w": weights})


def on_disk(project):
    files = [*walk_files(project.cache / "envs"), *walk_files(project.uv_cache)]
    return sum({stat.st_ino: stat.st_size for _, stat in files}.values())


def listed(project):
    return json.loads(project.cli("envs", "--json").stdout)


def test_envs_counts_shared_files_once_and_prune_frees_them(project, heavy):
    project.write("bug.py", "import heavy")
    shared = ("--env", "heavy==1.0 widget==1.0.0", "--env", "heavy==1.0 widget==1.1.0")
    cells = project.run("bug.py", *shared)
    project.run("bug.py", "--env", "heavy==2.0")

    listing = listed(project)
    newest, *older = listing["environments"]
    assert newest["packages"] == {"heavy": "2.0"}
    assert newest["own_bytes"] > 6 * MB
    if cells[0]["isolation"] == "namespaces":
        assert all(one["own_bytes"] < MB and one["bytes"] > 6 * MB for one in older)
        assert 12 * MB < listing["bytes"] < 13 * MB

    assert "Removed 0" in project.cli("prune", "--older-than", "1").stdout
    assert "Removed 2" in project.cli("prune", "--keep", "7MB").stdout
    assert [one["packages"] for one in listed(project)["environments"]] == [{"heavy": "2.0"}]
    project.cli("prune")
    assert on_disk(project) < MB
    assert [c["verdict"] for c in project.run("bug.py", *shared, "--rerun")] == ["clean", "clean"]


def test_prune_spares_an_environment_in_use_and_takes_a_half_built_one(project):
    slow = f"slow_{uuid.uuid4().hex}"
    project.write(f"{slow}.py", "import time\ntime.sleep(600)")
    project.start("run", ".", "--env", "widget==1.1.0")
    wait_until(lambda: processes_with(slow), "the script runs")
    (project.cache / "envs/half/venv").mkdir(parents=True)

    project.cli("prune")

    assert [one["packages"] for one in listed(project)["environments"]] == [{"widget": "1.1.0"}]


def test_under_a_cap_old_environments_make_room_for_new_ones(project, heavy):
    project.write("bug.py", "import heavy")
    releases = [part for n in range(1, 6) for part in ("--env", f"heavy=={n}.0")]

    cells = project.run("bug.py", *releases, "--alone", env={"REPRO_MATRIX_CACHE_CAP": "40MB"})

    assert [cell["verdict"] for cell in cells] == ["clean"] * 5
    assert on_disk(project) < 20 * MB


def test_doctor_says_what_works_and_how_to_mend_the_rest(project, index):
    def checks(env=None):
        done = project.cli("doctor", "--json", env=env)
        return done.returncode, {
            check["name"]: check for check in json.loads(done.stdout)["checks"]
        }

    status, found = checks({"REPRO_MATRIX_SANDBOX": "off", "TF_USE_LEGACY_KERAS": "1"})
    assert status == 0
    assert "TensorFlow 2.15.0 to 2.18.0" in found["index"]["found"]
    assert not found["sandbox"]["ok"]
    assert "TF_USE_LEGACY_KERAS" in found["shell"]["found"]

    index.down = True
    status, found = checks({"REPRO_MATRIX_CACHE": project.write("a-file", "")})
    assert status == 3
    assert "uv or pip settings" in found["index"]["remedy"]
    assert "REPRO_MATRIX_CACHE" in found["cache"]["remedy"]
