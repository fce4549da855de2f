"""What is particular to a framework is written in `frameworks/`, and nowhere else."""

import ast
from pathlib import Path

import harness

SOURCE = Path(harness.__file__).parent
NAMES = {"tensorflow", "keras", "jax", "torch", "tf-keras", "tf-nightly", "KERAS_BACKEND"}
# `run/inside` cannot import the harness, and `draft` writes for each framework's own tracker.
ALLOWED = ("frameworks/", "run/inside/", "draft/")


def framework_names_in(source):
    constants = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
    return sorted({node.value for node in constants if node.value in NAMES})


def test_a_quoted_name_is_found_and_a_mention_in_prose_is_not():
    assert framework_names_in('"""About keras."""\nx = name == "jax"') == ["jax"]


def test_no_other_package_tests_for_a_framework_by_name():
    files = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}
    found = {
        name: names
        for name, path in files.items()
        if not name.startswith(ALLOWED) and (names := framework_names_in(path.read_bytes()))
    }
    assert found == {}
