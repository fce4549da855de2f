import json
import shlex
from pathlib import Path

import pytest

import harness

SCRIPT = """
# /// script
# dependencies = ["widget"]
#
# [tool.repro]
# symptom = { output = "widget is broken" }
#
# [tool.repro.variants]
# skip = { args = ["--skip"] }
# ///
import sys, uuid, widget
print(uuid.uuid4())
print("METRIC answer=42")
if "--skip" not in sys.argv:
    widget.work()
"""


def outputs(cells):
    return [Path(cell["stdout"]).read_text() for cell in cells]


def test_a_cell_runs_again_only_when_what_it_ran_has_changed(project):
    def run(*flags):
        (cell,) = project.run("bug.py", "--env", "widget==1.2.0", "--variant", "default", *flags)
        return cell["verdict"], outputs([cell])[0]

    project.write("bug.py", SCRIPT)
    verdict, first = run()
    assert verdict == "reproduced"
    project.write("bug.py", SCRIPT.replace("widget is broken", "something else"))
    assert run() == ("failed", first)
    assert run("--symptom", "ValueError") == ("reproduced", first)
    later = [run("--rerun")[1], run("--set", "MODE=other")[1]]
    project.write("bug.py", SCRIPT + "print('more')\n")
    assert len({first, *later, run()[1]}) == 4


def test_json_is_one_object_that_agrees_with_the_frames(project):
    project.write("bug.py", SCRIPT)
    done = project.cli(
        "run", "bug.py", "--env", "widget==1.1.0", "--env", "widget==1.2.0", "--json"
    )
    answer = json.loads(done.stdout)
    verdicts = {cell["id"]: cell["verdict"] for cell in answer["cells"]}
    assert (done.returncode, answer["format"]) == (0, 1)
    assert verdicts == {
        "bug/default/widget-1.1.0/none/cpu": "clean",
        "bug/default/widget-1.2.0/none/cpu": "reproduced",
        "bug/skip/widget-1.1.0/none/cpu": "clean",
        "bug/skip/widget-1.2.0/none/cpu": "clean",
    }
    frames = harness.load_results(project.path / "reports")
    assert dict(zip(frames.cells["id"], frames.cells["verdict"], strict=True)) == verdicts
    assert list(frames.metrics["value"]) == [42] * 4


@pytest.mark.parametrize(
    ("dependency", "name", "version", "flags"),
    [
        ("widget", "latest", "1.5.0", []),
        ("widget<1.3", "declared", "1.2.0", ["--symptom", "answer"]),
    ],
)
def test_a_script_alone_gets_its_own_dependencies_and_a_command_that_reruns_it(
    project, dependency, name, version, flags
):
    project.write("bug.py", SCRIPT.replace('["widget"]', f'["{dependency}"]'))
    (cell,) = project.run("bug.py", "--variant", "skip", *flags)
    assert (cell["environment"], cell["packages"]) == (name, {"widget": version})
    (command,) = harness.load_results(project.path / "reports").cells["command"]
    (again,) = project.run(*shlex.split(command)[2:])
    assert ("--symptom" in command) == bool(flags)
    assert all(again[key] == cell[key] for key in ("id", "stdout", "verdict"))


def test_flags_select_the_cells_that_are_listed(project):
    def listed(*flags):
        return project.cli("run", "--list", *flags).stdout.split()

    project.write("bug.py", SCRIPT)
    project.write("net.py", "import keras")
    backends = ["--backend", "jax", "--backend", "tensorflow"]
    assert listed("net.py", "--env", "keras==3.6.0", *backends, "--cell", "*/jax/*") == [
        "net/default/keras-3.6.0/jax/cpu"
    ]
    assert listed("net.py", "bug.py", "--variant", "skip") == ["bug/skip/latest/none/cpu"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--as-of", "yesterday"], "not a date"),
        (["--backend", "jaxx"], "'jax'"),
        (["--symptom", ".*"], "--symptom"),
        (["--variant", "skp"], "Did you mean 'skip'?"),
        (["--env", "keras==3.6.0 keras-nightly"], "both provide keras"),
        (["--profile", "quik"], "Did you mean 'quick'?"),
        (["--cell", "nothing"], "no cell is selected"),
        (["bugg.py"], "Did you mean 'bug.py'?"),
    ],
)
def test_a_mistake_is_named_before_the_index_is_asked(project, index, flags, cause):
    project.write("bug.py", SCRIPT)
    done = project.cli("run", "bug.py", "--json", *flags)
    assert (done.returncode, done.stdout, index.requests) == (2, "", [])
    assert cause in done.stderr


def test_commands_on_the_terminal_name_a_script_as_it_was_typed_and_the_report_does_not(project):
    project.write("../private/t.py", "import keras\nassert keras.__version__ < '3.8'\n")
    advice = project.cli("run", "../private/t.py").stdout
    [command] = [line for line in advice.splitlines() if "repro-matrix bisect" in line]

    done = project.cli(*shlex.split(command)[1:])
    assert done.returncode == 0, done.stderr
    assert "Repeat: repro-matrix bisect ../private/t.py" in done.stdout
    refusal = project.cli("draft", "../private/t.py", "--out", "empty").stderr
    assert "repro-matrix run ../private/t.py" in refusal
    for name in ("index.html", "report.json", "cells.csv"):
        assert "private/" not in (project.path / "reports" / name).read_text()
