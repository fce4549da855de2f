import json
import signal

import pytest
from support.shrinking import FILLER, HEADER, same_code


def test_a_script_shrinks_keeps_its_header_and_only_the_result_is_stored(project):
    source = f"{HEADER}import os, widget\n{FILLER}widget . work( )\n{FILLER}"
    original = project.write("bug.py", source)

    done = project.cli("shrink", "bug.py", "-o", "small.py", "--good", "widget==1.1.0", "--json")

    assert done.returncode == 0, done.stderr
    assert (project.path / "small.py").read_text() == f"{HEADER}import widget\n\nwidget.work()\n"
    assert original.read_text() == source
    cells = [(c["repro"], c["verdict"]) for c in json.loads(done.stdout)["cells"]]
    assert cells == [("small", "reproduced"), ("small", "clean")]
    assert len(list((project.path / "reports").rglob("*stderr*"))) == 2


def test_with_no_symptom_the_signature_holds(project):
    core = "import json\nparts = ['[1']\nparts.append(',}')\njson.loads(''.join(parts))\n"
    project.write("bug.py", FILLER + core)
    done = project.cli("shrink", "bug.py", "-o", "small.py", "--env", "widget==1.0.0")
    assert done.returncode == 0, done.stderr
    assert same_code((project.path / "small.py").read_text(), core)


def test_a_key_that_the_bug_loses_is_not_lost_by_a_cut_instead(project):
    core = "import widget\nlogs = {}\nlogs[widget.__version__] = 1\nlogs['1.1.0']\n"
    project.write("bug.py", FILLER + core)
    done = project.cli("shrink", "bug.py", "-o", "small.py", "--env", "widget==1.2.0")
    assert done.returncode == 0, done.stderr
    assert same_code((project.path / "small.py").read_text(), core)


def test_an_original_that_is_clean_where_bad_or_not_where_good_is_refused(project):
    project.write("bug.py", f"{HEADER}import widget\nwidget.work()\n")
    for flags, words in [
        (("--env", "widget==1.1.0"), "does not reproduce on widget-1.1.0: it is clean"),
        (("--good", "widget==1.3.0"), "is not clean on --good widget-1.3.0: it is reproduced"),
    ]:
        done = project.cli("shrink", "bug.py", "-o", "small.py", *flags)
        assert done.returncode == 2, done.stderr
        assert words in done.stderr
        assert not (project.path / "small.py").exists()


@pytest.mark.parametrize("make", ["symlink_to", "hardlink_to"])
def test_the_output_may_not_be_a_link_to_the_original(project, make):
    original = project.write("bug.py", "1 / 0\n")
    getattr(project.path / "link.py", make)(original)
    done = project.cli("shrink", "bug.py", "-o", "link.py")
    assert done.returncode == 2, done.stderr
    assert "is bug.py itself" in done.stderr


def test_a_spent_budget_still_gives_a_confirmed_script(project):
    source = f"{HEADER}import widget\n{FILLER}widget.work()\n"
    project.write("bug.py", source)
    done = project.cli("shrink", "bug.py", "-o", "small.py", "--budget", "0.001", "--json")
    answer = json.loads(done.stdout)
    assert answer["candidates"] == 0
    assert answer["out_of_time"] is True
    assert answer["confirmed"] is True
    assert (project.path / "small.py").read_text() == source


def test_ctrl_c_keeps_the_best_so_far(project):
    # Every candidate after the first hangs, so the shrink is still going when the signal comes.
    core = "import time, widget\nn = [600]\nn[0] = 0\nwidget.work(*[time.sleep(n[0])][:0])\n"
    project.write("bug.py", HEADER + FILLER + core)
    process = project.start("shrink", "bug.py", "-o", "small.py")
    next(line for line in process.stderr if "after 1 candidates" in line)

    process.send_signal(signal.SIGINT)

    assert "best so far" in process.communicate()[0]
    assert process.returncode == 130
    assert same_code((project.path / "small.py").read_text(), core)
