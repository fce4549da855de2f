# An eager call through a 60-layer chain needs only a couple of 16 MB
# activations at a time, but peak memory grows with the depth.
import resource

import keras
import numpy as np


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


x_in = keras.Input((4096,))
h = x_in
for _ in range(60):
    h = keras.layers.Activation("tanh")(h)
model = keras.Model(x_in, h)

batch = np.ones((1024, 4096), "float32")
model(batch[:1])
before = peak_mb()
np.asarray(model(batch))
grown = peak_mb() - before
print(f"peak memory grew by {grown:.0f} MB")
assert grown < 480, "intermediate activations are all kept alive"
