"""Each status of `triage`, on a stand-in Keras whose functions break and mend between releases."""

import json

import pytest
from support.index import Index
from support.project import Project
from support.standins import KERAS, keras_files, publish_standins

from harness import load_results

# The stand-in's releases are 2.15.0, 3.0.4, 3.3.3, 3.5.0, 3.6.0, 3.7.0 and 3.8.0.
OPS = """
import keras
from keras import backend

V = keras.__version__

def fail(kind, message, when):
    if when:
        raise kind(message)

def tile():
    fail(ValueError, "Repeats must be a tuple of whole numbers", V < "3.7")

def stack():
    fail(ValueError, "Cannot stack tensors along a ragged axis", V >= "3.6")

def pad():
    fail(ValueError, "The rank of paddings does not fit the input", V < "3.6")
    fail(TypeError, "pad() no longer takes a plain width", True)

def load():
    fail(ValueError, "Layer node index is out of its bounds", V < "3.5")
    fail(KeyError, "no such group in the archive", V < "3.8")

def eye():
    on_jax = backend.backend() == "jax"
    size = "size" if V < "3.8" else "length"
    fail(RuntimeError, f"An abstract {size} was met where a whole number is needed", on_jax)

def roll():
    import jax
    fail(ValueError, "The shift has no concrete value to roll by", jax.__version__ < "0.4.38")

def sort():
    fail(ValueError, "The keys to sort by are not in any order", V < "3.6")
    fail(TypeError, "sort() is not there for this backend", backend.backend() == "tensorflow")

def flip():
    fail(ValueError, "There is no such axis to flip along", V == "3.5.0")

def half(x):
    return x / 2 if V >= "3.6" else x * 1.5

def third(x):
    return x * 1.25 if V < "3.6" else x * 7.75
"""


def report(code, version="Keras 3.3.3", says=""):
    return (
        f"# Something goes wrong\n\n{version}\n\n```python\nimport keras\n{code}\n```\n\n{says}\n"
    )


def log(error):
    return f'```\nTraceback (most recent call last):\n  File "a.py", line 2\n{error}\n```'


TILE = log("ValueError: Repeats must be a tuple of whole numbers")
STACK = log("ValueError: Cannot stack tensors along a ragged axis")
REPORTS = {
    "mended": report("keras.ops.tile()", says=TILE),
    "no_version": report("keras.ops.tile()", "", TILE),
    "short_lived": report(
        "keras.ops.flip()", "", log("ValueError: There is no such axis to flip along")
    ),
    "by_tensorflow": report("keras.ops.tile()", "TensorFlow version: 2.16.1", TILE),
    "regression": report("keras.ops.stack()", "Keras 3.7.0. It worked on Keras 3.0.4.", STACK),
    "reworked": report(
        "keras.ops.pad()", says=log("ValueError: The rank of paddings does not fit the input")
    ),
    "detour": report(
        "keras.ops.load()", says=log("ValueError: Layer node index is out of its bounds")
    ),
    # The newest release has reworded its error.
    "vague": report("keras.ops.eye()", says="This fails on JAX. It works on TensorFlow."),
    "vague_everywhere": report("keras.ops.pad()", "Keras 3.7.0", "This fails."),
    "backends_fault": report(
        "keras.ops.roll()",
        "Keras 3.6.0, with the JAX backend",
        log("ValueError: The shift has no concrete value to roll by"),
    ),
    "one_backend_mended": report(
        "keras.ops.sort()",
        "Keras 3.5.0. It fails on JAX and on TensorFlow.",
        log("ValueError: The keys to sort by are not in any order"),
    ),
    "said_of_the_newest": report("keras.ops.tile()", "Keras 3.6.0 and Keras 3.8.0 fail.", TILE),
    "flaky": report("keras.ops.half(1)", says=f"It happens only sometimes.\n\n{TILE}"),
    "unprinted": report("y = keras.ops.half(5)", says="It returns 7.5 instead of 2.5.").replace(
        "Something goes wrong", "The half is incorrect"
    ),
    "error_gone": report(
        "keras.ops.tile()", "Keras 3.7.0 works without an error. Keras 3.3.3 fails."
    ).replace("Something goes wrong", "tile silently accepts anything"),
    "wrong_value": report(
        'print("half:", keras.ops.half(5))', says="Actual: `half: 7.5`\nExpected: `half: 2.5`"
    ),
    "third_value": report(
        'print("third:", keras.ops.third(6))', says="Actual: `third: 7.5`\nExpected: `third: 2.0`"
    ),
    "never_shown": report("keras.ops.half(1)", says=TILE),
    # An old release raises the same class, in words that are not the report's.
    "maybe_shown": report("keras.ops.tile()", "", log("ValueError: Wanted integers to repeat by")),
    # The reported release raises, so that the newest does not cannot be the reported bug.
    "accepted_later": report("keras.ops.tile()", says="It should raise an error."),
    # The newest release raises what the report only quotes from the manual.
    "rule_in_prose": report(
        "keras.ops.stack()", says="One cannot stack tensors along a ragged axis, yet it is wrong."
    ),
    "cannot_upgrade": report(
        "keras.ops.tile()", "I cannot install Keras 3.8.0. I use Keras 3.3.3.", TILE
    ),
    "gpu_only_op": report(
        'raise LookupError("Could not find device for node: Zeros\\n  <no registered kernels>")',
        says="It ends in a segmentation fault.",
    ),
    "never_in_any_series": report("keras.ops.half(1)", "", TILE),
    "unplaced": f"# It fails\n\n```python\nimport jax\nprint(jax.__name__)\n```\n\n{TILE}\n",
    "on_a_gpu": report("keras.ops.half(1)", says=f"It happens only on my GPU.\n\n{TILE}"),
    "faulty": report("keras.ops.pad()", says=TILE),
    "fragment": report("keras.ops.half(my_data)", says=TILE),
    "no_script": "# It crashes\n\nKeras 3.6.0 crashes when I train my model.\n",
}


@pytest.fixture(scope="module")
def triaged(tmp_path_factory):
    with Index() as index:
        publish_standins(index)
        for version, day in KERAS.items():
            files = keras_files(version) | {"keras/ops.py": OPS}
            files["keras/__init__.py"] += "from keras import ops\n"
            index.publish("keras", version, day, files, ["packaging"])
        project = Project(tmp_path_factory.mktemp("triage"), index)
        for name, text in REPORTS.items():
            project.write(f"issues/{name}.md", text)
        done = project.cli("triage", "issues", "--json")
        assert done.returncode == 0, done.stderr
        issues = json.loads(done.stdout)["issues"]
        yield project, {one["source"].removeprefix("issues/")[:-3]: one for one in issues}
        project.close()


@pytest.fixture
def answers(triaged):
    return triaged[1]


def part(answer, *keys):
    return {key: answer[key] for key in keys}


@pytest.mark.parametrize("name", ["mended", "no_version", "by_tensorflow", "cannot_upgrade"])
def test_a_fix_is_found_however_the_version_was_given(answers, name):
    assert part(answers[name], "status", "package", "last_bad", "fixed_in") == {
        "status": "fixed",
        "package": "keras",
        "last_bad": "3.6.0",
        "fixed_in": "3.7.0",
    }


def test_a_bug_that_one_release_had_is_found_without_its_version(answers):
    assert answers["short_lived"]["fixed_in"] == "3.6.0"


def test_an_open_bug_has_the_release_that_brought_it(answers):
    assert part(answers["regression"], "status", "reported", "last_good", "first_bad") == {
        "status": "open",
        "reported": "3.7.0",
        "last_good": "3.5.0",
        "first_bad": "3.6.0",
    }


def test_another_error_on_the_newest_is_no_fix(answers):
    assert part(answers["reworked"], "status", "last_bad", "fixed_in", "instead") == {
        "status": "changed",
        "last_bad": "3.5.0",
        "fixed_in": None,
        "instead": "TypeError: pad() no longer takes a plain width",
    }


def test_releases_that_fail_in_another_way_are_not_where_it_was_fixed(answers):
    assert part(answers["detour"], "last_bad", "fixed_in") == {
        "last_bad": "3.3.3",
        "fixed_in": "3.8.0",
    }


def test_a_failure_with_no_message_counts_only_if_the_script_works_elsewhere(answers):
    assert part(answers["vague"], "status", "backend") == {"status": "open", "backend": "jax"}
    assert answers["vague_everywhere"]["status"] == "needs-info"


def test_a_fix_that_comes_with_the_backend_says_so(answers):
    assert "comes with JAX (0.4.33 to 0.4.38)" in " ".join(answers["backends_fault"]["caveats"])


def test_a_fix_must_hold_on_each_backend_that_is_named(answers):
    assert part(answers["one_backend_mended"], "status", "backend") == {
        "status": "changed",
        "backend": "tensorflow",
    }


def test_a_bug_that_is_said_to_be_in_the_newest_release_is_not_called_fixed(answers):
    assert answers["said_of_the_newest"]["status"] == "needs-info"
    assert "3.8.0 has it too" in answers["said_of_the_newest"]["reason"]


def test_a_bug_that_is_said_to_come_and_go_gets_more_attempts(triaged):
    project, answers = triaged
    cells = load_results(project.path / "reports").cells
    assert set(cells[cells["id"].isin(answers["flaky"]["cells"])]["attempts"]) == {5}


def test_a_wrong_value_is_fixed_only_by_the_expected_one(answers):
    assert answers["wrong_value"]["fixed_in"] == "3.6.0"
    assert answers["third_value"]["status"] == "changed"


def test_a_result_that_the_script_only_assigns_is_printed(answers):
    assert part(answers["unprinted"], "fixed_in", "edits") == {
        "fixed_in": "3.6.0",
        "edits": ["Printed `y`."],
    }


def test_a_missing_error_is_looked_for_on_the_release_that_runs(answers):
    assert answers["error_gone"]["status"] == "open"


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("never_shown", "not-reproduced"),
        ("never_in_any_series", "not-reproduced"),
        ("unplaced", "needs-info"),
        ("maybe_shown", "needs-info"),
        ("accepted_later", "needs-info"),
        ("rule_in_prose", "needs-info"),
        ("on_a_gpu", "needs-gpu"),
        ("gpu_only_op", "needs-gpu"),
        ("faulty", "needs-info"),
        ("fragment", "needs-info"),
        ("no_script", "needs-info"),
    ],
)
def test_a_bug_that_never_showed_is_never_fixed(answers, name, status):
    assert part(answers[name], "status", "last_bad", "fixed_in") == {
        "status": status,
        "last_bad": None,
        "fixed_in": None,
    }


def test_the_reply_to_a_fragment_names_what_it_lacks(triaged):
    project, answers = triaged
    assert "my_data" in (project.path / answers["fragment"]["reply"]).read_text()


def test_run_gives_the_written_script_the_same_verdicts(triaged):
    project, answers = triaged
    releases = ("--env", "keras==3.6.0", "--env", "keras==3.7.0")
    cells = project.run(answers["mended"]["script"], *releases, "--out", "again")
    assert [cell["verdict"] for cell in cells] == ["reproduced", "clean"]


def test_a_spent_budget_is_no_answer_and_is_taken_up_again(triaged):
    project, _ = triaged
    command = ("triage", "issues/regression.md", "--json", "--out", "hurried")
    hurried = json.loads(project.cli(*command, "--budget", "0.001").stdout)["issues"][0]
    assert part(hurried, "status", "complete") == {"status": "untested", "complete": False}
    again = json.loads(project.cli(*command, "--no-bisect").stdout)["issues"][0]
    assert again["status"] == "open"


def test_a_script_that_finishes_on_no_release_is_not_fixed_and_the_reply_says_why(triaged):
    project, _ = triaged
    message = "The size of the pool was rounded down"
    code = f"import time, warnings\nif keras.__version__ < '3.7':\n    warnings.warn('{message}')"
    says = f"I get this warning:\n\n```\nbug.py:4: UserWarning: {message}\n```"
    project.write("long.md", report(f"{code}\ntime.sleep(99)", says=says))
    command = ("triage", "long.md", "--json", "--no-bisect", "--timeout", "4", "--out", "long")
    answer = json.loads(project.cli(*command).stdout)["issues"][0]
    assert answer["status"] == "changed"
    assert "too long to finish" in answer["caveats"][0]
