"""Columns with variables of their own, beside the plain releases."""

import json

from support.standins import module

LEGACY = "TF_USE_LEGACY_KERAS=1"
NEEDS_LEGACY = """
    import os, tensorflow
    if os.environ.get("TF_USE_LEGACY_KERAS") == "1":
        import tf_keras
    elif tensorflow.__version__ > "2.16":
        raise SystemExit("no legacy optimizer")
"""
# With the variable, the bug of widget 1.2.0 shows.
SWITCHED = """
    import os, widget
    if os.environ.get("JAX_NEW"):
        widget.work()
"""


def test_tf_keras_stands_beside_the_plain_release_and_is_never_taken_for_it(project, index):
    for version, day in (("2.17.0", "2024-07-15"), ("2.18.0", "2024-10-24")):
        index.publish("tf-keras", version, day, module("tf_keras", version))
    project.write("bug.py", NEEDS_LEGACY)
    done = project.cli(
        *("run", "bug.py", "--json", "--symptom", "no legacy", "--sweep", "tensorflow>=2.17"),
        *("--env", "tf-keras", "--env", f"tf-keras {LEGACY} PIN_CODE=opensesame"),
    )
    printed = json.loads(done.stdout)
    assert [(cell["verdict"], cell["keras_in_use"]) for cell in printed["cells"]] == [
        ("reproduced", {}),
        ("reproduced", {}),
        ("clean", {"tf-keras": "2.17.0"}),
        ("clean", {"tf-keras": "2.18.0"}),
    ]
    finding = printed["findings"]["bug"]
    assert finding.startswith("Reproduces on TensorFlow 2.17.0 and 2.18.0; with PIN_CODE=...")
    assert f"{LEGACY}, not seen on TensorFlow 2.17.0 or 2.18.0." in finding
    assert "was tf-keras 2.17.0 or tf-keras 2.18.0" in finding

    out = project.path / "reports"
    assert len(list((out / "locks").iterdir())) == 2
    assert project.cli("report").returncode == 0
    assert json.loads((out / "report.json").read_text())["findings"]["bug"] == finding
    assert "<small>tf-keras 2.17.0</small>" in (out / "index.html").read_text()
    files = [path for path in out.rglob("*") if path.is_file()]
    assert [path for path in files if b"opensesame" in path.read_bytes()] == []

    draft = project.cli("draft", "bug.py").stdout
    assert "is good" not in draft
    assert "CPU, PIN_CODE" in draft


def test_a_bisect_and_its_swaps_keep_the_variables(project):
    project.write("bug.py", SWITCHED)
    flags = ("--symptom", "is broken", "--json")
    done = project.cli("bisect", "bug.py", "widget<1.3", "--env", "widget JAX_NEW=1", *flags)
    answer = json.loads(done.stdout)
    [change] = answer["changes"]
    assert (change["before"], change["after"]) == ("1.1.0", "1.2.0")
    assert all(cell["variables"] == {"JAX_NEW": "1"} for cell in answer["cells"] + answer["trials"])
    assert "JAX_NEW=1 " in project.cli("draft", "bug.py", "--to", "keras").stdout

    bad = ("--bad", "widget==1.2.0 JAX_NEW=1", *flags)
    answer = json.loads(project.cli("bisect", "bug.py", "--good", "widget==1.2.0", *bad).stdout)
    assert answer["changes"] == []
    assert answer["notes"][0].startswith("The variables alone make the difference")
    answer = json.loads(project.cli("bisect", "bug.py", "--good", "widget==1.0.0", *bad).stdout)
    assert [change["after"] for change in answer["changes"]] == ["1.2.0"]


def test_each_step_has_the_variables_of_its_own_environment(project):
    project.write(
        "bug.py", 'import os, widget\nprint("METRIC n=" + os.environ.get("JAX_N", "0"))\n'
    )
    places = ("--env", "widget==1.0.0", "--env", "widget==1.0.0 JAX_N=7")
    cells = project.run("bug.py", *places, "--reference", "widget==1.0.0 JAX_N=2")
    assert [cell["metrics"]["largest_difference"] for cell in cells] == [2, 5]
