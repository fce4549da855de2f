"""Which files a command's arguments name, and which of them are for pytest."""

import pytest

from harness.errors import InputError
from harness.plan.scripts import load_one_script, load_scripts
from harness.spec.matrix import find_matrix, load_matrix
from harness.spec.overrides import Overrides

TEST = "def test_it():\n    pass\n"
CASE = "import unittest\nclass Case(unittest.TestCase):\n    def test_it(self):\n        pass\n"
MAIN = "if __name__ == '__main__':\n    unittest.main()\n"
HEADER = "# /// script\n# dependencies = []\n# ///\n"
WORK = "print(sum(range(3)))\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    matrix = load_matrix(find_matrix(None))
    monkeypatch.chdir(tmp_path)

    def load(files, *names, one=False, **flags):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        if one:
            return load_one_script(names[0], matrix, None, "a shrink").repro
        return [script.repro for script in load_scripts(names, matrix, Overrides.parse(**flags))]

    return load


@pytest.mark.parametrize(
    ("name", "source", "is_suite"),
    [
        ("bug.py", TEST, True),
        ("bug.py", HEADER + CASE, True),
        ("test_bug.py", CASE + MAIN, True),
        ("tests/test_bug.py", "from base import *\n", True),
        ("tests/test_bug.py", "def test_it(:\n", True),
        ("test_bug.py", b"\xef\xbb\xbf" + TEST.replace("\n", "\r\n").encode(), True),
        ("bug.py", CASE + MAIN, False),
        ("test_bug.py", HEADER + CASE + MAIN, False),
        ("test_bug.py", TEST + "test_it()\n", False),
        ("tests/test_bug.py", WORK, False),
        # Tests that would be `clean` as scripts, with none of them run.
        ("test_a.py", "from base import Base\nclass TestA(Base):\n    size = len('a')\n", True),
        ("test_a.py", "import sys\nsys.modules['a'] = sys\n" + TEST, True),
        ("test_a.py", HEADER + "def slow(test):\n    return test\n@slow\n" + TEST, True),
        ("tests/a/b/test_a.py", "from base import make\nTestA = make(1)\n", True),
        ("test_a.py", HEADER + TEST + "    sys.argv = []\n", True),
        # Scripts whose work pytest would leave out or misread.
        ("bug.py", TEST + "if __name__ == '__main__':\n    " + WORK, False),
        ("bug.py", TEST + "print(sys.argv[1])\n", False),
        ("test_bug.py", CASE + "def load_tests(*all):\n    pass\n" + MAIN, False),
        ("tests/test_bug.py", "from keras.layers import *\n" + WORK, False),
        ("tests/test_bug.py", "class TestModel:\n    def test_step(s): pass\nTestModel()", False),
        ("tests/test_bug.py", "def test_size(n):\n    pass\ntest_size(3)\n", False),
    ],
)
def test_a_script_stays_a_script(load, name, source, is_suite):
    [repro] = load({name: source}, name)
    assert bool(repro.suite) == is_suite
    assert ("pytest" in repro.dependencies) == is_suite


@pytest.mark.parametrize(
    ("files", "folder", "names"),
    [
        ({"bugs/a.py": WORK, "bugs/x/test_c.py": TEST}, "bugs", "a"),
        ({"b/a.py": WORK, "b/test_b.py": TEST, "b/x/test_c.py": TEST}, "b", "a test_b test_c"),
        ({"testing/a.py": WORK, "testing/test_b.py": WORK}, "testing", "a test_b"),
        ({"tests/secrets/test_a.py": TEST}, "tests", "test_a"),
        (
            {"tests/make.py": WORK, "tests/x/c_test.py": TEST, "tests/test_e.py": ""},
            "tests",
            "c_test",
        ),
        ({"checks/util.py": "import os", "checks/tests.py": CASE}, "checks", "tests"),
        ({"tests/a/test_x.py": TEST, "tests/b/test_x.py": TEST}, "tests/a", "a.test_x"),
        ({"setup.py": WORK, "build/test_a.py": TEST, "pkg/test_b.py": TEST}, ".", "test_b"),
        ({"env/pyvenv.cfg": "", "env/test_a.py": TEST, "test_b.py": TEST}, ".", "test_b"),
    ],
)
def test_what_a_folder_holds(load, files, folder, names):
    assert [repro.name for repro in load(files, folder)] == names.split()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("pytest.ini", "\ufeff[pytest]\r\ntestpaths = a\r\npython_files =\r\n  check_*.py\r\n"),
        ("setup.cfg", "[tool:pytest]\ntestpaths = a\npython_files = check_*.py\nx = 5%\n"),
        ("tox.ini", "[tox]\n[pytest]\nnorecursedirs = b\npython_files = check_*.py\n"),
        ("pyproject.toml", "[tool.pytest.ini_options]\ntestpaths='a'\npython_files='check_*.py'"),
        ("pyproject.toml", "[tool.pytest]\ntestpaths = ['a']\npython_files = ['a/check_*.py']"),
    ],
)
def test_the_projects_settings_say_where_its_tests_are(load, name, settings):
    files = {name: settings, "a/check_1.py": TEST, "a/test_2.py": TEST, "b/check_3.py": TEST}
    [repro] = load(files, ".")
    assert (repro.filename, repro.suite.found_in) == ("a/check_1.py", ".")
    assert repro.files.keys() == files.keys()


def test_tests_get_what_they_import_through_the_project_and_share_it(load):
    files = {
        "tests/conftest.py": "import os, numpy\nos.environ['KERAS_BACKEND'] = 'jax'\n",
        "tests/test_a.py": "from shop.model import build\n" + TEST,
        "tests/test_b.py": TEST + "    import h5py\n",
        "shop/__init__.py": "from . import config\n",
        "shop/config.py": "import yaml\n",
        "shop/model.py": "import keras\ndef export():\n    import torch\n",
        "shop/unused.py": "import pandas\n",
    }
    a, b = load(files, "tests")
    assert set(a.dependencies) == {"keras", "pyyaml", "numpy", "h5py", "pytest"}
    assert (b.dependencies, b.own_backend) == (a.dependencies, "jax")


def test_doctests_are_found_if_the_settings_ask_for_them(load):
    files = {"pkg/__init__.py": "", "pkg/a.py": "'>>> 1'\n" + WORK, "tests/test_b.py": TEST}
    for options, names in (("-q", ["test_b"]), ("--doctest-modules", ["a", "test_b"])):
        found = load(files | {"pytest.ini": f"[pytest]\naddopts = {options}"}, ".")
        assert [repro.name for repro in found if repro.suite] == names


def test_a_deep_file_gets_the_conftest_far_above_it(load):
    [repro] = load({"tests/conftest.py": "", "tests/a/b/test_a.py": TEST}, "tests")
    assert "tests/conftest.py" in repro.files


def test_a_link_counts_where_it_lies(load, tmp_path):
    load({"tests/a/test_a.py": TEST, "tests/b/conftest.py": "", "more/test_c.py": TEST}, "tests")
    for link, target in (("b/test_a.py", "../a/test_a.py"), ("c", "../more"), ("up", "..")):
        (tmp_path / "tests" / link).symlink_to(target)
    names = [repro.filename for repro in load({}, "tests")]
    assert names == ["tests/a/test_a.py", "tests/b/test_a.py", "tests/c/test_c.py"]


def test_a_file_that_stands_alone_takes_only_what_it_needs(load):
    [repro] = load({"test_a.py": "import util\n" + TEST, "util.py": "", "b.npy": ""}, "test_a.py")
    assert sorted(repro.files) == ["test_a.py", "util.py"]


def test_pytest_ids(load):
    ids = ["test_a.py::test_it[a/b]", "test_a.py::test_it[a|b]"]
    first, second = load({"test_a.py": TEST}, *ids)
    assert [first.path, second.path] == ids
    assert first.digest != second.digest and first.name != second.name and "/" not in first.name
    assert [repro.name for repro in load({}, ids[0], "test_a.py")] == ["test_a"]


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("test_a.py::test_ti", {}, "no test 'test_ti' in this file. Did you mean 'test_it'"),
        ("test_b.py::test_it", {}, "test_b.py: no such script. Did you mean 'test_a.py'"),
        ("test_a.py", {"reference": "jax"}, "cannot have a reference"),
        ("test_a.py", {"one": True}, "a shrink takes a script"),
        ("bad", {}, "pytest.ini: pytest's settings cannot be read"),
    ],
)
def test_refusals(load, name, flags, message):
    files = {"test_a.py": TEST, "bad/pytest.ini": "addopts = -q", "bad/test_c.py": TEST}
    with pytest.raises(InputError, match=message):
        load(files, name, **flags)
