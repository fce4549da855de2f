"""Real bugs, as plain scripts, against their known answers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.acceptance

CASES = Path(__file__).parent / "cases"
OUT = Path(os.environ.get("REPRO_MATRIX_ACCEPTANCE_OUT", ".nox/acceptance-reports")).absolute()
BROKE, FIXED = ("clean", "reproduced"), ("reproduced", "clean")
STRUCTURE = ("functional_input_structure_warning", "doesn't match the expected structure")


def bisect(name, symptom, *arguments):
    command = [sys.executable, "-m", "harness", "bisect", f"{name}.py", "--symptom", symptom]
    command += [*arguments, "--json", "--out", OUT / "cases"]
    done = subprocess.run(command, cwd=CASES, stdout=subprocess.PIPE, text=True, check=True)
    answer = json.loads(done.stdout)
    print(
        name, len(answer["cells"]), [c["explanation"] for c in answer["changes"]], answer["notes"]
    )
    return answer


def changes(answer):
    return [(c["before"], c["after"], (c["from"], c["to"]), c["blame"]) for c in answer["changes"]]


def test_one_boundary_among_41_keras_releases_costs_8_at_most():
    answer = bisect("tile_loses_static_shape", "static shape lost", "keras>=3,<=3.16", "-j", "1")

    assert changes(answer) == [("3.12.4", "3.13.0", FIXED, ["keras"])]
    assert len(answer["cells"]) <= 8
    assert len(answer["cells"]) + len(answer["not_run"]) == 41


def test_a_warning_that_came_and_went():
    answer = bisect(*STRUCTURE, "keras>=3,<=3.16", "--backend", "jax")

    assert changes(answer) == [
        ("3.5.0", "3.6.0", BROKE, ["keras"]),
        ("3.9.2", "3.10.0", FIXED, ["keras"]),
    ]


def test_nightlies_narrow_a_keras_boundary():
    answer = bisect(*STRUCTURE, "keras>=3.5,<=3.6", "--backend", "jax", "--nightlies")

    nightlies = answer["changes"][0]["nightlies"]
    print(nightlies)
    assert (nightlies["from"], nightlies["to"]) == BROKE
    assert "2024-08-12" < nightlies["released_before"] <= nightlies["released_after"] < "2024-10-05"


def test_a_bug_in_one_release_of_41():
    answer = bisect("metrics_wrong_head", "MAE is not zero", "keras>=3,<=3.16", "--backend", "jax")

    assert changes(answer) == [
        ("3.13.2", "3.14.0", BROKE, ["keras"]),
        ("3.14.0", "3.14.1", FIXED, ["keras"]),
    ]


def test_a_wrong_value_that_was_fixed():
    answer = bisect("tversky_swapped", "loss: 0.0", "keras>=3.6,<=3.16", "--backend", "jax")

    assert changes(answer) == [("3.15.1", "3.16.0", FIXED, ["keras"])]


def test_a_log_line_of_tensorflows():
    answer = bisect(
        "dataset_end_of_sequence_log", "Local rendezvous is aborting", "tensorflow>=2.15.1,<=2.22"
    )

    assert changes(answer) == [
        ("2.15.1", "2.16.1", BROKE, ["tensorflow"]),
        ("2.20.0", "2.21.0", FIXED, ["tensorflow"]),
    ]


def test_a_leak_that_came_with_keras_3_and_stayed():
    answer = bisect("eager_call_keeps_activations", "all kept alive", "keras>=2.15,<=3.16")

    assert changes(answer) == [("2.15.0", "3.0.0", BROKE, ["keras"])]


def test_an_abort_is_blamed_on_tensorflow():
    answer = bisect("tflite_convert_abort", "LLVM ERROR", "tensorflow>=2.15.1,<=2.17.0")

    assert [change[:3] for change in changes(answer)] == [
        ("2.15.1", "2.16.1", BROKE),
        ("2.16.2", "2.17.0", FIXED),
    ]
    assert answer["changes"][1]["blame"] == ["tensorflow"]


def test_a_file_from_one_release_does_not_load_in_two_others():
    steps = ("--write", "save m.keras", "--read", "load m.keras", "--writer", "keras==3.6.0")
    answer = bisect(
        "custom_loss_cross_version_load",
        "Could not locate function",
        *("keras>=3.6,<=3.9.0", "--backend", "jax", *steps),
    )

    assert changes(answer) == [
        ("3.6.0", "3.7.0", BROKE, ["keras"]),
        ("3.8.0", "3.9.0", FIXED, ["keras"]),
    ]


def test_an_upgrade_is_solved_from_two_freezes():
    freezes = ("--good", "save_fails/good.txt", "--bad", "save_fails/bad.txt")
    answer = bisect("save_fails/save_fails", "NoneType copy mode not allowed", *freezes)

    assert changes(answer) == [("3.15.1", "3.16.0", BROKE, ["keras"])]
    assert "only with NumPy 1.x" in answer["changes"][0]["explanation"]
    assert answer["changes"][0]["repair"] == ["keras!=3.16.0"]
