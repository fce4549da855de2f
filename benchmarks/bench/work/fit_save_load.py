# /// script
# dependencies = ["keras"]
#
# [tool.repro.variants]
# sgd = { args = ["--optimizer", "sgd"] }
# rmsprop = { args = ["--optimizer", "rmsprop"] }
# tanh = { args = ["--activation", "tanh"] }
# wide = { args = ["--units", "64"] }
# eager = { args = ["--eager"] }
# ///
"""Fit a small model, save it, and load it again."""

import argparse

import keras
import numpy as np

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--optimizer", default="adam")
parser.add_argument("--activation", default="relu")
parser.add_argument("--units", type=int, default=16)
parser.add_argument("--eager", action="store_true")
args = parser.parse_args()

x = np.random.rand(64, 8).astype("float32")
hidden = keras.layers.Dense(args.units, activation=args.activation)
model = keras.Sequential([keras.Input((8,)), hidden, keras.layers.Dense(1)])
model.compile(args.optimizer, "mse", run_eagerly=args.eager)
model.fit(x, x[:, :1], verbose=0)
model.save("model.keras")
loaded = keras.models.load_model("model.keras")
assert all(map(np.array_equal, model.get_weights(), loaded.get_weights()))
