"""Which blocks make the script, and in which order."""

import json

import pytest

from harness.intake.readings.find import readings_of
from harness.intake.readings.roles import role_in
from harness.intake.thread import Post, Thread, from_notebook
from tests.support.readings import best, fenced, lines_of, read

GOOD = "import keras\nprint(keras.ops.sum([1]))"
BAD = "import keras\nprint(keras.ops.sum([]))"


@pytest.mark.parametrize(
    ("sentence", "role"),
    [
        ("This runs without any error:", "works"),
        ("The first form fails, but the following is fine:", "works"),
        ("The following fails, but is fine without the mask:", "fails"),
        ("This doesn't work:", "fails"),
        ("I expect this to work:", "fails"),
        ("This works on TF 2.15:", "works elsewhere"),
        ("It is fine on jax, and crashes on torch:", "fails"),
        ("To avoid the error, cast first:", "fix"),
        ("Here is my model:", ""),
    ],
)
def test_what_a_sentence_says_of_its_code(sentence, role):
    assert role_in(sentence) == role


@pytest.mark.parametrize(
    "report",
    [
        ["This is fine:", fenced(GOOD), "And this one:", fenced(BAD)],
        [fenced(GOOD), "That works. Now with an empty list:", fenced(BAD)],
        [fenced(BAD), "With one element it works:", fenced(GOOD)],
    ],
)
def test_a_working_example_is_only_a_control(report):
    first, *_, last = read(*report).scripts
    assert (first.code, first.is_control, first.is_unsure) == (BAD + "\n", False, False)
    assert (last.code, last.is_control) == (GOOD + "\n", True)


def test_a_lone_script_that_is_said_to_work_is_run_but_proves_nothing():
    reading = best("This works:", fenced(GOOD))
    assert (reading.is_control, reading.is_unsure) == (False, True)


@pytest.mark.parametrize("words", ["I have no workaround. My code:", "How to fix this?"])
def test_asking_for_a_fix_does_not_make_the_script_one(words):
    assert best(words, fenced(BAD)).code == BAD + "\n"


def test_steps_are_joined_by_their_names_and_their_files():
    steps = ["m = keras.Sequential()", "m.compile()", "m.save('a.keras')"]
    steps.append("n = keras.saving.load_model('a.keras')")
    blocks = [part for step in steps for part in ("Then", fenced(step))]
    assert lines_of(best(*blocks, fenced("ValueError: no"))) == ["import keras", *steps]


def test_a_module_of_the_reporters_own_is_joined_to_the_script_that_imports_it():
    module = "import keras\nclass Mine(keras.Layer):\n    pass"
    reading = best("mine.py", fenced(module), "run.py", fenced("from mine import Mine\nm = Mine()"))
    assert lines_of(reading) == [*module.split("\n"), "m = Mine()"]


def test_a_working_try_at_the_same_step_is_left_out():
    reading = best(
        fenced("import keras\nm = keras.Sequential()"),
        *("This works:", fenced("m.save('a.keras')"), "This fails:", fenced("m.save('a.h5')")),
    )
    assert lines_of(reading) == ["import keras", "m = keras.Sequential()", "m.save('a.h5')"]
    assert reading.edits == ("Took blocks 1 and 3 of the 3 blocks of code.",)


def test_a_helper_defined_later_and_twice_gives_a_reading_for_each():
    good, bad = (f"def make():\n    return keras.layers.{name}(2)" for name in ("GRU", "LSTM"))
    readings = read(
        fenced("import keras\nprint(make())"),
        *("With this one it passes on jax:", fenced(good), "With this it fails:", fenced(bad)),
    ).scripts
    assert [(lines_of(r), r.is_control) for r in readings] == [
        (["import keras", *bad.split("\n"), "print(make())"], False),
        (["import keras", *good.split("\n"), "print(make())"], True),
    ]


def test_a_line_that_is_given_as_a_change_takes_the_place_of_the_old_one():
    reading = best(
        *("This is fine:", fenced("import keras\ncell = keras.layers.GRU(2)\nprint(cell(1))")),
        *("With this instead, it crashes:", fenced("cell = keras.layers.LSTM(2)")),
    )
    assert lines_of(reading) == ["import keras", "cell = keras.layers.LSTM(2)", "print(cell(1))"]


def test_two_blocks_whose_output_is_compared_are_also_run_together():
    readings = read("NumPy:", fenced("print(np.sign(0))"), "Keras:", fenced("print(ops.sign(0))"))
    assert lines_of(readings.scripts[-1])[-2:] == ["print(np.sign(0))", "print(ops.sign(0))"]


def test_a_commented_out_line_that_is_marked_as_failing_is_run():
    code = "import keras\n# n = keras.ops.ones(-1)  # crashes\nn = keras.ops.ones(1)\nprint(n)"
    live, posted = read(fenced(code)).scripts
    assert lines_of(live)[1:3] == ["n = keras.ops.ones(-1)  # crashes", "# n = keras.ops.ones(1)"]
    assert posted.code == code + "\n"
    assert len(read(fenced(code.replace("crashes", "uncomment to avoid the error"))).scripts) == 1


def thread(*posts):
    return Thread("", tuple(Post(author, text) for author, text in posts))


def test_the_reporters_later_script_comes_second_and_another_persons_not_at_all():
    other = "I can reproduce it with\n" + fenced("import keras\nprint(keras.ops.ones(9))")
    posts = ("ann", fenced(GOOD)), ("bo", other), ("ann", "Shorter:\n" + fenced(BAD))
    assert [r.code for r in readings_of(thread(*posts)).scripts] == [GOOD + "\n", BAD + "\n"]


def test_another_persons_script_is_used_and_named_if_the_reporter_has_none():
    posts = ("ann", "Sums break."), ("bo", "Try\n" + fenced(GOOD)), ("cy", "Repro:\n" + fenced(BAD))
    (reading,) = readings_of(thread(*posts)).scripts
    assert reading.code == BAD + "\n"
    assert "another person's comment" in reading.edits[0]


def test_a_notebook_is_all_of_its_cells():
    sources = [
        "!pip install keras\n%env KERAS_BACKEND=jax",
        "%%bash\nls",
        "%%time\nx = ops.ones(1)",
    ]
    cells = [{"cell_type": "code", "source": source} for source in [*sources, "x[5]", "x.shape"]]
    cells[3]["outputs"] = [{"ename": "IndexError", "evalue": "5"}]
    (reading,) = readings_of(from_notebook(json.dumps({"cells": cells}), "a.ipynb")).scripts
    assert lines_of(reading) == [
        *("import os", "import traceback", "os.environ['KERAS_BACKEND'] = 'jax'"),
        *("from keras import ops", "# %%time", "x = ops.ones(1)"),
        *("try:", "    _echo(x[5])", "except Exception:", "    traceback.print_exc()"),
        "_echo(x.shape)",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("See https://colab.research.google.com/drive/abc", "rather than a link to Colab"),
        ("![image](https://example.com/a.png)", "rather than a screenshot"),
        ("`keras.layers.Dense()` is slow.", "a short script"),
        (fenced("import keras\n" + "x = 1\n" * 2600), "at most 2,500 lines"),
        ("a\n" * 20_001, "20,000 lines"),
    ],
    ids=["link", "picture", "no code", "long script", "long report"],
)
def test_with_no_script_it_says_what_to_ask_for(text, words):
    found = read(text)
    assert found.scripts == ()
    assert words in found.asks[0].what


def test_a_call_within_a_sentence_is_the_last_resort():
    reading = best("Calling `keras.ops.arange(0, 5, None)` fails.")
    assert lines_of(reading) == ["import keras", "_echo(keras.ops.arange(0, 5, None))"]
    assert reading.is_unsure
