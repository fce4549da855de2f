"""Keras 3.12.4 loses a static shape in `tile`. The rest is there to be cut away."""

import keras
import numpy as np


class Repeat(keras.layers.Layer):
    def __init__(self, times=3, **kwargs):
        super().__init__(**kwargs)
        self.times = times

    def call(self, x):
        return keras.ops.tile(x, [1, self.times, 1])


def block(x, units, rate=0.1):
    x = keras.layers.Dense(units, activation="relu", use_bias=False)(x)
    x = keras.layers.LayerNormalization(epsilon=0.001)(x)
    return keras.layers.Dropout(rate, seed=1)(x)


def describe(model):
    return [(layer.name, layer.count_params()) for layer in model.layers]


keras.utils.set_random_seed(7)
data = np.random.rand(16, 2, 5).astype("float32")
inputs = keras.Input((2, 5), name="features")
hidden = block(inputs, 32)
hidden = block(hidden, 16, rate=0.2)
hidden = keras.layers.Activation("tanh")(hidden)
hidden = keras.layers.Rescaling(0.5, offset=1.0)(hidden)
hidden = keras.layers.Dense(5, kernel_initializer="he_normal")(hidden)
outputs = Repeat(name="repeat")(hidden)
model = keras.Model(inputs, outputs, name="tiler")
model.compile(optimizer="sgd", loss="mse", metrics=["mae"])
print(describe(model), data.mean())
assert outputs.shape[1] is not None, "static shape lost"
