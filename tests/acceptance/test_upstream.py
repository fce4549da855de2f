"""From a pasted issue to a report that a maintainer can run, with no edit by hand."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.drafts import blocks, follow

pytestmark = pytest.mark.acceptance

SYMPTOM = "Skipping variable loading for optimizer"
THREAD = """\
# The optimizer starts from zero after loading a model that calls tf.where

Seen with Python 3.11, TensorFlow 2.17.0 and Keras 3.6.0.

```python
import keras
import numpy as np
import tensorflow as tf


@keras.saving.register_keras_serializable()
class Gated(keras.Model):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.head = keras.layers.Dense(1)

    def call(self, batch):
        return self.head(tf.where(batch["keep"], batch["values"], 0.0))


values = np.random.rand(16, 4).astype("float32")
batch = {"values": values, "keep": values > 0.5}
model = Gated()
model.compile(optimizer="adam", loss="mse")
model.fit(batch, np.zeros((16, 1)), verbose=0)
print("steps before:", int(model.optimizer.iterations))
model.save("gated.keras")
restored = keras.models.load_model("gated.keras")
print("steps after:", int(restored.optimizer.iterations))
```

Loading logs this:

```
UserWarning: Skipping variable loading for optimizer 'adam', because it has 2 variables whereas \
the saved optimizer has 6 variables.
```
"""


def with_python_of(draft):
    """uv may be barred from downloading a Python, and it cannot see through pyenv's shims."""
    minor = re.search(r'requires-python = "==(3\.\d+)', draft)[1]
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    folders = [*map(str, pyenv.glob(f"versions/{minor}.*/bin")), os.environ["PATH"]]
    return {**os.environ, "PATH": os.pathsep.join(folders)}


def verb(folder, *arguments):
    command = [sys.executable, "-m", "harness", *arguments]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)


@pytest.mark.parametrize(
    ("name", "variant", "bad", "other", "symptom"),
    [
        ("retracing_mirrored", "default", "tf-2.1", "tf-2.3", "triggered tf.function retracing"),
        ("retracing_predict", "default", "tf-2.1", "tf-2.3", "triggered tf.function retracing"),
        ("rnn_skipped_optimization", "default", "tf-2.0", "tf-2.1", "signatures do not match"),
        ("where_breaks_loading", "default", "keras-3.6", "keras-2.15", SYMPTOM),
        ("xla_determinism", "forced_xla", "keras-3.6", "keras-3.7", "have a deterministic XLA"),
    ],
)
def test_a_threads_draft_is_short_and_shows_the_bug_under_uv(
    tmp_path, name, variant, bad, other, symptom
):
    verb(tmp_path, "run", name, "--variant", variant, "--env", bad, "--env", other)
    draft = verb(tmp_path, "draft", name).stdout
    script = blocks(draft)["python"]
    # An old Python comes from pyenv here, in place of the draft's conda.
    without_conda = re.sub(r"conda create .*\n|--python \./old-python\S+ ", "", draft)
    done = follow(without_conda, f"{name}.py", tmp_path / "theirs", with_python_of(draft))

    assert script.count("\n") < 60
    assert not re.search("argparse|METRIC|repro-matrix|tool.repro", draft)
    assert symptom in blocks(draft)["text"]
    assert symptom in done.stdout + done.stderr


def test_a_pasted_issue_becomes_a_report_whose_command_shows_the_bug(tmp_path):
    thread = tmp_path / "thread.txt"
    if given := os.environ.get("REPRO_MATRIX_THREAD"):
        shutil.copy(given, thread)
    else:
        thread.write_text(THREAD)
    verb(tmp_path, "new", thread.name, "-o", "pasted.py")
    verb(tmp_path, "run", "pasted.py")
    verb(tmp_path, "shrink", "pasted.py", "-o", "small.py", "--budget", "45")
    draft = verb(tmp_path, "draft", "small.py").stdout
    print(draft)
    done = follow(draft, "small.py", tmp_path / "theirs", with_python_of(draft))

    assert SYMPTOM in blocks(draft)["text"]
    assert "tf.where" in blocks(draft)["python"]
    assert "tool.repro" not in draft
    assert SYMPTOM in done.stderr
