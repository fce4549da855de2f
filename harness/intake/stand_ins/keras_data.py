"""Stand-ins for `keras.datasets`: classes that take the place of its modules."""

import ast
import re
from collections import defaultdict

from harness.frameworks.datasets import KERAS_DATASETS, Images, Table, Texts
from harness.frameworks.downloads import KERAS_DATASET, KERAS_DATASETS_MODULE
from harness.intake.readings.names import bound_by
from harness.intake.stand_ins.patch import Patch
from harness.intake.stand_ins.script import Script, imported_name, last_name

_CLASS = '''
class {name}:
    """Seeded random data with the shapes and types of {title}, so that nothing is downloaded."""

    @staticmethod
    def load_data({parameters}):
        import numpy as np

        rng = np.random.RandomState({seed})
'''
_IMAGES = """\
        x = rng.randint(0, 256, {shape}, dtype="uint8")
        y = rng.randint(0, {classes}, {label_shape}).astype("{label_type}")
        return (x[:{train}], y[:{train}]), (x[{train}:], y[{train}:])
"""
_TEXTS = """\
        lengths = rng.lognormal(np.log({median}), 0.7, {count}).clip({shortest}, {longest})
        start = [] if start_char is None else [start_char]
        limit = num_words or kwargs.get("nb_words") or np.inf
        x, y = np.empty({count}, object), rng.randint(0, {classes}, {count}, dtype="int64")
        for row, length in enumerate(lengths.astype(int)):
            words = np.append(start, {vocabulary} ** rng.rand(length) + index_from).astype(int)
            known = (skip_top <= words) & (words < limit)
            words = words[known] if oov_char is None else np.where(known, words, oov_char)
            x[row] = words.tolist()
        kept = lengths.astype(int) + len(start) < (maxlen or np.inf)
        x, y = x[kept], y[kept]
"""
_TABLE = """\
        lows = {lows}
        highs = {highs}
        x = rng.uniform(lows, highs, ({count}, {columns})).astype("{dtype}")
        y = rng.uniform({target[0]}, {target[1]}, len(x)).astype("{dtype}")
"""
_SPLIT = """\
        cut = {cut}
        return (x[:cut], y[:cut]), (x[cut:], y[cut:])
"""
_BY_TEST_SPLIT = "int(len(x) * (1 - test_split))"
_WORD_INDEX = """
    @staticmethod
    def get_word_index(path=None):
        return {{"word%d" % rank: rank for rank in range(1, {vocabulary} + 1)}}
"""
_LABEL_NAMES = """
    @staticmethod
    def get_label_names():
        return tuple("topic%d" % label for label in range({classes}))
"""


def make_up_keras_data(patch: Patch) -> None:
    """Put a class of made-up data wherever the script names one of Keras's data sets."""
    script = patch.script
    if not script.words & {"load_data", "get_word_index"}:
        return
    classes: dict[str, str] = {}

    def stand_in(dataset: str, function: str | None = None) -> str:
        if dataset not in classes:
            classes[dataset] = _define(patch, dataset)
        return classes[dataset] + (function or "")

    rebound = _names_of_several_sets(script)
    for statement, alias in script.imports:
        found = KERAS_DATASET.fullmatch(imported_name(statement, alias))
        if found and found["name"] in KERAS_DATASETS and bound_by(alias) in rebound:
            code = f"{bound_by(alias)} = {stand_in(found['name'], found['function'])}"
            patch.after_import(statement, code)
    for node, found in script.uses(KERAS_DATASET):
        root = node.value if found["function"] and isinstance(node, ast.Attribute) else node
        # An alias gets the stand-in where it is assigned.
        is_done = script.is_alias(root) or getattr(root, "id", "") in rebound
        if found["name"] in KERAS_DATASETS and not is_done:
            patch.replace(node, stand_in(found["name"], found["function"]))
    for call in script.calls:
        if last_name(call.func) != "getattr" or len(call.args) != 2:
            continue
        if script.match(call.args[0], KERAS_DATASETS_MODULE):
            if (dataset := script.string(call.args[1]) or "") in KERAS_DATASETS:
                patch.replace(call, stand_in(dataset))
            else:
                patch.ask_for("a version of the script that names its data set, or makes one up")


def _names_of_several_sets(script: Script) -> set[str]:
    """The names under which different sets are imported, of which only running tells the one."""
    sets = defaultdict(set)
    for statement, alias in script.imports:
        found = KERAS_DATASET.fullmatch(imported_name(statement, alias))
        if found and (alias.asname or isinstance(statement, ast.ImportFrom)):
            sets[bound_by(alias)].add(found["name"])
    return {name for name, imported in sets.items() if len(imported) > 1}


def _define(patch: Patch, dataset: str) -> str:
    """Add the class for a data set to the script, and say so. Returns its name."""
    facts = KERAS_DATASETS[dataset]
    if isinstance(facts, Images):
        parameters, body = _images(facts, patch.script)
    elif isinstance(facts, Texts):
        parameters, body = _texts(facts, patch.script)
    else:
        parameters, body = _table(facts)
    name = "MadeUp" + dataset.title().replace("_", "")
    # Two sets of one shape must differ, since a script may tell them apart.
    seed = "seed" if "seed" in parameters else list(KERAS_DATASETS).index(dataset)
    head = _CLASS.format(name=name, title=facts.title, parameters=parameters, seed=seed)
    patch.stand_ins.append(facts.title)
    patch.edits.append(f"Put random data of the same shapes and types in place of {facts.title}.")
    return patch.define(name, head + body)


def _images(facts: Images, script: Script) -> tuple[str, str]:
    count, shape = facts.train + facts.test, facts.shape
    if len(shape) == 3 and re.search(r"set_image_data_format\(.channels_first", script.code):
        shape = (shape[2], *shape[:2])
    parameters, classes = "path=None", str(facts.classes)
    if facts.coarse_classes:
        parameters = 'label_mode="fine"'
        classes = f'{{"fine": {facts.classes}, "coarse": {facts.coarse_classes}}}[label_mode]'
    return parameters, _IMAGES.format(
        shape=(count, *shape),
        classes=classes,
        label_shape=(count, *facts.label_shape),
        label_type=facts.label_type,
        train=facts.train,
    )


def _texts(facts: Texts, script: Script) -> tuple[str, str]:
    test_split = " test_split=0.2," * facts.has_test_split
    parameters = (
        f"path=None, num_words=None, skip_top=0, maxlen=None,{test_split} seed=113,\n"
        "                  start_char=1, oov_char=2, index_from=3, **kwargs"
    )
    shortest, median, longest = facts.lengths
    body = _TEXTS.format(shortest=shortest, median=median, longest=longest, **vars(facts))
    body += _SPLIT.format(cut=_BY_TEST_SPLIT if facts.has_test_split else "len(x) // 2")
    if "get_word_index" in script.words:
        body += _WORD_INDEX.format(vocabulary=facts.vocabulary)
    if "get_label_names" in script.words:
        body += _LABEL_NAMES.format(classes=facts.classes)
    return parameters, body


def _table(facts: Table) -> tuple[str, str]:
    parameters, count = "path=None, test_split=0.2, seed=113", str(facts.count)
    if facts.small_count:
        parameters = f'version="large", {parameters}'
        count = f'{{"large": {facts.count}, "small": {facts.small_count}}}[version]'
    body = _TABLE.format(**vars(facts) | {"count": count, "columns": len(facts.lows)})
    return parameters, body + _SPLIT.format(cut=_BY_TEST_SPLIT)
