"""The calls by which scripts download data sets and weights, and where those are kept."""

import re

# Below the home folder. Cells that may use the network share them, so each file is fetched once.
# Not ~/.keras itself, which holds settings.
DOWNLOAD_FOLDERS = (".keras/datasets", ".keras/models", ".cache", "tensorflow_datasets")

_DOWNLOAD = re.compile(
    r"\bload_data\(|\btfds\.load\(|\bget_file\(|\bfrom_pre(?:set|trained)\(|\burlretrieve\("
    r"|\bhub\.(?:load|KerasLayer)\(|weights *= *.imagenet|\brequests\.get\(|\bload_dataset\("
)


def download_in(code: str) -> str | None:
    """The first call that downloads something, outside comment lines."""
    match = _DOWNLOAD.search(re.sub(r"(?m)^\s*#.*", "", code))
    return match[0].rstrip("(") if match else None


# Words by which a report says that its bug is in a download, or in drawing.
ABOUT_DOWNLOADS = re.compile(
    r"(?i)load_data|download|URL fetch|tfds|\bdatasets\.\w|pre-?trained|imagenet|certificate"
)
ABOUT_PLOTTING = re.compile(r"(?i)plot_model|model_to_dot|pydot|graphviz|matplotlib|seaborn")

# The patterns below match the whole dotted name of a thing, by whichever path it was imported.
KERAS_PATH = r"(?:keras|tf_keras|keras_core|tensorflow)(?:\.\w+)*"
KERAS_DATASET = re.compile(
    rf"{KERAS_PATH}\.datasets\.(?P<name>\w+)(?P<function>\.load_data|\.get_word_index)?"
)
KERAS_DATASETS_MODULE = re.compile(rf"{KERAS_PATH}\.datasets")

APPLICATIONS_MODULE = re.compile(rf"(?:{KERAS_PATH}\.|keras_)applications(?:\.[a-z]\w*)*")
APPLICATION = re.compile(
    rf"{APPLICATIONS_MODULE.pattern}\.(?P<name>(?:ConvNeXt|DenseNet|EfficientNet|Inception"
    r"|MobileNet|NASNet|RegNet|ResNet|ResNeXt|VGG|Xception)\w*)"
)
DECODE_PREDICTIONS = re.compile(rf"{APPLICATIONS_MODULE.pattern}\.decode_predictions")
# An application's default weights, and the number of classes that they have.
PRETRAINED = "imagenet"
PRETRAINED_CLASSES = 1000
# Where `weights` comes among an application's arguments, by the start of its name.
_WEIGHTS_POSITIONS = {
    "MobileNetV3": 4,
    "MobileNetV2": 3,
    "MobileNet": 5,
    "NASNet": 2,
    "ConvNeXt": 3,
    "RegNet": 3,
}

TFDS = re.compile(r"tensorflow_datasets(?:\.public_api)?(?P<member>(?:\.\w+)*)")

# Calls that download something for which there is no stand-in, whoever's they are.
DOWNLOADING_METHODS = {"from_preset", "from_pretrained"}
DOWNLOADING_FUNCTION = re.compile(
    rf"{KERAS_PATH}\.(?:get_file|read_data_sets|datasets\.\w+\.load_data)"
    r"|tensorflow_datasets\.(?:\w+\.)*(?:load|builder|data_source)"
    r"|tensorflow_hub\.(?:load|KerasLayer|Module|resolve|text_embedding_column)"
    r"|(?:datasets|seaborn)\.load_dataset|sklearn\.datasets\.fetch_\w+|transformers\.pipeline"
    r"|torch\.hub\.\w+|torchvision\.datasets\.(?!ImageFolder|FakeData)\w+"
    r"|(?:kagglehub|huggingface_hub|gdown|wget)\.\w*download\w*"
    r"|requests\.get|(?:\w+\.)+(?:urlretrieve|urlopen)"
)


def weights_position(application: str) -> int:
    """The index of `weights` among the positional arguments of an application such as `VGG16`."""
    return next((n for start, n in _WEIGHTS_POSITIONS.items() if application.startswith(start)), 1)
