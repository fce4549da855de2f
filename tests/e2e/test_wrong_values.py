"""With no symptom, `run` and `bisect` tell where a script's output changes."""

import json
import random

import pytest
from support import engine
from support.noise import CHANGES, NOISE, PRELUDE, composed
from support.standins import module

HYPOT = """
import random, time
import gauge
print("gauge:", gauge.__version__, time.time(), random.random())
print("actual:", [float("inf" if gauge.NEW else "nan"), 5.0], "<b>")
print("expected:", [float("inf"), 5.0])
"""
NAN, INF = "actual: [nan, 5.0] <b>", "actual: [inf, 5.0] <b>"


def publish(index, news):
    for minor, new in enumerate(news):
        version = f"1.{minor}.0"
        files = module("gauge", version, f"NEW = {new}")
        index.publish("gauge", version, f"2024-0{minor + 1}-01", files)


def stored_attempts(project):
    return set(project.path.glob("reports/runs/*/attempts/*"))


def answer(project, *args):
    done = project.cli(*args, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_bisect_with_no_symptom_names_the_release_where_a_wrong_number_changes(project, index):
    publish(index, [False] * 6 + [True] * 3)
    project.write("bug.py", HYPOT)

    found = answer(project, "bisect", "bug.py", "gauge")

    [change] = found["changes"]
    assert (change["before"], change["after"]) == ("1.5.0", "1.6.0")
    assert change["output"] == {"before": [NAN], "after": [INF]}
    assert change["blame"] == ["gauge"]
    assert {cell["verdict"] for cell in found["cells"]} == {"clean"}
    assert found["not_run"]
    stored = stored_attempts(project)
    printed = project.cli("bisect", "bug.py", "gauge").stdout
    assert stored_attempts(project) == stored
    assert "The output changes in gauge 1.6.0" in printed
    assert printed.index(NAN) < printed.index(INF)
    assert not any(word in printed for word in ("Fixed", "Broke", "No change"))


def test_a_change_of_output_is_blamed_on_the_dependency_that_causes_it(project, index):
    publish(index, [False, True, True])
    for version, day in (("1.0", "2024-01-02"), ("1.1", "2024-03-02")):
        index.publish("front", version, day, requires=["gauge"])
    project.write("bug.py", HYPOT)

    [change] = answer(project, "bisect", "bug.py", "front")["changes"]
    sides = ("--good", "gauge==1.0.0", "--bad", "gauge==1.2.0")
    upgrade = answer(project, "bisect", "bug.py", *sides)

    assert change["blame"] == ["gauge"]
    assert "but not because of it" in change["headline"]
    [change] = upgrade["changes"]
    assert (change["after"], change["repair"]) == ("1.1.0", ["gauge<1.1.0"])
    assert change["output"] == {"before": [NAN], "after": [INF]}
    assert "prints what the good one does" in upgrade["notes"][0]


def test_run_shows_both_outputs_everywhere_and_reruns_only_where_they_differ(project, index):
    publish(index, [False, False, False, True, True])
    project.write("bug.py", HYPOT)
    project.write("same.py", "import gauge\nprint(gauge.__version__, object(), 42)")
    command = ("run", "bug.py", "same.py", "--sweep", "gauge")

    ran = answer(project, *command)

    assert ran["output_changes"] == [
        {
            "repro": "bug",
            "cells": [f"bug/default/gauge-1.{minor}.0/none/cpu" for minor in (2, 3)],
            "before": [NAN],
            "after": [INF],
        }
    ]
    assert "The output changes between gauge 1.2.0 and gauge 1.3.0." in ran["findings"]["bug"]
    assert "output" not in ran["findings"]["same"]
    assert {cell["verdict"] for cell in ran["cells"]} == {"clean"}
    assert [cell["attempts"] for cell in ran["cells"] if cell["repro"] == "same"] == [1] * 5
    assert [cell["attempts"] for cell in ran["cells"] if cell["repro"] == "bug"][-1] == 1
    stored = stored_attempts(project)
    printed = project.cli(*command).stdout
    assert stored_attempts(project) == stored
    reports = project.path / "reports"
    page = (reports / "index.html").read_text().partition("Changes of output")[2][:1000]
    assert "<b>&" not in page
    assert NAN.replace("<b>", "&lt;b&gt;") in page
    assert INF.replace("<b>", "&lt;b&gt;") in page
    for text in (printed, (reports / "report.md").read_text()):
        assert text.index(NAN) < text.index(INF)


def test_a_bisect_over_noise_alone_finds_no_change(project, index):
    publish(index, [False, False, True, True])
    project.write("bug.py", PRELUDE + "\n".join(NOISE.values()))

    found = answer(project, "bisect", "bug.py", "gauge")

    assert found["changes"] == []
    assert found["notes"][0].startswith(
        "No change: clean on all 4 testable releases, with the same"
    )


@pytest.mark.parametrize("started", ["forked", "fresh", "docker"])
def test_composed_noise_is_never_a_change_and_a_value_among_it_always_is(project, index, started):
    flags = {"fresh": ["--fresh"], "docker": ["--runner", "docker", "--python", "3.11"]}
    if started == "docker":
        engine.needs_engine()
    publish(index, [False, True])
    generator = random.Random(started)
    # A script is forked only if it starts with a framework.
    start = "import tensorflow\n" * (started == "forked")
    project.write("steady.py", start + PRELUDE + NOISE["versions"])
    project.write("noise.py", start + composed(generator, most=len(NOISE)))
    project.write("change.py", start + composed(generator, generator.choice(list(CHANGES)), 20))
    scripts = ("steady.py", "noise.py", "change.py")

    try:
        ran = answer(project, "run", *scripts, "--sweep", "gauge", *flags.get(started, ()))
    finally:
        if started == "docker":
            engine.clear_away(project.cache)

    assert {cell["verdict"] for cell in ran["cells"]} == {"clean"}
    assert [change["repro"] for change in ran["output_changes"]] == ["change"]
    steady = next(cell for cell in ran["cells"] if cell["repro"] == "steady")
    assert (steady["started"] == "forked") == (started == "forked")
    assert (steady["isolation"] == "container") == (started == "docker")


def test_a_change_of_output_is_narrowed_to_two_nightlies(project, index):
    for number, day in enumerate(["2024-10-01", "2024-10-20", "2024-11-27"]):
        version = f"3.7.0.dev202410200{number}"
        index.publish("keras-nightly", version, day, module("keras", version, f"N = {number // 2}"))
    code = "import keras\nprint(getattr(keras, 'N', int(keras.__version__ == '3.7.0')))"
    project.write("bug.py", code)

    found = answer(project, "bisect", "bug.py", "keras>=3.6,<3.8", "--nightlies", "--no-blame")

    nightlies = found["changes"][0]["nightlies"]
    assert nightlies["after"] == "3.7.0.dev2024102002"
    assert nightlies["output"] == {"before": ["0"], "after": ["1"]}


def test_a_survey_whose_output_changes_advises_the_bisect_that_finds_the_release(project):
    project.write("bug.py", "import tensorflow as tf\nprint(tf.__version__ >= '2.18')")

    printed = project.cli("run", "bug.py").stdout

    assert "Nothing showed" not in printed
    assert ",<=2.18.0'" in printed.partition("Next, find the release:")[2]
