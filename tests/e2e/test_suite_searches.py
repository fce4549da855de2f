"""`bisect`, `nightly` and `diff` on a project's tests, under the real pytest."""

import json

import pytest
from support.real_pytest import publish_pytest
from support.standins import module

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
        import gadget, part
        def need(package):
            if package.__version__ >= "2":
                raise ValueError("too new")
        """,
    )
    project.write("app/tests/test_shop.py", TESTS)
    project.write("app/tests/test_gpu.py", "import pytest\ndef test_gpu():\n    pytest.skip('no')")
    publish("part", "1.0", "2024-01-01")
    publish("gadget", "1.0", "2024-02-01", ["part"])
    return publish


def test_tests_with_one_error_and_one_boundary_are_split_by_their_blame(project, release):
    release("part", "2.0", "2024-06-01")
    release("gadget", "2.0", "2024-07-01", ["part"])

    done = project.cli("bisect", "app/tests", "gadget>=1", "--project", "app", "--json")

    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    assert [(c["tests"], c["after"], c["blame"], c["reason"]) for c in answer["changes"]] == [
        (["test_shop.py::test_gadget"], "2.0", ["gadget"], "ValueError: too new"),
        (["test_shop.py::test_part"], "2.0", ["part"], "ValueError: too new"),
    ]
    assert {cell["repro"] for cell in answer["trials"]} == {"test_shop"}
    assert answer["notes"][0].startswith("No change: 1 test passed and 1 test failed")
    assert answer["command"] == "repro-matrix bisect app/tests 'gadget>=1' --project app"
    page = (project.path / "reports/index.html").read_text()
    assert "Broke in gadget 2.0 (1 test)" in page


def test_a_new_failure_in_a_failing_file_is_a_change_and_a_skipped_file_is_no_fault(
    project, release
):
    arguments = ("app/tests", "--project", "app", "--env", "gadget", "--as-of", "today")
    first = project.cli("nightly", "--check", *arguments)
    assert first.returncode == 0, first.stderr
    assert project.cli("nightly", "--strict", *arguments).returncode == 3

    release("gadget", "2.0", "2024-07-01", ["part"])
    project.run("--refresh", *arguments)
    (project.path / "app").rename(project.path / "moved")
    done = project.cli("diff", "--check", "--json", "--project", "moved")

    [change] = json.loads(done.stdout)["changes"]
    assert (done.returncode, change["tests"]) == (1, ["test_shop.py::test_gadget"])
    assert change["moved"] == {"gadget": {"from": "1.0", "to": "2.0"}}
