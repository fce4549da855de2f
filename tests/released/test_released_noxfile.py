"""Users copy noxfile.py, so the one of release d220882 must work with today's harness.

Every name imported from the harness here is one that it imports. They must stay where they are.
"""

import json
from pathlib import Path

import pytest
from released.replay import FIXTURE, recorded, recorded_setting
from released.surface import nox, nox_sessions

from harness.errors import InputError
from harness.frameworks.packages import NO_BACKEND
from harness.plan import Cell, Selection, plan
from harness.spec.matrix import DEFAULT_PROFILE, load_matrix, matching
from harness.spec.script import load_repro

RELEASED_NOXFILE = FIXTURE / "noxfile.py.txt"
OUR_NOXFILE = Path(__file__).parents[2] / "noxfile.py"


@pytest.fixture
def project(tmp_path):
    with recorded_setting(tmp_path) as (project, _):
        yield project


@pytest.fixture
def spec(monkeypatch):
    monkeypatch.chdir(FIXTURE / "project")
    return load_matrix(Path("matrix.yaml"))


def test_the_released_noxfile_lists_the_sessions_that_it_did(project):
    assert nox_sessions(project, RELEASED_NOXFILE) == recorded("nox_sessions")


def test_our_noxfile_keeps_the_released_sessions_and_their_tags(project):
    now, then = nox_sessions(project, OUR_NOXFILE), recorded("nox_sessions")
    assert {name: now.get(name) for name in then} == then


def test_a_session_of_the_released_noxfile_runs_its_cells(project):
    done = nox(project, RELEASED_NOXFILE, "-s", "env-old(tensorflow)", "--", "--json")
    assert done.returncode == 0, done.stderr
    assert {cell["id"]: cell["verdict"] for cell in json.loads(done.stdout)["cells"]} == {
        "lost_shape/default/old/tensorflow/cpu": "clean",
        "lost_shape/explicit/old/tensorflow/cpu": "clean",
    }


def test_a_matrix_gives_its_scripts_as_repros_with_names_and_titles(spec):
    repros = [load_repro(path) for path in spec.scripts().values()]
    assert [(repro.name, repro.title) for repro in repros] == [
        ("lost_shape", "A layer loses its static shape"),
        ("save_load", "A saved model does not load"),
    ]


def test_a_profile_is_planned_as_cells_with_backends(spec):
    repro = load_repro(spec.scripts()["save_load"])
    usual = Selection(profile=spec.profile(DEFAULT_PROFILE))
    cells = plan([repro], list(spec.environments.values()), usual)
    assert [(type(cell), cell.backend) for cell in cells] == [(Cell, "tensorflow")]


def test_a_script_that_uses_no_framework_is_planned_with_no_backend(tmp_path):
    (tmp_path / "plain.py").write_text("print(1)\n")
    (tmp_path / "matrix.yaml").write_text("environments: {only: six==1.16.0}\n")
    environments = list(load_matrix(tmp_path / "matrix.yaml").environments.values())
    cells = plan([load_repro(tmp_path / "plain.py")], environments, Selection())
    assert [cell.backend for cell in cells] == [NO_BACKEND]


def test_profiles_tell_which_environments_run_on_a_gpu(spec):
    [on_gpu] = [p for p in spec.profiles.values() if "gpu" in (p.devices or spec.devices)]
    assert [name for name in spec.environments if matching(on_gpu.environments, name)] == ["latest"]


@pytest.mark.parametrize("load", [load_matrix, load_repro])
def test_a_file_that_is_missing_is_an_input_error(load, tmp_path):
    with pytest.raises(InputError):
        load(tmp_path / "missing")
