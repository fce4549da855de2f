"""A script that is not all that the reporter did can show the bug, but cannot show its absence."""

import pytest

from harness.intake.stand_ins.apply import with_stand_ins
from harness.intake.thread import from_text
from tests.support.readings import best, fenced

SCRIPT = "import keras\nmodel = keras.Sequential()\nprint(model)\n"
ROUND_TRIP = "model.save('m.keras')\nkeras.models.load_model('m.keras')"
TRAIN = "def train():\n    model.fit()"
ARGUMENTS = "import sys\nprint(sys.argv)"


@pytest.mark.parametrize(
    ("code", "prose"),
    [
        ("masked = False  # set to True to see the bug", ""),
        ("# Uncomment the next line to trigger it\n# model.build(None)", ""),
        ("# ... train it here ...\nprint(1)", ""),
        ("# training is omitted\nprint(1)", ""),
        ("!python train.py\nprint(1)", ""),
        ("model.fit(..., epochs=2)", ""),
        ("", "If I add `trainable=False` to it, it fails."),
        ("", fenced("model.predict(<your data>)")),
        (ARGUMENTS, "Run it as `python bug.py --jit`."),
        (ROUND_TRIP, "Restart the kernel before the last line."),
        ("model.save('/opt/new/m.keras')", "It crashes if the folder does not exist."),
        (TRAIN, fenced('File "bug.py", line 5, in train\nValueError: no data', "")),
        ("data = np.random.normal(size=(2, 3))", ""),
        ("", fenced("Epoch 1/5\nValueError: no data", "")),
        ("def test_one(dtype):\n    assert keras.ops.ones(1, dtype)", ""),
    ],
)
def test_a_step_that_the_script_does_not_make_leaves_it_unsure(code, prose):
    assert best(fenced(SCRIPT + code), prose).is_unsure


@pytest.mark.parametrize(
    ("code", "prose"),
    [
        ("# Run this to see the bug\nprint(model.weights[..., 0])", ""),
        ("!python --version\nprint(1)", ""),
        ("", "If I add `trainable=False` to it, it works."),
        ("", "When I pass `model` it fails."),
        (ARGUMENTS, "Run it as `python bug.py`."),
        (ROUND_TRIP, ""),
        ("", "It happens in a fresh session too."),
        ("model.save('/opt/new/m.keras')", ""),
        (TRAIN, ""),
        ("result = keras.ops.ones(0)", ""),
        ("model.fit()", fenced("Epoch 1/5\nValueError: no data", "")),
    ],
)
def test_a_script_that_makes_every_step_is_sure(code, prose):
    assert not best(fenced(SCRIPT + code), prose).is_unsure


def test_a_way_around_the_bug_is_no_part_of_the_script():
    way_around = fenced("tf.config.run_functions_eagerly(True)")
    script = fenced("print(tf.function(lambda: 1)())")
    assert "eagerly" not in best("To get around it I call", way_around, "My code:", script).code


def test_a_path_that_is_spelt_in_two_ways_is_moved_as_one():
    code = "model.save('/opt/m/1.keras')\nkeras.models.load_model('/opt/m/' + '1.keras')"
    assert with_stand_ins(best(fenced(SCRIPT + code))).code.count("HERE + '/opt/m/") == 2


@pytest.mark.parametrize("line", ["[Code]", "[EDIT]", "[nan]", "[True]"])
def test_a_heading_or_a_list_in_brackets_starts_no_comment(line):
    assert "Sequential" in best("It prints", line, fenced(SCRIPT)).code
    assert len(from_text(f"A title here\n\nIt prints\n\n{line}\n\nand stops.").posts) == 1


def test_spaces_at_the_ends_of_lines_change_neither_the_title_nor_the_posts():
    text = "A title here\n\nIt stops.\n\n[someone]\n\nUpgrade."
    thread = from_text(text.replace("\n", " \n"))
    assert (thread.title, [p.author for p in thread.posts]) == ("A title here", ["", "someone"])


def test_a_script_for_a_renamed_package_runs_on_its_successor_and_is_unsure():
    reading = best(fenced("from keras_core import ops\nprint(ops.ones(1))"))
    assert reading.code.startswith("from keras import ops")
    assert reading.is_unsure
