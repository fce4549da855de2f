"""An answer says what happened: no more, and nothing else."""

import json

import pytest
from support.standins import module

BUG = "import gadget\ngadget.work()\n"
WORKS, BROKEN = "def work(): pass", "def work(): raise ValueError('the bug')"
OTHER = "def work(): raise KeyError('other')"
HANGS = "import time\ndef work(): time.sleep(600)"
VARYING = """
import random
import gadget
raise AssertionError("%d of 100 values differ" % random.randrange(100))
"""


def publish(index, codes, yanked=()):
    for minor, code in enumerate(codes):
        version = f"1.{minor}.0"
        files = module("gadget", version, code)
        index.publish("gadget", version, f"2024-{minor + 1:02}-01", files, yanked=minor in yanked)


def bisect(project, *args):
    done = project.cli("bisect", "bug.py", *args)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) if "--json" in args else done.stdout


def headline(printed):
    """The first line after the question."""
    return printed.strip().split("\n")[2]


def test_varying_a_random_number_in_the_error_is_no_change_and_one_way_to_fail(project, index):
    publish(index, [WORKS] * 4)
    project.write("bug.py", VARYING)

    answer = bisect(project, "gadget", "--json")
    ran = project.cli("run", "bug.py", "--sweep", "gadget", "--out", "other").stdout

    assert answer["changes"] == answer["trials"] == answer["other_failures"] == []
    failure = "AssertionError: <n> of 100 values differ"
    assert answer["notes"] == [f"No change: failed: {failure} on all 4 testable releases."]
    finding = " ".join(ran.split())
    assert f'Fails on every gadget tried from 1.0.0 to 1.3.0 with "{failure}".' in finding
    assert "4 cells on 4 environments" in finding
    assert "1 distinct outcome," in (project.path / "other/index.html").read_text()


def test_a_steady_change_of_a_number_in_the_error_is_a_change(project, index):
    publish(index, ["RANK = 2", "RANK = 2", "RANK = 3"])
    project.write("bug.py", "import gadget, random\nassert 0, (random.randrange(99), gadget.RANK)")

    printed = bisect(project, "gadget")

    assert headline(printed) == "From 1.2.0 it fails in another way"
    assert "Blame: gadget 1.1.0 → 1.2.0" in printed


def test_accuracy_a_metric_fell_or_rose_and_may_be_missing_from_a_release(project, index):
    publish(index, [f"ACC = {acc}" for acc in (None, 0.9, 0.9, 0.5, 0.5, None)])
    project.write(
        "bug.py",
        """
        import gadget
        if gadget.ACC:
            print("METRIC acc=%s" % gadget.ACC, "METRIC errors=%d" % (10 - 10 * gadget.ACC))
        """,
    )

    printed = bisect(project, "gadget", "--metric", "acc")
    draft = project.cli("draft", "bug.py")
    [rise] = bisect(project, "gadget", "--metric", "errors", "--no-blame", "--json")["changes"]

    assert headline(printed) == "acc fell from 0.9 to 0.5 in 1.3.0"
    assert "Fixed" not in printed
    assert (draft.returncode, draft.stdout) == (2, "")
    assert "a bisect followed acc, and nothing says which value is the bug" in draft.stderr
    assert "Untestable: 1.0.0, 1.5.0" in printed
    assert "just a bisect's threshold, errors" in (project.path / "reports/report.md").read_text()
    assert rise["headline"] == "errors rose from 1 to 5 in 1.3.0"
    assert rise["metric"] == {"name": "errors", "before": 1, "after": 5}


def test_form_tf_keras_from_here_it_fails_in_another_way_leads_the_answer(project, index):
    publish(index, [BROKEN, BROKEN, OTHER, OTHER, WORKS], yanked=[3])
    project.write("bug.py", BUG)

    unfixed = bisect(project, "gadget<1.4", "--symptom", "the bug")
    fixed = bisect(project, "gadget", "--symptom", "the bug", "--no-blame")

    assert headline(unfixed) == "From 1.2.0 it fails in another way"
    assert "1.2.0: KeyError: 'other'" in unfixed
    assert "No change" not in unfixed
    assert headline(fixed) == "From 1.2.0 to 1.3.0 (yanked) it fails in another way"
    assert "Fixed after gadget 1.1.0, by 1.4.0" in fixed
    assert "From 1.2.0 it fails in another" in (project.path / "reports/index.html").read_text()


def test_a_yanked_release_between_good_and_bad_is_named(project, index):
    publish(index, [WORKS, BROKEN, BROKEN], yanked=[1])
    project.write("bug.py", BUG)

    printed = bisect(project, "gadget")
    upgrade = bisect(project, "--good", "gadget==1.0.0", "--bad", "gadget==1.2.0", "--json")

    assert headline(printed) == "Broke in gadget 1.1.0 (yanked)"
    [change] = upgrade["changes"]
    assert (change["after"], change["yanked"]) == ("1.1.0", ["1.1.0"])
    assert change["repair"] == ["gadget<1.1.0"]


@pytest.mark.acceptance
def test_k19803_a_hang_between_quick_ends_costs_a_scaled_time_out_and_is_told(project, index):
    publish(index, [BROKEN, HANGS, WORKS])
    project.write("bug.py", BUG)
    command = ("bisect", "bug.py", "gadget", "--symptom", "the bug", "--no-blame", "--fresh")

    done = project.cli(*command)

    assert headline(done.stdout) == "In 1.1.0 it does not finish in 20 s"
    assert "Fixed after gadget 1.0.0, by 1.2.0" in done.stdout
    assert "Still running: bug/default/gadget-1.1.0/none/cpu" in done.stderr
    stored = set(project.path.glob("reports/runs/*/attempts/*"))
    assert project.cli(*command).stdout == done.stdout
    assert set(project.path.glob("reports/runs/*/attempts/*")) == stored


def test_a_wheel_that_the_index_lacks_makes_one_release_untestable(project, index):
    publish(index, [WORKS, BROKEN])
    index.publish("gadget", "1.0.1")
    index.publish("gadget", "1.0.2", tag="py3-none-win_amd64")
    serve = index.answer
    index.answer = lambda path: None if "gadget-1.0.1" in path else serve(path)
    project.write("bug.py", BUG)

    answer = bisect(project, "gadget", "--no-blame", "--json")

    assert answer["changes"][0]["untestable"] == ["1.0.1", "1.0.2"]
    assert "lists a file that it does not have" in answer["untestable"]["1.0.1"]
    assert "has no wheel for" in answer["untestable"]["1.0.2"]
    assert answer["not_run"] == answer["notes"] == []
