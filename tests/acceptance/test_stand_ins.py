"""Scripts with stand-ins, run on real releases with no network."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.intake.readings.reading import Reading
from harness.intake.stand_ins.apply import with_stand_ins

pytestmark = pytest.mark.acceptance

OUT = Path(os.environ.get("REPRO_MATRIX_ACCEPTANCE_OUT", ".nox/acceptance-reports")).absolute()

WITH_TENSORFLOW = """\
import tensorflow as tf
import tensorflow_datasets as tfds
import matplotlib.pyplot as plt

splits = ["train[:1%]", tfds.Split.TEST]
(train, test), info = tfds.load("mnist", split=splits, as_supervised=True, with_info=True)
assert sum(1 for _ in train) == 600 and info.splits["test"].num_examples == 10000
x, y = tfds.as_numpy(
    tfds.load("cifar100", split="train[-10:]+test[:5]", batch_size=-1, as_supervised=True)
)
assert (x.shape, x.dtype, x.max(), y.dtype) == ((15, 32, 32, 3), "uint8", 255, "int64")
photos = tfds.load("tf_flowers")["train"]
assert photos.element_spec["image"].shape.as_list() == [None, None, 3]
assert next(iter(tfds.load("imdb_reviews", split="test", batch_size=2)))["text"].shape == [2]

model = tf.keras.Sequential(
    [tf.keras.layers.Flatten(), tf.keras.layers.Dense(info.features["label"].num_classes)]
)
model.compile("sgd", tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
history = model.fit(train.map(lambda x, y: (x / 255, y)).batch(100), verbose=0)
figure, (left, right) = plt.subplots(1, 2)
left.plot(history.history["loss"])
tf.keras.utils.plot_model(model)
model.save("/content/drive/My Drive/m.h5")
"""

ON_JAX = """\
import os
os.environ["KERAS_BACKEND"] = "jax"
import keras
from keras.applications import MobileNet
from keras.datasets import cifar10, imdb

(texts, _), (more, _) = imdb.load_data(num_words=100)
assert len(more) == 25000 and keras.utils.pad_sequences(texts, 50).shape == (25000, 50)
(x, y), _ = cifar10.load_data()
assert (x.shape, y.shape, y.dtype) == ((50000, 32, 32, 3), (50000, 1), "uint8")
model = MobileNet(alpha=0.25, include_top=False, input_shape=(32, 32, 3))
one, other = model.predict(x[:2] / 127.5 - 1, verbose=0)
assert abs(one - other).max() > 0.01, "the output hardly depends on the input"
"""


@pytest.mark.parametrize(
    ("code", "flags"),
    [
        (WITH_TENSORFLOW, ["--env", "tensorflow==2.1.0"]),
        (WITH_TENSORFLOW, ["--env", "tensorflow==2.22.1"]),
        (ON_JAX, ["--env", "keras==3.6.0", "--backend", "jax"]),
    ],
    ids=["old", "new", "jax"],
)
def test_a_script_that_downloads_and_plots_runs_to_its_end(code, flags, tmp_path):
    (tmp_path / "offline.py").write_text(with_stand_ins(Reading(code)).code)
    command = [sys.executable, "-m", "harness", "run", "offline.py", *flags]
    command += ["--json", "--out", OUT / "stand-ins"]
    done = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=False)
    (cell,) = json.loads(done.stdout)["cells"]

    assert cell["verdict"] == "clean", cell["reason"]
