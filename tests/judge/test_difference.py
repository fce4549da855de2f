"""Verdicts on cells with a reference or a writer, and on a NaN loss."""

import io
import math
from dataclasses import replace

import numpy as np
import pytest

from harness.judge.verdict import judge_attempt
from harness.plan.cell import Cell
from harness.run.observation import Ending, GpuFacts, Observation, Seen
from harness.spec.environment import from_argument
from harness.spec.script import load_repro


def cell_with(tmp_path, table, code="pass"):
    path = tmp_path / "bug.py"
    path.write_text(f"# /// script\n# [tool.repro]\n# {table}\n# ///\n{code}\n")
    return Cell(load_repro(path), "default", from_argument("keras"), "jax", "cpu")


def step(values=None, stdout="", stderr="", status=0, save=np.save, name="out.npy"):
    file = io.BytesIO()
    save(file, np.array(values))
    return Observation(
        ending=Ending(how="exit", status=status),
        seen=Seen(python="3.11.9"),
        stdout=stdout.encode(),
        stderr=stderr.encode(),
        files={} if values is None else {name: file.getvalue()},
    )


def packed(values):
    return step(values, save=np.savez_compressed, name="out.npz")


@pytest.mark.parametrize(
    ("reference", "own", "verdict", "largest"),
    [
        (step([1.0, math.nan, math.inf]), step([1.0, math.nan, math.inf]), "clean", 0),
        (step([1.0]), step([1.00001]), "clean", 1e-5),
        (step([1.0]), step([math.nan]), "reproduced", math.inf),
        (step([1.0, 1.0]), step([[1.0, 1.0]]), "reproduced", math.inf),
        (step(np.uint8([3])), step(np.uint8([1])), "reproduced", 2),
        (packed([1, 2]), packed([1, 5]), "reproduced", 3),
        (step(stdout="METRIC loss=1"), step(stdout="METRIC loss=2"), "reproduced", 1),
        (step([1], "METRIC fit_seconds=1"), step([1], "METRIC fit_seconds=9"), "clean", 0),
        (step([1], status=1), step([2]), "failed", None),
        (step([1]), step([2], status=1), "failed", None),
        (step([1]), step(), "failed", None),
        (step(), step([1]), "failed", None),
        (step(), step(), "failed", None),
        (step([{}]), step([{}]), "failed", None),
        (packed(np.zeros(9_000_000)), packed([0]), "failed", None),
    ],
)
def test_answers_differ_only_when_both_sides_gave_them(tmp_path, reference, own, verdict, largest):
    cell = cell_with(tmp_path, 'reference = { backend = "tensorflow" }')
    judgement = judge_attempt(cell, (reference, own))
    assert judgement.verdict == verdict
    assert judgement.metrics.get("largest_difference") == pytest.approx(largest)


def test_only_what_is_named_is_compared(tmp_path):
    attempt = (step([1], "METRIC loss=1"), step([2], "METRIC loss=1"))
    for name, verdict in (("loss", "clean"), ("out", "reproduced"), ("lost", "failed")):
        cell = cell_with(tmp_path, f'reference = {{ backend = "torch" }}\n# compare = "{name}"')
        assert judge_attempt(cell, attempt).verdict == verdict


@pytest.mark.parametrize(
    ("table", "verdict"),
    [
        # Saving a file need not use the GPU.
        ('steps = { write = "save", read = "load" }', "clean"),
        ('reference = { backend = "tensorflow" }', "unavailable"),
    ],
)
def test_a_writer_may_leave_the_gpu_idle_and_a_reference_may_not(tmp_path, table, verdict):
    cell = replace(cell_with(tmp_path, table), device="gpu")
    gpu = GpuFacts(model="Made-up T4", driver="550", count=1, cuda="", cudnn="")
    busy = step([1.0]).replace(gpu=gpu, written=("out.npy",))
    idle = busy.replace(seen=busy.seen.replace(idle_gpu=True))

    assert judge_attempt(cell, (busy, busy)).verdict == "clean"
    assert judge_attempt(cell, (idle, busy)).verdict == verdict


def test_a_cell_without_a_writer_writes_wherever_it_is_moved(tmp_path):
    cell = cell_with(tmp_path, 'steps = { write = "save", read = "load" }')
    moved = replace(cell, environment=from_argument("keras==3.6.0"))
    assert moved.id == "bug/default/keras-3.6.0/jax/cpu/from:keras-3.6.0"


@pytest.mark.parametrize(
    ("log", "verdict"),
    [
        ("4/4 [======] - 0s 2ms/step - loss: nan - mae: 1.0", "reproduced"),
        ("4/4 - 0s - loss: 0.5 - val_loss: inf - 20ms/epoch", "reproduced"),
        ("\x1b[1m4/4\x1b[0m ━━━━ \x1b[1m0s\x1b[0m 2ms/step - loss: -inf\b\b\r", "reproduced"),
        ("METRIC final_loss_value=NaN", "reproduced"),
        ("4/4 - 0s - loss: 0.5 - mae: nan\nval_loss improved from inf to 0.5", "clean"),
        ("METRIC loss=1\nstep - loss: info follows", "clean"),
        ('METRIC loss=1\n<work>/bug.py:5: UserWarning: x\n  warn(" - loss: nan")', "clean"),
        ("trained in silence", "failed"),
    ],
)
def test_a_nan_loss_is_read_from_progress_lines_and_metrics(tmp_path, log, verdict):
    cell = cell_with(tmp_path, "symptom = { nan-loss = true }", 'warn(" - loss: nan")')
    assert judge_attempt(cell, (step(stderr=log),)).verdict == verdict
