"""Real bugs, each buried in unrelated model code, shrink back to their own length."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.acceptance

CASES = Path(__file__).parent / "cases"
BUDGET_SECONDS = os.environ.get("REPRO_MATRIX_SHRINK_BUDGET", "300")
JAX = ("--backend", "jax")
STEPS = ("--write", "save m.keras", "--read", "load m.keras", "--writer", "keras==3.6.0")
FREEZES = (CASES / "save_fails/bad.txt", CASES / "save_fails/good.txt")

# It uses the names that the cases use, as a real script would.
FILLER = """\
x = np.random.rand(8, {n} + 3).astype("float32")
inputs = keras.Input(({n} + 3,))
h = keras.layers.Dense(16, activation="relu")(inputs)
h = keras.layers.Dropout(0.1)(h)
h = keras.layers.LayerNormalization()(h)
model = keras.Model(inputs, keras.layers.Dense(2)(h), name="side_{n}")
model.compile(optimizer="sgd", loss="mse")
def describe_{n}(net):
    return [layer.name for layer in net.layers]
print(describe_{n}(model), model.count_params(), x.shape)
"""


def padded(source):
    """Half of the filler before the case's code, and half after."""
    lines = source.splitlines()
    start = 1 + max(n for n, line in enumerate(lines) if line.startswith("import "))
    filler = [FILLER.format(n=n) for n in range(-(-(99 - len(lines)) // FILLER.count("\n")))]
    half = len(filler) // 2
    parts = [*lines[:start], "import numpy as np", *filler[:half], *lines[start:], *filler[half:]]
    return "".join(part.removesuffix("\n") + "\n" for part in parts)


@pytest.mark.parametrize(
    ("name", "symptom", "bad", "good", "more"),
    [
        ("metrics_wrong_head", "MAE is not zero", "keras==3.14.0", "keras==3.14.1", JAX),
        ("tile_loses_static_shape", "static shape lost", "keras==3.12.4", "keras==3.13.0", ()),
        ("eager_call_keeps_activations", "all kept alive", "keras==3.0.0", "keras==2.15.0", ()),
        ("save_fails/save_fails", "NoneType copy mode not allowed", *FREEZES, ()),
        (
            "custom_loss_cross_version_load",
            "Could not locate function",
            *("keras==3.7.0", "keras==3.9.0", (*JAX, *STEPS)),
        ),
    ],
    ids=["metrics", "tile", "eager", "save", "custom_loss"],
)
def test_a_padded_case_shrinks_to_its_own_length(tmp_path, name, symptom, bad, good, more):
    source = (CASES / f"{name}.py").read_text()
    (tmp_path / "padded.py").write_text(padded(source))
    command = [sys.executable, "-m", "harness", "shrink", "padded.py", "-o", "small.py", "--json"]
    command += ["--symptom", symptom, "--env", bad, "--good", good, "--budget", BUDGET_SECONDS]

    done = subprocess.run([*command, *more], cwd=tmp_path, stdout=subprocess.PIPE, check=True)

    answer, small = json.loads(done.stdout), (tmp_path / "small.py").read_text()
    print(name, {key: value for key, value in answer.items() if key != "cells"}, small, sep="\n")
    assert answer["lines_before"] >= 100
    assert len(small.splitlines()) <= len(source.splitlines())
    assert ("ru_maxrss / 1024" in small) == ("ru_maxrss" in source), "the unit has changed"
    assert [cell["verdict"] for cell in answer["cells"]] == ["reproduced", "clean"]
