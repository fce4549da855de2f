"""Data sets and weights. The stand-ins that need only NumPy are run here."""

import ast
from types import SimpleNamespace

import numpy as np
import pytest

from harness.frameworks.datasets import KERAS_DATASETS, TFDS_DATASETS
from harness.intake.code import undefined_names
from harness.intake.readings.reading import Reading
from harness.intake.stand_ins.apply import with_stand_ins
from harness.spec.source import read_code


def edited(code, **options):
    return with_stand_ins(Reading(code), **options)


def run_without_imports(code, **names):
    """The edited script's variables. Its own imports are skipped, as Keras is not installed."""

    class WithoutImports(ast.NodeTransformer):
        def visit_FunctionDef(self, node):
            return node

        def visit_Import(self, node):
            return ast.copy_location(ast.Pass(), node)

        visit_ImportFrom = visit_Import

    exec(compile(WithoutImports().visit(ast.parse(edited(code).code)), "script", "exec"), names)
    return names


def loaded(dataset, arguments=""):
    code = f"import keras\ndata = keras.datasets.{dataset}.load_data({arguments})\n"
    return run_without_imports(code)["data"]


@pytest.mark.parametrize(
    ("dataset", "arguments", "train", "labels", "label_type", "classes"),
    [
        ("mnist", "path='m.npz'", (60000, 28, 28), (60000,), "uint8", 10),
        ("cifar100", "label_mode='coarse'", (50000, 32, 32, 3), (50000, 1), "int64", 20),
    ],
)
def test_images_have_their_true_shapes(dataset, arguments, train, labels, label_type, classes):
    (x, y), (x_test, y_test) = loaded(dataset, arguments)

    assert (x.shape, x.dtype, y.shape, y.dtype) == (train, "uint8", labels, label_type)
    assert (len(x_test), len(y_test)) == (10000, 10000)
    assert (x[:9].min(), x[:9].max()) == (0, 255)
    assert set(y.flat) == set(range(classes))


def test_texts_are_ragged_lists_that_obey_their_arguments():
    (x, y), (x_test, _) = loaded("reuters", "num_words=500, skip_top=10")

    assert (x.shape, x.dtype, len(x_test), y.dtype) == ((8982,), object, 2246, "int64")
    assert type(x[0]) is list and len({len(text) for text in x}) > 100
    assert {word for text in x[:500] for word in text} == {2, *range(10, 500)}
    assert set(y) == set(range(46))


def test_maxlen_drops_long_texts_and_every_word_is_in_the_index():
    names = run_without_imports(
        "from keras.datasets import reuters\n"
        "(x, y), _ = reuters.load_data(maxlen=40, test_split=0)\n"
        "index = reuters.get_word_index()\n"
    )

    assert max(map(len, names["x"])) == 39 and len(names["x"]) == len(names["y"])
    assert {text[0] for text in names["x"]} == {1}
    assert {w - 3 for text in names["x"] for w in text[1:]} <= set(names["index"].values())


def test_tables_are_seeded_and_leave_the_global_generator_alone():
    before = np.random.get_state()[1:3]
    (x, y), (x_test, _) = loaded("boston_housing")
    (small, _), _ = loaded("california_housing", "'small', test_split=0.5")

    assert (x.shape, x.dtype, x_test.shape) == ((404, 13), "float64", (102, 13))
    assert 5 <= y.min() < y.max() <= 50
    assert (small.shape, small.dtype) == ((300, 8), "float32")
    assert (x == loaded("boston_housing")[0][0]).all()
    assert (x != loaded("boston_housing", "seed=1")[0][0]).any()
    np.testing.assert_equal(np.random.get_state()[1:3], before)


@pytest.mark.parametrize(
    "code",
    [
        "from keras.datasets import boston_housing\ndata = boston_housing.load_data()",
        "from tensorflow.keras.datasets import mnist, boston_housing as b\ndata = b.load_data()",
        "import tensorflow as tf\nb = tf.keras.datasets.boston_housing\ndata = b.load_data()",
        "import tensorflow.compat.v1 as tf\ndata = tf.keras.datasets.boston_housing.load_data()",
        "from tensorflow.python.keras import datasets as d\ndata = d.boston_housing.load_data()",
        "import tf_keras.datasets.boston_housing as b\ndata = b.load_data()",
        "from keras.datasets.boston_housing import load_data as get\ndata = get()",
        "from keras.datasets import *\ndata = boston_housing.load_data()",
        "import keras\nget = keras.datasets.boston_housing.load_data\ndata = get()",
        "import keras\ndata = getattr(keras.datasets, 'boston_housing').load_data()",
        "from keras.datasets import boston_housing as data\ndata = data.load_data()",
        "def f():\n    return K.datasets.boston_housing.load_data()\nimport keras as K\ndata = f()",
        "import keras\ndef f(d): return d.load_data()\ndata = f(keras.datasets.boston_housing)",
        "import keras\né = 'é'; data = (keras.datasets\r\n  .boston_housing.load_data())\r\n",
        "import keras\nMadeUpBostonHousing = 1\ndata = keras.datasets.boston_housing.load_data()",
        "from keras import datasets as s\nif 1: d = s.boston_housing\nelse: d = s.mnist\n"
        "data = d.load_data()",
        "if 1:\n    from keras.datasets import boston_housing as d\n"
        "else:\n    from keras.datasets import mnist as d\ndata = d.load_data()",
    ],
)
def test_a_data_set_is_found_however_it_is_imported(code):
    assert run_without_imports(code)["data"][0][0].shape == (404, 13)
    assert "Boston housing" in edited(code).stand_ins


@pytest.mark.parametrize(
    "code",
    [
        "import keras\n# keras.datasets.mnist.load_data()\nprint('plt.show()')",
        "from sklearn.datasets import load_iris\nload_iris()",
        "def load_data():\n    return 1\nload_data()",
        "from keras.datasets import mnist\ndef f(mnist):\n    return mnist.load_data()",
        "import keras\nkeras.applications.ResNet50(weights=None, classes=3)",
        "from keras.applications import VGG16\nVGG16(False, None)\nVGG16(weights='mine.h5')",
        "import tensorflow_datasets as tfds",
        "import keras_hub\nkeras_hub.models.Backbone.from_preset('./saved')",
        "this is not Python",
    ],
)
def test_a_script_that_needs_nothing_is_unchanged(code):
    assert edited(code) == Reading(code)


EVERYTHING = "\n".join(
    [
        '"""A docstring."""',
        "from __future__ import division",
        "import os",
        "import tensorflow_datasets as tfds, matplotlib.pyplot as plt",
        "os.environ['KERAS_BACKEND'] = 'jax'",
        "import keras  # after the backend",
        *(f"keras.datasets.{name}.load_data()" for name in KERAS_DATASETS),
        *(f"tfds.load('{name}', with_info=True, batch_size=2)" for name in TFDS_DATASETS),
        "keras.applications.vgg16.decode_predictions(keras.applications.VGG16()(0))",
        "display(plt.subplots())",
        "open('/content/a.txt', 'w')",
    ]
)


def test_the_edited_script_is_whole_and_keeps_its_opening():
    earlier = Reading(EVERYTHING, edits=("An earlier edit.",), is_control=True)
    reading = with_stand_ins(earlier)

    ast.parse(reading.code, feature_version=(3, 6))
    assert reading.code.startswith(
        '"""A docstring."""\nfrom __future__ import division\nimport os\n'
        "os.environ['KERAS_BACKEND'] = 'jax'\nimport keras  # after the backend\n"
    )
    assert undefined_names(reading.code) == []
    assert set(read_code(reading.code).imports) == {"keras", "numpy", "tensorflow"}
    assert (reading.edits[0], reading.is_control, reading.doubts) == ("An earlier edit.", True, ())
    assert {"MNIST", "TF Flowers", "ImageNet weights"} < set(reading.stand_ins)
    assert with_stand_ins(reading) == reading


def test_with_a_network_only_plots_and_folders_change():
    reading = edited(EVERYTHING + "\nkeras.utils.get_file('a', 'https://a.test/a')", network=True)

    assert (reading.stand_ins, reading.doubts) == ((), ())
    assert "keras.datasets.mnist.load_data()" in reading.code and "tfds.load(" in reading.code
    assert "matplotlib" not in read_code(reading.code).imports


def test_tfds_stays_while_something_else_uses_it():
    code = "import tensorflow_datasets as t\nN = 'mnist:3.*.*'\nt.benchmark(t.load(name=N))"

    assert edited(code).stand_ins == ("MNIST",)
    assert "tensorflow_datasets" in read_code(edited(code).code).imports


class Application:
    name = "vgg16"

    def __init__(self, include_top=True, weights="imagenet"):
        self.given = include_top, weights
        self.weights = [np.zeros((3, 3, 8, 16), "float32"), np.ones(16, "float32"), np.array(0)]

    def get_weights(self):
        return list(self.weights)

    def set_weights(self, weights):
        self.weights = weights


@pytest.mark.parametrize(
    "line",
    [
        "model = apps.VGG16(include_top=False)",
        "model = apps.VGG16(False, 'imagenet')",
        "W = 'imagenet'; Net = apps.VGG16; model = Net(False, weights=W)",
        "for Net in [apps.VGG16]: model = Net(**{'include_top': False, 'weights': 'imagenet'})",
        "for name in ['VGG16']: model = getattr(apps, name)(include_top=False)",
    ],
)
def test_an_application_gets_seeded_weights(line):
    code = f"from tensorflow.keras import applications as apps\n{line}"
    apps = SimpleNamespace(VGG16=Application)
    model, again = (run_without_imports(code, apps=apps)["model"] for _ in range(2))
    kernel, variance, count = model.weights

    assert model.given == (False, None)
    assert kernel.dtype == "float32" and kernel.std() == pytest.approx(72**-0.5, rel=0.1)
    assert (kernel == again.weights[0]).all() and variance.min() > 0.9 and count == 0
    assert edited(code).stand_ins == ("ImageNet weights",)


def test_predictions_are_decoded_best_first():
    code = "from keras.applications.vgg16 import decode_predictions as d\nbest = d(p, top=2)"

    assert run_without_imports(code, p=np.arange(1000)[None])["best"] == [
        [("n00000999", "class999", 999), ("n00000998", "class998", 998)]
    ]


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("import keras\nkeras.utils.get_file('a', origin='https://a.test/a')", "https://a.test/a"),
        ("import keras_hub as h\nh.models.Backbone.from_preset('bert_tiny')", "`bert_tiny`"),
        ("import tensorflow_hub as hub\nhub.KerasLayer(handle)", "`KerasLayer`"),
        ("import tensorflow_datasets as tfds\ntfds.load('coco')", "`coco`"),
        ("import tensorflow_datasets as tfds\ntfds.load('mnist', decoders=d)", "`mnist`"),
        ("import pandas as pd\nURL = 'https://a.test/`a'\npd.read_csv(URL)", "`https://a.test/'a`"),
        ("from sklearn.datasets import fetch_openml\nfetch_openml('adult')", "`adult`"),
        # The error that these raise may be the bug.
        ("import keras\nkeras.applications.VGG16(classes=3)", "VGG16"),
        ("import keras\nkeras.applications.VGG16(input_shape=(32, 32, 1))", "VGG16"),
    ],
)
def test_a_download_with_no_stand_in_is_asked_for(code, named):
    reading = edited(code)
    (ask,) = reading.doubts

    assert (reading.code, reading.stand_ins, ask.kind) == (code, (), "data")
    assert named in ask.what


@pytest.mark.parametrize(
    "code",
    [
        "x = " + "(" * 500,
        "x = a" + ".b" * 20000,
        "x = '/content/a'" + " + b" * 900,
        "'\ud800'",
        "\0",
    ],
    ids=["brackets", "attributes", "sum", "surrogate", "null"],
)
def test_odd_code_raises_nothing(code):
    assert edited(code).stand_ins == ()
