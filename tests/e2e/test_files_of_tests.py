"""Files of tests as repros, under the real pytest, with a verdict for each test."""

import json

import pytest
from support.real_pytest import publish_pytest

GOOD, BAD = "widget==1.0.0", "widget==1.3.0"


@pytest.fixture(autouse=True)
def _with_pytest(index):
    publish_pytest(index)


def verdicts(*cells):
    return {test["id"]: test["verdict"] for cell in cells for test in cell["tests"]}


def reasons(*cells):
    return {test["id"]: test["reason"] for cell in cells for test in cell["tests"]}


def write_suite(project):
    project.write(
        "pytest.ini",
        """
        [pytest]
        pythonpath = src
        addopts = -x -s --doctest-modules -n 4 --cov shop --cov-fail-under=100 tests
        xfail_strict = true
        """,
    )
    project.write("src/shop.py", "import widget\ndef price():\n    return widget.work()\n")
    project.write("data/expected.txt", "42")
    project.write(
        "tests/conftest.py",
        """
        import pathlib, pytest
        collect_ignore = ["slow"]
        def pytest_runtest_protocol(item, nextitem):
            # As an old pytest-forked does, which announces no test.
            return bool(__import__("_pytest.runner").runner.runtestprotocol(item, True, nextitem))
        @pytest.fixture
        def expected():
            return int((pathlib.Path(__file__).parents[1] / "data" / "expected.txt").read_text())
        """,
    )
    project.write(
        "tests/test_shop.py",
        """
        ">>> _ = __import__('shop').price()"
        import sys, unittest, pytest, shop
        def test_price(expected):
            assert shop.price() == expected
        @pytest.mark.parametrize("text", ["a/b", "c::d"])
        def test_text(text):
            assert sys.stderr.fileno() == 2, "the settings have -s"
            print("METRIC length=%d" % len(text))
        class Prices(unittest.TestCase):
            def test_positive(self):
                self.assertGreater(shop.price(), 0)
            @unittest.skip("not today")
            def test_later(self):
                pass
        """,
    )
    project.write("tests/slow/test_ignored.py", "def test_it():\n    assert False\n")
    project.write("tests/helpers.py", "raise SystemExit('a helper is not run')\n")


def test_a_folder_gives_a_verdict_for_each_test_under_the_projects_settings(project):
    write_suite(project)
    before = sorted(project.path.rglob("*"))
    out = ["--out", project.path.parent / "out"]
    ignored, _, good, bad = cells = project.run("tests", "--env", GOOD, "--env", BAD, *out)

    assert [cell["verdict"] for cell in cells] == ["unavailable", "unavailable", "clean", "failed"]
    assert "settings leave it out" in ignored["reason"]
    assert verdicts(bad) == {
        "test_shop.py::test_shop": "failed",
        "test_shop.py::test_price": "failed",
        "test_shop.py::test_text[a/b]": "clean",
        "test_shop.py::test_text[c::d]": "clean",
        "test_shop.py::Prices::test_later": "unavailable",
        "test_shop.py::Prices::test_positive": "failed",
    }
    failures = {(t["reason"], t["place"]) for t in bad["tests"] if t["verdict"] == "failed"}
    assert failures == {("ValueError: widget is broken", "src/shop.py:3")}
    assert reasons(good)["test_shop.py::Prices::test_later"] == "skipped: not today"
    assert good["metrics"] == {"length": 4}
    assert sorted(project.path.rglob("*")) == before

    # A symptom judges the stored attempts again, and is not seen in a test's name or source.
    again = project.run("tests", "--env", GOOD, "--env", BAD, "--symptom", "broken|price", *out)
    assert [cell["stdout"] for cell in again] == [cell["stdout"] for cell in cells]
    assert [cell["verdict"] for cell in again[2:]] == ["clean", "reproduced"]
    assert verdicts(again[3])["test_shop.py::test_price"] == "reproduced"

    ids = ["tests/test_shop.py::test_text[a/b]", "tests/test_shop.py::test_text[e]"]
    picked, absent, named = project.run(*ids, "tests/slow/test_ignored.py", "--env", BAD, *out)
    assert verdicts(picked) == {"test_shop.py::test_text[a/b]": "clean"}
    assert (absent["verdict"], named["verdict"]) == ("unavailable", "failed")
    assert "no test test_text[e]" in absent["reason"]


def test_a_process_that_dies_in_one_test_loses_no_other(project):
    project.write(
        "test_deaths.py",
        """
        import os, sys
        state = []
        def test_first():
            state.append(1)
        def test_abort():
            sys.stderr.write("F kernel.cc:12] Check failed: size > 0\\n")
            os.abort()
        def test_quiet_exit():
            os._exit(0)
        def test_needs_the_first():
            assert state
        """,
    )
    [cell] = project.run("test_deaths.py", "--env", GOOD)

    assert cell["verdict"] == "failed"
    assert reasons(cell) == {
        "test_deaths.py::test_first": "",
        "test_deaths.py::test_abort": "killed by SIGABRT: F kernel.cc:12] Check failed: size > 0",
        "test_deaths.py::test_quiet_exit": "the process exited early, with status 0",
        "test_deaths.py::test_needs_the_first": "",
    }
    report = project.cli("report")
    assert report.returncode == 0, report.stderr
    [stored] = json.loads((project.path / "reports" / "report.json").read_text())["cells"]
    assert verdicts(stored) == verdicts(cell)


def test_a_file_whose_tests_did_not_run_or_end_well_is_never_clean(project):
    passing = "def test_it():\n    pass\n"
    files = {
        "a/test_same": "import no_such_module\n" + passing,
        "b/test_same": "import pytest\npytest.importorskip('no_such_module')\n" + passing,
        "c/test_conftest": passing,
        "test_at_exit": "import atexit, os\natexit.register(os.abort)\n" + passing,
        "test_framework": "__import__('torch')\n" + passing,
    }
    for name, source in files.items():
        project.write(f"tests/{name}.py", "# /// script\n# dependencies = []\n# ///\n" + source)
    project.write("tests/c/conftest.py", "raise KeyError('settings')\n")
    project.write("tests/d/test_plugin.py", passing)
    project.write("tests/d/pytest.ini", "[pytest]\naddopts = --timeout=9\n")
    cells = project.run("tests", "--env", GOOD)

    missing = "ModuleNotFoundError: No module named"
    assert {cell["repro"]: (cell["verdict"], cell["reason"]) for cell in cells} == {
        "a.test_same": ("failed", f"{missing} 'no_such_module' (in collecting the file)"),
        "b.test_same": (
            "unavailable",
            "no test ran: skipped: could not import 'no_such_module': "
            "No module named 'no_such_module'",
        ),
        "test_conftest": ("failed", "KeyError: 'settings' (in conftest.py)"),
        "test_plugin": (
            "unavailable",
            "pytest would not start: unrecognized arguments: --timeout=9. "
            "If it lacks a plugin, add that to --env",
        ),
        "test_at_exit": ("failed", "killed by SIGABRT"),
        "test_framework": ("unavailable", f"torch does not import: {missing} 'torch'"),
    }
    assert verdicts(*cells)["test_at_exit.py::test_it"] == "clean"
