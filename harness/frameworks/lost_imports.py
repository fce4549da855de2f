"""The imports that pasted code leaves out, by the names that they define."""

import re

from harness.frameworks.idioms import CUSTOMARY_IMPORTS

STANDALONE_KERAS = "keras"
# This spelling works on every TensorFlow since 1.4, whichever Keras that brings.
BUNDLED_KERAS = "tensorflow.keras"

_STANDARD_MODULES = (
    "collections contextlib copy functools gc inspect io itertools json logging math pathlib "
    "pickle platform random re shutil subprocess sys tempfile threading time timeit traceback "
    "typing unittest warnings"
)
_MODULES = {
    **{name: f"import {name}" for name in _STANDARD_MODULES.split()},
    **{name: f"import {name}" for name in ("numpy", "scipy", "h5py", "pytest", "psutil")},
    **{name: f"import {name}" for name in ("tensorflow", "tf_keras", "keras_hub", "keras_nlp")},
    **CUSTOMARY_IMPORTS,
    "keras_cv": "import keras_cv",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "tfds": "import tensorflow_datasets as tfds",
    "tfp": "import tensorflow_probability as tfp",
    "tfa": "import tensorflow_addons as tfa",
    "tnp": "import tensorflow.experimental.numpy as tnp",
    "nn": "from torch import nn",
    "nnx": "from flax import nnx",
    "parameterized": "from absl.testing import parameterized",
    "testing": "from keras.src import testing",
    "ops": "from keras import ops",
    "knp": "from keras.ops import numpy as knp",
}
_OTHERS = {
    "Path": "pathlib",
    "partial": "functools",
    "dataclass": "dataclasses",
    "deepcopy": "copy",
    "pprint": "pprint",
    "TemporaryDirectory": "tempfile",
    "train_test_split": "sklearn.model_selection",
    **dict.fromkeys(("Any", "Callable", "Dict", "List", "Optional", "Tuple", "Union"), "typing"),
}
_KERAS_MODULES = (
    "activations applications backend callbacks constraints datasets initializers layers losses "
    "metrics mixed_precision models optimizers regularizers saving utils"
)
# By the module of Keras that has them. A trailing `*D` stands for 1D, 2D and 3D.
_KERAS_NAMES = {
    "layers": "Activation Add Attention AdditiveAttention Average AveragePooling*D "
    "BatchNormalization Bidirectional CategoryEncoding Concatenate Conv*D Conv*DTranspose "
    "ConvLSTM*D Cropping*D Dense DepthwiseConv*D Discretization Dot Dropout ELU EinsumDense "
    "Embedding Flatten GRU GRUCell GaussianNoise GlobalAveragePooling*D GlobalMaxPooling*D "
    "GroupNormalization Input InputLayer IntegerLookup LSTM LSTMCell Lambda Layer "
    "LayerNormalization LeakyReLU Masking MaxPool*D MaxPooling*D Maximum Minimum "
    "MultiHeadAttention Multiply Normalization PReLU Permute RNN RandomCrop RandomFlip "
    "RandomRotation RandomZoom ReLU RepeatVector Rescaling Reshape Resizing SeparableConv*D "
    "SimpleRNN SimpleRNNCell Softmax SpatialDropout*D StringLookup Subtract TextVectorization "
    "TimeDistributed UpSampling*D ZeroPadding*D concatenate",
    "models": "Model Sequential clone_model load_model model_from_json",
    "optimizers": "Adadelta Adagrad Adam AdamW Adamax Nadam RMSprop SGD",
    "callbacks": "Callback CSVLogger EarlyStopping LambdaCallback LearningRateScheduler "
    "ModelCheckpoint ReduceLROnPlateau TensorBoard",
    "losses": "BinaryCrossentropy CategoricalCrossentropy SparseCategoricalCrossentropy",
    "metrics": "AUC BinaryAccuracy CategoricalAccuracy F1Score MeanIoU Precision Recall",
    "utils": "PyDataset plot_model to_categorical img_to_array array_to_img set_random_seed "
    "timeseries_dataset_from_array image_dataset_from_directory split_dataset",
    "datasets": "cifar10 cifar100 fashion_mnist imdb mnist",
    "applications": "EfficientNetB0 InceptionV3 MobileNet MobileNetV2 ResNet50 VGG16 Xception",
}
_HOME_IN_KERAS = {
    name.replace("*", rank): module
    for module, names in _KERAS_NAMES.items()
    for name in names.split()
    for rank in "123"
}

_USES_BUNDLED = re.compile(r"\b(?:tf|tensorflow)\.keras\b|from tensorflow import keras")
_USES_STANDALONE = re.compile(r"(?m)^ *(?:import|from) keras\b|KERAS_BACKEND")
_ONLY_IN_KERAS_3 = re.compile(r"\bkeras\.(?:ops|src|random|tree|KerasTensor|Variable)\b")
_NAMES_KERAS_3 = re.compile(r"(?i)\bkeras(?:[ _-]version)?\W{0,9}v?3\b")
_NAMES_OLD_TENSORFLOW = re.compile(
    r"(?i)\b(?:tensorflow|tf)(?: version(?: \(use command below\))?)?\W{0,9}(?:tf ?|v)?"
    r"(?:1\.\d\d?|2\.(?:\d|1[0-5]))(?!\d)"
)


def keras_meant_by(code: str, report: str) -> str:
    """The module that a script means by Keras, where it does not say."""
    if _USES_STANDALONE.search(code) or _ONLY_IN_KERAS_3.search(code):
        return STANDALONE_KERAS
    is_old = _NAMES_OLD_TENSORFLOW.search(report) and not _NAMES_KERAS_3.search(report)
    return BUNDLED_KERAS if is_old or _USES_BUNDLED.search(code) else STANDALONE_KERAS


def import_of(name: str, keras: str, *, is_module: bool) -> str | None:
    """The usual import of a name, if it has one.

    `is_module` says that the script only takes attributes of it, as it would not of a variable
    that happens to be called `layers`.
    """
    if name in _HOME_IN_KERAS:
        return f"from {keras}.{_HOME_IN_KERAS[name]} import {name}"
    if name in _OTHERS:
        return f"from {_OTHERS[name]} import {name}"
    if name == STANDALONE_KERAS and keras == BUNDLED_KERAS:
        return "from tensorflow import keras"
    if not is_module:
        return CUSTOMARY_IMPORTS.get(name)
    if name == "K":
        return f"from {keras} import backend as K"
    if name in _KERAS_MODULES.split():
        return f"from {keras} import {name}"
    if name == "ops" and keras == BUNDLED_KERAS:
        return "from tensorflow.python.framework import ops"
    return _MODULES.get(name)


def base_of_tests(code: str) -> str:
    """The class that a test method which was pasted without its class most likely came from."""
    if not re.search(r"self\.(?:assertAll|evaluate|get_temp_dir|run_\w+_test|\w*session)", code):
        return "unittest.TestCase"
    return "tf.test.TestCase" if re.search(r"\btf\.", code) else "testing.TestCase"
