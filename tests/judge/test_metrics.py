import math

import pytest
from support.cells import make_cell, make_repro, observed

from harness.judge.metrics import last_values, metrics_in
from harness.judge.verdict import judge_attempt


def test_the_last_value_of_a_metric_counts_and_stdout_wins():
    stdout = "METRIC a=1\n3/3 [==]METRIC a = 2e3\r\nMETRIC loss=nan METRIC word=high\n"
    metrics = metrics_in(stdout, "METRIC a=7\nMETRIC b=-1\n")
    assert math.isnan(metrics.pop("loss"))
    assert metrics == {"a": 2000, "b": -1}


@pytest.mark.parametrize(
    "text",
    [
        "0.5 ms",
        "0.5, and falling",
        "[0.5]",
        "[[ 0.5 ]]",
        "(0.5,)",
        "np.float32(0.5)",
        "array([0.5], dtype=float32)",
        "tensor(0.5000, grad_fn=<MeanBackward0>)",
        "tf.Tensor(0.5, shape=(), dtype=float32)",
        "<tf.Tensor: shape=(), dtype=float32, numpy=0.5>",
        "<tf.Tensor: shape=(1,), dtype=float32, numpy=array([0.5], dtype=float32)>",
    ],
)
def test_one_number_is_read_however_it_is_printed(text):
    assert metrics_in(f"METRIC d=0\nMETRIC d={text}\n", "") == {"d": 0.5}


@pytest.mark.parametrize(
    "text", ["", "None", "[0.5 0.7]", "[[0.5]", "(2, 3)", "1,234", "1, 2", "3.6.0", "50%", "[]"]
)
def test_what_is_not_one_number_never_gives_way_to_an_earlier_value(text):
    log = f"METRIC d=0\nMETRIC d={text}\n7\n"
    assert last_values(log, "METRIC d=1") == {"d": text}
    assert metrics_in(log, "METRIC d=1") == {}


@pytest.mark.parametrize(
    ("last", "verdict"),
    [
        ("np.float32(nan)", "reproduced"),
        ("[inf]", "reproduced"),
        ("[0.2]", "clean"),
        ("?", "failed"),
    ],
)
def test_a_loss_is_read_in_the_same_way(tmp_path, last, verdict):
    cell = make_cell(make_repro(tmp_path, "symptom = { nan-loss = true }"))
    step = observed(0, f"METRIC loss=0.5\nMETRIC loss={last}")
    assert judge_attempt(cell, (step,)).verdict == verdict
