"""The shapes, sizes, types and ranges of the data sets that scripts commonly download."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Images:
    """A set of uint8 images in `keras.datasets`."""

    title: str
    shape: tuple[int, ...]
    train: int
    test: int
    classes: int
    label_shape: tuple[int, ...] = ()
    label_type: str = "uint8"
    # With `label_mode="coarse"`.
    coarse_classes: int | None = None


@dataclass(frozen=True)
class Texts:
    """A set of texts in `keras.datasets`, each a list of words' ranks by frequency."""

    title: str
    count: int
    classes: int
    vocabulary: int
    # The shortest, median and longest text, in words.
    lengths: tuple[int, int, int]
    # Whether `test_split` divides it. If not, it comes in halves.
    has_test_split: bool


@dataclass(frozen=True)
class Table:
    """A set of rows of numbers in `keras.datasets`, each with a number to predict."""

    title: str
    count: int
    dtype: str
    # The range of each column, and of the target.
    lows: tuple[float, ...]
    highs: tuple[float, ...]
    target: tuple[float, float]
    # With `version="small"`.
    small_count: int | None = None


KERAS_DATASETS: dict[str, Images | Texts | Table] = {
    "mnist": Images("MNIST", (28, 28), 60000, 10000, 10),
    "fashion_mnist": Images("Fashion-MNIST", (28, 28), 60000, 10000, 10),
    "cifar10": Images("CIFAR-10", (32, 32, 3), 50000, 10000, 10, (1,)),
    "cifar100": Images("CIFAR-100", (32, 32, 3), 50000, 10000, 100, (1,), "int64", 20),
    "imdb": Texts("IMDB reviews", 50000, 2, 88584, (10, 177, 2493), has_test_split=False),
    "reuters": Texts("Reuters newswires", 11228, 46, 30979, (12, 94, 2375), has_test_split=True),
    "boston_housing": Table(
        "Boston housing",
        506,
        "float64",
        (0, 0, 0.5, 0, 0.4, 3.6, 3, 1, 1, 187, 12.6, 0.3, 1.7),
        (89, 100, 28, 1, 0.9, 8.8, 100, 12, 24, 711, 22, 397, 38),
        (5, 50),
    ),
    "california_housing": Table(
        "California housing",
        20640,
        "float32",
        (-124, 32.5, 1, 2, 1, 3, 1, 0.5),
        (-114, 42, 52, 39320, 6445, 35682, 6082, 15),
        (15000, 500000),
        small_count=600,
    ),
}


@dataclass(frozen=True)
class Catalogued:
    """A set in the catalogue of TensorFlow Datasets. Its labels are int64."""

    title: str
    splits: dict[str, int]
    classes: int
    # Of its uint8 images, where None is a length that varies. Text has no shape.
    shape: tuple[int | None, ...] | None = None
    # For text that comes encoded as int64, the number of tokens.
    vocabulary: int | None = None
    coarse_classes: int | None = None
    # The feature that holds an example's name.
    name_feature: str | None = None


_MNIST = {"train": 60000, "test": 10000}
_CIFAR = {"train": 50000, "test": 10000}
_IMDB = {"train": 25000, "test": 25000, "unsupervised": 50000}
_PHOTO = (None, None, 3)

# By name and configuration, as `tfds.load` takes them.
TFDS_DATASETS = {
    "mnist": Catalogued("MNIST", _MNIST, 10, (28, 28, 1)),
    "fashion_mnist": Catalogued("Fashion-MNIST", _MNIST, 10, (28, 28, 1)),
    "kmnist": Catalogued("Kuzushiji-MNIST", _MNIST, 10, (28, 28, 1)),
    "cifar10": Catalogued("CIFAR-10", _CIFAR, 10, (32, 32, 3), name_feature="id"),
    "cifar100": Catalogued(
        "CIFAR-100", _CIFAR, 100, (32, 32, 3), coarse_classes=20, name_feature="id"
    ),
    "cats_vs_dogs": Catalogued(
        "Cats vs. Dogs", {"train": 23262}, 2, _PHOTO, name_feature="image/filename"
    ),
    "tf_flowers": Catalogued("TF Flowers", {"train": 3670}, 5, _PHOTO),
    "imdb_reviews": Catalogued("IMDB reviews", _IMDB, 2),
    "imdb_reviews/plain_text": Catalogued("IMDB reviews", _IMDB, 2),
    "imdb_reviews/subwords8k": Catalogued("IMDB reviews", _IMDB, 2, vocabulary=8185),
}
