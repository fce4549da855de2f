"""Builds the wheel of the project in the working folder, and writes down what is in it.

It runs as a cell's script, since a build runs the project's own code. Its argument is JSON: the
backend, its path, the requirements that are installed, and the file for the answer.
"""

import hashlib
import importlib
import json
import os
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


def main(task: "Any") -> None:
    answer_file, before = os.path.abspath(task["answer"]), digests_here()
    backend = load_backend(task["backend"], task["path"])
    wanted = getattr(backend, "get_requires_for_build_wheel", list)()  # type: list[str]
    answer = {"lacks": [text for text in wanted if text not in task["installed"]]}  # type: Any
    if not answer["lacks"]:
        folder = tempfile.mkdtemp()
        answer = describe(os.path.join(folder, backend.build_wheel(folder)), before)
    with open(answer_file, "w") as file:
        json.dump(answer, file)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
