# /// script
# dependencies = ["tensorflow"]
#
# [tool.repro]
# title = "Training a GRU or LSTM logs that an optimization was skipped"
# upstream = "https://github.com/tensorflow/tensorflow/issues/30263"
# applies = { backends = ["tensorflow"] }
# symptom = { output = "Skipping optimization due to error while loading.*signatures do not match" }
# units = { step_ms = "ms", growth_mb = "MB" }
#
# [tool.repro.variants.default]
# about = "A text classifier with a bidirectional GRU, trained with SGD."
#
# [tool.repro.variants.lstm]
# about = "An LSTM in place of the GRU."
# args = ["--layer", "LSTM"]
# applies = { releases = ["tensorflow<2.2"] }
#
# [tool.repro.variants.adam]
# about = "Adam and cross-entropy in place of SGD and squared error."
# args = ["--adam"]
# applies = { releases = ["tensorflow==2.0.*"] }
#
# [tool.repro.variants.verbose]
# about = "Turns on the optimizer's debug log, where later releases put the message."
# env = { TF_CPP_VMODULE = "implementation_selector=2" }
# applies = { releases = ["tensorflow>=2.1"] }
#
# [tool.repro.variants.v2]
# about = "TensorFlow 1 with the behaviour and layers of TensorFlow 2."
# args = ["--v2"]
# applies = { releases = ["tensorflow<2"] }
#
# [tool.repro.variants.v2_verbose]
# about = "The same, with the optimizer's debug log."
# args = ["--v2"]
# env = { TF_CPP_VMODULE = "implementation_selector=2" }
# applies = { releases = ["tensorflow<2"] }
#
# [tool.repro.variants.sigmoid]
# about = "sigmoid in place of tanh, which rules out the cuDNN kernel."
# args = ["--v2", "--activation", "sigmoid"]
# role = "workaround"
# applies = { releases = ["tensorflow<2.2"] }
#
# [tool.repro.variants.graph_mode]
# about = "Eager execution off."
# args = ["--graph-mode"]
# role = "workaround"
# applies = { releases = ["tensorflow==2.0.*"] }
#
# [tool.repro.variants.quiet]
# about = "Hides all of TensorFlow's C++ warnings, this one among them."
# env = { TF_CPP_MIN_LOG_LEVEL = "2" }
# role = "control"
# applies = { releases = ["tensorflow==2.0.*"] }
#
# [tool.repro.variants.no_selector]
# about = "Turns off the graph rewrite that logs the message, to compare the loss."
# args = ["--no-selector"]
# role = "control"
# applies = { releases = ["tensorflow==2.0.*"] }
#
# [tool.repro.variants.long_run]
# about = "Watches memory and the constant folding error over 60 eager steps of one shape."
# args = ["--v2", "--watch", "--steps", "30"]
# applies = { releases = ["tensorflow<2.1"] }
#
# [tool.repro.variants.new_lengths]
# about = "Watches both while each batch has a new length, as padded reviews mostly do."
# args = ["--v2", "--watch", "--steps", "5", "--new-lengths"]
# applies = { releases = ["tensorflow<2.1"] }
#
# [[tool.repro.claims]]
# says = "2.0.0b1 logs it on Windows"
# on = { releases = ["tensorflow==2.0.0b1"], platform = "windows" }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "2.0.0b1 logs it on a CPU"
# on = { releases = ["tensorflow==2.0.0b1"], device = "cpu" }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "2.0.0b1 and 2.0.0rc0 log it on a GPU"
# on = { releases = ["tensorflow==2.0.0b1", "tensorflow==2.0.0rc0"], device = "gpu" }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "Neither an LSTM nor another optimizer helps"
# on = { variant = ["lstm", "adam"], releases = ["tensorflow==2.0.*"] }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "1.14 does not log it"
# on = { variant = ["default", "v2"], releases = ["tensorflow==1.14.0"] }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "sigmoid in place of tanh ends it"
# on = { variant = "sigmoid", releases = ["tensorflow==2.0.*"] }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "An installation with eager execution off does not log it"
# on = { variant = "graph_mode" }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "The change that silences it missed 2.0"
# on = { releases = ["tensorflow>=2.0.0,<2.1"] }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "1.15 has that change"
# on = { variant = "v2", releases = ["tensorflow==1.15.*"] }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "2.1 has that change"
# on = { releases = ["tensorflow==2.1.*"] }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "The change only suppresses the message"
# on.variant = ["verbose", "v2_verbose"]
# on.releases = ["tensorflow==1.15.*", "tensorflow==2.1.*"]
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "It can be ignored: the result is the same with and without the rewrite"
# on = { releases = ["tensorflow==2.0.*"] }
# versus = { variant = "no_selector" }
# metric = "abs(loss - versus.loss) < 0.00001"
#
# [[tool.repro.claims]]
# says = "The model learns in spite of the message"
# on = { variant = "adam" }
# expect = "reproduced"
# metric = "accuracy > 0.7"
#
# [[tool.repro.claims]]
# says = "Adam converges where SGD does not"
# on = { variant = "adam" }
# versus = { variant = "default" }
# metric = "accuracy > versus.accuracy + 0.1"
#
# [[tool.repro.claims]]
# says = "With sigmoid, 'Unsupported type: 21' appears in its place"
# on = { variant = "sigmoid", releases = ["tensorflow==2.0.0b1"], device = "gpu" }
# output = "Unsupported type: 21"
#
# [[tool.repro.claims]]
# says = "sigmoid loses the cuDNN kernel, and trains about half as fast on a GPU"
# on = { variant = "sigmoid", releases = ["tensorflow==2.0.*"], device = "gpu" }
# versus = { variant = "default" }
# metric = "step_ms > 1.3 * versus.step_ms"
#
# [[tool.repro.claims]]
# says = "sigmoid changes neither the speed nor the accuracy by much"
# on = { variant = "sigmoid", releases = ["tensorflow==2.0.0b1"] }
# versus = { variant = "default" }
# metric = "0.5 < step_ms / versus.step_ms < 2 and abs(accuracy - versus.accuracy) < 0.2"
#
# [[tool.repro.claims]]
# says = "With eager execution on, 1.14 logs a constant folding error at each step of a new length"
# on = { variant = "new_lengths", releases = ["tensorflow==1.14.0"] }
# metric = "folding_errors >= steps"
#
# [[tool.repro.claims]]
# says = "It does so whatever the setup, so also when every batch has one length"
# on = { variant = "long_run", releases = ["tensorflow==1.14.0"] }
# metric = "folding_errors >= steps"
#
# [[tool.repro.claims]]
# says = "With eager execution on, 2.0.0b1 logs that error at each step"
# on = { variant = "new_lengths", releases = ["tensorflow==2.0.0b1"] }
# metric = "folding_errors >= steps"
#
# [[tool.repro.claims]]
# says = "With eager execution on, memory grows at each step on 1.14"
# on = { variant = "new_lengths", releases = ["tensorflow==1.14.0"] }
# metric = "growth_mb > 4 * steps"
#
# [[tool.repro.claims]]
# says = "With eager execution on, memory grows by about 20 MB a step on 2.0.0b1"
# on = { variant = "new_lengths", releases = ["tensorflow==2.0.0b1"] }
# metric = "growth_mb > 4 * steps"
#
# [[tool.repro.claims]]
# says = "With eager execution on, a GPU is 20 to 25 times slower than a CPU"
# on = { releases = ["tensorflow==2.0.0b1"], device = "gpu" }
# versus = { device = "cpu" }
# metric = "step_ms > 10 * versus.step_ms"
#
# [[tool.repro.claims]]
# says = "With eager execution off, a GPU saves about 40% of the time"
# on = { variant = "graph_mode", releases = ["tensorflow==2.0.0b1"], device = "gpu" }
# versus = { device = "cpu" }
# metric = "step_ms < 0.8 * versus.step_ms"
#
# [[tool.repro.claims]]
# says = "On 1.14 a GPU is about as fast as a CPU"
# on = { releases = ["tensorflow==1.14.0"], device = "gpu" }
# versus = { device = "cpu" }
# metric = "0.5 < step_ms / versus.step_ms < 2"
#
# [[tool.repro.claims]]
# says = "1.14 does not take the test set as validation_data"
# untestable = "No error was posted, and the set is a download."
#
# [[tool.repro.claims]]
# says = "tf.function speeds up a custom layer on its own, but not inside a model"
# untestable = "The layer was not posted."
# ///
"""Train a recurrent text classifier. Look for the warning in stderr."""

import argparse
import contextlib
import itertools
import os
import statistics
import sys
import tempfile
import time

import numpy as np
import tensorflow as tf

VOCABULARY, BATCH, EPOCHS = 8185, 64, 2

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--layer", choices=["GRU", "LSTM"], default="GRU")
parser.add_argument("--activation", default="tanh")
parser.add_argument("--adam", action="store_true")
parser.add_argument("--v2", action="store_true", help="make TensorFlow 1 behave like 2")
parser.add_argument("--graph-mode", action="store_true")
parser.add_argument("--no-selector", action="store_true")
parser.add_argument("--steps", type=int, default=10, help="steps in an epoch")
parser.add_argument("--new-lengths", action="store_true", help="make each batch a word longer")
parser.add_argument("--watch", action="store_true", help="measure memory and count errors (Unix)")
args = parser.parse_args()

keras = tf.keras
recurrent = getattr(keras.layers, args.layer)
if args.v2 and tf.__version__.startswith("1."):
    tf.compat.v1.enable_v2_behavior()
    from tensorflow.python.keras.layers import recurrent_v2

    recurrent = getattr(recurrent_v2, args.layer)
if args.graph_mode:
    tf.compat.v1.disable_eager_execution()
if args.no_selector:
    tf.config.optimizer.set_experimental_options({"implementation_selector": False})


def batches():
    """Short reviews whose words give their label away."""
    rng = np.random.RandomState(0)
    for length in itertools.count(12, 1 if args.new_lengths else 0):
        labels = rng.randint(2, size=(BATCH, 1))
        yield rng.randint(1, 20, size=(BATCH, length)) + 20 * labels, labels


def peak_mb():
    import resource  # Windows has none, and needs it only for --watch.

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


@contextlib.contextmanager
def count_folding_errors():
    """C++ writes them straight to file descriptor 2, so borrow that and pass its text on."""
    stderr = os.dup(2)
    with tempfile.TemporaryFile("w+") as log:
        os.dup2(log.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            log.seek(0)
            text = log.read()
            sys.stderr.write(text)
    print("METRIC folding_errors=%d" % text.count("Unsupported type: 21"))


class Steps(keras.callbacks.Callback):
    def __init__(self):
        super().__init__()
        self.seconds, self.peaks = [], []

    def on_train_batch_begin(self, batch, logs=None):
        self.start = time.perf_counter()

    def on_train_batch_end(self, batch, logs=None):
        self.seconds.append(time.perf_counter() - self.start)
        if args.watch:
            self.peaks.append(peak_mb())


tf.compat.v1.set_random_seed(0)
if hasattr(keras.utils, "set_random_seed"):
    keras.utils.set_random_seed(0)
dataset = tf.data.Dataset.from_generator(batches, (tf.int32, tf.float32), ([None, None], [None, 1]))
model = keras.Sequential(
    [
        keras.layers.Embedding(VOCABULARY, 64),
        keras.layers.Bidirectional(recurrent(64, activation=args.activation)),
        keras.layers.Dense(64, activation="relu"),
        keras.layers.Dense(1, activation="sigmoid"),
    ]
)
optimizer, loss = ("adam", "binary_crossentropy") if args.adam else ("sgd", "mse")
model.compile(optimizer, loss, metrics=["accuracy"])

steps = Steps()
with count_folding_errors() if args.watch else contextlib.ExitStack():
    history = model.fit(
        dataset, epochs=EPOCHS, steps_per_epoch=args.steps, callbacks=[steps], verbose=2
    ).history

print("METRIC steps=%d" % len(steps.seconds))
print("METRIC step_ms=%.2f" % (1000 * statistics.median(steps.seconds)))
print("METRIC loss=%.6f" % history["loss"][-1])
print("METRIC accuracy=%.4f" % history.get("accuracy", history.get("acc"))[-1])
if args.watch:
    # The first step builds the graph, which takes memory once.
    print("METRIC growth_mb=%.1f" % (steps.peaks[-1] - steps.peaks[0]))
