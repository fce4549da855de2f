# Tiling inside a layer should keep the known dimensions.
import keras


class Triple(keras.layers.Layer):
    def call(self, x):
        return keras.ops.tile(x, [1, 3, 1])


shape = tuple(Triple()(keras.Input((2, 5))).shape)
assert shape == (None, 6, 5), f"static shape lost: {shape}"
