# /// script
# dependencies = ["keras", "tensorflow"]
#
# [tool.repro]
# title = "With op determinism on, XLA cannot train a model that has max pooling"
# upstream = "https://github.com/keras-team/keras/pull/20315"
# applies = { backends = ["tensorflow"], releases = ["keras>=2.15"] }
# symptom = { exception = "MaxPool gradient ops do not yet have a deterministic XLA" }
# gpus = 1
#
# [tool.repro.variants.default]
# about = "Determinism on, and jit_compile at its default, which picks XLA only on a GPU."
#
# [tool.repro.variants.forced_xla]
# about = "jit_compile=True, which shows the error on a CPU too."
# args = ["--jit", "on"]
# role = "repro"
# gpus = 0
#
# [tool.repro.variants.no_xla]
# about = "jit_compile=False."
# args = ["--jit", "off"]
# role = "workaround"
#
# [tool.repro.variants.no_determinism]
# about = "jit_compile=True, with determinism off."
# args = ["--jit", "on", "--no-determinism"]
# role = "control"
# gpus = 0
#
# [tool.repro.variants.cpu]
# about = "The default on a CPU. It never picks XLA, so the pull request's test always passes."
# role = "control"
# gpus = 0
# applies = { devices = ["cpu"] }
#
# [tool.repro.variants.compile_only]
# about = "The pull request's test: compile with determinism on, then read jit_compile."
# args = ["--task", "compile"]
# symptom = { metric = "jit_compile == 1" }
#
# [tool.repro.variants.unseeded_op]
# about = "Another error, from the pull request's CI: a random op with no seed."
# args = ["--task", "random", "--no-seed"]
# role = "control"
# gpus = 0
# symptom = { exception = "Random ops require a seed" }
#
# [tool.repro.variants.unseeded_fit]
# about = "That other error again, from fit with no seed."
# args = ["--jit", "off", "--no-seed"]
# role = "control"
# gpus = 0
# symptom = { exception = "Random ops require a seed" }
#
# [[tool.repro.claims]]
# says = "Before the change, the default settings raise the error on a GPU"
# on = { releases = ["keras==3.6.0"], device = "gpu" }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "XLA has no deterministic gradient for max pooling"
# on = { variant = "forced_xla", releases = ["keras==2.15.0", "keras==3.6.0"] }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "It takes determinism: XLA alone trains the model"
# on = { variant = "no_determinism", releases = ["keras==3.6.0"] }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "Keras 2 leaves jit_compile off by default"
# on = { variant = ["default", "cpu"], releases = ["keras==2.15.0"] }
# metric = "jit_compile == 0"
#
# [[tool.repro.claims]]
# says = "Without XLA the model trains on a GPU"
# on = { variant = "no_xla", releases = ["keras==3.6.0"], device = "gpu" }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "After the change, the default settings train on a GPU"
# on = { releases = ["keras>=3.7"], device = "gpu" }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "After the change, determinism turns XLA off"
# on = { variant = "forced_xla", releases = ["keras>=3.7"] }
# expect = "clean"
# metric = "jit_compile == 0"
#
# [[tool.repro.claims]]
# says = "The new test passes: jit_compile is off after compile"
# on = { variant = "compile_only", releases = ["keras>=3.7"], device = "gpu" }
# expect = "clean"
#
# [[tool.repro.claims]]
# says = "With determinism on, a random op needs a seed"
# on = { variant = "unseeded_op" }
# expect = "reproduced"
#
# [[tool.repro.claims]]
# says = "The new test ran on jax and numpy because its skip marker lacked an @"
# untestable = "It is about a draft of Keras's test suite, which is in no release."
# ///
"""Train a model that has max pooling, with TensorFlow's op determinism on."""

import argparse

import keras
import numpy as np
import tensorflow as tf

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--jit", choices=["default", "on", "off"], default="default")
parser.add_argument("--task", choices=["fit", "compile", "random"], default="fit")
parser.add_argument("--no-determinism", action="store_true")
parser.add_argument("--no-seed", action="store_true")
args = parser.parse_args()

if not args.no_seed:
    keras.utils.set_random_seed(0)
if not args.no_determinism:
    tf.config.experimental.enable_op_determinism()


def compiled_model():
    model = keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            keras.layers.Conv2D(4, 3, activation="relu"),
            keras.layers.MaxPooling2D(),
            keras.layers.Flatten(),
            keras.layers.Dense(10, activation="softmax"),
        ]
    )
    # Keras 2 and 3 spell their default differently, so it is not passed at all.
    options = {} if args.jit == "default" else {"jit_compile": args.jit == "on"}
    model.compile("sgd", "sparse_categorical_crossentropy", **options)
    print("METRIC jit_compile=%d" % bool(model.jit_compile), flush=True)
    return model


if args.task == "random":
    tf.random.normal([1])
elif args.task == "compile":
    compiled_model()
else:
    rng = np.random.RandomState(0)
    x, y = rng.rand(32, 28, 28, 1).astype("float32"), rng.randint(10, size=32)
    history = compiled_model().fit(x, y, batch_size=16, verbose=2)
    print("METRIC loss=%.6f" % history.history["loss"][-1])
