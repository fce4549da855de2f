"""Changes that a nightly must tell, once, and noise that it must not take for one."""

import json
from contextlib import closing
from functools import partial

import pytest
from support.cells import with_header
from support.index import Index
from support.project import Project
from support.standins import module

SYMPTOM = 'dependencies = ["gadget"]\ntool.repro.symptom = "bug shown"'
IMPORTS = "import gadget, random\n"
SHOWS_BUG = 'print("bug shown" if gadget.BROKEN else "fine")\n'
LATEST = ("--env", "gadget==latest")


def publish(index, version, broken=False):
    index.publish("gadget", version, files=module("gadget", version, f"BROKEN = {broken}"))


@pytest.fixture
def release(index):
    publish(index, "1.0")
    return partial(publish, index)


def write(project, **codes):
    for name, code in codes.items():
        project.write(f"{name}.py", with_header(SYMPTOM, IMPORTS + code))
    return [f"{name}.py" for name in codes]


def night(project, *words, verb="nightly", env=None):
    """The diff, with each list as a dict by repro. The exit status must agree with it."""
    done = project.cli(verb, "--check", "--json", *words, env=env)
    assert done.stdout, done.stderr
    found = json.loads(done.stdout)
    assert done.returncode == bool(found["changes"]), done.stderr
    assert found["unconfirmed"] == []
    lists = {name: found[name] for name in ("changes", "flaky", "missing", "edited")}
    named = {
        name: {change["id"].partition("/")[0]: change for change in changes}
        for name, changes in lists.items()
    }
    assert list(map(len, named.values())) == list(map(len, lists.values()))
    return named


def kinds(changes):
    return {repro: change["kind"] for repro, change in changes.items()}


def test_a_new_release_in_a_sweep_is_compared_with_the_one_before(project, release):
    words = (*write(project, bug=SHOWS_BUG), "--sweep", "gadget>=1")
    night(project, *words)
    release("1.9")
    release("1.10", broken=True)
    release("1.11", broken=True)
    change = night(project, *words)["changes"]["bug"]
    assert (change["id"], change["kind"]) == ("bug/default/gadget-1.10/none/cpu", "reproduced")
    assert change["moved"] == {"gadget": {"from": "1.9", "to": "1.10"}}
    release("1.12", broken=True)
    assert night(project, *words)["changes"] == {}


def test_a_regression_is_told_once_whatever_was_run_by_hand_before(project, release):
    words = (*write(project, bug=SHOWS_BUG), *LATEST)
    night(project, *words)
    release("1.1", broken=True)
    project.run(*words, "--refresh", "--repeat", "2")
    assert kinds(night(project, verb="diff")["changes"]) == {"bug": "reproduced"}
    project.run(*words, "--symptom", "something else")
    assert project.cli("bisect", "bug.py", "gadget>=1").returncode == 0
    assert kinds(night(project, *words)["changes"]) == {"bug": "reproduced"}
    assert (project.path / "reports/index.html").read_text().count("<b>Newly reproduced") == 1
    assert night(project, *words)["changes"] == {}


def test_a_regression_is_told_apart_from_an_edit_of_the_same_night(project, release):
    metric = 'print("METRIC acc=%s" % (0.5 if gadget.BROKEN else 0.9))\n'
    codes = {
        "comment": SHOWS_BUG,
        "neighbour": f"import helper\n{SHOWS_BUG}",
        "metric": metric,
        "own_fault": 'print("fine")\n',
        "own_metric": 'print("METRIC acc=0.9")\n',
    }
    project.write("helper.py", "SIZE = 1\n")
    words = (*write(project, **codes), *LATEST)
    night(project, *words)
    release("1.1", broken=True)
    project.write("helper.py", "SIZE = 2\n")
    write(project, comment=f"# A comment.\n{SHOWS_BUG}", metric=f"# A comment.\n{metric}")
    write(project, own_fault='print("bug shown")\n', own_metric='print("METRIC acc=0.5")\n')
    found = night(project, *words)
    told = {"comment": "reproduced", "neighbour": "reproduced", "metric": "metric"}
    assert kinds(found["changes"]) == told
    assert "edited too, but the earlier packages" in found["changes"]["comment"]["reason"]
    assert list(found["edited"]) == ["own_fault"]
    assert night(project, *words)["changes"] == {}


def test_a_cell_that_was_always_clean_and_now_reproduces_4_times_in_6(project, release, tmp_path):
    # A count outside the cell stands in for chance. The first attempt in 1.1 is a lucky one.
    code = f"""
import pathlib
count = pathlib.Path({str(tmp_path)!r}, "count-" + gadget.__version__)
count.write_text((count.read_text() if count.exists() else "") + "x")
print("bug shown" if gadget.BROKEN and len(count.read_text()) % 3 != 1 else "fine")
"""
    words = (*write(project, bug=code), *LATEST, "--fresh")
    unsandboxed = {"REPRO_MATRIX_SANDBOX": "off"}
    night(project, *words, env=unsandboxed)
    release("1.1", broken=True)
    change = night(project, *words, env=unsandboxed)["changes"]["bug"]
    assert (change["kind"], change["from"], change["to"]) == ("reproduced", "clean", "flaky")
    release("1.2", broken=True)
    found = night(project, *words, env=unsandboxed)
    assert (found["changes"], list(found["flaky"])) == ({}, ["bug"])


VARYING = 'raise AssertionError("%d of 100 values differ" % random.randrange(100))\n'
THREE_NIGHTS = {
    "accuracy": """
print("METRIC acc=%s" % {"1.0": 0.9, "1.1": "n/a", "1.2": 0.1}[gadget.__version__])
""",
    # Bounded noise, so that the shift is certain to show.
    "metrics": """
for number in range(100):
    print("METRIC m%d=%r" % (number, random.random() + 3 * (gadget.BROKEN and number == 7)))
""",
    "varying": VARYING,
    "other_error": f'if gadget.BROKEN:\n    raise KeyError("another error")\n{VARYING}',
    "second_failure": """
import unittest

class Tests(unittest.TestCase):
    def test_breaks_tomorrow(self):
        self.assertFalse(gadget.BROKEN)

    def test_known_bad(self):
        raise ValueError("known")

unittest.main()
""",
}


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """The diff of each night, by release. Only 1.2 is broken."""
    found = {}
    with Index() as index, closing(Project(tmp_path_factory.mktemp("nights"), index)) as project:
        words = (*write(project, **THREE_NIGHTS), *LATEST)
        for version in ("1.0", "1.1", "1.2"):
            publish(index, version, broken=version == "1.2")
            found[version] = night(project, *words)
    return found


def test_a_metric_is_told_across_a_night_when_it_is_unreadable(nights):
    assert "no readable value for acc" in nights["1.1"]["missing"]["accuracy"]["reason"]
    assert nights["1.2"]["changes"]["accuracy"]["metrics"] == {"acc": {"from": 0.9, "to": 0.1}}


def test_one_failing_test_that_becomes_two_is_told(nights):
    change = nights["1.2"]["changes"]["second_failure"]
    assert change["kind"] == "failing"
    assert "test_breaks_tomorrow" in change["reason"]


def test_a_random_number_in_an_error_is_no_change_but_another_error_is(nights):
    assert nights["1.1"]["changes"] == nights["1.1"]["flaky"] == {}
    assert "varying" not in nights["1.2"]["changes"]
    assert nights["1.2"]["changes"]["other_error"]["kind"] == "failing"


def test_of_100_unseeded_metrics_only_the_one_that_moved_is_told(nights):
    assert "metrics" not in nights["1.1"]["changes"]
    assert list(nights["1.2"]["changes"]["metrics"]["metrics"]) == ["m7"]
