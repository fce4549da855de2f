"""The report on a project's tests, from the real command under the real pytest."""

import json

from support.real_pytest import publish_pytest
from support.standins import module

import harness


def test_the_answer_follows_the_project_as_it_is_edited(project, index):
    publish_pytest(index)
    for version, day in (("1.0", "2024-02-01"), ("2.0", "2024-07-01")):
        index.publish("gadget", version, day, module("gadget", version))
    project.write("pytest.ini", "[pytest]")
    project.write("tests/test_new.py", "def test_fine():\n    print(id(object()))")
    old = project.write(
        "tests/test_old.py", "import gadget\ndef test_old():\n    assert gadget.__version__ < '2'"
    )
    command = ("run", "tests", "--env", "gadget==1.0", "--env", "gadget==2.0")

    printed = project.cli(*command).stdout
    assert "gadget 1.0 is the newest on which both tests pass.\nOn gadget 2.0, 1 test" in printed
    assert "  at tests/test_old.py:3\n" in printed
    before = harness.load_results(project.path / "reports")
    assert list(before.tests["state"]) == ["passed", "passed", "passed", "failed"]
    # Nothing is run again to compare what it prints.
    assert set(before.cells["attempts"]) == {1}

    def headline():
        [suite] = json.loads((project.path / "reports" / "report.json").read_text())["suites"]
        return suite["headline"]

    # The edit outdates the file that failed, which must not pass for mended.
    project.write("tests/test_new.py", "def test_fine():\n    pass")
    project.cli("run", "tests/test_new.py", "--env", "gadget==2.0")
    assert headline() == [
        "The one test passes on gadget 2.0.",
        "This covers only 1 of the project's 2 files of tests.",
    ]
    assert json.loads(project.cli(*command, "--list", "--json").stdout)["suites"] == []

    old.unlink()
    project.cli(*command)
    assert headline() == ["The one test passes on gadget 1.0 and 2.0."]
