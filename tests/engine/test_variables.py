import pytest
from support.cells import make_repro

from harness.engine.options import Options
from harness.engine.variables import check_paths
from harness.errors import InputError

DOCKER = {"runner": "docker"}


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REPRO_MATRIX_SANDBOX", "off")
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout" / "widget.py").touch()
    return tmp_path / "checkout"


@pytest.mark.parametrize("where", [DOCKER, {"cluster": "tcp://127.0.0.1:1"}])
@pytest.mark.parametrize("source", ["--set PYTHONPATH", "bug.py: env", "The matrix: env"])
def test_hidden_code_is_refused_wherever_it_was_named(tmp_path, checkout, where, source):
    variable = {"PYTHONPATH": f"/nowhere:{checkout}"}
    repro = make_repro(tmp_path, f'env.PYTHONPATH = "{checkout}"' * source.startswith("bug"))
    options = Options.parse(**where, set=variable if "--set" in source else {})
    options = options.replace(matrix_variables=variable if "matrix" in source else {})
    with pytest.raises(InputError, match=f"^{source}.* names {checkout}, which a cell"):
        check_paths(options, [repro])


def test_without_a_sandbox_an_absolute_path_works_and_a_relative_one_does_not(tmp_path, checkout):
    repro = make_repro(tmp_path)
    assert check_paths(Options.parse(set={"PYTHONPATH": checkout}), [repro]) == []
    relative = Options.parse(set="PYTHONPATH=checkout")
    with pytest.raises(InputError, match=r"a copy of the files of bug\.py, which lacks it"):
        check_paths(relative, [repro])
    assert check_paths(relative, [make_repro(tmp_path, 'files = "checkout"')]) == []


def test_other_paths_get_a_warning_and_other_values_none(tmp_path, checkout):
    quiet = {"MODE": "checkout", "TMPDIR": "/tmp", "LD_LIBRARY_PATH": "/usr/lib", "N": "1.5"}
    options = Options.parse(**DOCKER, set=quiet | {"XLA_FLAGS": f"--a=1 --data_dir={checkout}"})
    [warning] = check_paths(options, [make_repro(tmp_path)])
    assert warning.startswith(f"--set XLA_FLAGS names {checkout}, which a cell in a container")


def test_a_mistyped_folder_of_code_gets_a_warning(tmp_path, checkout):
    [warning] = check_paths(Options.parse(set=f"PYTHONPATH={checkout}t"), [make_repro(tmp_path)])
    assert warning.endswith("which is not on this machine.")
