import sys

import pytest
from support.cells import with_header
from support.planning import planned, planned_ids, request_of, write

from harness.api.operations.recording import read_matrix
from harness.errors import InputError
from harness.plan.omissions import omissions
from harness.plan.scripts import load_scripts

MATRIX = """
    environments:
      widget-1.0.0: widget==1.0.0 gadget==1.1.0
      widget-1.1.0: widget==1.1.0
    profiles:
      default: {variants: [default, fast]}
      typo: {variants: [default, fsat]}
      excluding: {exclude: [{variants: fsat}]}
      wide: {backends: [tensorflow, jax]}
"""
SET_TORCH = 'os.environ["KERAS_BACKEND"] = "torch"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("matrix.yaml", MATRIX)
    write("bug.py", with_header('[tool.repro]\napplies.releases = "widget<1.3"', "import widget"))
    write("any.py", "import keras")
    write("repros/ours.py", with_header("[tool.repro.variants]\nfast = {}", "import widget"))


def said(*words):
    request = request_of(words)
    matrix, _ = read_matrix(request.options)
    scripts = load_scripts(request.scripts, matrix, request.overrides)
    return list(
        omissions(scripts, matrix, request.plan, planned(*words), named=bool(request.scripts))
    )


@pytest.mark.parametrize(
    ("words", "sentence"),
    [
        ("bug.py --env widget==1.3.0 --env widget==1.2.0", "--env widget==1.3.0 has no cell"),
        ("bug.py ours --env widget==1.3.0", "bug.py is left out: "),
        ("bug.py ours --env widget --variant fast", "bug.py is left out: it has no variant fast"),
        ("ours --cell ours/fast/* --cell uors/*", "--cell uors/* matches no cell."),
        ("any.py --profile wide", "The profile wide has no cell on jax."),
        ("bug.py --sweep widget --env widget-1.0.0", "takes the place of widget==1.0.0 in --env"),
        (f"bug.py --env {sys.executable} --python 3.9", "--python cannot change"),
    ],
)
def test_what_has_no_effect_is_said(words, sentence):
    [line] = said(*words.split())
    assert sentence in line


@pytest.mark.parametrize(
    "words", ["", "bug.py", "bug.py --profile default", "bug.py --sweep widget --env gadget"]
)
def test_nothing_is_said_where_all_that_was_asked_for_runs(words):
    assert said(*words.split()) == []


@pytest.mark.parametrize("profile", ["typo", "excluding"])
@pytest.mark.parametrize("script", [(), ("bug.py",)])
def test_a_mistyped_variant_in_a_profile_is_refused(profile, script):
    with pytest.raises(InputError, match=r"no variant is named 'fsat'\. Did you mean 'fast'"):
        planned(*script, "--profile", profile)


def test_a_swept_release_and_a_profiles_environment_of_one_name_both_run_if_they_differ():
    cells = planned("bug.py", "--sweep", "widget<1.2", "--profile", "default")
    assert {cell.environment.name: cell.environment.requirements for cell in cells} == {
        "widget-1.0.0+sweep": ("widget==1.0.0",),
        "widget-1.0.0": ("widget==1.0.0", "gadget==1.1.0"),
        "widget-1.1.0": ("widget==1.1.0",),
    }


def test_a_script_that_always_sets_its_backend_is_refused_on_another():
    write("own.py", f"import os, numpy\n{SET_TORCH}import keras\n")
    for backend in ("jax", "tensorflow"):
        with pytest.raises(InputError, match=r"own\.py: the script sets the torch backend"):
            planned("own.py", "--env", "keras==3.6.0", "--backend", backend)
    # Keras 2 does not read the variable.
    assert planned_ids("own.py", "--env", "keras==2.15.0", "--backend", "tensorflow")


@pytest.mark.parametrize(
    "code", [f"import os\nif flag:\n    {SET_TORCH}import keras", f"import os, keras\n{SET_TORCH}"]
)
def test_a_script_whose_choice_of_backend_may_not_count_is_tried(code):
    write("own.py", code)
    assert planned_ids("own.py", "--env", "keras", "--backend", "jax")
