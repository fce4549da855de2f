"""A thousand small tests of Keras. Ten fail on the releases that have no `keras.ops.rot90`."""

import keras
import numpy as np
import pytest


@pytest.mark.parametrize("width", range(1, 991))
def test_softmax(width):
    shares = keras.layers.Softmax()(np.ones((2, width), "float32"))
    assert np.allclose(shares, 1 / width)


@pytest.mark.parametrize("turns", range(10))
def test_rotation(turns):
    assert keras.ops.rot90(np.eye(3), turns).shape == (3, 3)
