"""Forked and fresh cells give the same verdict and signature on real releases."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.acceptance

ROOT, CASES = Path(__file__).parents[2], Path(__file__).parent / "cases"
OUT = Path(os.environ.get("REPRO_MATRIX_ACCEPTANCE_OUT", ".nox/acceptance-reports")).absolute()
JAX = ("--backend=jax",)
STEPS = ("--write=save m.keras", "--read=load m.keras", "--writer=keras==3.6.0")


def keras(*releases):
    return [f"--env=keras=={release}" for release in releases]


def tensorflow(*releases):
    return [f"--env=tensorflow=={release}" for release in releases]


# Both sides of each known boundary, and how many of those cells can be forked.
SIDES = {
    "metrics_wrong_head": ("MAE is not zero", [*keras("3.13.2", "3.14.0", "3.14.1"), *JAX], 3),
    "functional_input_structure_warning": (
        "doesn't match the expected structure",
        [*keras("3.5.0", "3.6.0", "3.9.2", "3.10.0"), *JAX],
        4,
    ),
    "custom_loss_cross_version_load": (
        "Could not locate function",
        [*keras("3.6.0", "3.7.0", "3.8.0", "3.9.0"), *JAX, *STEPS],
        4,
    ),
    "dataset_end_of_sequence_log": (
        "Local rendezvous is aborting",
        tensorflow("2.15.1", "2.16.1", "2.20.0", "2.21.0"),
        4,
    ),
    "tflite_convert_abort": ("LLVM ERROR", tensorflow("2.15.1", "2.16.1", "2.16.2", "2.17.0"), 2),
    "tile_loses_static_shape": ("static shape lost", keras("3.0.5", "3.12.4", "3.13.0"), 3),
    "eager_call_keeps_activations": ("all kept alive", keras("2.15.0", "3.0.0", "3.16.0"), 0),
    "save_fails/save_fails": (
        "NoneType copy mode not allowed",
        ["--env=save_fails/good.txt", "--env=save_fails/bad.txt"],
        2,
    ),
}


def compare(folder, *arguments):
    """The cells of the run that forks. Each way has its own store, so neither reuses the other."""
    ways, claims = [], []
    for way, flags in (("forked", ()), ("fresh", ("--fresh",))):
        command = [sys.executable, "-m", "harness", "run", *arguments, *flags, "--json"]
        done = subprocess.run(
            [*command, "--out", OUT / way], cwd=folder, stdout=subprocess.PIPE, check=True
        )
        answer = json.loads(done.stdout)
        ways.append(answer["cells"])
        claims.append({claim["says"]: claim["status"] for claim in answer["claims"]})
    usual, fresh = ({c["id"]: (c["verdict"], c["signature"]) for c in cells} for cells in ways)
    assert usual == fresh
    assert claims[0] == claims[1]
    assert not any(cell["started"] == "forked" for cell in ways[1])
    return ways[0]


def test_the_full_profile():
    started = [cell["started"] for cell in compare(ROOT, "--profile=full")]
    print(f"{started.count('forked')} forked and {started.count('fresh')} fresh")
    assert started.count("forked") > started.count("fresh")


@pytest.mark.parametrize("name", SIDES)
def test_a_case(name):
    symptom, where, forkable = SIDES[name]
    cells = compare(CASES, f"{name}.py", "--symptom", symptom, *where)
    assert {cell["verdict"] for cell in cells} == {"clean", "reproduced"}
    assert [cell["started"] for cell in cells].count("forked") == forkable
