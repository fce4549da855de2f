"""Columns with variables of their own, and comparisons of predictions and speed."""

import json
import shlex
import struct

import pandas as pd
import pytest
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
# It prints made-up times, so that the test does not depend on the clock.
PREDICTS = """
    import shutil, widget
    shutil.copy("other.npy" if widget.__version__ == "1.4.0" else "usual.npy", "pred.npy")
    print("METRIC predict_ms=%d" % {"1.1.0": 20, "1.3.0": 60}.get(widget.__version__, 40))
"""
KEEPS_THE_TIME = """
    import os, struct, widget
    was = os.stat("pred.npy")
    with open("pred.npy", "r+b") as file:
        file.seek(-8, 2)
        file.write(struct.pack("<d", float(widget.__version__[:3])))
    os.utime("pred.npy", ns=(was.st_atime_ns, was.st_mtime_ns))
"""


def array(value):
    header = b"{'descr': '<f8', 'fortran_order': False, 'shape': (1,)}".ljust(117) + b"\n"
    return b"\x93NUMPY\x01\x00\x76\x00" + header + struct.pack("<d", value)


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
    assert answer["trials"] == []
    answer = json.loads(project.cli("bisect", "bug.py", "--good", "widget==1.3.0", *bad).stdout)
    assert "with JAX_NEW=1, the packages of widget-1.3.0 are reproduced" in answer["notes"][0]
    answer = json.loads(project.cli("bisect", "bug.py", "--good", "widget==1.0.0", *bad).stdout)
    assert [change["after"] for change in answer["changes"]] == ["1.2.0"]


def test_each_step_has_the_variables_of_its_own_environment(project):
    project.write(
        "bug.py", 'import os, widget\nprint("METRIC n=" + os.environ.get("JAX_N", "0"))\n'
    )
    places = ("--env", "widget==1.0.0", "--env", "widget==1.0.0 JAX_N=7")
    cells = project.run("bug.py", *places, "--reference", "widget==1.0.0 JAX_N=2")
    assert [cell["metrics"]["largest_difference"] for cell in cells] == [2, 5]


def test_one_command_compares_predictions_and_speed(project):
    project.write("predict.py", PREDICTS)
    # The user's own run has left a pred.npy, which is just what the reference will write.
    for name, value in (("usual.npy", 0.5), ("pred.npy", 0.5), ("other.npy", 0.75)):
        project.write(name, array(value))
    places = [word for n in (1, 3, 4) for word in ("--env", f"widget==1.{n}.0")]
    args = ("predict.py", *places, "--reference", "widget==1.0.0", "--slower")
    # These share one run of the reference, however much later they come, so they are no timings.
    project.run(*args[:-1], "--fresh", "--jobs", "1")
    cells = project.run(*args, "20%")
    assert [
        (c["verdict"], c["comparison"]["same_predictions"], c["comparison"]["speed"][0]["status"])
        for c in cells
    ] == [
        ("clean", True, "faster"),
        ("reproduced", True, "slower"),
        ("reproduced", False, "within"),
    ]
    assert {(c["attempts"], c["started"], c["crowded"]) for c in cells} == {(5, "fresh", False)}
    out = project.path / "reports"
    folders = sorted(out.glob("runs/*/attempts/*"), key=lambda path: path.name.split(".")[2])
    keys = [folder.name.split(".")[0] for folder in folders]
    assert keys[3:] == keys[3:6] * 5
    page = (out / "index.html").read_text()
    assert "50% slower, over the 20% allowed: predict_ms 60 against 40 (5 runs" in page
    assert shlex.split(pd.read_csv(out / "cells.csv").command[0])[-2:] == ["--slower", "20%"]

    printed = " ".join(project.cli("run", *args, "60%").stdout.split())
    assert "50% slower, within the 60% allowed predict_ms 60 against 40" in printed
    assert "different predictions (largest difference 0.25): pred.npy differs" in printed
    assert len(list(out.glob("runs/*/attempts/*"))) == len(folders)


def test_a_file_that_is_rewritten_under_its_old_time_is_still_compared(project):
    project.write("pred.npy", array(0.5))
    project.write("predict.py", KEEPS_THE_TIME)
    [cell] = project.run("predict.py", "--env", "widget==1.1.0", "--reference", "widget==1.0.0")
    assert (cell["verdict"], cell["comparison"]["compared"]) == ("reproduced", ["pred.npy"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--slower 20%", "pass --reference too"),
        ("--reference jax --slower 0.2", "not a percentage"),
        ("--reference jax --slower 20% --symptom boom", "is given another"),
    ],
)
def test_a_speed_that_cannot_be_compared_is_refused(project, flags, message):
    project.write("predict.py", "import widget")
    done = project.cli("run", "predict.py", *flags.split())
    assert (done.returncode, message in done.stderr) == (2, True)
