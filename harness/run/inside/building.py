"""Builds the wheel of the project in the working folder, and writes down what is in it.

It runs as a cell's script, since a build runs the project's own code. Its argument is JSON: the
backend, its path, the requirements that are installed, the file for the answer, and whether to
hand back the wheel itself.
"""

import hashlib
import importlib
import json
import os
import shutil
import sys
import tempfile
import zipfile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TEXTS = ("METADATA", "WHEEL", "entry_points.txt")


def digest(data: bytes) -> str:
    """The hash that `harness.files.digest` gives."""
    return hashlib.sha256(data).hexdigest()[:20]


def digests_here() -> "set[str]":
    found = set()
    for folder, _, names in os.walk("."):
        for name in names:
            with open(os.path.join(folder, name), "rb") as file:
                found.add(digest(file.read()))
    return found


def load_backend(name: str, path: "list[str]") -> "Any":
    sys.path[:1] = map(os.path.abspath, path)
    module, _, attributes = name.partition(":")
    backend = importlib.import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    return backend


def describe(path: str, before: "set[str]") -> "dict[str, dict[str, str]]":
    """The fields of a `BuiltWheel`."""
    texts, digests, made = {}, {}, {}
    with zipfile.ZipFile(path) as wheel:
        for name in (name for name in wheel.namelist() if not name.endswith("/")):
            top, _, below = name.partition("/")
            data = wheel.read(name)
            if not top.endswith(".dist-info"):
                digests[name] = digest(data)
                if digests[name] not in before:
                    made[name] = "" if name.endswith(".so") else data.decode("latin-1")
            elif below in TEXTS:
                texts[below] = data.decode("utf-8", "replace")
    return {"texts": texts, "digests": digests, "made": made}


def leave_only(wheel: str, folder: str) -> "dict[str, str]":
    """Put the wheel in a folder in place of all else, since every new file there is sent back."""
    for name in os.listdir(folder):
        shutil.rmtree(os.path.join(folder, name), ignore_errors=True)
    return {"wheel": os.path.basename(shutil.move(wheel, folder))}


def main(task: "Any") -> None:
    answer_file, work = os.path.abspath(task["answer"]), os.getcwd()
    before = set() if task["whole"] else digests_here()
    backend = load_backend(task["backend"], task["path"])
    wanted = getattr(backend, "get_requires_for_build_wheel", list)()  # type: list[str]
    answer = {"lacks": [text for text in wanted if text not in task["installed"]]}  # type: Any
    if not answer["lacks"]:
        folder = tempfile.mkdtemp()
        wheel = os.path.join(folder, backend.build_wheel(folder))
        answer = leave_only(wheel, work) if task["whole"] else describe(wheel, before)
    with open(answer_file, "w") as file:
        json.dump(answer, file)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
