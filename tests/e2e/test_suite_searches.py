"""`bisect`, `nightly` and `diff` on a project's tests, under the real pytest."""

import os

import pytest
from support.real_pytest import publish_pytest
from support.standins import module

from harness import api
from harness.bisect import trials
from harness.bisect.suites import groups
from harness.history import confirming

# The shop fails only with this variable, so every swap and control must have it too.
STRICT = "gadget JAX_STRICT=1"
TESTS = """
import pytest, shop
def test_fine():
    print(shop.gadget.__version__ * 2)
def test_gadget():
    shop.need(shop.gadget)
def test_part():
    shop.need(shop.part)
def test_old():
    raise OSError("as ever")
"""


@pytest.fixture
def release(project, index):
    def publish(name, version, day=None, requires=()):
        index.publish(name, version, day, module(name, version), requires)

    publish_pytest(index)
    project.write(
        "app/pyproject.toml", '[project]\nname = "shop"\nversion = "1"\ndependencies = ["gadget"]'
    )
    project.write(
        "app/src/shop.py",
        """
        import os, gadget, part
        def need(package):
            if package.__version__ >= "2" and "JAX_STRICT" in os.environ:
                raise ValueError("too new")
        """,
    )
    project.write("app/tests/test_shop.py", TESTS)
    project.write("app/tests/test_gpu.py", "import pytest\ndef test_gpu():\n    pytest.skip('no')")
    publish("part", "1.0", "2024-01-01")
    publish("gadget", "1.0", "2024-02-01", ["part"])
    return publish


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    """Calls to the API work in the project, and give a quick cell no spare attempts."""
    for name in os.environ.keys() - project.environ.keys():
        monkeypatch.delenv(name)
    for name, value in project.environ.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(project.path)
    monkeypatch.setattr(trials, "MOST_CONFIRMING_ATTEMPTS", 2)
    monkeypatch.setattr(groups, "FEWEST_ATTEMPTS", 2)
    monkeypatch.setattr(confirming, "CHEAP_ATTEMPTS", 2)


def test_tests_with_one_error_and_one_boundary_are_split_by_their_blame(project, release):
    release("part", "2.0", "2024-06-01")
    release("gadget", "2.0", "2024-07-01", ["part"])

    answer = api.bisect("app/tests", "gadget>=1", project="app", env=STRICT)

    assert [(c.tests, c.after, c.blame, c.reason) for c in answer.changes] == [
        (("test_shop.py::test_gadget",), "2.0", ("gadget",), "ValueError: too new"),
        (("test_shop.py::test_part",), "2.0", ("part",), "ValueError: too new"),
    ]
    assert {cell.repro for cell in answer.trials} == {"test_shop"}
    assert answer.notes[0].startswith("No change: 1 test passed and 1 test failed")
    assert answer.command.startswith("repro-matrix bisect app/tests 'gadget>=1' ")
    page = (project.path / "reports/index.html").read_text()
    assert "Broke in gadget 2.0 (1 test)" in page
    assert "Broke between gadget 1.0 and 2.0, blamed on part (1 test)" in page


def test_a_new_failure_in_a_failing_file_is_a_change_and_a_skipped_file_is_no_fault(
    project, release
):
    arguments = ("app/tests", "--project", "app", "--env", STRICT, "--as-of", "today")
    first = project.cli("nightly", "--check", *arguments)
    assert first.returncode == 0, first.stderr
    assert project.cli("nightly", "--strict", *arguments).returncode == 3

    release("gadget", "2.0", "2024-07-01", ["part"])
    project.run("--refresh", *arguments)
    (project.path / "app").rename(project.path / "moved")
    [change] = api.diff(project="moved").changes

    assert (change.kind, change.tests) == ("failing", ("test_shop.py::test_gadget",))
    assert change.moved == {"gadget": {"from": "1.0", "to": "2.0"}}
