"""Stand-ins for `tfds.load`: functions that build a `tf.data.Dataset` of random examples."""

import ast
import json
import re

from harness.frameworks.datasets import TFDS_DATASETS, Catalogued
from harness.frameworks.downloads import TFDS
from harness.intake.stand_ins.patch import Patch
from harness.intake.stand_ins.script import Script, argument, imported_name

_LOAD = '''
def {name}(name, split=None, batch_size=None, as_supervised=False,
{margin}with_info=False, **unused):
    """`tfds.load` with seeded random data in the shapes and types of {title}."""
    import re
    import tensorflow as tf

    sizes = {splits}

    def example(index):
        def draw(stream, shape, low, high):
            seed = tf.stack([index, stream])
            return tf.random.stateless_uniform(shape, seed, low, high, tf.int64)

{features}
        return (row["{key}"], row["label"]) if as_supervised else row

    def load(split):
        if isinstance(split, (list, tuple)):
            return type(split)(load(one) for one in split)
        if isinstance(split, dict):
            return {{key: load(one) for key, one in split.items()}}
        data = None
        for part in ("+".join(sizes) if split == "all" else split).replace(" ", "").split("+"):
            key, bounds = re.fullmatch(r"(\\w+)\\[?(.*?)\\]?", part).groups()
            size, first = sizes[key], 10 ** 6 * sorted(sizes).index(key)
            ends = [round(float(end[:-1]) * size / 100) if "%" in end else int(end) if end else None
                    for end in (bounds or ":").split(":")]
            rows = range(first, first + size)[ends[0]:ends[1]]
            more = {dataset}.range(rows.start, rows.stop).map(example)
            data = more if data is None else data.concatenate(more)
{batches}        return data

    data = load({{key: key for key in sizes}} if split is None else split)
'''
_BATCHES = """\
        if batch_size:
            size = sum(sizes.values()) if batch_size == -1 else batch_size
            data = data.padded_batch(size, tf.compat.v1.data.get_output_shapes(data))
        if batch_size == -1:
            return tf.data.experimental.get_single_element(data)
"""
_INFO = """\
    from types import SimpleNamespace as Info

    names = ["class%d" % label for label in range({classes})]
    label = Info(num_classes={classes}, names=names, int2str=lambda n: names[int(n)])
    {key} = {feature}
    splits = {{key: Info(num_examples=size) for key, size in sizes.items()}}
    info = Info(name=name, features={{"{key}": {key}, "label": label}}, splits=splits)
    return (data, info) if with_info else data
"""
_ENCODER = """Info(shape=(None,), encoder=Info(
        vocab_size={vocabulary},
        encode=lambda text: [ord(letter) % {vocabulary} for letter in text],
        decode=lambda tokens: "".join(chr(int(token)) for token in tokens if token),
    ))"""
_AS_NUMPY = '''
def dataset_as_numpy(data):
    """`tfds.as_numpy`, without TensorFlow Datasets."""
    import tensorflow as tf

    class Rows:
        def __init__(self, dataset):
            self.dataset = dataset

        def __iter__(self):
            return (dataset_as_numpy(row) for row in self.dataset)

        def __len__(self):
            return len(self.dataset)

    return tf.nest.map_structure(lambda x: x.numpy() if hasattr(x, "numpy") else Rows(x), data)
'''

_SPLITS = {f".Split.{name.upper()}": name for name in ("train", "test", "validation", "all")}
# These change nothing that the script computes.
_IDLE = (".disable_progress_bar", ".display_progress_bar", ".show_examples")
# Any other keyword, such as `decoders`, changes the examples in a way that we do not copy.
_KNOWN_KEYWORDS = {
    *("name", "split", "batch_size", "as_supervised", "with_info"),
    *("data_dir", "download", "shuffle_files", "try_gcs", "read_config"),
}
# Early releases of TensorFlow Datasets returned version 1's class, which alone has these.
_VERSION_1 = re.compile(r"\.(?:output_shapes|output_types|make_\w{1,20}_iterator\(\))")


def make_up_tfds_data(patch: Patch) -> None:
    """Replace `tfds.load` of the sets that we know, and drop the import if that was its use."""
    script = patch.script
    uses = {node: found["member"] for node, found in script.uses(TFDS)}
    # Splits that are objects, and not text, are beyond the stand-in.
    if script.words & {"subsplit", "ReadInstruction", "even_splits", "split_for_jax_process"}:
        return
    loads = {
        node: dataset
        for node, member in uses.items()
        if member == ".load" and (dataset := _dataset_loaded(script, node))
    }
    if uses and not loads:
        return
    names = {dataset: _define(patch, dataset) for dataset in dict.fromkeys(loads.values())}
    is_needed = False
    for node, member in uses.items():
        call = script.call_of(node)
        if node in loads:
            patch.replace(node, names[loads[node]])
        elif member in _SPLITS:
            patch.replace(node, f'"{_SPLITS[member]}"')
        elif member == ".as_numpy":
            patch.replace(node, patch.define("dataset_as_numpy", _AS_NUMPY))
        elif member in _IDLE and call:
            patch.replace(call, "None")
        else:
            is_needed = True
    if not is_needed and (loads or _is_idle_import(script)):
        for statement, alias in script.imports:
            if TFDS.fullmatch(imported_name(statement, alias)):
                patch.drop_import(statement, alias)
                patch.edits.append("Dropped the import of TensorFlow Datasets: nothing needs it.")


def _is_idle_import(script: Script) -> bool:
    """Whether a script that never uses the import has other work, so is not about the import."""
    return len(script.calls) > 2


def _dataset_loaded(script: Script, load: ast.expr) -> str | None:
    """The known set that a call of `tfds.load` asks for."""
    call = script.call_of(load)
    if not call or len(call.args) > 2 or any(k.arg not in _KNOWN_KEYWORDS for k in call.keywords):
        return None
    name = (script.string(argument(call, "name", 0)) or "").partition(":")[0]
    return name if name in TFDS_DATASETS else None


def _define(patch: Patch, dataset: str) -> str:
    """Add the function that loads a set to the script, and say so. Returns its name."""
    facts, script = TFDS_DATASETS[dataset], patch.script
    name = "load_made_up_" + dataset.replace("/", "_")
    key = "image" if facts.shape else "text"
    code = _LOAD.format(
        name=name,
        margin=" " * len(f"def {name}("),
        title=facts.title,
        splits=json.dumps(facts.splits),
        features="\n".join(" " * 8 + line for line in _features(facts)),
        key=key,
        dataset="tf.compat.v1.data.Dataset"
        if _VERSION_1.search(script.code)
        else "tf.data.Dataset",
        batches=_BATCHES if _passes(script, "batch_size") else "",
    )
    if _passes(script, "with_info"):
        feature = f"Info(shape={facts.shape or ()})"
        if facts.vocabulary:
            feature = _ENCODER.format(vocabulary=facts.vocabulary)
        code += _INFO.format(classes=facts.classes, key=key, feature=feature)
    else:
        code += "    return data"
    patch.stand_ins.append(facts.title)
    patch.edits.append(f"Put random data of the same shapes and types in place of {facts.title}.")
    return patch.define(name, code)


def _passes(script: Script, keyword: str) -> bool:
    """Whether any call into TensorFlow Datasets has this keyword."""
    return any(argument(call, keyword) for call in script.calls if script.match(call.func, TFDS))


def _features(facts: Catalogued) -> list[str]:
    """The lines of code that make `row`, one example."""
    if facts.shape:
        sides = (str(side or f"draw({n}, [], 200, 500)") for n, side in enumerate(facts.shape, 3))
        lines = [
            f"pixels = draw(0, [{', '.join(sides)}], 0, 256)",
            'row = {"image": tf.cast(pixels, tf.uint8)}',
        ]
        if None in facts.shape:
            lines.append(f'row["image"].set_shape({facts.shape})')
    else:
        text = 'tf.strings.reduce_join("word" + tf.as_string(words), separator=" ")'
        lines = [
            f"words = draw(0, [draw(3, [], 10, 500)], 1, {facts.vocabulary or 20000})",
            f'row = {{"text": {"words" if facts.vocabulary else text}}}',
        ]
    lines.append(f'row["label"] = draw(1, [], 0, {facts.classes})')
    if facts.coarse_classes:
        lines.append(f'row["coarse_label"] = row["label"] % {facts.coarse_classes}')
    if facts.name_feature:
        lines.append(f'row["{facts.name_feature}"] = tf.as_string(index)')
    return lines
