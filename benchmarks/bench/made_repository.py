"""A git repository of a package that is about as big as Keras, and runs on TensorFlow."""

import random
import subprocess
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

PACKAGE, FIRST, LAST = "kiln", "v1.0.0", "main"
AS_OF = "2025-11-01"
MODULES, CLASSES, COMMITS, EDITS_IN_A_COMMIT = 480, 24, 256, 3
CULPRIT = 171

SYMPTOM = "doubling is wrong"
SCRIPT = f"""\
import tensorflow as tf

import {PACKAGE}

assert float({PACKAGE}.double(tf.constant(3.0))) == 6, "{SYMPTOM}"
"""

_PYPROJECT = f"""\
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "{PACKAGE}"
version = "1.0.0"
dependencies = ["tensorflow-cpu"]

[tool.setuptools]
packages = ["{PACKAGE}"]
"""
_CLASS = '''
class Layer{number}:
    """Scales its input, and shifts it by a learned amount."""

    def __init__(self, scale={scale}, shift=0.0):
        if scale < 0:
            raise ValueError(f"scale must not be negative, but is {{scale}}")
        self.scale, self.shift = scale, shift

    def __call__(self, x):
        return tf.add(tf.multiply(x, self.scale), self.shift)

    def get_config(self):
        return {{"scale": self.scale, "shift": self.shift}}

'''


def make_repository(folder: Path) -> None:
    """Write the repository, whose commit number `CULPRIT` breaks `SCRIPT`."""
    subprocess.run(["git", "init", "-q", "-b", LAST, folder], check=True)
    history = "".join(_commits()).encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=history, check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=folder, check=True)


def _commits() -> Iterator[str]:
    """The history, in the format of `git fast-import`."""
    chance, end = random.Random(0), int(datetime.fromisoformat(f"{AS_OF}T00:00Z").timestamp())
    for number in range(COMMITS + 1):
        edited = chance.sample(range(MODULES), EDITS_IN_A_COMMIT) if number else range(MODULES)
        files = {f"{PACKAGE}/part{n}.py": _module(chance.random()) for n in edited}
        if number in (0, CULPRIT):
            files |= {"pyproject.toml": _PYPROJECT, f"{PACKAGE}/__init__.py": _init(number)}
        moment = end - 3600 * (COMMITS + 120 - number)
        yield f"commit refs/heads/{LAST}\ncommitter Benchmark <> {moment} +0000\n"
        yield _data(f"Change {number}")
        yield from (f"M 644 inline {path}\n{_data(text)}" for path, text in files.items())
        if not number:
            yield f"reset refs/tags/{FIRST}\nfrom refs/heads/{LAST}\n"


def _data(text: str) -> str:
    return f"data {len(text)}\n{text}\n"


def _module(scale: float) -> str:
    classes = (_CLASS.format(number=number, scale=scale) for number in range(CLASSES))
    return "import tensorflow as tf\n\n" + "".join(classes)


def _init(commit: int) -> str:
    imports = "".join(f"from {PACKAGE} import part{n}\n" for n in range(MODULES))
    return f"{imports}\n\ndef double(x):\n    return x * {'x' if commit >= CULPRIT else '2'}\n"
