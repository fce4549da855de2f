"""Environments with variables of their own, from the command line to a runner's request."""

import shlex

import pytest
from support.planning import planned, write

from harness.engine.job import request_for
from harness.engine.options import Options
from harness.engine.variables import check_own_variables
from harness.envs.lock import Lock
from harness.errors import InputError
from harness.report.model.command import rerun_command

MATRIX = """
    environments:
      old: widget==1.0.0
      legacy: {packages: widget==1.0.0, env: {TF_USE_LEGACY_KERAS: 1}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("bug.py", "# /// script\n# [tool.repro]\n# env = { JAX_A = 'header' }\n# ///\npass\n")
    write("matrix.yaml", MATRIX)
    write("pins.txt", "widget==1.0.0\nother>=1\n")


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("--env 'widget==1.0.0 TF_USE_LEGACY_KERAS=1'", "widget-1.0.0+TF_USE_LEGACY_KERAS=1"),
        ("--env 'pins.txt TF_USE_LEGACY_KERAS=1'", "pins+TF_USE_LEGACY_KERAS=1"),
        ("--env 'image:a/b TF_USE_LEGACY_KERAS=1'", "a-b+TF_USE_LEGACY_KERAS=1"),
        ("--env 'old TF_USE_LEGACY_KERAS=1' --python 3.10", "old+TF_USE_LEGACY_KERAS=1+py3.10"),
        ("--env legacy", "legacy"),
        ("--sweep widget>1.2 --env legacy", "widget-1.3.0+TF_USE_LEGACY_KERAS=1+py3.12"),
        (
            "--sweep widget>1.2 --env 'pins.txt TF_USE_LEGACY_KERAS=1'",
            "widget-1.3.0+pins+TF_USE_LEGACY_KERAS=1",
        ),
    ],
)
def test_every_kind_keeps_its_variables_in_the_command_that_reruns_it(words, name):
    [cell] = planned("bug.py", *shlex.split(words))
    [again] = planned(*shlex.split(rerun_command(cell))[2:])
    assert again.environment.name == name
    for one in (cell, again):
        assert one.environment.variables == {"TF_USE_LEGACY_KERAS": "1"}


def test_a_column_s_variable_wins_and_says_so():
    plain, own = planned("bug.py", "--env", "old", "--env", "old JAX_A=own JAX_B=own")
    options = Options.parse(set=["JAX_B=flag"], fresh=True)
    lock = Lock(python="3.11", platform="linux-x86_64", packages={})
    assert request_for(plain, lock, options).variables == {"JAX_A": "header", "JAX_B": "flag"}
    assert request_for(own, lock, options).variables == {"JAX_A": "own", "JAX_B": "own"}
    warnings = check_own_variables(options, own.repro, own.environment)
    assert [warning.partition(" has no effect")[0] for warning in warnings] == [
        "bug.py: env.JAX_A",
        "--set JAX_B",
    ]


def test_the_backend_s_variable_chooses_the_lane():
    [cell] = planned("bug.py", "--env", "keras==1.0.0 KERAS_BACKEND=jax")
    assert cell.backend == "jax"


def test_code_that_a_cell_cannot_see_is_refused(tmp_path):
    [cell] = planned("bug.py", "--env", f"old PYTHONPATH={tmp_path}")
    with pytest.raises(InputError, match="a cell in a container cannot see"):
        check_own_variables(Options.parse(runner="docker"), cell.repro, cell.environment)


def test_a_variable_among_a_matrix_s_packages_is_refused():
    write("matrix.yaml", "environments:\n  legacy: tf-keras TF_USE_LEGACY_KERAS=1\n")
    with pytest.raises(InputError, match=r"matrix\.yaml:2: .*put it under the key `env`"):
        planned("bug.py", "--env", "legacy")


def test_a_reference_s_own_variable_chooses_its_backend():
    write("model.py", "import keras\n")
    [cell] = planned("model.py", "--env", "keras", "--reference", "keras KERAS_BACKEND=jax")
    assert (cell.backend, cell.earlier[0].cell.backend) == ("tensorflow", "jax")
