import json
import re

import pytest
from support.standins import module

SCRIPT = """
# /// script
# dependencies = ["gadget"]
# [tool.repro]
# symptom = { output = "gadget is broken" }
# ///
import gadget
print("gadget is broken" if gadget.BROKEN else "fine")
"""
MATRIX = """
environments:
  ours: {requirements: requirements.txt, as-of: today}
profiles:
  default: {environments: [ours]}
  gpu: {environments: [ours], devices: [gpu]}
"""
CELL = "bug/default/ours/none/cpu"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture
def release(project, index):
    def publish(version, broken):
        index.publish("gadget", version, files=module("gadget", version, f"BROKEN = {broken}"))

    project.write("matrix.yaml", MATRIX)
    project.write("requirements.txt", "gadget\n")
    project.write("repros/bug.py", SCRIPT)
    publish("1.0", broken=True)
    return publish


def told(project, verb):
    done = project.cli(verb, "--check", "--json", env=NO_GPU)
    assert done.stdout, done.stderr
    found = json.loads(done.stdout)
    return done.returncode, [(c["id"], c["from"], c["to"]) for c in found["changes"]], found


def history(project):
    page = (project.path / "reports/index.html").read_text()
    return re.findall(r"</time>\s*<div><p><b>(.*?)</b>.*?moved: (.*?)</p>", page)


def test_three_nights_tell_of_nothing_then_a_fix_then_its_undoing(project, index, release):
    first = project.cli("nightly", "--check", env=NO_GPU)
    assert first.returncode == 0 and "no GPU" in first.stderr, first.stderr
    assert told(project, "nightly")[:2] == (0, [])
    assert len(list(project.path.glob("reports/runs/*/attempts/*"))) == 1
    assert history(project) == []

    release("1.1", broken=False)
    project.write("repros/added.py", SCRIPT.replace('"gadget is broken" }', '"never" }'))
    status, changes, found = told(project, "nightly")
    assert (status, changes) == (1, [(CELL, "reproduced", "clean")])
    assert found["changes"][0]["moved"] == {"gadget": {"from": "1.0", "to": "1.1"}}
    assert told(project, "diff") == (status, changes, found)
    fixed = ("Newly fixed", "gadget 1.0 → 1.1")
    assert history(project) == [fixed]

    assert "Removed 2 of 3" in project.cli("prune", "--runs", "1").stdout
    release("1.2", broken=True)
    assert told(project, "nightly")[:2] == (1, [(CELL, "clean", "reproduced")])
    assert "Newly reproduced" in (project.path / "reports/changes.md").read_text()
    assert history(project) == [("Newly reproduced", "gadget 1.1 → 1.2"), fixed]

    index.down = True
    status, changes, found = told(project, "nightly")
    assert (status, changes, len(found["missing"])) == (3, [], 2)


def test_diff_confirms_a_plain_run_if_the_script_is_still_there(project, release):
    project.run()
    release("1.1", broken=False)
    project.run("--refresh")
    project.write("repros/bug.py", SCRIPT + "print('edited')\n")
    status, changes, found = told(project, "diff")
    assert (status, changes, [c["id"] for c in found["unconfirmed"]]) == (0, [], [CELL])
    project.write("repros/bug.py", SCRIPT)
    release("1.2", broken=True)
    assert told(project, "diff")[:2] == (1, [(CELL, "reproduced", "clean")])
    assert history(project) == [("Newly fixed", "gadget 1.0 → 1.1")]
