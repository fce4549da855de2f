"""How scripts for the frameworks are commonly written, for code that reads one."""

import re

# By the name that they define. Pasted code often leaves these out.
CUSTOMARY_IMPORTS = {
    "os": "import os",
    "np": "import numpy as np",
    "tf": "import tensorflow as tf",
    "jax": "import jax",
    "jnp": "import jax.numpy as jnp",
    "torch": "import torch",
    "keras": "import keras",
}

# This import reads the variable that chooses a backend, so it must come after a line that sets it.
BACKEND_READING_IMPORT = CUSTOMARY_IMPORTS["keras"]

# Without arguments, these only wrap a function. Nothing is traced or compiled until it is called.
DEFERRING_DECORATORS = ("tf.function", "tensorflow.function", "jax.jit")

# In training code these names are no tests: they are the steps that evaluate a model.
EVALUATION_STEPS = ("test_step", "test_on_batch", "test_function", "test_loop")

# A call that reads a file, with the file's name as its group.
FILE_READ = re.compile(
    r"""(?:read_csv|load_model|load_weights|load_img|from_directory|np\.load|\bopen)\(r?["']"""
    r"""([^"'\n]+)["'](?!, *["'][wa])"""
)

# Words in a script or a report that tie it to a GPU.
GPU_MENTION = re.compile(r"\b(?:CUDA|cuDNN|NVIDIA|Jetson)\b|MirroredStrategy|\.cuda\(")

# A TensorFlow checkpoint is named by the common start of its files. One of them ends like this.
CHECKPOINT_INDEX = ".index"
