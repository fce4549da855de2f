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

# Packages that went on under another name, by their modules.
RENAMED_MODULES = {"keras_core": "keras"}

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

# The start of a value as it is printed, which may parse as a call.
PRINTED_VALUE = (
    r"(?:tf\.Tensor|(?:Device)?[aA]rray|[tT]ensor|KerasTensor|TensorShape|TensorSpec|dtype"
    r"|torch\.Size|np\.(?:float|u?int|complex|bool_)\d*(?=\([^()]*\)$))\("
)

# What only a framework's own source has.
LIBRARY_SOURCE = re.compile(
    r"(?m)^ *@(?:keras_export|tf_export|keras_core_export|dispatch\.add_dispatch_support)\b"
)
# Where a framework's source is, as prose names it.
SOURCE_PATH = r"(?:keras/src|tensorflow/python|/blob/|site-packages)[\w./-]{0,200}\.py\b"

# A release, backend or device, as in "works on …". The same script fails elsewhere.
PLACE = (
    r"(?:tensorflow|tf|keras|tf[-_.]keras|jax|(?:py)?torch|numpy|cpu|gpu|tpu|colab|nightly"
    r"|linux|windows|mac\w*|backends?|versions?|releases?|v?\d\.[\dx]+)"
)

# Calls that are made for their effect. What they return is nothing, or of no interest.
CALLS_FOR_EFFECT = re.compile(
    r"p?print|display|summary|compile|fit|build|add|adapt|export|show|plot|imshow|mount|close|main"
    r"|exit|seed|append|write|(?:save|assert|set|enable|disable|clear)\w*|load_weights|plot_model"
)

# Calls that are given a place to write, and calls that are given a file to read.
WRITING_CALLS = re.compile(
    r"save\w*|export\w*|to_csv|write_file|write_graph|makedirs|mkdir|ModelCheckpoint|TensorBoard"
    r"|CSVLogger|BackupAndRestore|CheckpointManager|TFRecordWriter|create_file_writer|imwrite"
    r"|write_out"
)
READING_CALLS = re.compile(
    r"load|load_(?:model|weights|img)|loadtxt|genfromtxt|imread|listdir|open|Interpreter|TFSMLayer"
    r"|read_(?:csv|excel|parquet|pickle|json|file)|\w+_from_directory|from_saved_model"
    r"|TFRecordDataset|TextLineDataset"
)

# A call that only makes data.
MAKES_DATA = re.compile(r"rand\w*|normal|uniform|ones|zeros|array|arange|load_data")
# A step of a model's life: the sign of it in a pasted log, and the call that makes it.
STEPS = (
    (re.compile(r"(?m) in (?:fit|train_function)\b|^\W*Epoch 1/\d"), re.compile(r"fit|train")),
    (re.compile(r" in (?:predict|predict_function)\b"), re.compile(r"predict")),
    (re.compile(r" in load_model\b"), re.compile(r"load")),
)

# A statement that prints a version or the devices.
VERSION_QUERY = re.compile(
    r"(?m)^(?=.*(?:__version__|VERSION|list_\w+_devices))(?:print\(.*|[\w.]+)"
)
