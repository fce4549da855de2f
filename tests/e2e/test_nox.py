"""The noxfile, run by nox."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.project import PATIENCE_SECONDS
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]

MATRIX = """
environments:
  old: keras==3.6.0 tensorflow==2.17.0
  latest: {packages: keras==latest, backends: [tensorflow, jax]}
profiles:
  gpu: {environments: [latest], devices: [gpu]}
"""


@pytest.fixture
def nox(project):
    shutil.copy(ROOT / "noxfile.py", project.path)
    project.write("matrix.yaml", MATRIX)
    project.write("repros/anywhere.py", "import keras\nprint(keras.backend.backend())\n")
    project.write("repros/tf_only.py", "import tensorflow\n")

    def run(*args):
        return subprocess.run(
            [sys.executable, "-m", "nox", *args],
            cwd=project.path,
            env=project.environ,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    return run


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ([], ["matrix"]),
        (["-s", "env-latest"], ["env-latest(jax)", "env-latest(tensorflow)"]),
        (["-s", "repro-tf_only"], ["repro-tf_only(tensorflow)"]),
        (["-t", "jax"], ["env-latest(jax)", "repro-anywhere(jax)"]),
        (["-t", "gpu"], ["gpu-latest"]),
        (["-k", "latest and jax"], ["env-latest(jax)"]),
    ],
)
def test_names_tags_and_keywords_select_the_generated_sessions(nox, args, expected):
    done = nox("--list", "--json", *args)
    assert sorted(session["session"] for session in json.loads(done.stdout)) == expected


def test_a_session_runs_its_own_cells_with_the_extra_arguments(nox):
    done = nox("-k", "latest and jax", "--", "--json", "--symptom", "^jax$")
    assert done.returncode == 0, done.stderr
    verdicts = {cell["id"]: cell["verdict"] for cell in json.loads(done.stdout)["cells"]}
    assert verdicts == {"anywhere/default/latest/jax/cpu": "reproduced"}


def test_sessions_feed_one_report(nox, project):
    done = nox("-s", "repro-tf_only", "env-latest(jax)")
    assert done.returncode == 0, done.stderr
    page = (project.path / "reports" / "index.html").read_text()
    assert "tf_only/default/old/tensorflow/cpu" in page
    assert "anywhere/default/latest/jax/cpu" in page


def test_a_bad_flag_fails_the_session(nox):
    done = nox("-s", "matrix", "--", "--profile", "gpus")
    assert done.returncode == 1
    assert "Did you mean 'gpu'?" in done.stderr


@pytest.mark.parametrize("args", [[], ["-s", "matrix"]])
def test_a_fixed_session_starts_without_reading_the_matrix(nox, project, args):
    project.write("matrix.yaml", "not a matrix")
    done = nox(*args, "--", "--help")
    assert (done.returncode, "Usage: repro-matrix run" in done.stdout) == (0, True)


def test_a_generated_session_runs_beside_a_fixed_one_or_from_the_variable(nox, project):
    assert "--env old" in nox("-s", "matrix", "env-old", "--", "--help").stderr
    project.environ["NOXSESSION"] = "env-old"
    assert "--env old" in nox("--", "--help").stderr


def test_a_mistake_in_the_matrix_is_one_line(nox, project):
    project.write("matrix.yaml", MATRIX.replace("backends", "backend"))
    done = nox("--list")
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert line.startswith("error: matrix.yaml:3: ")
    assert "Did you mean 'backends'?" in line


def test_our_own_matrix_gives_sessions_for_its_environments_and_repros(nox):
    done = nox("--noxfile", ROOT / "noxfile.py", "--list", "--json", "-t", "cpu")
    names = {session["name"] for session in json.loads(done.stdout)}
    repros = {f"repro-{path.stem}" for path in (ROOT / "repros").glob("*.py")}
    assert {"env-tf-1.14", "env-latest", *repros} <= names


@pytest.fixture(scope="module")
def bare_nox(tmp_path_factory):
    """The `nox` of a new user: installed from the real index, with nothing else beside it."""
    venv = tmp_path_factory.mktemp("bare") / "venv"
    pins = ("--constraint", ROOT / "constraints.txt")
    uv = (find_uv_bin(), "--quiet")
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    subprocess.run([*uv, "pip", "install", "--python", venv, *pins, "nox"], check=True)
    return venv / "bin" / "nox"


def in_a_clone(project, environ, *command):
    """Run a command in a folder that is as a clone is, with uv on the path to install quickly."""
    if not (project.path / "harness").exists():
        (project.path / "harness").symlink_to(ROOT / "harness")
    path = f"{Path(find_uv_bin()).parent}{os.pathsep}{environ['PATH']}"
    variables = {name: value for name, value in environ.items() if name != "PYTHONPATH"}
    return subprocess.run(
        command,
        cwd=project.path,
        env=variables | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )


@pytest.mark.real
@pytest.mark.usefixtures("nox")
def test_a_first_run_installs_the_harness_in_one_line_and_a_second_in_none(project, bare_nox):
    first = in_a_clone(project, os.environ, bare_nox, "-s", "matrix", "--", "--help")
    assert "Usage: repro-matrix run" in first.stdout, first.stderr
    ours = [line for line in first.stderr.splitlines() if not line.startswith("nox > ")]
    assert ours == ["Installing what repro-matrix needs into .nox/harness, once."]

    second = in_a_clone(project, os.environ, bare_nox, "--list", "--json", "-s", "env-old")
    assert second.stderr == ""
    assert [session["session"] for session in json.loads(second.stdout)] == ["env-old(tensorflow)"]


@pytest.mark.real
@pytest.mark.usefixtures("nox")
def test_an_install_that_fails_shows_the_installers_output(project, bare_nox):
    # The project's own index has none of the dependencies.
    done = in_a_clone(project, project.environ, bare_nox, "-s", "matrix")
    assert done.returncode != 0
    assert "click" in done.stderr
    assert "could not be installed" in done.stderr
