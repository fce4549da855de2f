"""Cells that involve a writer or a reference."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
from support.standins import module

SAVE_AND_LOAD = """
    import os, sys, widget
    step, path = sys.argv[1:]
    if step == "save":
        if widget.__version__ == "1.2.0":
            sys.exit("cannot load")
        open(path, "w").write(widget.__version__ + " " + os.urandom(8).hex())
    else:
        print(open(path).read())
        if open(path).read().split()[0] < widget.__version__:
            sys.exit("cannot load")
"""
STEPS = ("--write", "save m.bin", "--read", "load m.bin", "--symptom", "cannot load")

ANSWERS = """
    import os, random, struct, time, keras
    if not os.path.exists("weights.txt"):
        open("weights.txt", "w").write(str(random.random()))
    weight = float(open("weights.txt").read())
    wrong = keras.backend.backend() == "jax" and keras.__version__ == "3.7.0"
    header = b"{'descr': '<f8', 'fortran_order': False, 'shape': (2,)}".ljust(117) + b"\\n"
    values = struct.pack("<2d", weight, weight + (0.25 if wrong else 0))
    open("out.npy", "wb").write(b"\\x93NUMPY\\x01\\x00\\x76\\x00" + header + values)
    print("METRIC step_ms=%f" % (random.random() * 1000))
"""


def envs(*requirements):
    return [word for text in requirements for word in ("--env", text)]


def test_every_writer_meets_every_reader_and_a_broken_writer_is_no_evidence(project, index):
    project.write("bug.py", SAVE_AND_LOAD)
    args = ("bug.py", *STEPS, *envs("widget==1.0.0", "widget==1.1.0", "widget==1.2.0"))
    cells = {(c["writer"][7:10], c["environment"][7:10]): c for c in project.run(*args)}
    assert [[cells[w, r]["verdict"] for r in ("1.0", "1.1", "1.2")] for w in ("1.0", "1.1")] == [
        ["clean", "reproduced", "reproduced"],
        ["clean", "clean", "reproduced"],
    ]
    broken = cells["1.2", "1.0"]
    assert (broken["verdict"], broken["packages"]["widget"]) == ("failed", "1.0.0")
    assert broken["reason"].startswith("the writer (widget-1.2.0) failed")
    read = {Path(cells["1.0", reader]["stdout"]).read_text() for reader in ("1.0", "1.1", "1.2")}
    assert len(read) == 1

    table = [line.split() for line in project.cli("run", *args).stdout.splitlines()]
    assert ["widget-1.1.0", "✓", "✓", "●"] in table
    one = cells["1.0", "1.1"]
    [again] = project.run(*args, "--cell", one["id"])
    assert again["stdout"] == one["stdout"]

    assert project.cli("report").returncode == 0
    assert "Writer against reader" in (project.path / "reports/index.html").read_text()
    command = pd.read_csv(project.path / "reports/cells.csv", index_col="id").command[one["id"]]
    [again] = project.run(*shlex.split(command)[2:])
    assert (again["id"], again["stdout"]) == (one["id"], one["stdout"])

    index.publish("widget", "0.9.0", "2023-12-01", module("widget", "0.9.0", "import nowhere"))
    writers = ("--writer", "widget==0.9.0", "--writer", "widget==7.0")
    for cell in project.run("bug.py", *STEPS, *writers, *envs("widget==1.0.0")):
        assert cell["verdict"] in ("failed", "unavailable")
        assert cell["reason"].startswith("the writer")


def test_bisect_holds_the_writer_still(project):
    project.write("bug.py", SAVE_AND_LOAD)
    done = project.cli("bisect", "bug.py", "widget", *STEPS, "--writer", "widget==1.3.0", "--json")
    [change] = json.loads(done.stdout)["changes"]
    assert (change["before"], change["after"], change["to"]) == ("1.3.0", "1.4.0", "reproduced")


def test_a_backend_is_compared_with_another_on_the_same_weights(project):
    project.write("bug.py", ANSWERS)
    args = ("bug.py", "--backend", "jax", "--reference", "tensorflow")
    good, bad = project.run(*args, *envs("keras==3.6.0", "keras==3.7.0"))
    assert (good["verdict"], good["metrics"]["largest_difference"]) == ("clean", 0)
    assert (bad["verdict"], bad["reference"]) == ("reproduced", "keras-3.7.0, tensorflow")
    assert bad["metrics"]["largest_difference"] == pytest.approx(0.25)
    assert bad["matched"][0].startswith("out.npy differs by 0.25")
    [lenient] = project.run(*args, *envs("keras==3.7.0"), "--tolerance", "0,0.3")
    assert (lenient["verdict"], lenient["stdout"]) == ("clean", bad["stdout"])
    older = ("--backend", "jax", "--reference", "keras==3.6.0", *envs("keras==3.7.0"))
    assert [cell["verdict"] for cell in project.run("bug.py", *older)] == ["reproduced"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--write", "save"], "--write and --read go together"),
        (["--writer", "widget"], "--writer needs two steps"),
        (["--tolerance", "0.1"], "pass --reference too"),
        (["--reference", "jax", "--tolerance", "nan"], "is not RTOL,ATOL"),
        (["--reference", "jax", "--reference", "torch"], "only one backend"),
    ],
)
def test_flags_that_do_not_fit_are_named(project, args, cause):
    project.write("bug.py", SAVE_AND_LOAD)
    done = project.cli("run", "bug.py", *envs("widget==1.0.0"), *args)
    assert done.returncode == 2
    assert cause in done.stderr
