"""Real releases, from the user's own index and into the user's own caches."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.real

# Far above a first download. It only keeps a hang from stalling the whole suite.
PATIENCE_SECONDS = 900


def run(folder, repro, environment, *variants):
    """The cells, by variant."""
    command = [sys.executable, "-m", "harness", "run", repro, "--env", environment, "--json"]
    command += [f"--variant={variant}" for variant in variants]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return {cell["variant"]: cell for cell in json.loads(done.stdout)["cells"]}


def outcome(cell):
    return cell["verdict"], cell["reason"]


def iterations(cell):
    return cell["metrics"]["iterations_saved"], cell["metrics"]["iterations_loaded"]


def test_tensorflow_of_2019_skips_the_optimization_unless_the_activation_is_sigmoid(tmp_path):
    cells = run(tmp_path, "rnn_skipped_optimization", "tensorflow==2.0.0", "default", "sigmoid")
    assert outcome(cells["default"]) == ("reproduced", "")
    assert outcome(cells["sigmoid"]) == ("clean", "")
    assert cells["default"]["loaded"]["tensorflow"] == "2.0.0"
    assert cells["default"]["python"].startswith("3.7")


def test_keras_3_6_loses_the_optimizer_on_load_unless_it_uses_keras_ops(tmp_path):
    environment = "keras==3.6.0 tensorflow==2.17.0"
    cells = run(tmp_path, "where_breaks_loading", environment, "default", "keras_ops")
    assert outcome(cells["default"]) == ("reproduced", "")
    assert iterations(cells["default"]) == (8, 0)
    assert outcome(cells["keras_ops"]) == ("clean", "")
    assert iterations(cells["keras_ops"]) == (8, 8)
    assert cells["default"]["loaded"]["keras"] == "3.6.0"
    assert cells["default"]["loaded"]["tensorflow"] == "2.17.0"


DRAWS = """
# /// script
# [tool.repro.variants]
# again = { args = ["again"] }
# ///
import random
import numpy as np
import tensorflow as tf

weights = tf.keras.initializers.RandomUniform(0, 1)([4])
draws = [random.random(), np.random.rand(4), tf.random.uniform([4]), weights]
for number, values in enumerate(draws):
    print("METRIC draw_%d=%r" % (number, float(np.sum(values))))
"""


@pytest.mark.parametrize("environment", ["tensorflow==2.0.0", "keras==3.6.0 tensorflow==2.17.0"])
def test_forks_of_a_real_framework_draw_different_numbers(tmp_path, environment):
    (tmp_path / "draws.py").write_text(DRAWS)
    first, second = run(tmp_path, "draws.py", environment).values()
    assert (first["started"], second["started"]) == ("forked", "forked")
    assert len({*first["metrics"].values(), *second["metrics"].values()}) == 8


# Worker threads and processes, a strategy's threads, and finalizers that run as Python exits.
BUSY = """
import numpy as np
import tensorflow as tf

class Batches(tf.keras.utils.Sequence):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return np.ones((2, 3), "float32"), np.ones((2, 1), "float32")

def new_model():
    model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=(3,))])
    model.compile("sgd", "mse")
    return model

class Busy(tf.test.TestCase):
    def test_workers(self):
        for options in ({"workers": 2}, {"workers": 2, "use_multiprocessing": True}):
            if tf.__version__ < "2.16":
                new_model().fit_generator(Batches(), epochs=2, **options)
            else:
                new_model().fit(Batches(**options), epochs=2)

    def test_strategy(self):
        data = tf.data.Dataset.from_tensors(Batches()[0]).repeat(4).prefetch(2)
        with tf.distribute.MirroredStrategy().scope():
            new_model().fit(data, epochs=2)

    def test_expected_error(self):
        with self.assertRaises(tf.errors.OpError):
            tf.function(lambda: tf.py_function(lambda: 1 / 0, [], tf.int32))()

tf.test.main()
"""


@pytest.mark.parametrize("environment", ["tensorflow==2.0.0", "keras==3.6.0 tensorflow==2.17.0"])
def test_the_threads_and_logs_of_a_healthy_tensorflow_are_no_failure(tmp_path, environment):
    (tmp_path / "busy.py").write_text(BUSY)
    assert outcome(run(tmp_path, "busy.py", environment)["default"]) == ("clean", "")
